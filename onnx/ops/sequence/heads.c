#include "ops/sequence/heads.h"

tn_tensor *split_heads(const tn_tensor *x, const char *name, int64_t heads)
{
    if (!x) {
        return NULL;
    }
    tn_shape shape = tn_tensor_shape(x);
    if (shape.rank != 3 || heads < 1 || shape.dims[2] < heads || shape.dims[2] % heads != 0) {
        tn_set_error(TN_ERR_SHAPE,
                     "%s must have rank 3, and a last axis that divides into %" PRId64 " heads",
                     name, heads);
        return NULL;
    }
    shape = TN_SHAPE(shape.dims[0], shape.dims[1], heads, shape.dims[2] / heads);
    return tn_transpose(tn_reshape(x, shape), 1, 2);
}

tn_tensor *merge_heads(const tn_tensor *x)
{
    if (!x) {
        return NULL;
    }
    tn_shape shape = tn_tensor_shape(tn_transpose(x, 1, 2));
    return tn_reshape(tn_transpose(x, 1, 2),
                      TN_SHAPE(shape.dims[0], shape.dims[1], dims_product(shape, 2, 4)));
}
