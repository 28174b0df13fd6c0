#include "ops/compose/attention.h"
#include "base/layout.h"
#include "tensor/copy/copy.h"

#include <math.h>
#include <tenon/tenon.h>

static tn_tensor *constant_like(const tn_tensor *x, double value)
{
    return tn_full(TN_SHAPE_SCALAR, TN_FLOAT(value),
                   TN_OPTIONS(.device = tn_tensor_device(x), .dtype = tn_tensor_dtype(x)));
}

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
