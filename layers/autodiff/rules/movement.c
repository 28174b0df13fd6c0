/* Gradients of the ops that only move elements: each moves them back. */
#include "autodiff/rules/rules.h"
#include "ops/run/dispatch.h"

static tn_tensor *reshaped(step *s, int32_t index)
{
    return tn_reshape(s->g, operand_shape(s, index));
}

static tn_tensor *same_op_on(const step *s, const tn_tensor *x)
{
    op_args args = *s->args;
    return op_result(s->op, INPUTS(x), &args);
}

/* For an op that moves the gradient back just as it moved the operand. */
static tn_tensor *self_adjoint(step *s, int32_t index)
{
    (void)index;
    return same_op_on(s, s->g);
}

static tn_tensor *permuted(step *s, int32_t index)
{
    (void)index;
    tn_list back = s->args->axes;
    for (int32_t axis = 0; axis < back.count; axis++) {
        back.values[s->args->axes.values[axis]] = axis;
    }
    return tn_permute(s->g, back);
}

static tn_tensor *sliced(step *s, int32_t index)
{
    tn_tensor *whole = filled(s, operand_shape(s, index), 0);
    return tn_assign(same_op_on(s, whole), s->g) == TN_OK ? whole : NULL;
}

/* Padding the numbers of an axis's elements says where each part of the gradient belongs. */
static tn_tensor *borders_added_back(const step *s, tn_shape shape)
{
    const op_args *args = s->args;
    const tn_options *indices = TN_OPTIONS(.device = tn_tensor_device(s->g), .dtype = TN_I64);
    tn_tensor *g = tn_clone(s->g);
    for (int32_t axis = 0; axis < shape.rank && g; axis++) {
        tn_shape sum = tn_tensor_shape(g);
        if (sum.dims[axis] != shape.dims[axis]) {
            sum.dims[axis] = shape.dims[axis];
            tn_tensor *sources =
                tn_pad_with(tn_arange(TN_INT(0), TN_INT(sum.dims[axis]), TN_INT(1), indices),
                            TN_LIST(args->before.values[axis]), TN_LIST(args->after.values[axis]),
                            (tn_border)args->attrs.border);
            g = tn_index_add(filled(s, sum, 0), sources, g, axis);
        }
    }
    return g;
}

static tn_tensor *padded(step *s, int32_t index)
{
    tn_shape shape = operand_shape(s, index);
    if (s->args->attrs.border != TN_BORDER_CONSTANT) {
        return borders_added_back(s, shape);
    }
    tn_tensor *inside = tn_clone(s->g);
    for (int32_t axis = 0; axis < shape.rank; axis++) {
        int64_t start = s->args->before.values[axis];
        inside = tn_slice(inside, axis, start, start + shape.dims[axis], 1);
    }
    return inside;
}

static tn_tensor *stacked(step *s, int32_t index)
{
    int axis = (int)s->args->axis;
    return tn_squeeze(tn_slice(s->g, axis, index, index + 1, 1), TN_AXES(axis));
}

static tn_tensor *concatenated(step *s, int32_t index)
{
    const edge *parts = s->node->edges;
    int axis = (int)s->args->axis;
    /* The parts are asked for in order, so `position` already covers those up to the last one. */
    for (int32_t i = index - 1; i >= 0 && !parts[i].source; i--) {
        s->position += parts[i].shape.dims[axis];
    }
    int64_t start = s->position;
    s->position += parts[index].shape.dims[axis];
    return tn_slice(s->g, axis, start, s->position, 1);
}

const gradient_rule movement_rules[] = {
    {TN_OP_RESHAPE, reshaped, {0}, 0},
    {TN_OP_SQUEEZE, reshaped, {0}, 0},
    {TN_OP_UNSQUEEZE, reshaped, {0}, 0},
    {TN_OP_TRANSPOSE, self_adjoint, {0}, 0},
    {TN_OP_FLIP, self_adjoint, {0}, 0},
    {TN_OP_TRIL, self_adjoint, {0}, 0},
    {TN_OP_TRIU, self_adjoint, {0}, 0},
    {TN_OP_PERMUTE, permuted, {0}, 0},
    {TN_OP_SLICE, sliced, {0}, 0},
    {TN_OP_PAD, padded, {0}, 0},
    {TN_OP_STACK, stacked, {0}, 0},
    {TN_OP_CONCAT, concatenated, {0}, 0},
    {0},
};
