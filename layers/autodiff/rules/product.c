/* Gradients of matmul and linear. */
#include "autodiff/rules/product.h"
#include "autodiff/rules/rules.h"
#include "base/shape.h"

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

/* A quantized matrix stays as it is, since a product expands it piece by piece. */
static const tn_tensor *factor(const step *s, int32_t index)
{
    const tn_tensor *x = s->x[index];
    return x->quantized && x->view.rank != 2 ? tn_dequantize(x, s->g->view.dtype) : x;
}

/* [everything else, the last axis] */
static const tn_tensor *as_rows(const tn_tensor *x)
{
    if (!x || x->view.rank == 2) {
        return x;
    }
    const tn_operand *view = &x->view;
    return tn_reshape(
        x, TN_SHAPE(shape_product(view->dims, 0, view->rank - 1), view->dims[view->rank - 1]));
}

static tn_tensor *matmul(step *s, int32_t index)
{
    tn_shape a_shape = operand_shape(s, 0);
    tn_shape b_shape = operand_shape(s, 1);
    const tn_tensor *g = b_shape.rank == 1 ? tn_unsqueeze(s->g, TN_AXES(-1)) : s->g;
    g = a_shape.rank == 1 ? tn_unsqueeze(g, TN_AXES(-2)) : g;
    if (index == 0) {
        const tn_tensor *b = factor(s, 1);
        return product_to_sum(g, b_shape.rank == 1 ? tn_unsqueeze(b, TN_AXES(0)) : transposed(b),
                              a_shape);
    }
    const tn_tensor *a = a_shape.rank == 1 ? tn_unsqueeze(factor(s, 0), TN_AXES(0)) : factor(s, 0);
    if (b_shape.rank > 2) {
        return product_to_sum(transposed(a), g, b_shape);
    }
    /* One product sums over the whole batch. */
    return tn_reshape(tn_matmul(transposed(as_rows(a)), as_rows(g)), b_shape);
}

static tn_tensor *linear(step *s, int32_t index)
{
    if (index == 2) {
        return tn_clone(s->g);
    }
    return index == 0 ? tn_matmul(s->g, s->x[1])
                      : tn_matmul(transposed(as_rows(s->g)), as_rows(factor(s, 0)));
}

const gradient_rule product_rules[] = {
    {TN_OP_MATMUL, matmul, {X1, X0}, 0},
    {TN_OP_LINEAR, linear, {X1, X0, 0}, 0},
    {0},
};
