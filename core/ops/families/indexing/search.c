/* searchsorted, which finds the place of each value in a sorted vector. */
#include "base/shape.h"
#include "ops/families/checks.h"

static tn_status infer(op_request *request)
{
    const tn_operand *sorted = input_view(request, 0);
    TRY(rule_take_dtype(request, 0, 2));
    if (sorted->rank != 1) {
        return fail(TN_ERR_SHAPE, "expected a sorted vector to search, got %s",
                    SHAPE_TEXT(*sorted));
    }
    rule_set_shape_of(request, input_view(request, 1));
    return TN_OK;
}

static tn_status plan(const op_request *request, op_plan *to)
{
    const tn_operand *sorted = input_view(request, 0);
    plan_input(to, sorted, DIMS(sorted->count));
    plan_input(to, input_view(request, 1), DIMS(request->count));
    plan_outputs(to, request, DIMS(request->count));
    return TN_OK;
}

static bool split(const op_request *request, int32_t axis, int32_t *along)
{
    (void)request;
    along[1] = axis;
    return true;
}

const op_family search_family = {infer, plan, split};
