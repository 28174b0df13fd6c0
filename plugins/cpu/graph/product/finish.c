#include "finish.h"

#include <math.h>

/* Whether a node reads all of a value, each element for the result's element of the same number. */
static bool reads(const tn_node *node, int32_t input, int32_t value)
{
    const tn_view *view = node->inputs[input];
    return view->value == value && view->whole && view->layout->dtype == TN_F32 &&
           view->layout->count == node->outputs[0]->layout->count;
}

static float bound_of(const tn_scalar *bound, float otherwise)
{
    return bound->type == TN_SCALAR_NONE ? otherwise : (float)bound->real;
}

static bool is_bound(cpu_finish *finish, const tn_node *node, int32_t value)
{
    if (node->op == TN_OP_RELU) {
        finish->low = finish->zero = 0;
    } else if (node->op == TN_OP_CLIP) {
        finish->low = bound_of(&node->attrs->min, -INFINITY);
        finish->high = bound_of(&node->attrs->max, INFINITY);
    } else {
        return false;
    }
    return reads(node, 0, value) && !isnan(finish->low) && !isnan(finish->high);
}

bool finish_of(cpu_finish *finish, const tn_subgraph *group, int32_t residual)
{
    *finish = (cpu_finish){.low = -INFINITY, .high = INFINITY, .zero = -0.0F};
    const tn_node *const *node = group->nodes, *const *end = node + group->node_count;
    int32_t value = (*node++)->outputs[0]->value;
    if (residual != TN_NO_VALUE) {
        const tn_node *add = *node++;
        if (add->op != TN_OP_ADD || !((reads(add, 0, value) && reads(add, 1, residual)) ||
                                      (reads(add, 1, value) && reads(add, 0, residual)))) {
            return false;
        }
        value = add->outputs[0]->value;
    }
    if (node < end) {
        if (!is_bound(finish, *node, value)) {
            return false;
        }
        value = (*node++)->outputs[0]->value;
    }
    return node == end && group->output_count == 1 && group->values[value]->role == TN_VALUE_OUTPUT;
}
