/* The ops whose seed is a tensor: RANDOM_FROM and DROPOUT. Each element's value depends on its
 * index, so neither can be cut into pieces. */
#include "base/shape.h"
#include "base/types/dtype.h"
#include "ops/families/checks.h"

static const tn_operand *seed_of(const op_request *request)
{
    return input_view(request, op_i64_input(request->op));
}

static tn_status check_seed(const op_request *request)
{
    TRY(rule_check_ints(request, "the seed"));
    return seed_of(request)->count == 1
               ? TN_OK
               : fail(TN_ERR_SHAPE, "expected a seed with one element, got shape %s",
                      SHAPE_TEXT(*seed_of(request)));
}

static tn_status infer_random(op_request *request)
{
    TRY(check_seed(request));
    if (!dtype_is_plain(request->args->dtype)) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "expected a float dtype, such as TN_F32, got number %d",
                    (int)request->args->dtype);
    }
    return random_family.infer(request);
}

static tn_status plan_random(const op_request *request, op_plan *to)
{
    plan_input(to, seed_of(request), DIMS(1));
    return random_family.plan(request, to);
}

static tn_status infer_dropout(op_request *request)
{
    double probability = request->args->attrs.probability;
    TRY(rule_take_dtype(request, 0, 1));
    TRY(check_seed(request));
    if (!(probability >= 0 && probability <= 1)) {
        return fail(TN_ERR_INVALID_ARGUMENT, "expected a probability from 0 to 1, got %g",
                    probability);
    }
    rule_set_shape_of(request, input_view(request, 0));
    return TN_OK;
}

static tn_status plan_dropout(const op_request *request, op_plan *to)
{
    plan_input(to, input_view(request, 0), 1, &request->count);
    return plan_random(request, to);
}

const op_family random_from_family = {.infer = infer_random, .plan = plan_random};
const op_family dropout_family = {.infer = infer_dropout, .plan = plan_dropout};
