/* A scale or a shift of each channel, after a product, a convolution or a norm. */
#include "base/layout.h"
#include "graph/compile/routes.h"
#include "graph/ir/node_call.h"
#include "graph/passes/forms/match.h"
#include "graph/passes/rewrite.h"
#include "graph/record/handles.h"
#include "tensor/copy/read_write.h"

#include <math.h>
#include <stdlib.h>
#include <tenon/create.h>
#include <tenon/ops.h>

enum { WEIGHT = 1 };

/* The root is a binary op of a layer's result and `other`. */
typedef struct affine {
    const graph_node *layer;
    const tn_view *other;
    int32_t channel_axis;
} affine;

static bool is_convolution(const graph_node *node)
{
    return node->op == TN_OP_CONV2D || node->op == TN_OP_CONV;
}

static bool is_product_layer(const graph_node *node)
{
    return node->op == TN_OP_LINEAR || is_convolution(node) ||
           (node->op == TN_OP_MATMUL && node->dtype != TN_QFLOAT &&
            node->views[1].layout->rank == 2);
}

static bool is_norm(const graph_node *node)
{
    return op_table[node->op].family == TN_FAMILY_NORM;
}

static bool match_affine(const matcher *m, int32_t side, affine *out)
{
    const graph_node *root = m->root;
    bool commutes = root->op == TN_OP_ADD || root->op == TN_OP_MUL;
    if (!commutes && (side == 1 || (root->op != TN_OP_SUB && root->op != TN_OP_DIV))) {
        return false;
    }
    const tn_view *result = &root->views[side];
    const graph_node *layer = match_source(m, result);
    if (!layer || !(is_product_layer(layer) || is_norm(layer)) ||
        !views_have_one_shape(result, node_outputs(root))) {
        return false;
    }
    *out = (affine){layer, &root->views[1 - side],
                    is_convolution(layer) ? 1 : result->layout->rank - 1};
    return true;
}

/* A copy of the layer that gives the root's result. A matmul becomes a linear, which has a bias. It
 * gives TN_DECLINED if the device would then have to copy the weight in each run. */
static tn_status copy_layer(const matcher *m, const graph_node *layer, graph_node **out)
{
    bool turns = layer->op == TN_OP_MATMUL;
    tn_operand weight = turns ? *layer->views[WEIGHT].layout : (tn_operand){0};
    if (turns) {
        const kernel *linear =
            m->graph->device->hardware->kernels.first[TN_OP_LINEAR][layer->dtype];
        layout_permute(&weight, (int32_t[]){1, 0});
        if (!linear || !(linear->flags & TN_KERNEL_STRIDED || layout_is_dense(&weight))) {
            return TN_DECLINED;
        }
    }
    graph_node *copy = *out = graph_new_node(m->graph, turns ? TN_OP_LINEAR : layer->op,
                                             layer->args, layer->input_count + turns, 1);
    TRY(copy ? TN_OK : failed());
    copy->dtype = layer->dtype;
    copy->row_length = layer->row_length;
    for (int32_t i = 0; i < layer->input_count; i++) {
        copy->views[i] = layer->views[i];
    }
    *node_outputs(copy) = *node_outputs(m->root);
    return turns ? graph_view(m->graph, layer->views[WEIGHT].value, &weight, &copy->views[WEIGHT])
                 : TN_OK;
}

static tn_view *bias_of(const graph_node *layer)
{
    return node_outputs(layer) - 1;
}

static bool has_bias(const graph_node *layer)
{
    return layer->op != TN_OP_MATMUL && layer->op != TN_OP_RMS_NORM && bias_of(layer)->layout;
}

tn_status form_weight_or_bias(const matcher *m)
{
    for (int32_t side = 0; side < 2; side++) {
        affine found;
        tn_operand vector;
        if (!match_affine(m, side, &found) || has_bias(found.layer) ||
            !match_vector(found.other, node_outputs(m->root)->layout, found.channel_axis,
                          &vector)) {
            continue;
        }
        const graph_node *layer = found.layer;
        bool is_bias = m->root->op == TN_OP_ADD && layer->op != TN_OP_RMS_NORM;
        bool is_weight = m->root->op == TN_OP_MUL && is_norm(layer) && !layer->views[WEIGHT].layout;
        if ((is_bias || is_weight) && node_has_own_route(m->graph->device, layer, true)) {
            graph_node *copy = NULL;
            TRY(copy_layer(m, layer, &copy));
            TRY(graph_view(m->graph, found.other->value, &vector,
                           is_bias ? bias_of(copy) : &copy->views[WEIGHT]));
            return LIST_PUSH(m->graph->nodes, copy);
        }
    }
    return TN_DECLINED;
}

