#include "model/fuse.h"
#include "ops/quantized.h"
#include "run/call.h"

#include <string.h>

static bool is_op(const linked_node *node, const char *name, int32_t inputs)
{
    return node && node->mapping && strcmp(node->mapping->name, name) == 0 &&
           node->inputs.count >= inputs;
}

/* The node of this graph that gives a value, or NULL. */
static linked_node *producer_of(const tn_onnx_model *model, linked_node *nodes, int32_t depth,
                                int32_t id)
{
    const linked_value *made = id == NO_VALUE ? NULL : model_value(model, id);
    return made && made->depth == depth && made->producer != NO_NODE ? &nodes[made->producer]
                                                                     : NULL;
}

static bool casts_to_f32(linked_node *node)
{
    if (!is_op(node, "Cast", 1)) {
        return false;
    }
    const proto_attribute *to = find_attribute(&(node_call){.node = node}, "to");
    return to && to->type == ATTRIBUTE_INT && to->ints[0] == ONNX_F32;
}

static void read_sums(linked_node *mul, int32_t side, int32_t sums)
{
    for (int32_t i = 0; i < mul->reads.count; i++) {
        mul->reads.ids[i] = mul->reads.ids[i] == mul->inputs.ids[side] ? sums : mul->reads.ids[i];
    }
    mul->inputs.ids[1] = mul->inputs.ids[1 - side];
    mul->inputs.ids[0] = sums;
    mul->mapping = &scaled_sums_mapping;
}

void fuse_scaled_sums(const tn_onnx_model *model, linked_node *nodes, int32_t count, int32_t depth)
{
    for (linked_node *mul = nodes; mul < nodes + count; mul++) {
        const int32_t *ids = mul->inputs.ids;
        for (int32_t side = 0; side < 2 && is_op(mul, "Mul", 2) && ids[0] != ids[1]; side++) {
            linked_node *cast = producer_of(model, nodes, depth, ids[side]);
            const linked_node *product =
                casts_to_f32(cast) ? producer_of(model, nodes, depth, cast->inputs.ids[0]) : NULL;
            if (is_op(product, "MatMulInteger", 0) || is_op(product, "ConvInteger", 0)) {
                read_sums(mul, side, cast->inputs.ids[0]);
            }
        }
    }
}
