#include "ops/compose/gradients/shares.h"
#include "base/error.h"
#include "base/shape.h"
#include "base/types/dtype.h"
#include "ops/compose/operands.h"

tn_tensor *widened_to(const tn_tensor *x, tn_dtype wide)
{
    if (x && x->quantized) {
        return tn_dequantize(x, wide);
    }
    return x && dtype_in(x->view.dtype, TN_DTYPES_FLOAT) ? as_dtype(x, wide) : tn_clone(x);
}

tn_tensor *sum_to_shape(const tn_tensor *gradient, tn_shape shape)
{
    if (!gradient) {
        return NULL;
    }
    const tn_operand *view = &gradient->view;
    int32_t added = view->rank - shape.rank;
    tn_list axes = {0};
    bool fits = added >= 0;
    for (int32_t axis = 0; axis < view->rank && fits; axis++) {
        int64_t size = axis < added ? 1 : shape.dims[axis - added];
        fits = size == 1 || size == view->dims[axis];
        if (size != view->dims[axis]) {
            axes.values[axes.count++] = axis;
        }
    }
    if (!fits || dtype_table[view->dtype].kind != TN_KIND_FLOAT) {
        return fail_null(TN_ERR_SHAPE, "expected a float gradient of shape %s, got %s %s",
                         SHAPE_TEXT(shape), tn_dtype_name(view->dtype), SHAPE_TEXT(*view));
    }
    tn_tensor *sum = axes.count ? tn_sum(gradient, axes, true) : tn_clone(gradient);
    return added ? tn_reshape(sum, shape) : sum;
}

tn_status deposit(tn_tensor *place, const tn_tensor *share, bool add)
{
    if (!place) {
        return failed();
    }
    tn_tensor *sum = as_dtype(sum_to_shape(share, tn_tensor_shape(place)), place->view.dtype);
    return tn_assign(place, add ? tn_add(place, sum) : sum);
}

/* The same shape with axes of size 1 in front. */
static tn_shape with_rank(tn_shape shape, int32_t rank)
{
    tn_shape longer = {.rank = rank};
    for (int32_t axis = 0; axis < rank; axis++) {
        int32_t own_axis = axis - (rank - shape.rank);
        longer.dims[axis] = own_axis < 0 ? 1 : shape.dims[own_axis];
    }
    return longer;
}

/* Makes the batch axes that have their bit set in `summed` part of the matrices' rows. */
static tn_tensor *batches_as_rows(const tn_tensor *x, int32_t rank, uint32_t summed)
{
    tn_shape given = with_rank(tn_tensor_shape(x), rank);
    tn_shape folded = given;
    tn_list order = {0};
    for (int32_t axis = 0; axis < rank - 2; axis++) {
        if (!(summed >> axis & 1)) {
            order.values[order.count++] = axis;
        }
    }
    for (int32_t axis = 0; axis < rank - 2; axis++) {
        if (summed >> axis & 1) {
            order.values[order.count++] = axis;
            folded.dims[rank - 2] *= given.dims[axis];
            folded.dims[axis] = 1;
        }
    }
    order.values[order.count++] = rank - 2;
    order.values[order.count++] = rank - 1;
    return tn_reshape(tn_permute(tn_reshape(x, given), order), folded);
}

tn_tensor *product_to_sum(const tn_tensor *left, const tn_tensor *right, tn_shape shape)
{
    if (!left || !right) {
        return NULL;
    }
    tn_shape batch = tn_shape_make(left->view.rank - 2, left->view.dims);
    shape_broadcast(&batch, right->view.rank - 2, right->view.dims);
    int32_t rank = batch.rank + 2;
    tn_shape wanted = with_rank(shape, rank);
    uint32_t summed = 0;
    double count = (double)wanted.dims[rank - 2] * (double)wanted.dims[rank - 1];
    for (int32_t axis = 0; axis < batch.rank; axis++) {
        summed |= (uint32_t)(wanted.dims[axis] != batch.dims[axis]) << axis;
        count *= (double)batch.dims[axis];
    }
    /* A sum of products is one product with a longer inner size, but that may copy both factors. */
    if (!summed || count <= (double)left->view.count + (double)right->view.count) {
        return tn_matmul(left, right);
    }
    return tn_matmul(transposed(batches_as_rows(transposed(left), rank, summed)),
                     batches_as_rows(right, rank, summed));
}
