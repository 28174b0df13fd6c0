#include "copy.h"

#include "kernels/simd/vector.h"

/* Passes `size` last, as a constant, so that each element moves in one instruction. */
#define WITH_CONSTANT_SIZE(size, function, ...)                                                    \
    ((size) == 4   ? function(__VA_ARGS__, 4)                                                      \
     : (size) == 2 ? function(__VA_ARGS__, 2)                                                      \
     : (size) == 8 ? function(__VA_ARGS__, 8)                                                      \
                   : function(__VA_ARGS__, 1))

enum { FEW = 4 };

typedef struct matrix_copy {
    char *to;
    const char *from;
    int64_t to_row_stride, to_column_stride, row_stride, column_stride, rows, columns;
} matrix_copy;

CPU_INLINE void copy_each(matrix_copy m, int64_t size)
{
    for (int64_t r = 0; r < m.rows; r++) {
        char *to = m.to + r * m.to_row_stride * size;
        const char *from = m.from + r * m.row_stride * size;
        for (int64_t c = 0; c < m.columns; c++) {
            memcpy(to + c * m.to_column_stride * size, from + c * m.column_stride * size, size);
        }
    }
}

static void copy_elements(matrix_copy m, int64_t size)
{
    /* The longer side goes innermost. */
    if (m.columns < 8 && m.rows > m.columns) {
        m = (matrix_copy){
            m.to,      m.from, m.to_column_stride, m.to_row_stride, m.column_stride, m.row_stride,
            m.columns, m.rows};
    }
    WITH_CONSTANT_SIZE(size, copy_each, m);
}

/* A row is at least one vector long, so its last vector may overlap the one before. */
CPU_INLINE void fill_rows(matrix_copy m, int64_t size)
{
    const int64_t last = m.columns * size - VECTOR_BYTES;
    for (int64_t r = 0; r < m.rows; r++) {
        char *to = m.to + r * m.to_row_stride * size;
        const vf32 value = vf32_repeat(m.from + r * m.row_stride * size, size);
        for (int64_t i = 0; i < last; i += VECTOR_BYTES) {
            vf32_store((float *)(to + i), value);
        }
        vf32_store((float *)(to + last), value);
    }
}

/* The same for rows that follow each other without a gap, and may be short. No store crosses from
 * one vector of the destination into the next: where a row ends, the vector waits for the rows
 * after it. */
CPU_INLINE void fill_joined_rows(matrix_copy m, int64_t size)
{
    const int64_t row_words = m.columns * size / 4;
    float *to = (float *)m.to;
    vf32 waiting = {0};
    int64_t words = 0; /* from `to` to the end of the rows so far */
    for (int64_t r = 0; r < m.rows; r++) {
        const vf32 value = vf32_repeat(m.from + r * m.row_stride * size, size);
        waiting = vf32_select(vi32_iota() < (int32_t)words, waiting, value);
        for (words += row_words; words >= VF32_LANES; words -= VF32_LANES, to += VF32_LANES) {
            vf32_store(to, waiting);
            waiting = value;
        }
    }
    vf32_store_first(to, words, waiting);
}

CPU_INLINE void fill_row(char *to, const char *value, int64_t count, int64_t size)
{
    const matrix_copy m = {
        .to = to, .from = value, .to_column_stride = 1, .rows = 1, .columns = count};
    if (count * size >= VECTOR_BYTES) {
        fill_rows(m, size);
    } else {
        copy_each(m, size);
    }
}

void cpu_fill(void *to, const void *value, int64_t count, int64_t size)
{
    WITH_CONSTANT_SIZE(size, fill_row, to, value, count);
}

CPU_INLINE void reverse_rows(matrix_copy m, int64_t size)
{
    m.to_column_stride = 1;
    m.column_stride = -1;
    copy_each(m, size);
}

#if defined(VECTOR_X86) || defined(VECTOR_NEON)
#ifdef VECTOR_NEON
CPU_INLINE vi64 load_pieces(const char *from, int64_t step CPU_UNUSED)
{
    return (vi64)vf32_load((const float *)from);
}

