/* Steps that the gradient rules share with the compositions of the gradient ops. A *share* is one
 * term of a gradient. */
#ifndef CORE_GRADIENT_SHARES_H
#define CORE_GRADIENT_SHARES_H

#include <tenon/tenon.h>

/* A float or quantized tensor in the dtype `wide`. Any other stays as it is. */
tn_tensor *widened_to(const tn_tensor *x, tn_dtype wide);

/* Sums a gradient over the axes along which an operand of this shape was broadcast. */
tn_tensor *sum_to_shape(const tn_tensor *gradient, tn_shape shape);

/* Sums `share` to the shape of `place`, and adds it there, or writes it unless `add` is set. */
tn_status deposit(tn_tensor *place, const tn_tensor *share, bool add);

/* The product of two stacks of matrices, for a caller that will sum it to `shape`. Where the
 * separate products would be larger than the factors, it comes summed already. Each axis that is
 * summed is one that both factors have. */
tn_tensor *product_to_sum(const tn_tensor *left, const tn_tensor *right, tn_shape shape);

static inline tn_tensor *transposed(const tn_tensor *x)
{
    return tn_transpose(x, -2, -1);
}

static inline tn_tensor *times(const tn_tensor *x, double factor)
{
    return tn_mul_scalar(x, TN_FLOAT(factor));
}

#endif
