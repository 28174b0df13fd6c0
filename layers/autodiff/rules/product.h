/* The product that the gradients of matmul and conv2d share. */
#ifndef LAYERS_PRODUCT_H
#define LAYERS_PRODUCT_H

#include <tenon/tensor.h>

/* The product of two stacks of matrices, for a caller that will sum it to `shape`. Where the
 * separate products would be larger than the factors, it comes summed already. Each axis that is
 * summed is one that both factors have. */
tn_tensor *product_to_sum(const tn_tensor *left, const tn_tensor *right, tn_shape shape);

#endif
