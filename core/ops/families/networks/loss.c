/* cross_entropy. */
#include "base/shape.h"
#include "ops/families/checks.h"

static tn_status check_ignored(tn_scalar *ignored)
{
    if (ignored->type == TN_SCALAR_UINT && ignored->integer >= 0) {
        ignored->type = TN_SCALAR_INT;
    }
    if (ignored->type != TN_SCALAR_NONE && ignored->type != TN_SCALAR_INT) {
        return fail(TN_ERR_INVALID_ARGUMENT, "expected an int or none for ignore_index, got %g",
                    ignored->real);
    }
    return TN_OK;
}

static tn_status infer(op_request *request)
{
    const tn_operand *logits = input_view(request, 0);
    const tn_operand *classes = input_view(request, 1);
    TRY(rule_take_dtype(request, 0, 1));
    TRY(rule_check_ints(request, "the indices"));
    if (logits->rank != 2 || classes->rank != 1 || classes->dims[0] != logits->dims[0]) {
        return fail(TN_ERR_SHAPE,
                    "expected logits [rows, classes] and class indices [rows], got %s and %s",
                    SHAPE_TEXT(*logits), SHAPE_TEXT(*classes));
    }
    rule_set_shape(request, 0, NULL);
    return check_ignored(&request->args->attrs.ignore_index);
}

/* The classes are i64 by now. */
static tn_status plan(const op_request *request, op_plan *to)
{
    const tn_operand *logits = input_view(request, 0);
    plan_input(to, logits, 2, logits->dims);
    plan_input(to, input_view(request, 1), 1, logits->dims);
    plan_outputs(to, request, DIMS(1));
    return TN_OK;
}

const op_family loss_family = {.infer = infer, .plan = plan};
