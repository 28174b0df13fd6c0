/* Scaled dot-product attention, over all the keys or up to a length, and its gradient. */
#include "base/layout.h"
#include "base/shape.h"
#include "base/types/dtype.h"
#include "ops/families/checks.h"

#include <inttypes.h>
#include <math.h>

enum { BATCH, HEADS, LENGTH, SIZE };

/* The mask is the last input. attention_up_to has its length before it. */
static int32_t mask_input(const op_request *request)
{
    return op_table[request->op].max_inputs - 1;
}

/* q, k and v are the first inputs, except that attention_gradient has the gradient before them. */
static const tn_operand *operand(const op_request *request, int32_t index)
{
    return input_view(request, index + (request->op == TN_OP_ATTENTION_GRADIENT));
}

static const tn_operand *length_view(const op_request *request)
{
    return op_i64_input(request->op) < 0 ? NULL : input_view(request, op_i64_input(request->op));
}

/* Broadcasts the length to the batch. */
static tn_status spread_length(const op_request *request, tn_operand *length)
{
    int64_t batch = input_view(request, 0)->dims[BATCH];
    *length = *length_view(request);
    TRY(rule_check_ints(request, "the length"));
    if (!layout_broadcast(length, 1, &batch)) {
        return fail(TN_ERR_SHAPE,
                    "expected a length of shape [] or [1], or one for each of the batch's %" PRId64
                    " members, got shape %s",
                    batch, SHAPE_TEXT(*length));
    }
    return TN_OK;
}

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
    scores.dims[3] = operand(request, 1)->dims[LENGTH];
    *mask = *input_view(request, mask_input(request));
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
    tn_dtype dtype = input_dtype(request, mask_input(request));
    if (dtype_in(dtype, TN_DTYPES_INT)) {
        return fail(TN_ERR_KIND_MISMATCH,
                    "expected a mask of bools, where true keeps a key, or of %s values that are "
                    "added to the scores, got %s; cast a mask of ones and zeros to bool",
                    tn_dtype_name(request->dtype), tn_dtype_name(dtype));
    }
    return dtype == TN_BOOL || dtype == request->dtype ? TN_OK
                                                       : dtype_mismatch(request->dtype, dtype);
}

static tn_status infer_shape(op_request *request)
{
    const tn_operand *q = operand(request, 0);
    const tn_operand *k = operand(request, 1);
    const tn_operand *v = operand(request, 2);
    const tn_operand *mask = optional_view(request, mask_input(request));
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
    TRY(length_view(request) ? spread_length(request, &spread) : TN_OK);
    return mask ? spread_mask(request, &spread) : TN_OK;
}

static tn_status infer(op_request *request)
{
    TRY(rule_take_weights(request, false));
    return infer_shape(request);
}

static tn_status infer_gradient(op_request *request)
{
    TRY(rule_take_dtype(request, 0, 4));
    TRY(infer_shape(request));
    TRY(rule_check_gradient(request));
    for (int32_t i = 0; i < 3; i++) {
        request->results[i].shape = tn_shape_make(4, operand(request, i)->dims);
    }
    return TN_OK;
}

static tn_status plan_mask(const op_request *request, op_plan *to)
{
    tn_operand mask;
    bool masked = optional_view(request, mask_input(request));
    TRY(masked ? spread_mask(request, &mask) : TN_OK);
    plan_input(to, masked ? &mask : NULL, 4, mask.dims);
    return TN_OK;
}

static tn_status plan_gradient(const op_request *request, op_plan *to)
{
    for (int32_t i = 0; i < 4; i++) {
        plan_input(to, input_view(request, i), 4, input_view(request, i)->dims);
    }
    for (int32_t i = 0; i < 3; i++) {
        plan_output(to, request->dtype, 4, request->results[i].shape.dims);
    }
    return plan_mask(request, to);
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
    if (length_view(request)) {
        tn_operand length;
        TRY(spread_length(request, &length));
        plan_input(to, &length, 1, length.dims);
    }
    plan_outputs(to, request, 4, request->results[0].shape.dims);
    return plan_mask(request, to);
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
    if (axis == BATCH && length_view(request)) {
        along[op_i64_input(request->op)] = split_broadcast(length_view(request), 1, BATCH);
    }
    const tn_operand *mask = optional_view(request, mask_input(request));
    if (mask) {
        along[mask_input(request)] = split_broadcast(mask, 4, axis);
    }
    if (axis == HEADS) {
        return k->dims[HEADS] == 1 || k->dims[HEADS] == input_view(request, 0)->dims[HEADS];
    }
    return axis == BATCH || (axis == LENGTH && !request->args->attrs.causal);
}

const op_family attention_family = {infer, plan, split};
const op_family attention_gradient_family = {infer_gradient, plan_gradient, NULL};
