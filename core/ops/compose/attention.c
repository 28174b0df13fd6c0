#include "ops/compose/attention.h"
#include "base/layout.h"
#include "base/shape.h"
#include "base/types/half.h"
#include "base/types/scalar.h"
#include "ops/compose/limited/half.h"
#include "ops/compose/operands.h"
#include "ops/run/indices.h"
#include "ops/run/route.h"
#include "tensor/copy/copy.h"
#include "tensor/scope.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <tenon/tenon.h>

/* Each row is the one above it moved right by one, so all are views of a single line. */
static tn_tensor *causal_mask(tn_device *device, tn_dtype dtype, int64_t length, int64_t keys)
{
    uint64_t hidden = 0;
    (void)scalar_encode(TN_FLOAT(dtype == TN_BOOL ? 0 : -INFINITY), dtype, &hidden);
    tn_tensor *mask = tensor_filled(device, dtype, 1, (int64_t[]){length + keys}, hidden);
    if (!mask) {
        return NULL;
    }
    tn_operand *view = &mask->view;
    layout_narrow(view, 0, 0, keys, 1);
    tn_status status = view_fill(device, view, dtype == TN_BOOL);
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

tn_tensor *attention_additive_mask(const tn_tensor *mask, tn_dtype dtype)
{
    const tn_options *options = TN_OPTIONS(.device = mask->device, .dtype = dtype);
    tn_tensor *zero = tn_zeros(TN_SHAPE_SCALAR, options);
    return tn_where(mask, zero, tn_full(TN_SHAPE_SCALAR, TN_FLOAT(-INFINITY), options));
}

static tn_tensor *products_with_keys(const tn_tensor *q, const tn_tensor *k, tn_shape shape)
{
    return q ? tn_reshape(tn_matmul(heads_in_groups(q, k), tn_transpose(k, 2, 3)), shape) : NULL;
}

/* A device that cannot pick by bools adds its masks. */
static tn_tensor *masked(tn_tensor *scores, const tn_tensor *mask, bool causal)
{
    if (!scores) {
        return NULL;
    }
    const tn_operand *view = &scores->view;
    bool picks = !device_keeps(scores->device, TN_BOOL) &&
                 (!dtype_in(view->dtype, TN_DTYPES_HALF) ||
                  device_has_kernel(scores->device, TN_OP_WHERE, view->dtype));
    tn_tensor *line = causal ? causal_mask(scores->device, picks ? TN_BOOL : view->dtype,
                                           view->dims[2], view->dims[3])
                             : NULL;
    const tn_tensor *masks[] = {mask, line};
    tn_tensor *result = causal && !line ? NULL : scores;
    for (size_t i = 0; i < COUNT_OF(masks); i++) {
        if (masks[i] && masks[i]->view.dtype != TN_BOOL) {
            result = tn_add(result, masks[i]);
        } else if (masks[i]) {
            result = picks ? tn_where(masks[i], result, constant_like(scores, -INFINITY))
                           : tn_add(result, attention_additive_mask(masks[i], view->dtype));
        }
    }
    return result;
}

/* It needs no bools, and no wider dtype. Each query is divided by enough that no key can make its
 * scores overflow, and they are multiplied again once the greatest is taken off. A row that hides
 * every key has powers of 0, and any other has a sum of 1 or more. */
static tn_tensor *weights_in_range(const tn_tensor *q, const tn_tensor *k, const tn_tensor *mask,
                                   const tn_attrs *attrs, tn_shape shape)
{
    double gain = 2 * (double)q->view.dims[3] * fabs(attrs->scale);
    tn_tensor *divisor = half_divisor(q, TN_AXES(3), gain, 1);
    tn_tensor *scaled = tn_mul_scalar(tn_div(q, divisor), TN_FLOAT(attrs->scale));
    if (mask && mask->view.dtype != TN_BOOL && !(mask = tn_div(mask, divisor))) {
        return NULL;
    }
    tn_tensor *scores = masked(products_with_keys(scaled, k, shape), mask, attrs->causal);
    tn_tensor *top = half_at_least(tn_max(scores, TN_AXES(3), true), -half_most(q->view.dtype));
    return half_shares(tn_exp(tn_mul(tn_sub(scores, top), divisor)), TN_AXES(3), true);
}

tn_tensor *attention_weights(const tn_tensor *q, const tn_tensor *k, const tn_tensor *mask,
                             const tn_attrs *attrs)
{
    tn_shape shape = tn_tensor_shape(q);
    shape.dims[3] = k->view.dims[2];
    if (q->view.count > 0 && k->view.count > 0 &&
        (dtype_in(q->view.dtype, TN_DTYPES_HALF) || device_keeps(q->device, TN_BOOL))) {
        return weights_in_range(q, k, mask, attrs, shape);
    }
    tn_tensor *scores = tn_mul_scalar(products_with_keys(q, k, shape), TN_FLOAT(attrs->scale));
    scores = masked(scores, mask, attrs->causal);
    tn_tensor *all_hidden =
        tn_eq(tn_max(scores, TN_AXES(3), true), constant_like(scores, -INFINITY));
    return tn_where(all_hidden, constant_like(scores, 0), tn_softmax(scores, 3));
}

tn_tensor *attention_by_weights(const op_request *request)
{
    const tn_tensor *k = request->inputs[1];
    const tn_tensor *mask = optional_view(request, 3) ? request->inputs[3] : NULL;
    tn_tensor *weights = attention_weights(request->inputs[0], k, mask, &request->args->attrs);
    return tn_reshape(tn_matmul(heads_in_groups(weights, k), request->inputs[2]),
                      request->results[0].shape);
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

/* The causal mask within each length, as views of one line for each, like causal_mask's. */
static tn_tensor *sliding_mask(const tn_tensor *length, int64_t queries, int64_t keys)
{
    int64_t dims[] = {length->view.dims[0], 1, queries, keys}, count = 0;
    if (shape_check(4, dims, &count) != TN_OK) {
        return NULL;
    }
    tn_tensor *mask = tn_lt(counting(length->device, 0, queries - 1 + keys, 1), length);
    if (mask) {
        tn_operand *view = &mask->view;
        layout_narrow(view, 3, queries - 1, keys, 1);
        layout_broadcast(view, 4, dims);
        view->strides[2] = -view->strides[3];
        tensor_view_changed(mask);
    }
    return mask;
}

tn_tensor *attention_up_to_length(const op_request *request)
{
    const tn_tensor *q = request->inputs[0], *k = request->inputs[1], *v = request->inputs[2];
    int64_t queries = q->view.dims[2], keys = k->view.dims[2];
    tn_tensor *length = clamped_length(request->inputs[3], keys);
    length = tn_reshape(length, TN_SHAPE(input_view(request, 3)->count, 1, 1, 1));
    tn_tensor *key = counting(q->device, 0, keys, 1);
    tn_tensor *is_within = tn_lt(key, length), *mask = is_within;
    const bool is_causal = request->args->attrs.causal && queries > 1;
    /* A gradient keeps the mask. Otherwise it is dense, which more plugins take into a group. */
    if (is_causal && length && keys > 1 && (q->history || k->history || v->history)) {
        mask = sliding_mask(length, queries, keys);
    } else if (is_causal) {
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

/* Members `first` to `end` of the batch, unless x has one for all, and its keys up to `length`. */
static tn_tensor *members(const tn_tensor *x, int64_t first, int64_t end, int axis, int64_t length)
{
    tn_tensor *keys = tn_slice(x, axis, 0, length, 1);
    return keys && keys->view.dims[0] > 1 ? tn_slice(keys, 0, first, end, 1) : keys;
}

static tn_tensor *attend_up_to(const op_request *request, int64_t first, int64_t end,
                               int64_t length)
{
    const tn_tensor *q = request->inputs[0], *k = request->inputs[1], *mask = TN_NO_TENSOR;
    length = length < 0 ? 0 : length;
    if (optional_view(request, 4)) {
        tn_shape own = TN_SHAPE(1, 1, 1, 1);
        const tn_operand *given = input_view(request, 4);
        memcpy(own.dims + 4 - given->rank, given->dims, (size_t)given->rank * sizeof *own.dims);
        mask = members(tn_reshape(request->inputs[4], own), first, end, 3, length);
    }
    return tn_attention(tn_slice(q, 0, first, end, 1), members(k, first, end, 2, length),
                        members(request->inputs[2], first, end, 2, length), mask,
                        TN_FLOAT(request->args->attrs.scale), request->args->attrs.causal);
}

tn_tensor *attention_on_slices(const op_request *request)
{
    const tn_shape *shape = &request->results[0].shape;
    int64_t count = input_view(request, 3)->count;
    int64_t *lengths = indices_read_input(request);
    tn_tensor *result = !lengths     ? NULL
                        : count == 1 ? attend_up_to(request, 0, shape->dims[0], lengths[0])
                                     : tensor_new(request->device, request->dtype, 4, shape->dims);
    for (int64_t i = 0; result && count > 1 && i < count; i++) {
        scope temporaries;
        scope_enter(&temporaries);
        result = tensor_if_ok(result, tn_assign(tn_slice(result, 0, i, i + 1, 1),
                                                attend_up_to(request, i, i + 1, lengths[i])));
        scope_leave(&temporaries, NULL);
    }
    free(lengths);
    return result;
}
