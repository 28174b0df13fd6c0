/* Gradients of the ops that only move elements: each moves them back. */
#include "autodiff/rules/rules.h"
#include "ops/run/dispatch.h"

static int axis_of(const step *s)
{
    return (int)s->args->axis;
}

static tn_tensor *reshaped(step *s, int32_t index)
{
    return tn_reshape(s->g, operand_shape(s, index));
}

static tn_tensor *same_op_on(const step *s, const tn_tensor *x)
{
    return op_result(&(op_request){.op = s->op, INPUTS(x), .args = *s->args});
}

static tn_tensor *its_own_transpose(step *s, int32_t index)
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

static tn_tensor *padded(step *s, int32_t index)
{
    tn_shape shape = operand_shape(s, index);
    tn_tensor *inside = tn_clone(s->g);
    for (int32_t axis = 0; axis < shape.rank; axis++) {
        int64_t start = s->args->before.values[axis];
        inside = tn_slice(inside, axis, start, start + shape.dims[axis], 1);
    }
    return inside;
}

static tn_tensor *stacked(step *s, int32_t index)
{
    return tn_squeeze(tn_slice(s->g, axis_of(s), index, index + 1, 1), TN_AXES(axis_of(s)));
}

static tn_tensor *concatenated(step *s, int32_t index)
{
    const edge *parts = s->node->edges;
    int axis = axis_of(s);
    /* The parts are asked for in order, so `position` already covers those up to the last one. */
    for (int32_t i = index - 1; i >= 0 && !parts[i].source; i--) {
        s->position += parts[i].shape.dims[axis];
    }
    int64_t start = s->position;
    s->position += parts[index].shape.dims[axis];
    return tn_slice(s->g, axis, start, s->position, 1);
}

static tn_tensor *ordered(step *s, int32_t index)
{
    tn_shape shape = operand_shape(s, index);
    if (shape.rank == 0) {
        return tn_sum(s->g, TN_ALL_AXES, false);
    }
    const tn_tensor *places =
        s->op == TN_OP_TOPK ? s->y[1] : tn_argsort(s->x[0], axis_of(s), s->args->attrs.descending);
    return tn_scatter(filled(s, shape, 0), places, s->g, axis_of(s), false);
}

static tn_tensor *taken(step *s, int32_t index)
{
    return tn_index_add(filled(s, operand_shape(s, index), 0), s->x[1], s->g, axis_of(s));
}

static tn_tensor *added_at(step *s, int32_t index)
{
    return index == 0 ? tn_clone(s->g) : tn_take(s->g, s->x[1], axis_of(s));
}

static tn_tensor *gathered(step *s, int32_t index)
{
    tn_shape lines = tn_tensor_shape(s->g); /* of the operand as it was broadcast */
    lines.dims[axis_of(s)] = operand_shape(s, index).dims[axis_of(s)];
    return tn_scatter(filled(s, lines, 0), s->x[1], s->g, axis_of(s), true);
}

/* Of several values written to one place, only the one that stayed has a gradient. */
static tn_tensor *survivors(const step *s)
{
    const tn_tensor *places = s->x[1];
    const tn_options *ints = TN_OPTIONS(.device = s->g->device, .dtype = TN_I64);
    tn_shape line = tn_tensor_shape(places);
    for (int32_t axis = 0; axis < line.rank; axis++) {
        line.dims[axis] = axis == axis_of(s) ? line.dims[axis] : 1;
    }
    tn_tensor *order =
        tn_reshape(tn_arange(TN_INT(0), TN_INT(line.dims[axis_of(s)]), TN_INT(1), ints), line);
    tn_tensor *last =
        tn_scatter(tn_zeros(operand_shape(s, 0), ints), places, order, axis_of(s), false);
    return tn_eq(tn_gather(last, places, axis_of(s)), order);
}

static tn_tensor *scattered(step *s, int32_t index)
{
    bool add = s->args->attrs.add;
    if (index == 0) {
        return add ? tn_clone(s->g) : tn_scatter(s->g, s->x[1], constant(s, 0), axis_of(s), false);
    }
    tn_tensor *g = tn_gather(s->g, s->x[1], axis_of(s));
    return add ? g : only_where(s, survivors(s), g);
}

const gradient_rule movement_rules[] = {
    {TN_OP_RESHAPE, reshaped, {0}, false},
    {TN_OP_SQUEEZE, reshaped, {0}, false},
    {TN_OP_UNSQUEEZE, reshaped, {0}, false},
    {TN_OP_TRANSPOSE, its_own_transpose, {0}, false},
    {TN_OP_FLIP, its_own_transpose, {0}, false},
    {TN_OP_TRIL, its_own_transpose, {0}, false},
    {TN_OP_TRIU, its_own_transpose, {0}, false},
    {TN_OP_PERMUTE, permuted, {0}, false},
    {TN_OP_SLICE, sliced, {0}, false},
    {TN_OP_PAD, padded, {0}, false},
    {TN_OP_STACK, stacked, {0}, false},
    {TN_OP_CONCAT, concatenated, {0}, false},
    {TN_OP_SORT, ordered, {X0}, false},
    {TN_OP_TOPK, ordered, {OUTPUT(1)}, false},
    {TN_OP_TAKE, taken, {X1}, false},
    {TN_OP_INDEX_ADD, added_at, {0, 0, X1}, false},
    {TN_OP_GATHER, gathered, {X1}, false},
    {TN_OP_SCATTER, scattered, {X1, 0, X1}, false},
    {0},
};
