/* Ops that map each line along an axis to another: scans, orderings and softmax. */
#include "base/shape.h"
#include "ops/families/checks.h"

#include <inttypes.h>

static tn_status infer(op_request *request)
{
    const tn_operand *x = input_view(request, 0);
    tn_op op = request->op;
    bool scan = op == TN_OP_CUMSUM || op == TN_OP_CUMPROD;
    TRY(rule_take_dtype(request, 0, 1));
    rule_set_shape_of(request, x);
    /* As in NumPy, a tensor of rank 0 is a line of one element to all of these but sort. */
    if (x->rank == 0 && (scan || op == TN_OP_ARGSORT || op == TN_OP_TOPK)) {
        rule_set_shape(request, DIMS(1));
    }
    TRY(axis_check(&request->args->axis, x->rank || op == TN_OP_SORT ? x->rank : 1));
    if (op == TN_OP_TOPK) {
        int64_t *length = &request->results[0].shape.dims[request->args->axis];
        int64_t k = request->args->attrs.k;
        if (k < 0 || k > *length) {
            return fail(TN_ERR_SHAPE, "expected k from 0 to %" PRId64 " for shape %s, got %" PRId64,
                        *length, SHAPE_TEXT(*x), k);
        }
        *length = k;
        request->results[1].shape = request->results[0].shape;
    }
    return TN_OK;
}

static tn_status plan(const op_request *request, op_plan *to)
{
    axis_sizes sizes = sizes_around(input_view(request, 0), request->args->axis);
    int64_t length = request->op == TN_OP_TOPK ? request->args->attrs.k : sizes.length;
    plan_input(to, input_view(request, 0), DIMS(sizes.outer, sizes.length, sizes.inner));
    plan_outputs(to, request, DIMS(sizes.outer, length, sizes.inner));
    return TN_OK;
}

static bool split(const op_request *request, int32_t axis, int32_t *along)
{
    along[0] = axis;
    return axis != request->args->axis;
}

const op_family along_family = {infer, plan, split};
