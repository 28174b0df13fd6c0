#include "span.h"

#include "kernels/convert.h"
#include "lanes.h"

#define WIDEN(To, From)                                                                            \
    for (int64_t i = 0; i < count; i++) {                                                          \
        ((To *)to)[i] = ((const From *)from)[i * stride];                                          \
    }

void span_widen(void *to, const void *from, tn_dtype dtype, int64_t stride, int64_t count)
{
    const int64_t size = cpu_dtype_size(dtype);
    if (cpu_dtype_in(dtype, TN_DTYPES_HALF)) {
        cpu_to_f32(to, from, dtype, stride, count);
    } else if (size >= 4 && stride == 1) {
        memcpy(to, from, (size_t)(count * size));
    } else if (size == 8) {
        WIDEN(uint64_t, uint64_t)
    } else if (size == 4) {
        WIDEN(uint32_t, uint32_t)
    } else if (size == 2) {
        WIDEN(uint32_t, uint16_t)
    } else {
        WIDEN(uint32_t, uint8_t)
    }
}

void span_narrow(void *to, tn_dtype dtype, const void *from, int64_t count)
{
    const int64_t size = cpu_dtype_size(dtype);
    const uint32_t *sums = from;
    if (cpu_dtype_in(dtype, TN_DTYPES_HALF)) {
        cpu_from_f32(to, dtype, from, count);
    } else if (size >= 4) {
        memcpy(to, from, (size_t)(count * size));
    } else if (size == 2) {
        for (int64_t i = 0; i < count; i++) {
            ((uint16_t *)to)[i] = (uint16_t)sums[i];
        }
    } else {
        for (int64_t i = 0; i < count; i++) {
            ((uint8_t *)to)[i] = (uint8_t)sums[i];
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

static void widen_rows(char *to, int64_t to_stride, matrix from, tn_dtype dtype, int64_t rows,
                       int64_t columns)
{
    for (int64_t row = 0; row < rows && columns > 0; row++) {
        span_widen(to + row * to_stride * sum_size(dtype), matrix_from(from, dtype, row, 0).data,
                   dtype, from.column_stride, columns);
    }
}

#if VECTOR_BYTES > 16

CPU_INLINE __m256 load_eight(tn_dtype stored, const void *from)
{
    if (stored == TN_F32) {
        return _mm256_loadu_ps(from);
    }
    const __m128i halves = _mm_loadu_si128(from);
    return stored == TN_F16 ? _mm256_cvtph_ps(halves)
                            : (__m256)_mm256_slli_epi32(_mm256_cvtepu16_epi32(halves), 16);
}

/* Eight dense columns of eight elements become eight rows. */
CPU_INLINE void transpose_block(tn_dtype stored, float *to, int64_t to_stride, const char *from,
                                int64_t column_bytes)
{
    __m256 quads[8];
#pragma GCC unroll 2
    for (int64_t half = 0; half < 8; half += 4) {
        const __m256 a = load_eight(stored, from + half * column_bytes);
        const __m256 b = load_eight(stored, from + (half + 1) * column_bytes);
        const __m256 c = load_eight(stored, from + (half + 2) * column_bytes);
        const __m256 d = load_eight(stored, from + (half + 3) * column_bytes);
        const __m256 ab_low = _mm256_unpacklo_ps(a, b), ab_high = _mm256_unpackhi_ps(a, b);
        const __m256 cd_low = _mm256_unpacklo_ps(c, d), cd_high = _mm256_unpackhi_ps(c, d);
        quads[half] = _mm256_shuffle_ps(ab_low, cd_low, 0x44);
        quads[half + 1] = _mm256_shuffle_ps(ab_low, cd_low, 0xee);
        quads[half + 2] = _mm256_shuffle_ps(ab_high, cd_high, 0x44);
        quads[half + 3] = _mm256_shuffle_ps(ab_high, cd_high, 0xee);
    }
#pragma GCC unroll 4
    for (int64_t i = 0; i < 4; i++) {
        _mm256_storeu_ps(to + i * to_stride, _mm256_permute2f128_ps(quads[i], quads[i + 4], 0x20));
        _mm256_storeu_ps(to + (i + 4) * to_stride,
                         _mm256_permute2f128_ps(quads[i], quads[i + 4], 0x31));
    }
}

CPU_INLINE void transpose_blocks(tn_dtype stored, float *to, int64_t to_stride, matrix from,
                                 int64_t rows, int64_t columns)
{
    for (int64_t column = 0; column < columns; column += 8) {
        for (int64_t row = 0; row < rows; row += 8) {
            transpose_block(stored, to + row * to_stride + column, to_stride,
                            matrix_from(from, stored, row, column).data,
                            from.column_stride * cpu_dtype_size(stored));
        }
    }
}

/* Does the whole blocks of a column-major matrix, and says whether it can for this dtype. */
static bool transpose(float *to, int64_t to_stride, matrix from, tn_dtype dtype, int64_t rows,
                      int64_t columns)
{
    if (cpu_dtype_size(dtype) == 4) {
        transpose_blocks(TN_F32, to, to_stride, from, rows, columns);
    } else if (dtype == TN_F16) {
        transpose_blocks(TN_F16, to, to_stride, from, rows, columns);
    } else if (dtype == TN_BF16) {
        transpose_blocks(TN_BF16, to, to_stride, from, rows, columns);
    } else {
        return false;
    }
    return true;
}

#endif

void matrix_widen(void *to, int64_t to_stride, matrix from, tn_dtype dtype, int64_t rows,
                  int64_t columns)
{
#if VECTOR_BYTES > 16
    const int64_t done_rows = rows / 8 * 8, done_columns = columns / 8 * 8;
    if (from.row_stride == 1 && from.column_stride != 1 &&
        transpose(to, to_stride, from, dtype, done_rows, done_columns)) {
        widen_rows((char *)to + done_columns * 4, to_stride,
                   matrix_from(from, dtype, 0, done_columns), dtype, done_rows,
                   columns - done_columns);
        to = (float *)to + done_rows * to_stride;
        from = matrix_from(from, dtype, done_rows, 0);
        rows -= done_rows;
    }
#endif
    widen_rows(to, to_stride, from, dtype, rows, columns);
}