static bool is_constant(const matcher *m, const tn_view *view)
{
    return view->value != TN_NO_VALUE && m->graph->values.items[view->value].kind == VALUE_CONSTANT;
}

/* The parts of such a batch norm can fold into the layer before it, or fuse with what follows. */
tn_status form_constant_statistics(const matcher *m)
{
    bool expands = m->root->op == TN_OP_BATCH_NORM;
    for (int32_t i = 1; expands && i < m->root->input_count; i++) {
        expands = !m->root->views[i].layout || is_constant(m, &m->root->views[i]);
    }
    return expands ? node_expand(m->graph, m->root) : TN_DECLINED;
}

/* Neither quantized nor narrower than the result. */
static bool is_constant_of_dtype(const matcher *m, const tn_view *view)
{
    return is_constant(m, view) && view->layout->dtype == m->root->dtype;
}

/* Any other factor could overflow or underflow in a weight, and not in the result. */
static bool is_moderate(const matcher *m, double number)
{
    double size = fabs(m->root->op == TN_OP_DIV ? 1 / number : number);
    return size == 0 || (size >= 0x1p-24 && size <= 0x1p24);
}

static tn_status check_moderate(const matcher *m, int32_t number, tn_operand vector)
{
    const graph_value *value = &m->graph->values.items[number];
    void *elements = array_new((size_t)vector.count, sizeof(double));
    vector.buffer = value->tensor->view.buffer;
    vector.offset = view_offset(&vector, value->start);
    tn_status status = elements ? view_read(m->graph->device, &vector, elements) : failed();
    for (int64_t i = 0; i < vector.count && status == TN_OK; i++) {
        double element = vector.dtype == TN_F32 ? ((float *)elements)[i] : ((double *)elements)[i];
        status = is_moderate(m, element) ? TN_OK : TN_DECLINED;
    }
    free(elements);
    return status;
}

/* The root's op on one of the layer's constants, whose first axis is that of the channels. */
static tn_status apply_to(const matcher *m, tn_view *constant, const tn_tensor *other)
{
    const tn_tensor *x =
        constant->layout ? rewrite_input(m->graph, constant) : tn_zeros_like(other);
    tn_shape column = tn_tensor_shape(x);
    for (int32_t axis = 0; axis < column.rank; axis++) {
        column.dims[axis] = axis == 0 ? tn_tensor_count(other) : 1;
    }
    other = tn_reshape(other, column);
    tn_op op = m->root->op;
    const tn_tensor *result = (op == TN_OP_ADD   ? tn_add
                               : op == TN_OP_SUB ? tn_sub
                               : op == TN_OP_MUL ? tn_mul
                                                 : tn_div)(x, other);
    return result ? traced_view(m->graph, result, constant) : failed();
}

/* It records the new weight and bias as ops on constants, which the next pass computes. */
static tn_status fold(const matcher *m, const affine *found, const tn_operand *vector, bool scales)
{
    tn_view per_channel;
    graph_node *copy = NULL;
    TRY(scales ? check_moderate(m, found->other->value, *vector) : TN_OK);
    TRY(copy_layer(m, found->layer, &copy));
    TRY(graph_view(m->graph, found->other->value, vector, &per_channel));
    const tn_tensor *other = rewrite_input(m->graph, &per_channel);
    TRY(scales ? apply_to(m, &copy->views[WEIGHT], other) : TN_OK);
    TRY(!scales || has_bias(copy) ? apply_to(m, bias_of(copy), other) : TN_OK);
    return LIST_PUSH(m->graph->nodes, copy);
}

/* In f16 or bf16 a scaled weight would be rounded again. A weight that other nodes use would be
 * kept twice. */
tn_status form_scaled_weight(const matcher *m)
{
    const graph_node *root = m->root;
    bool scales = root->op == TN_OP_MUL || root->op == TN_OP_DIV;
    for (int32_t side = 0; side < 2 && (root->dtype == TN_F32 || root->dtype == TN_F64); side++) {
        affine found;
        tn_operand vector;
        if (!match_affine(m, side, &found) || !is_product_layer(found.layer) ||
            !is_constant(m, found.other) || !device_knows(m, root->op) ||
            !node_has_own_route(m->graph->device, found.layer, true) ||
            !match_vector(found.other, node_outputs(root)->layout, found.channel_axis, &vector)) {
            continue;
        }
        const tn_view *weight = &found.layer->views[WEIGHT];
        bool can_scale =
            is_constant_of_dtype(m, weight) && m->usage[weight->value].read_count == 1 &&
            weight->layout->count <= m->graph->values.items[weight->value].layout->count;
        if ((can_scale || !scales) &&
            (!has_bias(found.layer) || is_constant_of_dtype(m, bias_of(found.layer)))) {
            return fold(m, &found, &vector, scales);
        }
    }
    return TN_DECLINED;
}
