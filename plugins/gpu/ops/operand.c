#include "ops/operand.h"

#include <string.h>

uint64_t gpu_immediate(const tn_operand *operand)
{
    uint64_t bits = 0;
    if (operand->immediate) {
        memcpy(&bits, operand->immediate, (size_t)operand->bits / 8);
    }
    return bits;
}

tn_operand gpu_dense(void *data, tn_dtype dtype, int32_t rank, const int64_t *dims)
{
    tn_operand dense = {.size = sizeof dense,
                        .dtype = dtype,
                        .rank = rank,
                        .bits = gpu_dtype_bits(dtype),
                        .buffer = data,
                        .count = 1};
    for (int32_t axis = rank - 1; axis >= 0; axis--) {
        dense.dims[axis] = dims[axis];
        dense.strides[axis] = dense.count;
        dense.count *= dims[axis];
    }
    return dense;
}

tn_status gpu_scratch(const tn_call *call, tn_dtype dtype, int32_t rank, const int64_t *dims,
                      tn_operand *made)
{
    size_t bytes = (size_t)gpu_ceil_div(gpu_dtype_bits(dtype), 8);
    for (int32_t axis = 0; axis < rank; axis++) {
        if (__builtin_mul_overflow(bytes, dims[axis], &bytes) || bytes > INT64_MAX) {
            (void)gpu_host->fail(TN_ERR_OUT_OF_MEMORY, "it needs more memory than any device has");
            return TN_ERR_OUT_OF_MEMORY;
        }
    }
    *made = gpu_dense(NULL, dtype, rank, dims);
    return gpu_host->scratch(call, bytes, &made->buffer);
}

tn_status gpu_scratch_copy(const tn_call *call, const tn_operand *from, tn_dtype dtype,
                           tn_operand *made)
{
    tn_status status = gpu_scratch(call, dtype, from->rank, from->dims, made);
    GPU_THEN(status, (dtype == from->dtype ? gpu_copy : gpu_cast)(call, made, from));
    return status;
}

tn_status gpu_widened(const tn_call *call, const tn_operand *from, tn_operand *made)
{
    const tn_dtype wide = gpu_compute_dtype(from->dtype);
    *made = *from;
    return wide == from->dtype ? TN_OK : gpu_scratch_copy(call, from, wide, made);
}

tn_status gpu_begin_sums(const tn_call *call, const tn_operand *out, tn_operand *sums)
{
    const tn_dtype wide = gpu_compute_dtype(out->dtype);
    *sums = gpu_dense(gpu_data(out), out->dtype, out->rank, out->dims);
    return wide == out->dtype ? TN_OK : gpu_scratch(call, wide, out->rank, out->dims, sums);
}

tn_status gpu_end_sums(const tn_call *call, const tn_operand *out, const tn_operand *sums)
{
    return sums->dtype == out->dtype ? TN_OK : gpu_cast(call, out, sums);
}

tn_status gpu_clear(const tn_call *call, const tn_operand *to)
{
    const tn_operand zero = {
        .dtype = to->dtype, .rank = to->rank, .bits = to->bits, .immediate = &(uint64_t){0}};
    return gpu_copy(call, to, &zero);
}
