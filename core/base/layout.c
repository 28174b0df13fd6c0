#include "base/layout.h"
#include "base/shape.h"
#include "base/types/dtype.h"

#include <stdlib.h>

static void set_dense(tn_operand *view, int32_t rank, const int64_t *dims)
{
    int64_t stride = 1;
    bool empty = false;
    for (int32_t axis = rank - 1; axis >= 0; axis--) {
        view->dims[axis] = dims[axis];
        view->strides[axis] = stride;
        empty |= dims[axis] == 0;
        stride *= dims[axis] ? dims[axis] : 1;
    }
    view->rank = rank;
    view->count = empty ? 0 : stride;
}

static void set_type(tn_operand *view, tn_dtype dtype)
{
    view->size = sizeof *view;
    view->dtype = dtype;
    view->bits = dtype_table[dtype].bits;
    view->buffer = NULL;
    view->immediate = NULL;
    view->offset = 0;
}

void layout_init(tn_operand *view, tn_dtype dtype, int32_t rank, const int64_t *dims)
{
    set_type(view, dtype);
    set_dense(view, rank, dims);
}

void layout_init_counted(tn_operand *view, tn_dtype dtype, const tn_shape *shape, int64_t count)
{
    int32_t rank = shape->rank;
    int64_t stride = 1;
    set_type(view, dtype);
    dims_copy(view->dims, shape->dims, rank);
    for (int64_t axis = rank; axis-- > 0;) {
        view->strides[axis] = stride;
        stride *= view->dims[axis];
    }
    view->rank = rank;
    view->count = count;
}

void layout_init_flat(tn_operand *view, tn_dtype dtype, int64_t count)
{
    layout_init(view, dtype, 1, &count);
}

bool layout_is_dense(const tn_operand *view)
{
    int64_t stride = 1;
    for (int64_t axis = view->rank; axis-- > 0;) {
        if (view->strides[axis] != stride && view->dims[axis] != 1) {
            return view->count == 0;
        }
        stride *= view->dims[axis];
    }
    return true;
}

/* No overlap is certain where each stride steps over all that the smaller strides reach. Every
 * slice, flip and permutation of a dense view passes. */
bool layout_overlaps_itself(const tn_operand *view)
{
    for (int32_t axis = 0; axis < view->rank && view->count > 0; axis++) {
        int64_t reach = 0;
        for (int32_t other = 0; other < view->rank; other++) {
            if (other != axis && llabs(view->strides[other]) <= llabs(view->strides[axis])) {
                reach += llabs(view->strides[other]) * (view->dims[other] - 1);
            }
        }
        if (view->dims[axis] > 1 && llabs(view->strides[axis]) <= reach) {
            return true;
        }
    }
    return false;
}

/* The lowest and highest element. The count fits 64 bits, so these sums fit 128. */
static void extremes(const tn_operand *view, __int128 *low, __int128 *high)
{
    *low = *high = view->offset;
    for (int32_t axis = 0; axis < view->rank; axis++) {
        __int128 reach = (__int128)view->strides[axis] * (view->dims[axis] - 1);
        *(reach < 0 ? low : high) += reach;
    }
}

byte_range layout_span(const tn_operand *view)
{
    __int128 low = 0;
    __int128 high = 0;
    extremes(view, &low, &high);
    size_t start = (size_t)(low * view->bits >> 3);
    return (byte_range){start, (size_t)(((high + 1) * view->bits + 7) >> 3) - start};
}

bool layout_fits(const tn_operand *view, size_t bytes)
{
    __int128 low = 0;
    __int128 high = 0;
    if (view->count == 0) {
        return true;
    }
    extremes(view, &low, &high);
    return low >= 0 && high < INT64_MAX && (high + 1) * view->bits <= (__int128)bytes * 8;
}

