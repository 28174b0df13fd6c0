/* The ops without inputs: CREATE, which needs no kernel, and RANDOM. The caller has already put the
 * device's default in the place of a dtype that was left out. */
#include "base/shape.h"
#include "base/types/dtype.h"
#include "base/types/scalar.h"
#include "ops/families/arange.h"
#include "ops/families/checks.h"

static tn_status infer_shaped(op_request *request)
{
    const tn_shape *shape = &request->args->shape;
    TRY(rule_set_dtype(request, request->args->dtype));
    TRY(shape_check(shape->rank, shape->dims, &request->count));
    rule_set_shape(request, shape->rank, shape->dims);
    return TN_OK;
}

static tn_status infer_arange(op_request *request)
{
    progression terms;
    TRY(rule_set_dtype(request, request->args->dtype));
    TRY(progression_read(request->args, dtype_in(request->dtype, TN_DTYPES_INT), &terms));
    rule_set_shape(request, 1, &terms.count);
    if (terms.count == 0) {
        return TN_OK;
    }
    TRY(scalar_encode(progression_term(&terms, terms.count - 1), request->dtype, &(uint64_t){0}));
    return scalar_encode(progression_term(&terms, 0), request->dtype, &(uint64_t){0});
}

static tn_status infer_create(op_request *request)
{
    if (request->op == TN_OP_ARANGE) {
        return infer_arange(request);
    }
    TRY(infer_shaped(request));
    return request->op == TN_OP_FULL
               ? scalar_encode(request->args->value, request->dtype, &(uint64_t){0})
               : TN_OK;
}

static tn_status plan_random(const op_request *request, op_plan *to)
{
    plan_outputs(to, request, 1, &request->count);
    return TN_OK;
}

const op_family create_family = {.infer = infer_create};
const op_family random_family = {.infer = infer_shaped, .plan = plan_random};
