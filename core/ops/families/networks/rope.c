/* Rotary position embedding. */
#include "base/layout.h"
#include "base/shape.h"
#include "ops/families/checks.h"

#include <inttypes.h>
#include <math.h>

static tn_status check_attributes(tn_attrs *attrs, int64_t size)
{
    if (!(attrs->base >= 1) || isinf(attrs->base)) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "expected a finite base of 1 or more, such as 10000, got %g", attrs->base);
    }
    int64_t turned = attrs->rotary_size ? attrs->rotary_size : size;
    if (turned < 0 || turned > size || turned % 2) {
        return fail(TN_ERR_SHAPE,
                    "expected to turn an even number of the last axis's %" PRId64
                    " elements, got %" PRId64 "; set rotary_size to such a number",
                    size, turned);
    }
    attrs->rotary_size = turned;
    return TN_OK;
}

static tn_status spread_positions(const op_request *request, tn_operand *positions)
{
    const tn_operand *x = input_view(request, 0);
    *positions = *input_view(request, 1);
    if (!layout_broadcast(positions, x->rank - 1, x->dims)) {
        return fail(TN_ERR_SHAPE,
                    "expected positions that broadcast to %s, got %s; for x [batch, heads, length, "
                    "size] they are [length] or [batch, 1, length]",
                    shape_format(x->rank - 1, x->dims).text, SHAPE_TEXT(*positions));
    }
    return TN_OK;
}

static tn_status infer(op_request *request)
{
    const tn_operand *x = input_view(request, 0);
    TRY(rule_take_dtype(request, 0, 1));
    TRY(rule_check_ints(request, "the positions"));
    if (x->rank == 0) {
        return fail(TN_ERR_SHAPE, "expected an axis to turn, got a scalar");
    }
    TRY(check_attributes(&request->args->attrs, x->dims[x->rank - 1]));
    rule_set_shape_of(request, x);
    tn_operand positions;
    return spread_positions(request, &positions);
}

static tn_status plan(const op_request *request, op_plan *to)
{
    const tn_operand *x = input_view(request, 0);
    int64_t dims[] = {1, 1, 1, 1};
    for (int32_t axis = 0; axis < x->rank; axis++) {
        int32_t from_end = x->rank - 1 - axis;
        dims[from_end < 3 ? 3 - from_end : 0] *= x->dims[axis];
    }
    tn_operand positions;
    TRY(spread_positions(request, &positions));
    plan_input(to, x, 4, dims);
    plan_input(to, &positions, 3, dims);
    plan_outputs(to, request, 4, dims);
    return TN_OK;
}

static bool split(const op_request *request, int32_t axis, int32_t *along)
{
    if (!split_rows(request, axis, along)) {
        return false;
    }
    along[1] = split_broadcast(input_view(request, 1), input_view(request, 0)->rank - 1, axis);
    return true;
}

const op_family rope_family = {infer, plan, split};
