/* Scaled dot-product attention. */
#include "base/dtype.h"
#include "base/layout.h"
#include "base/shape.h"
#include "ops/families/family.h"
#include "ops/run/dispatch.h"
#include "tensor/copy/copy.h"

#include <math.h>
#include <tenon/ops.h>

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
    tn_shape scores = request->result;
    scores.dims[3] = input_view(request, 1)->dims[LENGTH];
    *mask = *input_view(request, 3);
    TRY(shape_check(4, scores.dims, &count));
    if (!layout_broadcast(mask, 4, scores.dims)) {
        return fail(TN_ERR_SHAPE, "expected a mask that broadcasts to the scores %s, got %s",
                    SHAPE_TEXT(scores), SHAPE_TEXT(*mask));
    }
    return TN_OK;
}

static tn_status infer(op_request *request)
{
    const tn_operand *q = input_view(request, 0);
    const tn_operand *k = input_view(request, 1);
    const tn_operand *v = input_view(request, 2);
    const tn_operand *mask = optional_view(request, 3);
    TRY(request_take_dtype(request, 0, mask && mask->dtype != TN_BOOL ? 4 : 3));
    if (!fit_together(q, k, v)) {
        return fail(TN_ERR_SHAPE,
                    "expected q [batch, heads, length, size], k [batch, groups, keys, size] and v "
                    "[batch, groups, keys, any], where groups divides heads, got %s, %s and %s",
                    SHAPE_TEXT(*q), SHAPE_TEXT(*k), SHAPE_TEXT(*v));
    }
    request_set_shape(request, 4, q->dims);
    request->result.dims[SIZE] = v->dims[SIZE];
    tn_scalar scale = request->args.scale;
    request->args.attrs.scale = scale.type ? scale.real : 1 / sqrt((double)q->dims[SIZE]);
    tn_operand spread;
    return mask ? spread_mask(request, &spread) : TN_OK;
}

/* Without keys the result is zeros. Without a size every score is 0, as it is for a size of 1 that
 * holds zeros. */
static tn_status when_empty(op_request *request)
{
    if (input_view(request, 2)->count == 0 || shape_product(request->result.dims, 0, 4) == 0) {
        return request_fill(request, TN_INT(0));
    }
    const tn_tensor *inputs[MAX_KERNEL_INPUTS];
    for (int32_t i = 0; i < request->input_count; i++) {
        const int64_t *dims = input_view(request, i)->dims;
        inputs[i] = i < 2 ? tensor_filled(request->device, request->dtype,
                                          DIMS(dims[BATCH], dims[HEADS], dims[LENGTH], 1), 0)
                          : request->inputs[i];
        if (!inputs[i]) {
            return failed();
        }
    }
    op_request padded = request_with(request, inputs);
    TRY(op_compute(&padded));
    return request_give(request, padded.outputs[0]);
}

static tn_status lower(launch *to)
{
    const op_request *request = to->request;
    for (int32_t i = 0; i < 3; i++) {
        int64_t count = 0;
        tn_operand view = *input_view(request, i);
        tn_shape whole = tn_shape_make(4, view.dims);
        whole.dims[BATCH] = request->result.dims[BATCH];
        TRY(shape_check(4, whole.dims, &count));
        layout_broadcast(&view, 4, whole.dims);
        TRY(launch_input(to, &view, 4, whole.dims));
    }
    tn_operand mask;
    bool masked = optional_view(request, 3);
    TRY(masked ? spread_mask(request, &mask) : TN_OK);
    TRY(launch_input(to, masked ? &mask : NULL, 4, mask.dims));
    return launch_outputs(to, 4, request->result.dims);
}

const op_family attention_family = {.infer = infer, .lower = lower, .when_empty = when_empty};

tn_tensor *tn_attention(const tn_tensor *q, const tn_tensor *k, const tn_tensor *v,
                        const tn_tensor *mask, tn_scalar scale, bool causal)
{
    return op_result(&(op_request){.op = TN_OP_ATTENTION,
                                   INPUTS(q, k, v, mask),
                                   .args = {.scale = scale, .attrs.causal = causal}});
}
