#include "base/shape.h"
#include "base/compiler.h"
#include "base/error.h"

#include <inttypes.h>
#include <stdio.h>

tn_shape tn_shape_make(int32_t rank, const int64_t *dims)
{
    tn_shape shape = {.rank = rank > 0 && !dims ? -1 : rank};
    for (int32_t axis = 0; axis < shape.rank && axis < TN_MAX_RANK; axis++) {
        shape.dims[axis] = dims[axis];
    }
    return shape;
}

tn_list tn_list_make(int32_t count, const int64_t *values)
{
    tn_list list = {.count = count > 0 && !values ? INT32_MIN : count};
    for (int32_t i = 0; i < list.count && i < TN_MAX_RANK; i++) {
        list.values[i] = values[i];
    }
    return list;
}

/* It takes a copy, so that a caller which inlines shape_check can keep its own shape to itself. */
static COLD void refuse_shape(tn_shape shape)
{
    int32_t rank = shape.rank;
    bool negative = false;
    for (int32_t axis = 0; axis < rank && axis < TN_MAX_RANK; axis++) {
        negative |= shape.dims[axis] < 0;
    }
    if (rank < 0 || rank > TN_MAX_RANK) {
        error_set(TN_ERR_SHAPE, "expected a rank from 0 to %d, got %d", TN_MAX_RANK, rank);
    } else if (negative) {
        error_set(TN_ERR_SHAPE, "expected sizes of 0 or more, got shape %s", SHAPE_TEXT(shape));
    } else {
        error_set(TN_ERR_SHAPE, "the sizes of shape %s multiply to more than 64 bits hold",
                  SHAPE_TEXT(shape));
    }
}

tn_status shape_check(int32_t rank, const int64_t *dims, int64_t *count)
{
    bool valid = (uint32_t)rank <= TN_MAX_RANK;
    int64_t product = 1;
    bool empty = false;
    for (int32_t axis = 0; valid && axis < rank; axis++) {
        if (LIKELY(dims[axis] > 0)) {
            valid = !__builtin_mul_overflow(product, dims[axis], &product);
        } else {
            valid = empty = dims[axis] == 0;
        }
    }
    if (LIKELY(valid)) {
        *count = empty ? 0 : product;
        return TN_OK;
    }
    if (shape_is_failure(rank, dims)) {
        return null_handle("tn_tensor_shape");
    }
    tn_shape copy = {.rank = rank};
    for (int32_t axis = 0; axis < rank && rank <= TN_MAX_RANK; axis++) {
        copy.dims[axis] = dims[axis];
    }
    refuse_shape(copy);
    return TN_ERR_SHAPE;
}

int64_t shape_product(const int64_t *dims, int32_t from, int32_t to)
{
    int64_t product = 1;
    for (int32_t axis = from; axis < to; axis++) {
        product *= dims[axis];
    }
    return product;
}

bool shape_equal(int32_t rank, const int64_t *dims, int32_t other_rank, const int64_t *other_dims)
{
    if (rank != other_rank) {
        return false;
    }
    for (int32_t axis = 0; axis < rank; axis++) {
        if (dims[axis] != other_dims[axis]) {
            return false;
        }
    }
    return true;
}

bool shape_covers(int32_t rank, const int64_t *dims, int32_t other_rank, const int64_t *other_dims)
{
    if (other_rank > rank) {
        return false;
    }
    const int64_t *ours = dims + rank;
    for (const int64_t *theirs = other_dims + other_rank; theirs != other_dims;) {
        if (*--ours != *--theirs) {
            return false;
        }
    }
    return true;
}

bool shape_broadcast(tn_shape *shape, int32_t rank, const int64_t *dims)
{
    tn_shape both = {.rank = rank > shape->rank ? rank : shape->rank};
    for (int32_t back = 1; back <= both.rank; back++) {
        int64_t ours = back <= shape->rank ? shape->dims[shape->rank - back] : 1;
        int64_t theirs = back <= rank ? dims[rank - back] : 1;
        if (ours != theirs && ours != 1 && theirs != 1) {
            return false;
        }
        both.dims[both.rank - back] = ours == 1 ? theirs : ours;
    }
    *shape = both;
    return true;
}

static COLD void refuse_axis(int64_t axis, int32_t rank)
{
    if (rank == 0) {
        error_set(TN_ERR_SHAPE, "got axis %" PRId64 ", but a tensor of rank 0 has no axes", axis);
    } else {
        error_set(TN_ERR_SHAPE, "expected an axis from %d to %d, got %" PRId64, -rank, rank - 1,
                  axis);
    }
}

tn_status axis_check(int64_t *axis, int32_t rank)
{
    int64_t counted = *axis < 0 ? *axis + rank : *axis;
    if (UNLIKELY((uint64_t)counted >= (uint64_t)rank)) {
        refuse_axis(*axis, rank);
        return TN_ERR_SHAPE;
    }
    *axis = counted;
    return TN_OK;
}

tn_status axes_check(const tn_list *axes, int32_t rank, uint32_t *mask)
{
    if (axes->count < -1 || axes->count > TN_MAX_RANK) {
        return fail(TN_ERR_SHAPE, "expected 0 to %d axes, got %d", TN_MAX_RANK, axes->count);
    }
    *mask = axes->count == -1 ? (1U << rank) - 1 : 0;
    for (int32_t i = 0; i < axes->count; i++) {
        int64_t axis = axes->values[i];
        TRY(axis_check(&axis, rank));
        if (*mask >> axis & 1) {
            return fail(TN_ERR_SHAPE, "expected each axis once, got %s",
                        shape_format(axes->count, axes->values).text);
        }
        *mask |= 1U << axis;
    }
    return TN_OK;
}

shape_text shape_format(int32_t rank, const int64_t *dims)
{
    shape_text out = {"["};
    size_t length = 1;
    for (int32_t axis = 0; axis < rank && axis < TN_MAX_RANK; axis++) {
        length += (size_t)snprintf(out.text + length, sizeof out.text - length, "%s%" PRId64,
                                   axis ? ", " : "", dims[axis]);
    }
    out.text[length] = ']';
    return out;
}
