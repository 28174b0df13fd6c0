/* Scaled dot-product attention. */
#include "base/dtype.h"
#include "base/layout.h"
#include "base/shape.h"
#include "ops/families/checks.h"

#include <math.h>

enum { BATCH, HEADS, LENGTH, SIZE };

static bool fit_together(const tn_operand *q, const tn_operand *k, const tn_operand *v)
{
    return q->rank == 4 && k->rank == 4 && v->rank == 4 &&
           (k->dims[BATCH] == q->dims[BATCH] || k->dims[BATCH] == 1) &&
           shape_equal(3, k->dims, 3, v->dims) && k->dims[SIZE] == q->dims[SIZE] &&
           (k->dims[HEADS] ? q->dims[HEADS] % k->dims[HEADS] == 0 : q->dims[HEADS] == 0);
}

/* Broadcasts the mask to the scores. */
static tn_status spread_mask(const op_request *request, tn_operand *mask)
{
    int64_t count = 0;
    tn_shape scores = request->results[0].shape;
    scores.dims[3] = input_view(request, 1)->dims[LENGTH];
    *mask = *input_view(request, 3);
    TRY(shape_check(4, scores.dims, &count));
    if (!layout_broadcast(mask, 4, scores.dims)) {
        return fail(TN_ERR_SHAPE, "expected a mask that broadcasts to the scores %s, got %s",
                    SHAPE_TEXT(scores), SHAPE_TEXT(*mask));
    }
    return TN_OK;
}

/* A mask of ints is most likely ones and zeros, which as floats would be added to the scores. */
static tn_status check_mask_dtype(const op_request *request)
{
    tn_dtype dtype = input_dtype(request, 3);
    if (dtype_in(dtype, TN_DTYPES_INT)) {
        return fail(TN_ERR_KIND_MISMATCH,
                    "expected a mask of bools, where true keeps a key, or of %s values that are "
                    "added to the scores, got %s; cast a mask of ones and zeros to bool",
                    tn_dtype_name(request->dtype), tn_dtype_name(dtype));
    }
    return dtype == TN_BOOL || dtype == request->dtype ? TN_OK
                                                       : dtype_mismatch(request->dtype, dtype);
}

static tn_status infer(op_request *request)
{
    const tn_operand *q = input_view(request, 0);
    const tn_operand *k = input_view(request, 1);
    const tn_operand *v = input_view(request, 2);
    const tn_operand *mask = optional_view(request, 3);
    TRY(rule_take_dtype(request, 0, 3));
    TRY(mask ? check_mask_dtype(request) : TN_OK);
    if (!fit_together(q, k, v)) {
        return fail(TN_ERR_SHAPE,
                    "expected q [batch, heads, length, size], k [batch, groups, keys, size] and v "
                    "[batch, groups, keys, any], where groups divides heads, got %s, %s and %s",
                    SHAPE_TEXT(*q), SHAPE_TEXT(*k), SHAPE_TEXT(*v));
    }
    rule_set_shape(request, 4, q->dims)->dims[SIZE] = v->dims[SIZE];
    tn_scalar scale = request->args->scale;
    request->args->attrs.scale = scale.type ? scale.real : 1 / sqrt((double)q->dims[SIZE]);
    tn_operand spread;
    return mask ? spread_mask(request, &spread) : TN_OK;
}

static tn_status plan(const op_request *request, op_plan *to)
{
    for (int32_t i = 0; i < 3; i++) {
        int64_t count = 0;
        tn_operand view = *input_view(request, i);
        tn_shape whole = tn_shape_make(4, view.dims);
        whole.dims[BATCH] = request->results[0].shape.dims[BATCH];
        TRY(shape_check(4, whole.dims, &count));
        layout_broadcast(&view, 4, whole.dims);
        plan_input(to, &view, 4, whole.dims);
    }
    tn_operand mask;
    bool masked = optional_view(request, 3);
    TRY(masked ? spread_mask(request, &mask) : TN_OK);
    plan_input(to, masked ? &mask : NULL, 4, mask.dims);
    plan_outputs(to, request, 4, request->results[0].shape.dims);
    return TN_OK;
}

/* Heads are cut only where each has its own keys or all share theirs. A causal mask is aligned to
 * the last query, so queries are cut only without one. */
static bool split(const op_request *request, int32_t axis, int32_t *along)
{
    const tn_operand *k = input_view(request, 1);
    along[0] = axis;
    if (axis == BATCH || (axis == HEADS && k->dims[HEADS] > 1)) {
        along[1] = along[2] = split_broadcast(k, 4, axis);
    }
    if (optional_view(request, 3)) {
        along[3] = split_broadcast(input_view(request, 3), 4, axis);
    }
    if (axis == HEADS) {
        return k->dims[HEADS] == 1 || k->dims[HEADS] == input_view(request, 0)->dims[HEADS];
    }
    return axis == BATCH || (axis == LENGTH && !request->args->attrs.causal);
}

const op_family attention_family = {infer, plan, split};
