/* packed_gemv.c makes the same sums in the same order, so the two files change together. */
#include "gemv.h"

#include "sums.h"

CPU_INLINE void add_total(tn_dtype sum, char *y, vf32 value)
{
    if (sum == TN_F32) {
        *(float *)y += vf32_sum_lanes(value);
    } else {
        *(double *)y += sums_total(sum, value);
    }
}

/* The dot products of x with `count` dense columns. */
CPU_INLINE void add_dots(tn_dtype stored, int count, char *y, int64_t y_step, const char *x,
                         const char *b, int64_t b_step, int64_t k)
{
    const tn_dtype sum = sum_dtype(stored);
    const int64_t lanes = sum_lanes(sum), size = sum_size(sum), narrow = cpu_dtype_size(stored);
    vf32 even[GEMV_STREAMS] = {{0}}, odd[GEMV_STREAMS] = {{0}};
    int64_t i = 0;
    for (; i + 2 * lanes <= k; i += 2 * lanes) {
        const vf32 first = sums_load(sum, x + i * size);
        const vf32 second = sums_load(sum, x + (i + lanes) * size);
#pragma GCC unroll 8
        for (int j = 0; j < count; j++) {
            const char *at = b + j * b_step + i * narrow;
            even[j] = sums_fma(sum, first, sums_load(stored, at), even[j]);
            odd[j] = sums_fma(sum, second, sums_load(stored, at + lanes * narrow), odd[j]);
        }
    }
#pragma GCC unroll 1
    for (; i < k; i += lanes) {
        const int64_t rest = cpu_min(lanes, k - i);
        const vf32 last = sums_load_first(sum, x + i * size, rest);
#pragma GCC unroll 8
        for (int j = 0; j < count; j++) {
            const vf32 column = sums_load_first(stored, b + j * b_step + i * narrow, rest);
            even[j] = sums_fma(sum, last, column, even[j]);
        }
    }
#pragma GCC unroll 8
    for (int j = 0; j < count; j++) {
        add_total(sum, y + j * y_step, sums_add(sum, even[j], odd[j]));
    }
}

/* Adds `count` dense rows to y, each times its element of x. */
CPU_INLINE void add_rows(tn_dtype stored, int count, char *y, const char *x, int64_t x_step,
                         const char *b, int64_t b_step, int64_t n)
{
    const tn_dtype sum = sum_dtype(stored);
    const int64_t lanes = sum_lanes(sum), narrow = cpu_dtype_size(stored);
    vf32 factors[GEMV_STREAMS];
#pragma GCC unroll 8
    for (int j = 0; j < count; j++) {
        factors[j] = sums_broadcast(sum, x + j * x_step);
    }
    int64_t i = 0;
    for (; i + lanes <= n; i += lanes, y += VECTOR_BYTES) {
        vf32 total = sums_mul(sum, factors[0], sums_load(stored, b + i * narrow));
#pragma GCC unroll 8
        for (int j = 1; j < count; j++) {
            const vf32 row = sums_load(stored, b + j * b_step + i * narrow);
            total = sums_fma(sum, factors[j], row, total);
        }
        vf32_store((float *)y, sums_add(sum, total, sums_load(sum, y)));
    }
    if (i < n) {
        vf32 total = {0};
#pragma GCC unroll 1
        for (int j = 0; j < count; j++) {
            const vf32 row = sums_load_first(stored, b + j * b_step + i * narrow, n - i);
            total = sums_fma(sum, sums_broadcast(sum, x + j * x_step), row, total);
        }
        vf32_store((float *)y, sums_add(sum, total, sums_load(sum, y)));
    }
}

/* Each stream takes its own share of the lines, so that it runs on through memory unbroken. */
CPU_INLINE void add_product(tn_dtype stored, char *y, const char *x, matrix b, int64_t k, int64_t n)
{
    const int64_t size = sum_size(stored), narrow = cpu_dtype_size(stored);
    const char *data = b.data;
    if (b.row_stride == 1 && (b.column_stride != 1 || k > n)) {
        const int64_t step = b.column_stride * narrow, share = n / GEMV_STREAMS;
        for (int64_t j = 0; j < share; j++) {
            add_dots(stored, GEMV_STREAMS, y + j * size, share * size, x, data + j * step,
                     share * step, k);
        }
        for (int64_t j = share * GEMV_STREAMS; j < n; j++) {
            add_dots(stored, 1, y + j * size, 0, x, data + j * step, 0, k);
        }
    } else {
        const int64_t step = b.row_stride * narrow, share = k / GEMV_STREAMS;
        for (int64_t i = 0; i < share; i++) {
            add_rows(stored, GEMV_STREAMS, y, x + i * size, share * size, data + i * step,
                     share * step, n);
        }
        for (int64_t i = share * GEMV_STREAMS; i < k; i++) {
            add_rows(stored, 1, y, x + i * size, 0, data + i * step, 0, n);
        }
    }
}

void gemv_add(char *y, const char *x, matrix b, tn_dtype dtype, int64_t k, int64_t n)
{
    switch (dtype) {
    case TN_F32:
        add_product(TN_F32, y, x, b, k, n);
        break;
    case TN_F64:
        add_product(TN_F64, y, x, b, k, n);
        break;
    case TN_F16:
        add_product(TN_F16, y, x, b, k, n);
        break;
    default:
        add_product(TN_BF16, y, x, b, k, n);
        break;
    }
}
