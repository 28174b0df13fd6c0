#include "ops/compose/attention.h"
#include "base/layout.h"
#include "ops/compose/operands.h"
#include "tensor/copy/copy.h"

#include <math.h>
#include <tenon/tenon.h>

/* Each row is the one above it moved right by one, so all are views of a single line. */
static tn_tensor *causal_mask(tn_device *device, int64_t length, int64_t keys)
{
    tn_tensor *mask = tensor_filled(device, TN_BOOL, 1, (int64_t[]){length + keys}, 0);
    if (!mask) {
        return NULL;
    }
    tn_operand *view = &mask->view;
    layout_narrow(view, 0, 0, keys, 1);
    tn_status status = view_fill(device, view, 1);
    layout_broadcast(view, 2, (int64_t[]){length, keys});
    view->offset = length - 1;
    view->strides[0] = -1;
    tensor_view_changed(mask);
    return tensor_if_ok(mask, status);
}

tn_tensor *heads_in_groups(const tn_tensor *x, const tn_tensor *k)
{
    tn_shape shape = tn_tensor_shape(x);
    int64_t groups = k->view.dims[1];
    return tn_reshape(
        x, TN_SHAPE(shape.dims[0], groups, shape.dims[1] / groups * shape.dims[2], shape.dims[3]));
}

tn_tensor *attention_weights(const tn_tensor *q, const tn_tensor *k, const tn_tensor *mask,
                             const tn_attrs *attrs)
{
    tn_shape shape = tn_tensor_shape(q);
    shape.dims[3] = k->view.dims[2];
    tn_tensor *scores = tn_reshape(tn_matmul(heads_in_groups(q, k), tn_transpose(k, 2, 3)), shape);
    scores = tn_mul_scalar(scores, TN_FLOAT(attrs->scale));
    tn_tensor *hidden = constant_like(scores, -INFINITY);
    if (mask) {
        scores =
            mask->view.dtype == TN_BOOL ? tn_where(mask, scores, hidden) : tn_add(scores, mask);
    }
    if (attrs->causal) {
        scores = tn_where(causal_mask(q->device, shape.dims[2], shape.dims[3]), scores, hidden);
    }
    tn_tensor *all_hidden = tn_eq(tn_max(scores, TN_AXES(3), true), hidden);
    return tn_where(all_hidden, constant_like(scores, 0), tn_softmax(scores, 3));
}

/* `count` numbers from `start` in steps of `step`. */
static tn_tensor *counting(tn_device *device, int64_t start, int64_t count, int64_t step)
{
    return tn_arange(TN_INT(start), TN_INT(start + count * step), TN_INT(step),
                     TN_OPTIONS(.device = device, .dtype = TN_I64));
}

/* A mask alone would not do, since a weight of 0 times NaN is NaN. */
static tn_tensor *zeros_after(const tn_tensor *x, const tn_tensor *is_within)
{
    return tn_where(tn_transpose(is_within, 2, 3), x, constant_like(x, 0));
}

/* As i64, which shows a huge u64 as negative. */
static tn_tensor *clamped_length(const tn_tensor *given, int64_t keys)
{
    const tn_tensor *length = as_dtype(given, TN_I64);
    if (given->view.dtype == TN_U64 && length) {
        length =
            tn_where(tn_lt_scalar(length, TN_INT(0)), constant_like(length, (double)keys), length);
    }
    return tn_clip(length, TN_INT(0), TN_INT(keys));
}

tn_tensor *attention_up_to_length(const op_request *request)
{
    const tn_tensor *q = request->inputs[0], *k = request->inputs[1], *v = request->inputs[2];
    int64_t queries = q->view.dims[2], keys = k->view.dims[2];
    tn_tensor *length = clamped_length(request->inputs[3], keys);
    length = tn_reshape(length, TN_SHAPE(input_view(request, 3)->count, 1, 1, 1));
    tn_tensor *key = counting(q->device, 0, keys, 1);
    tn_tensor *is_within = tn_lt(key, length), *mask = is_within;
    if (request->args->attrs.causal && queries > 1) {
        tn_tensor *later = tn_unsqueeze(counting(q->device, queries - 1, queries, -1), TN_AXES(1));
        mask = tn_lt(key, tn_sub(length, later));
    }
    if (optional_view(request, 4)) {
        const tn_tensor *own = request->inputs[4];
        mask = tn_where(mask, own, constant_like(own, own->view.dtype == TN_BOOL ? 0 : -INFINITY));
    }
    return tn_attention(q, zeros_after(k, is_within), zeros_after(v, is_within), mask,
                        TN_FLOAT(request->args->attrs.scale), false);
}
