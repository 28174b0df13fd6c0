/* Gradients of the ops that pick elements by index: each sends them back by the same indices. */
#include "autodiff/rules/rules.h"
#include "base/shape.h"
#include "base/types/dtype.h"
#include "ops/compose/gradients/blocks.h"
#include "tensor/scope.h"

static int axis_of(const step *s)
{
    return (int)s->args->axis;
}

/* Undoes an ordering, which took its result from `places`. */
static tn_tensor *put_back(const step *s, const tn_tensor *places)
{
    return tn_scatter(filled(s, operand_shape(s, 0), 0), places, s->g, axis_of(s), false);
}

static tn_tensor *sort(step *s, int32_t index)
{
    return operand_shape(s, index).rank == 0
               ? tn_clone(s->g)
               : put_back(s, tn_argsort(s->x[index], axis_of(s), s->args->attrs.descending));
}

static tn_tensor *topk(step *s, int32_t index)
{
    return operand_shape(s, index).rank == 0 ? tn_sum(s->g, TN_ALL_AXES, false)
                                             : put_back(s, s->y[1]);
}

static tn_tensor *take(step *s, int32_t index)
{
    return tn_index_add(filled(s, operand_shape(s, index), 0), s->x[1], s->g, axis_of(s));
}

/* `picks` broadcasts to the result of gather. Lines of it that were picked from one line of the
 * operand, which was broadcast, are joined into one longer line. */
static tn_tensor *joined_lines(const step *s, const tn_tensor *picks)
{
    tn_shape result = tn_tensor_shape(s->g);
    tn_shape joined = operand_shape(s, 0);
    tn_list order = {0};
    for (int32_t axis = 0; axis < result.rank; axis++) {
        if (axis != axis_of(s) && joined.dims[axis] == result.dims[axis]) {
            order.values[order.count++] = axis;
        }
        for (int32_t i = 0; axis == axis_of(s) && i < result.rank; i++) {
            if (i == axis || joined.dims[i] != result.dims[i]) {
                order.values[order.count++] = i;
            }
        }
    }
    int64_t length = result.dims[axis_of(s)];
    for (int32_t axis = 0; axis < result.rank; axis++) {
        length *= axis != axis_of(s) && joined.dims[axis] == 1 ? result.dims[axis] : 1;
    }
    if (length == result.dims[axis_of(s)] && length > 0) {
        return tn_clone(picks);
    }
    joined.dims[axis_of(s)] = length;
    return tn_reshape(tn_permute(tn_broadcast_to(picks, result), order), joined);
}

static tn_tensor *gather(step *s, int32_t index)
{
    return tn_scatter(filled(s, operand_shape(s, index), 0), joined_lines(s, s->x[1]),
                      joined_lines(s, s->g), axis_of(s), true);
}

/* Gives one block of the gradient of the values that index_add or scatter wrote. */
typedef tn_tensor *(*block_reader)(const step *s, const block *at);

/* The values were broadcast to the shape `written`, which may be far larger than any operand. */
static tn_tensor *values_gradient(const step *s, tn_shape written, block_reader read)
{
    tn_shape shape = operand_shape(s, 2);
    int64_t count = shape_product(shape.dims, 0, shape.rank);
    int64_t limit = block_limit(s->g->device, job_size(s, 3));
    block at = block_first(written, 0, limit > count ? limit : count);
    if (block_is_whole(&at)) {
        return read(s, &at);
    }
    tn_tensor *total = new_total(s, shape, wide_dtype(s));
    tn_status status = TN_OK;
    do {
        scope temporaries;
        scope_enter(&temporaries);
        status = deposit(block_part(&at, total), widened(s, read(s, &at)),
                         block_repeats_part(&at, shape));
        scope_leave(&temporaries, NULL);
    } while (status == TN_OK && block_next(&at));
    return status == TN_OK ? total : NULL;
}

/* Narrows axis `axis` of `x` to the block's range along its own axis `along`. */
static const tn_tensor *narrowed(const tn_tensor *x, int32_t axis, const block *at, int32_t along)
{
    return at->size[along] == at->whole.dims[along]
               ? x
               : tn_slice(x, axis, at->start[along], at->start[along] + at->size[along], 1);
}

