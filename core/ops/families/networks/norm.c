/* The norms over the last axis, and those of channels. */
#include "base/shape.h"
#include "ops/families/checks.h"

#include <inttypes.h>

static tn_status check_eps(double eps)
{
    return eps >= 0 ? TN_OK
                    : fail(TN_ERR_INVALID_ARGUMENT, "expected an eps of 0 or more, got %g", eps);
}

static tn_status infer(op_request *request)
{
    const tn_operand *x = input_view(request, 0);
    TRY(rule_take_dtype(request, 0, 3));
    if (x->rank == 0) {
        return fail(TN_ERR_SHAPE, "expected an axis to normalise, got a scalar");
    }
    TRY(check_eps(request->args->attrs.eps));
    rule_set_shape_of(request, x);
    TRY(rule_check_vector(request, 1, "weight", x->dims[x->rank - 1]));
    return rule_check_vector(request, 2, "bias", x->dims[x->rank - 1]);
}

static tn_status plan(const op_request *request, op_plan *to)
{
    const tn_operand *x = input_view(request, 0);
    axis_sizes sizes = sizes_around(x, x->rank - 1);
    plan_input(to, x, DIMS(sizes.outer, sizes.length));
    for (int32_t i = 1; i < op_table[request->op].max_inputs; i++) {
        plan_input(to, optional_view(request, i), DIMS(sizes.length));
    }
    plan_outputs(to, request, DIMS(sizes.outer, sizes.length));
    return TN_OK;
}

static tn_status infer_channels(op_request *request)
{
    static const char *const names[] = {"bias", "weight", "variance", "mean"};
    const tn_operand *x = input_view(request, 0);
    int32_t count = op_table[request->op].max_inputs;
    int64_t groups = request->op == TN_OP_GROUP_NORM ? request->args->attrs.groups : 1;
    TRY(rule_take_dtype(request, 0, count));
    TRY(check_eps(request->args->attrs.eps));
    if (x->rank < 2) {
        return fail(TN_ERR_SHAPE, "expected x as [batch, channels, ...], got %s", SHAPE_TEXT(*x));
    }
    if (groups < 1 || x->dims[1] % groups) {
        return fail(TN_ERR_SHAPE,
                    "expected a number of groups that divides the %" PRId64
                    " channels, got %" PRId64,
                    x->dims[1], groups);
    }
    for (int32_t i = 1; i < count; i++) {
        TRY(rule_check_vector(request, i, names[count - 1 - i], x->dims[1]));
    }
    rule_set_shape_of(request, x);
    return TN_OK;
}

static tn_status plan_channels(const op_request *request, op_plan *to)
{
    axis_sizes sizes = sizes_around(input_view(request, 0), 1);
    plan_input(to, input_view(request, 0), DIMS(sizes.outer, sizes.length, sizes.inner));
    for (int32_t i = 1; i < op_table[request->op].max_inputs; i++) {
        plan_input(to, optional_view(request, i), DIMS(sizes.length));
    }
    plan_outputs(to, request, DIMS(sizes.outer, sizes.length, sizes.inner));
    return TN_OK;
}

static bool split_channels(const op_request *request, int32_t axis, int32_t *along)
{
    for (int32_t i = 0; i < request->input_count; i++) {
        along[i] = i == 0 ? axis : axis == 1 ? 0 : SPLIT_WHOLE;
    }
    return axis == 0 || request->op == TN_OP_BATCH_NORM;
}

const op_family norm_family = {infer, plan, split_rows};
const op_family channel_norm_family = {infer_channels, plan_channels, split_channels};