#define ZIP_lo(type) vzip1q_##type
#define ZIP_hi(type) vzip2q_##type
#define INTERLEAVE(half, a, b, size)                                                               \
    ((size) == 1   ? (vi64)ZIP_##half(u8)((uint8x16_t)(a), (uint8x16_t)(b))                        \
     : (size) == 2 ? (vi64)ZIP_##half(u16)((uint16x8_t)(a), (uint16x8_t)(b))                       \
     : (size) == 4 ? (vi64)ZIP_##half(u32)((uint32x4_t)(a), (uint32x4_t)(b))                       \
                   : (vi64)ZIP_##half(u64)((uint64x2_t)(a), (uint64x2_t)(b)))
#else
/* Piece i of the vector is the 16 bytes at from + i * step. */
CPU_INLINE vi64 load_pieces(const char *from, int64_t step)
{
    __m128i first = _mm_loadu_si128((const __m128i *)from);
#if VECTOR_BYTES == 16
    (void)step;
    return first;
#else
    __m256i low = _mm256_set_m128i(_mm_loadu_si128((const __m128i *)(from + step)), first);
#if VECTOR_BYTES == 32
    return low;
#else
    __m256i high = _mm256_set_m128i(_mm_loadu_si128((const __m128i *)(from + 3 * step)),
                                    _mm_loadu_si128((const __m128i *)(from + 2 * step)));
    return _mm512_inserti64x4(_mm512_castsi256_si512(low), high, 1);
#endif
#endif
}

#define INTERLEAVE(half, a, b, size)                                                               \
    ((size) == 1   ? VECTOR_X86(unpack##half##_epi8)(a, b)                                         \
     : (size) == 2 ? VECTOR_X86(unpack##half##_epi16)(a, b)                                        \
     : (size) == 4 ? VECTOR_X86(unpack##half##_epi32)(a, b)                                        \
                   : VECTOR_X86(unpack##half##_epi64)(a, b))
#endif

/* Makes 16 / size rows of one vector each. Every 16-byte piece is a square of its own, which
 * log2(side) perfect shuffles transpose. */
CPU_INLINE void transpose_block(char *to, int64_t to_pitch, const char *from, int64_t pitch,
                                int64_t size)
{
    const int64_t side = 16 / size;
    vi64 rows[2][16];
    int now = 0;
    for (int64_t i = 0; i < side; i++) {
        rows[0][i] = load_pieces(from + i * pitch, side * pitch);
    }
    for (int64_t done = 1; done < side; done *= 2, now ^= 1) {
        for (int64_t i = 0; i < side / 2; i++) {
            vi64 a = rows[now][i];
            vi64 b = rows[now][i + side / 2];
            rows[now ^ 1][2 * i] = INTERLEAVE(lo, a, b, size);
            rows[now ^ 1][2 * i + 1] = INTERLEAVE(hi, a, b, size);
        }
    }
    for (int64_t i = 0; i < side; i++) {
        vf32_store((float *)(to + i * to_pitch), (vf32)rows[now][i]);
    }
}

/* The matrix holds at least one block, so the last ones may overlap those before. A band is short
 * enough for its half-written lines to stay in the cache. */
CPU_INLINE void transpose(matrix_copy m, int64_t size)
{
    const int64_t height = 16 / size;
    const int64_t width = VECTOR_BYTES / size;
    const int64_t band = 64;
    for (int64_t top = 0; top < m.rows; top += band) {
        const int64_t bottom = cpu_min(top + band, m.rows);
        for (int64_t next_column = 0; next_column < m.columns; next_column += width) {
            const int64_t c = cpu_min(next_column, m.columns - width);
            for (int64_t next_row = top; next_row < bottom; next_row += height) {
                const int64_t r = cpu_min(next_row, m.rows - height);
                transpose_block(m.to + (r * m.to_row_stride + c) * size, m.to_row_stride * size,
                                m.from + (c * m.column_stride + r) * size, m.column_stride * size,
                                size);
            }
        }
    }
}
#else
CPU_INLINE void transpose(matrix_copy m, int64_t size)
{
    const int64_t band = 16;
    for (int64_t left = 0; left < m.columns; left += band) {
        matrix_copy part = m;
        part.to += left * size;
        part.from += left * m.column_stride * size;
        part.columns = cpu_min(band, m.columns - left);
        copy_each(part, size);
    }
}
#endif

static CPU_NOINLINE void copy_large(void *to, int64_t to_row_stride, const void *from,
                                    int64_t row_stride, int64_t column_stride, int64_t rows,
                                    int64_t columns, int64_t size)
{
    const matrix_copy m = {to, from, to_row_stride, 1, row_stride, column_stride, rows, columns};
    const bool wide = columns * size >= VECTOR_BYTES;
    if (column_stride == 1 && columns >= 8) {
        for (int64_t r = 0; r < rows; r++) {
            memcpy(m.to + r * to_row_stride * size, m.from + r * row_stride * size,
                   (size_t)(columns * size));
        }
    } else if (column_stride == 0 && to_row_stride == columns && columns * size % 4 == 0) {
        WITH_CONSTANT_SIZE(size, fill_joined_rows, m);
    } else if (wide && column_stride == 0) {
        WITH_CONSTANT_SIZE(size, fill_rows, m);
    } else if (wide && column_stride == -1) {
        WITH_CONSTANT_SIZE(size, reverse_rows, m);
    } else if (wide && row_stride == 1 && rows * size >= 16) {
        WITH_CONSTANT_SIZE(size, transpose, m);
    } else {
        copy_elements(m, size);
    }
}

/* For a matrix so small that choosing a method would cost more than the copy. */
CPU_INLINE void copy_few(matrix_copy m, int64_t size)
{
    for (int64_t r = 0; r < m.rows; r++) {
#pragma GCC unroll 4
        for (int64_t c = 0; c < FEW; c++) {
            if (c == m.columns) {
                break;
            }
            memcpy(m.to + c * size, m.from + c * m.column_stride * size, size);
        }
        m.to += m.to_row_stride * size;
        m.from += m.row_stride * size;
    }
}

CPU_INLINE void copy_matrix(char *to, int64_t to_row_stride, const char *from, int64_t row_stride,
                            int64_t column_stride, int64_t rows, int64_t columns, int64_t size)
{
    if (to_row_stride == columns && row_stride == columns * column_stride) {
        columns *= rows;
        rows = 1;
    }
    const matrix_copy m = {to, from, to_row_stride, 1, row_stride, column_stride, rows, columns};
    if (rows == 1 && column_stride == 1) {
        memcpy(to, from, (size_t)(columns * size));
    } else if (rows == 1 && column_stride == 0) {
        cpu_fill(to, from, columns, size);
    } else if (columns <= FEW && rows <= FEW) {
        WITH_CONSTANT_SIZE(size, copy_few, m);
    } else {
        copy_large(to, to_row_stride, from, row_stride, column_stride, rows, columns, size);
    }
}

void cpu_copy_matrix(void *to, int64_t to_row_stride, const void *from, int64_t row_stride,
                     int64_t column_stride, int64_t rows, int64_t columns, int64_t size)
{
    copy_matrix(to, to_row_stride, from, row_stride, column_stride, rows, columns, size);
}

/* Copies the axes from `axis` on, and returns where the copy ends. */
static char *copy_axes(char *to, const char *from, const tn_operand *x, int32_t axis)
{
    const int64_t size = x->bits / 8;
    const int64_t *dims = x->dims + axis, *strides = x->strides + axis;
    if (axis == x->rank - 2) {
        cpu_copy_matrix(to, dims[1], from, strides[0], strides[1], dims[0], dims[1], size);
        return to + dims[0] * dims[1] * size;
    }
    for (int64_t i = 0; i < dims[0]; i++) {
        to = copy_axes(to, from + i * strides[0] * size, x, axis + 1);
    }
    return to;
}

void cpu_copy_operand(void *to, const tn_operand *x)
{
    if (x->rank > 2) {
        copy_axes(to, tn_operand_data(x), x, 0);
        return;
    }
    const int32_t last = x->rank - 1;
    copy_matrix(to, x->dims[last], tn_operand_data(x), x->strides[0], x->strides[last],
                last ? x->dims[0] : 1, x->dims[last], (uint32_t)x->bits / 8);
}

void cpu_copy_strided(void *to, int64_t to_stride, const void *from, int64_t stride, int64_t count,
                      int64_t size)
{
    copy_elements((matrix_copy){to, from, 0, to_stride, 0, stride, 1, count}, size);
}

#ifdef VECTOR_X86
/* The ends go around the cache too, or their lines would be fetched after all. */
static void stream_end(char *to, const char *from, int64_t bytes)
{
    for (int64_t i = 0; i < bytes;) {
        if (bytes - i >= 4 && (uintptr_t)(to + i) % 4 == 0) {
            int word = 0;
            memcpy(&word, from + i, sizeof word);
            _mm_stream_si32((int *)(to + i), word);
            i += 4;
        } else {
            to[i] = from[i];
            i++;
        }
    }
}

void cpu_stream(void *to, const void *from, int64_t bytes)
{
    char *out = to;
    const char *in = from;
    int64_t i = cpu_min(bytes, (int64_t)(-(uintptr_t)to % VECTOR_BYTES));
    stream_end(out, in, i);
    for (; i + VECTOR_BYTES <= bytes; i += VECTOR_BYTES) {
        vf32_stream((float *)(out + i), vf32_load((const float *)(in + i)));
    }
    stream_end(out + i, in + i, bytes - i);
}
#else
void cpu_stream(void *to, const void *from, int64_t bytes)
{
    memcpy(to, from, (size_t)bytes);
}
#endif