/* The axes of a block are those of the result, with those of the indices in place of one. */
static tn_tensor *take_block(const step *s, const block *at)
{
    const tn_tensor *g = s->g;
    const tn_tensor *indices = s->x[1];
    int32_t index_rank = indices->view.rank;
    for (int32_t axis = 0; axis < at->whole.rank; axis++) {
        if (axis < axis_of(s)) {
            g = narrowed(g, axis, at, axis);
        } else if (axis < axis_of(s) + index_rank) {
            indices = narrowed(indices, axis - axis_of(s), at, axis);
        } else {
            g = narrowed(g, axis - index_rank + 1, at, axis);
        }
    }
    return tn_take(g, indices, axis_of(s));
}

static tn_tensor *index_add(step *s, int32_t index)
{
    if (index == 0) {
        return tn_clone(s->g);
    }
    const tn_operand *result = &s->g->view;
    const tn_operand *indices = &s->x[1]->view;
    tn_shape written = tn_shape_make(axis_of(s), result->dims);
    for (int32_t axis = 0; axis < indices->rank; axis++) {
        written.dims[written.rank++] = indices->dims[axis];
    }
    for (int32_t axis = axis_of(s) + 1; axis < result->rank; axis++) {
        written.dims[written.rank++] = result->dims[axis];
    }
    return values_gradient(s, written, take_block);
}

/* Of several values written to one place, only the one that stayed has a gradient. */
static tn_tensor *survivors(const step *s)
{
    const tn_tensor *places = s->x[1];
    const tn_options *ints = TN_OPTIONS(.device = s->g->device, .dtype = TN_I64);
    tn_shape line = tn_tensor_shape(places);
    tn_shape targets = line;
    for (int32_t axis = 0; axis < line.rank; axis++) {
        line.dims[axis] = axis == axis_of(s) ? line.dims[axis] : 1;
    }
    targets.dims[axis_of(s)] = s->g->view.dims[axis_of(s)];
    scope temporaries;
    scope_enter(&temporaries);
    tn_tensor *order =
        tn_reshape(tn_arange(TN_INT(0), TN_INT(line.dims[axis_of(s)]), TN_INT(1), ints), line);
    tn_tensor *blank = tn_broadcast_to(tn_zeros(TN_SHAPE_SCALAR, ints), targets);
    tn_tensor *last = tn_scatter(blank, places, order, axis_of(s), false);
    return scope_leave(&temporaries, tn_eq(tn_gather(last, places, axis_of(s)), order));
}

static tn_tensor *gather_block(const step *s, const block *at)
{
    const tn_tensor *lines = s->g;
    for (int32_t axis = 0; axis < at->whole.rank; axis++) {
        lines = axis == axis_of(s) ? lines : narrowed(lines, axis, at, axis);
    }
    tn_tensor *g = tn_gather(lines, block_part(at, s->x[1]), axis_of(s));
    return s->args->attrs.add ? g : only_where(s, block_part(at, s->shared[0]), g);
}

static tn_tensor *scatter(step *s, int32_t index)
{
    bool add = s->args->attrs.add;
    if (index == 0) {
        return add ? tn_clone(s->g) : tn_scatter(s->g, s->x[1], constant(s, 0), axis_of(s), false);
    }
    tn_shape written = tn_tensor_shape(s->g);
    written.dims[axis_of(s)] = s->x[1]->view.dims[axis_of(s)];
    s->shared[0] = add ? NULL : survivors(s);
    return values_gradient(s, written, gather_block);
}

const gradient_rule index_rules[] = {
    {TN_OP_SORT, sort, {X0}, 0},
    {TN_OP_TOPK, topk, {OUTPUT(1)}, 0},
    {TN_OP_TAKE, take, {X1}, 0},
    {TN_OP_GATHER, gather, {X1}, 0},
    {TN_OP_INDEX_ADD, index_add, {0, 0, X1}, 0},
    {TN_OP_SCATTER, scatter, {X1, 0, X1}, 0},
    {0},
};
