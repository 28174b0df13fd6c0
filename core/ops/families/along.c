/* Ops that map each line along an axis to another: scans, orderings and softmax. */
#include "base/dtype.h"
#include "base/shape.h"
#include "ops/families/family.h"
#include "ops/run/dispatch.h"

#include <inttypes.h>
#include <tenon/ops.h>

static tn_status infer(op_request *request)
{
    const tn_operand *x = input_view(request, 0);
    tn_op op = request->op;
    bool scan = op == TN_OP_CUMSUM || op == TN_OP_CUMPROD;
    TRY(request_take_dtype(request, 0, 1));
    request_set_shape(request, x->rank, x->dims);
    if (x->rank == 0 && (scan || op == TN_OP_ARGSORT || op == TN_OP_TOPK)) {
        request_set_shape(request, DIMS(1));
    }
    TRY(axis_check(&request->args.axis, x->rank || op == TN_OP_SORT ? x->rank : 1));
    if (op == TN_OP_TOPK) {
        int64_t *length = &request->result.dims[request->args.axis];
        int64_t k = request->args.attrs.k;
        if (k < 0 || k > *length) {
            return fail(TN_ERR_SHAPE, "expected k from 0 to %" PRId64 " for shape %s, got %" PRId64,
                        *length, SHAPE_TEXT(*x), k);
        }
        *length = k;
    }
    if (scan || op == TN_OP_ARGSORT) {
        request->result_dtype = scan ? dtype_of_sum(x->dtype) : TN_I64;
    }
    return TN_OK;
}

static tn_status lower(launch *to)
{
    const op_request *request = to->request;
    axis_split sizes = split_at(input_view(request, 0), request->args.axis);
    int64_t length = request->op == TN_OP_TOPK ? request->args.attrs.k : sizes.length;
    TRY(launch_input(to, input_view(request, 0), DIMS(sizes.outer, sizes.length, sizes.inner)));
    return launch_outputs(to, DIMS(sizes.outer, length, sizes.inner));
}

const op_family along_family = {.infer = infer, .lower = lower};

static tn_tensor *along(tn_op op, const tn_tensor *x, int axis, bool descending)
{
    return op_result(
        &(op_request){.op = op, INPUTS(x), .args = {.axis = axis, .attrs.descending = descending}});
}

tn_tensor *tn_cumsum(const tn_tensor *x, int axis)
{
    return along(TN_OP_CUMSUM, x, axis, false);
}

tn_tensor *tn_cumprod(const tn_tensor *x, int axis)
{
    return along(TN_OP_CUMPROD, x, axis, false);
}

tn_tensor *tn_softmax(const tn_tensor *x, int axis)
{
    return along(TN_OP_SOFTMAX, x, axis, false);
}

tn_tensor *tn_log_softmax(const tn_tensor *x, int axis)
{
    return along(TN_OP_LOG_SOFTMAX, x, axis, false);
}

tn_tensor *tn_sort(const tn_tensor *x, int axis, bool descending)
{
    return along(TN_OP_SORT, x, axis, descending);
}

tn_tensor *tn_argsort(const tn_tensor *x, int axis, bool descending)
{
    return along(TN_OP_ARGSORT, x, axis, descending);
}

tn_tensor *tn_topk(const tn_tensor *x, int64_t k, int axis, bool largest, tn_tensor **indices)
{
    op_request request = {
        .op = TN_OP_TOPK, INPUTS(x), .args = {.axis = axis, .attrs = {.k = k, .largest = largest}}};
    tn_tensor *values = op_result(&request);
    if (indices) {
        *indices = request.outputs[1];
    } else {
        tn_release(request.outputs[1]);
    }
    return values;
}
