/* x is seen as a matrix, with a row for each slice that a tuple may pick. */
#include "ops/compose/index_nd.h"
#include "base/shape.h"
#include "ops/compose/compose.h"
#include "ops/compose/operands.h"
#include "ops/families/indexing/index_nd.h"
#include "ops/run/indices.h"
#include "tensor/copy/read_write.h"

#include <stdlib.h>

#define X (request->inputs[0])

static tn_tensor *as_rows(const op_request *request)
{
    int32_t end = indexed_axes_of(request).end;
    return tn_reshape(X, TN_SHAPE(shape_product(X->view.dims, 0, end),
                                  shape_product(X->view.dims, end, X->view.rank)));
}

static tn_tensor *multiples(const op_request *request, int64_t count, int64_t step)
{
    step += step == 0; /* x is empty, so no index is in range */
    return tn_arange(TN_INT(0), TN_INT(count * step), TN_INT(step),
                     TN_OPTIONS(.device = request->device, .dtype = TN_I64));
}

/* Looking an index up in a table of its multiples also wraps it and checks its range. */
static tn_tensor *rows_by_tables(const op_request *request, int64_t batch, int64_t tuples)
{
    indexed_axes axes = indexed_axes_of(request);
    const int64_t *dims = X->view.dims;
    tn_tensor *indices =
        tn_reshape(request->inputs[1], TN_SHAPE(batch, tuples, axes.end - axes.first));
    tn_tensor *rows = NULL;
    for (int32_t axis = axes.first; axis < axes.end; axis++) {
        tn_tensor *table = multiples(request, dims[axis], shape_product(dims, axis + 1, axes.end));
        tn_tensor *term =
            tn_take(table, tn_slice(indices, 2, axis - axes.first, axis - axes.first + 1, 1), 0);
        rows = axis == axes.first ? term : tn_add(rows, term);
    }
    if (batch > 1) {
        tn_tensor *starts = multiples(request, batch, shape_product(dims, axes.first, axes.end));
        rows = tn_add(rows, tn_reshape(starts, TN_SHAPE(batch, 1, 1)));
    }
    return tn_reshape(rows, TN_SHAPE(batch * tuples));
}

static tn_tensor *rows_from_host(const op_request *request, int64_t batch, int64_t tuples)
{
    indexed_axes axes = indexed_axes_of(request);
    int64_t *indices = indices_read_input(request);
    const int64_t *next = indices;
    int64_t count = batch * tuples;
    for (int64_t i = 0; indices && i < count; i++) {
        int64_t row = i / tuples;
        for (int32_t axis = axes.first; axis < axes.end; axis++, next++) {
            row = row * X->view.dims[axis] + *next + (*next < 0 ? X->view.dims[axis] : 0);
        }
        indices[i] = row;
    }
    tn_tensor *rows =
        indices ? tensor_from_host(request->device, TN_I64, 1, &count, indices) : NULL;
    free(indices);
    return rows;
}

/* The row that each tuple picks. Those that are to be sorted count from the start. */
static tn_tensor *picked_rows(const op_request *request)
{
    const tn_operand *indices = input_view(request, 1);
    int32_t first = indexed_axes_of(request).first;
    bool sorts = request->args->attrs.reduction > TN_REDUCTION_ADD;
    if (first == 0 && indexed_axes_of(request).end == 1 && !sorts) {
        return tn_reshape(request->inputs[1], TN_SHAPE(indices->count));
    }
    bool reads =
        !request_recorder(request) &&
        device_composes_from_values(request->device, request->op, request->dtype, request->args);
    return (reads ? rows_from_host
                  : rows_by_tables)(request, shape_product(indices->dims, 0, first),
                                    shape_product(indices->dims, first, indices->rank - 1));
}

tn_tensor *gather_nd_by_take(const op_request *request)
{
    tn_tensor *rows = picked_rows(request);
    return tn_reshape(tn_take(as_rows(request), rows, 0), request->results[0].shape);
}

static tn_tensor *first_rows(const tn_tensor *x, int64_t count)
{
    return tn_slice(x, 0, 0, count, 1);
}

static tn_tensor *rows_from(const tn_tensor *x, int64_t start)
{
    return tn_slice(x, 0, start, INT64_MAX, 1);
}

static tn_tensor *joined(const tn_tensor *top, const tn_tensor *bottom)
{
    return tn_concat((const tn_tensor *[]){top, bottom}, 2, 0);
}

/* The values are sorted by their rows, and a scan leaves each row's total in the last of its
 * values. That one is written. All the others go to a spare row at the end. */
static tn_tensor *reduce_into(const tn_tensor *x, const tn_tensor *rows, const tn_tensor *values,
                              tn_tensor *(*combine)(const tn_tensor *a, const tn_tensor *b))
{
    if (!x || !rows) {
        return NULL;
    }
    int64_t count = rows->view.count, spare = x->view.dims[0];
    tn_tensor *order = tn_argsort(rows, 0, false);
    tn_tensor *sorted = tn_take(rows, order, 0);
    tn_tensor *keys = tn_unsqueeze(sorted, TN_AXES(1));
    tn_tensor *totals = tn_take(values, order, 0);
    for (int64_t gap = 1; gap < count; gap *= 2) {
        tn_tensor *same = tn_eq(rows_from(keys, gap), first_rows(keys, -gap));
        tn_tensor *later = rows_from(totals, gap);
        totals = joined(first_rows(totals, gap),
                        tn_where(same, combine(first_rows(totals, -gap), later), later));
    }
    tn_tensor *next = rows_from(tn_pad(keys, TN_LIST(0, 0), TN_LIST(1, 0), TN_INT(-1)), 1);
    tn_tensor *targets = tn_where(tn_eq(keys, next), constant_like(keys, (double)spare), keys);
    tn_tensor *longer = tn_pad(x, TN_LIST(0, 0), TN_LIST(1, 0), TN_FALSE);
    totals = combine(tn_take(x, sorted, 0), totals);
    return first_rows(tn_scatter(longer, targets, totals, 0, false), spare);
}

tn_tensor *scatter_nd_by_rows(const op_request *request)
{
    int64_t reduction = request->args->attrs.reduction;
    tn_tensor *rows = picked_rows(request);
    tn_tensor *x = as_rows(request);
    if (!rows || !x) {
        return NULL;
    }
    tn_tensor *values =
        tn_reshape(tn_broadcast_to(request->inputs[2], index_nd_picked_shape(request)),
                   TN_SHAPE(rows->view.count, x->view.dims[1]));
    tn_tensor *result = NULL;
    if (reduction == TN_REDUCTION_NONE) {
        result = tn_scatter(x, tn_unsqueeze(rows, TN_AXES(1)), values, 0, false);
    } else if (reduction == TN_REDUCTION_ADD) {
        result = tn_index_add(x, rows, values, 0);
    } else {
        result = reduce_into(x, rows, values,
                             reduction == TN_REDUCTION_MUL   ? tn_mul
                             : reduction == TN_REDUCTION_MAX ? tn_maximum
                                                             : tn_minimum);
    }
    return tn_reshape(result, request->results[0].shape);
}

bool scatter_nd_replaces(const op_args *args)
{
    return !args || args->attrs.reduction == TN_REDUCTION_NONE;
}

bool scatter_nd_adds(const op_args *args)
{
    return args && args->attrs.reduction == TN_REDUCTION_ADD;
}

bool scatter_nd_multiplies(const op_args *args)
{
    return args && args->attrs.reduction == TN_REDUCTION_MUL;
}
