#include "span.h"

#include <string.h>

#include "kernels/cast/convert.h"
#include "kernels/copy/copy.h"

typedef char bytes_32 __attribute__((vector_size(32), aligned(1)));

void span_widen(void *to, const void *from, tn_dtype dtype, int64_t stride, int64_t count)
{
    if (needs_widening(dtype)) {
        cpu_convert(to, sum_dtype(dtype), from, dtype, stride, count);
    } else if (stride == 1) {
        memcpy(to, from, (size_t)(count * sum_size(dtype)));
    } else {
        cpu_copy_strided(to, 1, from, stride, count, sum_size(dtype));
    }
}

void span_narrow(void *to, tn_dtype dtype, const void *from, int64_t count)
{
    if (needs_widening(dtype)) {
        cpu_convert(to, dtype, from, sum_dtype(dtype), 1, count);
    } else {
        memcpy(to, from, (size_t)(count * sum_size(dtype)));
    }
}

/* Short rows are copied in line, the last piece overlapping the one before. */
void matrix_narrow(char *to, int64_t to_stride, tn_dtype dtype, const char *from, int64_t stride,
                   int64_t rows, int64_t columns)
{
    const int64_t size = cpu_dtype_size(dtype), bytes = columns * size;
    const bool is_short = !needs_widening(dtype) && bytes >= 32 && bytes <= 512;
    for (; rows > 0; rows--, to += to_stride * size, from += stride * sum_size(dtype)) {
        if (!is_short) {
            span_narrow(to, dtype, from, columns);
            continue;
        }
        for (int64_t at = 0; at < bytes; at += 32) {
            const int64_t start = cpu_min(at, bytes - 32);
            *(bytes_32 *)(to + start) = *(const bytes_32 *)(from + start);
        }
    }
}

void span_add(void *to, const void *from, tn_dtype sum, int64_t count)
{
    if (sum == TN_F32) {
        for (int64_t i = 0; i < count; i++) {
            ((float *)to)[i] += ((const float *)from)[i];
        }
    } else {
        for (int64_t i = 0; i < count; i++) {
            ((double *)to)[i] += ((const double *)from)[i];
        }
    }
}

typedef struct widening {
    float *to;
    const tn_operand *x;
} widening;

static void widen_range(void *context, int64_t begin, int64_t end, int32_t worker CPU_UNUSED)
{
    const widening *job = context;
    cpu_to_f32(job->to + begin, (const uint16_t *)tn_operand_data(job->x) + begin, job->x->dtype, 1,
               end - begin);
}

tn_status operand_as_sums(const tn_call *call, const tn_operand *x, void **sums)
{
    if (!needs_widening(x->dtype)) {
        *sums = tn_operand_data(x);
        return TN_OK;
    }
    const tn_status status = cpu_scratch(call, (size_t)x->count * sizeof(float), sums);
    if (status == TN_OK) {
        cpu_parallel_for(cpu_pool_of(call), x->count, 1 << 14, widen_range, &(widening){*sums, x});
    }
    return status;
}

void matrix_widen(void *to, int64_t to_stride, matrix from, tn_dtype dtype, int64_t rows,
                  int64_t columns)
{
    const int64_t size = cpu_dtype_size(dtype);
    if (!needs_widening(dtype)) {
        cpu_copy_matrix(to, to_stride, from.data, from.row_stride, from.column_stride, rows,
                        columns, size);
        return;
    }
    /* Transposing is cheapest while the elements are narrow. */
    uint16_t dense[32 * 384];
    const bool transposes =
        from.column_stride != 1 && rows * columns <= (int64_t)CPU_COUNT_OF(dense);
    if (transposes) {
        cpu_copy_matrix(dense, columns, from.data, from.row_stride, from.column_stride, rows,
                        columns, size);
        from = (matrix){dense, columns, 1};
    }
    if (transposes && to_stride == columns) {
        columns *= rows;
        rows = 1;
    }
    for (int64_t row = 0; row < rows; row++) {
        span_widen((float *)to + row * to_stride, matrix_from(from, dtype, row, 0).data, dtype,
                   from.column_stride, columns);
    }
}
