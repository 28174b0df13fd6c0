#include "ops/run/indices.h"
#include "base/layout.h"
#include "base/types/elements.h"
#include "base/types/scalar.h"
#include "ops/families/indexing/index_nd.h"
#include "ops/run/copying/slices.h"
#include "ops/run/outputs.h"
#include "tensor/copy/read_write.h"

#include <inttypes.h>
#include <stdlib.h>

/* Starting a copy costs about as much as moving this many elements. */
enum { COPY_COST = 1024 };

/* Widens in place, from the end, what was read into the start of `wide`. The indices are for
 * each of the axes in turn. */
static tn_status widen(int64_t *wide, const tn_operand *view, const int64_t *sizes, int32_t axes,
                       tn_scalar ignored)
{
    for (int64_t i = view->count - 1; i >= 0; i--) {
        int64_t size = sizes[axes > 1 ? i % axes : 0];
        tn_scalar index = scalar_decode(view->dtype, element_load(wide, view->bits, i));
        bool negative = index.type == TN_SCALAR_INT && index.integer < 0;
        uint64_t magnitude = negative ? -(uint64_t)index.integer : (uint64_t)index.integer;
        bool is_ignored =
            ignored.type && index.integer == ignored.integer && negative == (ignored.integer < 0);
        if (size != ANY_SIZE && magnitude >= (uint64_t)size + negative && !is_ignored) {
            return fail(TN_ERR_INDEX,
                        "index %s%" PRIu64 " is out of range for an axis of size %" PRId64,
                        negative ? "-" : "", magnitude, size);
        }
        wide[i] = index.integer;
    }
    return TN_OK;
}

static int64_t *read_tuples(const tn_tensor *indices, const int64_t *sizes, int32_t axes,
                            tn_scalar ignored)
{
    const tn_operand *view = &indices->view;
    int64_t *wide = calloc((size_t)view->count + 1, sizeof *wide);
    if (!wide) {
        return fail_null(TN_ERR_OUT_OF_MEMORY, "no host memory is left for %" PRId64 " indices",
                         view->count);
    }
    if (view_read(indices->device, view, wide) != TN_OK ||
        widen(wide, view, sizes, axes, ignored) != TN_OK) {
        free(wide);
        return NULL;
    }
    return wide;
}

int64_t *indices_read(const tn_tensor *indices, int64_t size, tn_scalar ignored)
{
    return read_tuples(indices, &size, 1, ignored);
}

/* A u64 that i64 cannot hold becomes the largest length. */
static int64_t *lengths_read(const tn_tensor *lengths)
{
    int64_t *wide = indices_read(lengths, ANY_SIZE, TN_NO_SCALAR);
    for (int64_t i = 0; wide && lengths->view.dtype == TN_U64 && i < lengths->view.count; i++) {
        wide[i] = wide[i] < 0 ? INT64_MAX : wide[i];
    }
    return wide;
}

int64_t *indices_read_input(const op_request *request)
{
    if (request->op == TN_OP_ATTENTION_UP_TO) {
        return lengths_read(request->inputs[op_i64_input(request->op)]);
    }
    if (!op_has(request->op, OP_INDEXES)) {
        return indices_read(request->inputs[op_i64_input(request->op)], ANY_SIZE, TN_NO_SCALAR);
    }
    const tn_operand *x = input_view(request, 0);
    if (op_table[request->op].family == TN_FAMILY_INDEX_ND) {
        indexed_axes axes = indexed_axes_of(request);
        return read_tuples(request->inputs[1], x->dims + axes.first, axes.end - axes.first,
                           TN_NO_SCALAR);
    }
    return op_table[request->op].family == TN_FAMILY_LOSS
               ? indices_read(request->inputs[1], x->dims[1], request->args->attrs.ignore_index)
               : indices_read(request->inputs[1], x->dims[request->args->axis], TN_NO_SCALAR);
}

tn_status indices_check_range(const op_request *request)
{
    int64_t *wide = indices_read_input(request);
    tn_status status = wide ? TN_OK : failed();
    free(wide);
    return status;
}

int64_t *indices_read_places(const op_request *request)
{
    int64_t *indices = indices_read_input(request);
    for (int64_t i = 0; indices && i < input_view(request, 1)->count; i++) {
        indices[i] += indices[i] < 0 ? input_view(request, 0)->dims[request->args->axis] : 0;
    }
    return indices;
}

tn_status take_by_slices(op_request *request)
{
    const tn_operand *x = input_view(request, 0);
    int32_t axis = (int32_t)request->args->axis;
    tn_shape shape = tn_shape_make(x->rank, x->dims);
    shape.dims[axis] = input_view(request, 1)->count;
    TRY(outputs_make(request));
    slices result = {request->outputs[0]->view, NULL};
    layout_reshape(&result.view, shape.rank, shape.dims);
    int64_t *places = indices_read_places(request);
    tn_status status = places ? slices_move(request->device, &result, &(slices){*x, places}, axis,
                                            shape.dims[axis])
                              : failed();
    free(places);
    return status;
}

tn_status take_by_copies(op_request *request)
{
    int64_t elements = input_view(request, 0)->count;
    elements = elements > request->count ? elements : request->count;
    return input_view(request, 1)->count > elements / COPY_COST ? TN_DECLINED
                                                                : take_by_slices(request);
}
