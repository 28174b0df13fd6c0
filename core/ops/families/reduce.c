/* Reductions: REDUCE over any axes, and ARG_REDUCE along one. */
#include "ops/families/reduce.h"
#include "base/layout.h"
#include "base/shape.h"
#include "ops/families/checks.h"

#include <stdlib.h>

static tn_status check_axes(const op_request *request, uint32_t *mask)
{
    int32_t rank = input_view(request, 0)->rank;
    if (op_table[request->op].family == TN_FAMILY_REDUCE) {
        return axes_check(&request->args->axes, rank, mask);
    }
    TRY(axis_check(&request->args->axis, rank ? rank : 1));
    *mask = 1U << request->args->axis;
    return TN_OK;
}

uint32_t reduction_mask(const op_request *request)
{
    uint32_t mask = 0;
    (void)check_axes(request, &mask);
    return mask;
}

static tn_status infer(op_request *request)
{
    const tn_operand *x = input_view(request, 0);
    uint32_t mask = 0;
    TRY(rule_take_dtype(request, 0, 1));
    TRY(check_axes(request, &mask));
    tn_shape *result = rule_set_shape(request, 0, NULL);
    for (int32_t axis = 0; axis < x->rank; axis++) {
        bool reduced = mask >> axis & 1;
        if (reduced && x->dims[axis] == 0 && op_has(request->op, OP_NO_IDENTITY)) {
            return fail(TN_ERR_SHAPE, "expected at least one element along axis %d, got shape %s",
                        axis, SHAPE_TEXT(*x));
        }
        if (!reduced || request->args->keepdims) {
            result->dims[result->rank++] = reduced ? 1 : x->dims[axis];
        }
    }
    return TN_OK;
}

/* Lists the axes as [outer, reduced, inner], and gives the size of each of the three. The reduced
 * axes gather where the last of them is, which moves nothing if they are adjacent. */
static void group_axes(const tn_operand *x, uint32_t mask, int32_t *order, int64_t *sizes)
{
    int32_t last = x->rank - 1;
    while (last >= 0 && (!(mask >> last & 1) || x->dims[last] == 1)) {
        last--;
    }
    last = last < 0 ? x->rank - 1 : last;
    int32_t placed = 0;
    for (int32_t part = 0; part < 3; part++) {
        sizes[part] = 1;
        for (int32_t axis = 0; axis < x->rank; axis++) {
            if (part == (axis > last ? 2 : (int32_t)(mask >> axis & 1))) {
                order[placed++] = axis;
                sizes[part] *= x->dims[axis];
            }
        }
    }
}

/* Puts the reduced axes in the order in which they lie in memory, where they may merge into one. A
 * broadcast axis merges with none, and stays where it is. */
static void sort_by_stride(const tn_operand *x, uint32_t mask, int32_t *order)
{
    for (int32_t i = 0; i < x->rank; i++) {
        for (int32_t j = i + 1; j < x->rank; j++) {
            int32_t first = order[i];
            int32_t second = order[j];
            if (mask >> first & mask >> second & 1 && x->dims[first] > 1 && x->dims[second] > 1 &&
                x->strides[first] != 0 && llabs(x->strides[first]) < llabs(x->strides[second])) {
                order[i] = second;
                order[j] = first;
            }
        }
    }
}

static tn_status plan(const op_request *request, op_plan *to)
{
    const tn_operand *given = input_view(request, 0);
    uint32_t mask = reduction_mask(request);
    int32_t order[TN_MAX_RANK];
    int64_t sizes[3];
    tn_operand x;
    group_axes(given, mask, order, sizes);
    /* Whether a product overflows depends on the order of its factors. */
    if (!request->inputs[0]->dense && request->op != TN_OP_PROD) {
        sort_by_stride(given, mask, order);
    }
    layout_copy(&x, given);
    layout_permute(&x, order);
    plan_input(to, &x, 3, sizes);
    plan_outputs(to, request, DIMS(sizes[0], 1, sizes[2]));
    return TN_OK;
}

static bool split(const op_request *request, int32_t axis, int32_t *along)
{
    uint32_t mask = request->args->keepdims ? 0 : reduction_mask(request);
    along[0] = axis;
    for (int32_t own = 0; own <= along[0]; own++) {
        along[0] += (int32_t)(mask >> own & 1);
    }
    return true;
}

const op_family reduce_family = {infer, plan, split};
