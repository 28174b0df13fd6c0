/* The small helpers of ops/mapping.h. */
#include "ops/mapping.h"

tn_tensor *filled(node_call *call, tn_shape shape, tn_scalar value, tn_dtype dtype)
{
    const tn_options *options = TN_OPTIONS(.device = call_device(call), .dtype = dtype);
    return tn_broadcast_to(tn_full(TN_SHAPE_SCALAR, value, options), shape);
}

tn_tensor *counting(node_call *call, int64_t count, tn_dtype dtype)
{
    return tn_arange(TN_INT(0), TN_INT(count), TN_INT(1),
                     TN_OPTIONS(.device = call_device(call), .dtype = dtype));
}

tn_tensor *tensor_of_ints(node_call *call, const int64_t *values, tn_shape shape)
{
    return tn_from_bytes(values, tn_dtype_bytes(TN_I64, dims_product(shape, 0, shape.rank)), shape,
                         TN_OPTIONS(.device = call_device(call), .dtype = TN_I64));
}

/* Unless f64 is asked for, it goes by f32, since not every device has f64. */
tn_tensor *tensor_of_doubles(node_call *call, const double *values, tn_shape shape, tn_dtype dtype)
{
    int64_t count = dims_product(shape, 0, shape.rank);
    tn_dtype sent = dtype != TN_F64 && tn_dtype_kind(dtype) == TN_KIND_FLOAT ? TN_F32 : TN_F64;
    const void *data = values;
    if (sent == TN_F32) {
        float *floats = call_memory(call, (size_t)count, sizeof *floats);
        if (!floats) {
            return NULL;
        }
        for (int64_t i = 0; i < count; i++) {
            floats[i] = (float)values[i];
        }
        data = floats;
    }
    const tn_options *options = TN_OPTIONS(.device = call_device(call), .dtype = sent);
    return as_dtype(tn_from_bytes(data, tn_dtype_bytes(sent, count), shape, options), dtype);
}

tn_tensor *as_dtype(const tn_tensor *x, tn_dtype dtype)
{
    if (x == TN_NO_TENSOR) {
        return (tn_tensor *)x;
    }
    return tn_tensor_dtype(x) == dtype ? tn_clone(x) : tn_cast(x, dtype);
}

tn_tensor *widened(const tn_tensor *x)
{
    tn_dtype dtype = x == TN_NO_TENSOR ? TN_DTYPE_NONE : tn_tensor_dtype(x);
    return as_dtype(x, dtype == TN_F16 || dtype == TN_BF16 ? TN_F32 : dtype);
}

tn_tensor *along_axis(const tn_tensor *vector, int32_t rank, int axis)
{
    tn_shape shape = {.rank = rank};
    for (int32_t i = 0; i < rank && i < TN_MAX_RANK; i++) {
        shape.dims[i] = i == axis ? tn_tensor_count(vector) : 1;
    }
    return tn_reshape(vector, shape);
}

tn_tensor *as_matrix(const tn_tensor *x, int axis)
{
    tn_shape shape = tn_tensor_shape(x);
    return tn_reshape(
        x, TN_SHAPE(dims_product(shape, 0, axis), dims_product(shape, axis, shape.rank)));
}

int64_t dims_product(tn_shape shape, int first, int end)
{
    int64_t product = 1;
    for (int i = first; i < end; i++) {
        if (__builtin_mul_overflow(product, shape.dims[i], &product)) {
            product = INT64_MAX;
        }
    }
    return product;
}
