/* nonzero, whose number of rows depends on values. */
#include "ops/families/checks.h"

/* One row for every element is the upper bound, as far as 64 bits can count the result. */
static tn_status infer(op_request *request)
{
    const tn_operand *x = input_view(request, 0);
    int64_t most = INT64_MAX / TN_MAX_RANK;
    rule_set_shape(request, DIMS(x->count < most ? x->count : most, x->rank));
    return rule_take_dtype(request, 0, 1);
}

/* The input is bool by now, and its true elements have been counted. */
static tn_status plan(const op_request *request, op_plan *to)
{
    const tn_operand *x = input_view(request, 0);
    plan_input(to, x, x->rank, x->dims);
    plan_outputs(to, request, 2, request->results[0].shape.dims);
    return TN_OK;
}

const op_family nonzero_family = {.infer = infer, .plan = plan};
