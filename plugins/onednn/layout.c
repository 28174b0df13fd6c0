#include "layout.h"

tn_operand layout_dense(const tn_operand *like, int32_t rank, const int64_t *dims)
{
    tn_operand dense = {
        .size = sizeof dense, .dtype = like->dtype, .bits = like->bits, .rank = rank, .count = 1};
    for (int32_t axis = rank - 1; axis >= 0; axis--) {
        dense.dims[axis] = dims[axis];
        dense.strides[axis] = dense.count;
        dense.count *= dims[axis];
    }
    return dense;
}

bool layout_is_dense(const tn_operand *view)
{
    int64_t expected = 1;
    for (int32_t axis = view->rank - 1; axis >= 0; axis--) {
        if (view->dims[axis] > 1 && view->strides[axis] != expected) {
            return false;
        }
        expected *= view->dims[axis];
    }
    return true;
}

size_t layout_bytes(const tn_operand *view)
{
    return (size_t)view->count * (size_t)(view->bits / 8);
}

tn_operand layout_broadcast(const tn_operand *view, int32_t rank, const int64_t *dims)
{
    tn_operand wide = layout_dense(view, rank, dims);
    wide.immediate = view->immediate;
    wide.offset = view->offset;
    for (int32_t axis = 0, own = view->rank - rank; axis < rank; axis++, own++) {
        wide.strides[axis] = own < 0 || view->dims[own] == 1 ? 0 : view->strides[own];
    }
    return wide;
}

tn_operand layout_compact(const tn_operand *view)
{
    tn_operand compact = *view;
    for (int32_t axis = 0; axis < view->rank; axis++) {
        if (view->strides[axis] == 0) {
            compact.count /= view->dims[axis];
            compact.dims[axis] = 1;
        }
    }
    return compact;
}

tn_operand layout_transpose(const tn_operand *view)
{
    tn_operand turned = *view;
    for (int32_t i = 0, first = view->rank - 2; i < 2; i++) {
        turned.dims[first + i] = view->dims[first + 1 - i];
        turned.strides[first + i] = view->strides[first + 1 - i];
    }
    return turned;
}

static void put_axis(tn_operand *view, int32_t axis, int64_t size, int64_t stride)
{
    view->dims[axis] = size;
    view->strides[axis] = stride;
}

void layout_merge(tn_operand *a, tn_operand *b)
{
    int32_t rank = 0;
    for (int32_t axis = 0; axis < a->rank; axis++) {
        int64_t size = a->dims[axis];
        if (size == 1) {
            continue;
        }
        if (rank > 0 && a->strides[rank - 1] == size * a->strides[axis] &&
            b->strides[rank - 1] == size * b->strides[axis]) {
            size *= a->dims[--rank];
        }
        put_axis(a, rank, size, a->strides[axis]);
        put_axis(b, rank++, size, b->strides[axis]);
    }
    if (rank == 0) {
        put_axis(a, rank, 1, 1);
        put_axis(b, rank++, 1, 1);
    }
    a->rank = b->rank = rank;
}
