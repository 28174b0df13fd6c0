#include "base/shape.h"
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

tn_status shape_check(int32_t rank, const int64_t *dims, int64_t *count)
{
    if (shape_is_failure(rank, dims)) {
        return null_handle("tn_tensor_shape");
    }
    if (rank < 0 || rank > TN_MAX_RANK) {
        return fail(TN_ERR_SHAPE, "expected a rank from 0 to %d, got %d", TN_MAX_RANK, rank);
    }
    int64_t product = 1;
    bool empty = false;
    for (int32_t axis = 0; axis < rank; axis++) {
        if (dims[axis] < 0) {
            return fail(TN_ERR_SHAPE, "expected sizes of 0 or more, got shape %s",
                        shape_format(rank, dims).text);
        }
        empty |= dims[axis] == 0;
        if (dims[axis] > 0 && __builtin_mul_overflow(product, dims[axis], &product)) {
            return fail(TN_ERR_SHAPE, "the sizes of shape %s multiply to more than 64 bits hold",
                        shape_format(rank, dims).text);
        }
    }
    *count = empty ? 0 : product;
    return TN_OK;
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

tn_status axis_check(int64_t *axis, int32_t rank)
{
    if (rank == 0) {
        return fail(TN_ERR_SHAPE, "got axis %" PRId64 ", but a tensor of rank 0 has no axes",
                    *axis);
    }
    if (*axis < -rank || *axis >= rank) {
        return fail(TN_ERR_SHAPE, "expected an axis from %d to %d, got %" PRId64, -rank, rank - 1,
                    *axis);
    }
    *axis += *axis < 0 ? rank : 0;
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
