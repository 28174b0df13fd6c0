/* layer_norm and rms_norm. */
#include "ops/families/checks.h"

static tn_status infer(op_request *request)
{
    const tn_operand *x = input_view(request, 0);
    TRY(rule_take_dtype(request, 0, 3));
    if (x->rank == 0) {
        return fail(TN_ERR_SHAPE, "expected an axis to normalise, got a scalar");
    }
    if (!(request->args->attrs.eps >= 0)) {
        return fail(TN_ERR_INVALID_ARGUMENT, "expected an eps of 0 or more, got %g",
                    request->args->attrs.eps);
    }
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

const op_family norm_family = {infer, plan, split_rows};