bool layout_broadcast(tn_operand *view, int32_t rank, const int64_t *dims)
{
    int32_t added = rank - view->rank;
    if (added < 0) {
        return false;
    }
    for (int32_t axis = 0; axis < view->rank; axis++) {
        if (view->dims[axis] != 1 && view->dims[axis] != dims[axis + added]) {
            return false;
        }
    }
    for (int32_t axis = rank - 1; axis >= 0; axis--) {
        bool kept = axis >= added && view->dims[axis - added] == dims[axis];
        view->strides[axis] = kept ? view->strides[axis - added] : 0;
        view->dims[axis] = dims[axis];
    }
    view->rank = rank;
    view->count = shape_product(dims, 0, rank);
    return true;
}

bool layout_reshape(tn_operand *view, int32_t rank, const int64_t *dims)
{
    if (layout_is_dense(view)) {
        set_dense(view, rank, dims);
        return true;
    }
    /* After merging, each old axis must split into a whole number of new ones. */
    tn_operand old;
    layout_copy(&old, view);
    layouts_merge((tn_operand *[]){&old}, 1);
    int64_t strides[TN_MAX_RANK];
    int32_t source = old.rank - 1;
    int64_t covered = 1;
    for (int32_t axis = rank - 1; axis >= 0; axis--) {
        if (dims[axis] > 1 && covered == old.dims[source]) {
            source--;
            covered = 1;
        }
        strides[axis] = old.strides[source] * covered;
        covered *= dims[axis];
        if (old.dims[source] % covered != 0) {
            return false;
        }
    }
    for (int32_t axis = 0; axis < rank; axis++) {
        view->dims[axis] = dims[axis];
        view->strides[axis] = strides[axis];
    }
    view->rank = rank;
    return true;
}

void layout_permute(tn_operand *view, const int32_t *order)
{
    tn_operand old;
    layout_copy(&old, view);
    for (int32_t axis = 0; axis < view->rank; axis++) {
        view->dims[axis] = old.dims[order[axis]];
        view->strides[axis] = old.strides[order[axis]];
    }
}

void layout_narrow(tn_operand *view, int32_t axis, int64_t start, int64_t length, int64_t step)
{
    view->dims[axis] = length;
    view->count = shape_product(view->dims, 0, view->rank);
    if (view->count > 0) {
        view->offset += start * view->strides[axis];
        view->strides[axis] *= length > 1 ? step : 1;
    }
}

void layout_drop_repeats(tn_operand *view)
{
    for (int32_t axis = 0; axis < view->rank; axis++) {
        if (view->strides[axis] == 0 && view->dims[axis] > 1) {
            layout_narrow(view, axis, 0, 1, 1);
        }
    }
}

void layout_insert_axis(tn_operand *view, int32_t axis)
{
    for (int32_t moved = view->rank++; moved > axis; moved--) {
        view->dims[moved] = view->dims[moved - 1];
        view->strides[moved] = view->strides[moved - 1];
    }
    view->dims[axis] = 1;
    view->strides[axis] =
        axis + 1 < view->rank ? view->strides[axis + 1] * view->dims[axis + 1] : 1;
}

/* Whether, in every view, one step along the axis before is all the steps along this one. */
static bool continues(tn_operand *const *views, int32_t count, int32_t before, int32_t axis)
{
    for (int32_t i = 0; i < count; i++) {
        if (views[i]->strides[before] != views[i]->strides[axis] * views[i]->dims[axis]) {
            return false;
        }
    }
    return true;
}

void layouts_merge(tn_operand *const *views, int32_t count)
{
    const int32_t rank = views[0]->rank;
    int32_t kept = 0;
    for (int32_t axis = 0; axis < rank; axis++) {
        int64_t size = views[0]->dims[axis];
        if (size == 1) {
            continue;
        }
        if (kept > 0 && continues(views, count, kept - 1, axis)) {
            size *= views[0]->dims[--kept];
        }
        for (int32_t i = 0; i < count && kept != axis; i++) {
            views[i]->dims[kept] = size;
            views[i]->strides[kept] = views[i]->strides[axis];
        }
        kept++;
    }
    for (int32_t i = 0; i < count && (kept != rank || !kept); i++) {
        views[i]->rank = kept ? kept : 1;
        if (!kept) {
            views[i]->dims[0] = 1;
            views[i]->strides[0] = views[i]->immediate ? 0 : 1;
        }
    }
}
