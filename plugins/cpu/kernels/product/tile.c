#include "tile.h"

#include "sums.h"

_Static_assert(PANEL_BYTES / 2 == VECTOR_BYTES, "a panel is two vectors wide");

CPU_INLINE void multiply_rows(tn_dtype sum, int rows, const tile *t, int64_t first)
{
    vf32 left[TILE_ROWS], right[TILE_ROWS];
    const int64_t a_row = t->a_row, a_column = t->a_column, b_row = t->b_row, c_row = t->c_row;
    const char *a = t->a + first * a_row, *b = t->b;
    char *c = t->c + first * c_row;
#pragma GCC unroll 6
    for (int i = 0; i < rows; i++) {
        left[i] = right[i] = (vf32){0};
        __builtin_prefetch(c + i * c_row + PANEL_BYTES - 1, 1);
    }
#pragma GCC unroll 2
    for (int64_t k = t->depth; k > 0; k--, a += a_column, b += b_row) {
        const vf32 b_left = sums_load(sum, b), b_right = sums_load(sum, b + VECTOR_BYTES);
#pragma GCC unroll 6
        for (int i = 0; i < rows; i++) {
            const vf32 factor = sums_broadcast(sum, a + i * a_row);
            left[i] = sums_fma(sum, factor, b_left, left[i]);
            right[i] = sums_fma(sum, factor, b_right, right[i]);
        }
    }
    /* Adding the start last keeps the error of a long sum that of its blocks. */
    if (t->start) {
#pragma GCC unroll 6
        for (int i = 0; i < rows; i++) {
            const char *start = t->start + (first + i) * t->start_row;
            left[i] = sums_add(sum, left[i], sums_load(sum, start));
            right[i] = sums_add(sum, right[i], sums_load(sum, start + VECTOR_BYTES));
        }
    }
#pragma GCC unroll 6
    for (int i = 0; i < rows; i++) {
        vf32_store((float *)(c + i * c_row), left[i]);
        vf32_store((float *)(c + i * c_row + VECTOR_BYTES), right[i]);
    }
}

CPU_INLINE void multiply(tn_dtype sum, const tile *t)
{
    const bool is_float = sum == TN_F32 || sum == TN_F64;
    for (int64_t row = 0; row < t->rows;) {
        const int64_t next = tile_next_rows(t->rows - row);
        if (is_float && next == TILE_ROWS) {
            multiply_rows(sum, TILE_ROWS, t, row);
            row += TILE_ROWS;
        } else if (is_float && next >= 4) {
            multiply_rows(sum, 4, t, row);
            row += 4;
        } else if (next >= 2) {
            multiply_rows(sum, 2, t, row);
            row += 2;
        } else {
            multiply_rows(sum, 1, t, row);
            row += 1;
        }
    }
}

#define TILE_INSTANCE(sum)                                                                         \
    static void multiply_##sum(const tile *t)                                                      \
    {                                                                                              \
        multiply(TN_##sum, t);                                                                     \
    }
TILE_INSTANCE(F32)
TILE_INSTANCE(F64)
TILE_INSTANCE(U32)
TILE_INSTANCE(U64)

tile_fn tile_kernel(tn_dtype dtype)
{
    static const tile_fn kernels[TN_DTYPE_COUNT] = {[TN_F32] = multiply_F32,
                                                    [TN_F64] = multiply_F64,
                                                    [TN_U32] = multiply_U32,
                                                    [TN_U64] = multiply_U64};
    return kernels[sum_dtype(dtype)];
}

/* Reads each dense row of b once, from end to end. `step` is one vector of it, in bytes. */
CPU_INLINE void pack_dense_rows(tn_dtype stored, char *to, const char *b, int64_t row_bytes,
                                int64_t depth, int64_t panels)
{
    const int64_t step = VF32_LANES * cpu_dtype_size(stored);
    for (int64_t k = 0; k < depth; k++, b += row_bytes, to += PANEL_BYTES) {
        for (int64_t i = 0; i < panels; i++) {
            float *row = (float *)(to + i * depth * PANEL_BYTES);
            __builtin_prefetch(b + 4 * row_bytes + 2 * i * step);
            vf32_store(row, sums_load(stored, b + 2 * i * step));
            vf32_store(row + VF32_LANES, sums_load(stored, b + (2 * i + 1) * step));
        }
    }
}

void panels_pack(char *to, matrix b, tn_dtype dtype, int64_t depth, int64_t columns)
{
    const int64_t width = panel_columns(dtype), row_bytes = b.row_stride * cpu_dtype_size(dtype);
    int64_t done = b.column_stride == 1 ? columns / width : 0;
    if (dtype == TN_F16) {
        pack_dense_rows(TN_F16, to, b.data, row_bytes, depth, done);
    } else if (dtype == TN_BF16) {
        pack_dense_rows(TN_BF16, to, b.data, row_bytes, depth, done);
    } else if (!needs_widening(dtype)) {
        pack_dense_rows(TN_F32, to, b.data, row_bytes, depth, done);
    } else {
        done = 0;
    }
    for (; done * width < columns; done++) {
        char *panel = to + done * depth * PANEL_BYTES;
        const int64_t count = cpu_min(width, columns - done * width);
        if (count < width) {
            memset(panel, 0, (size_t)(depth * PANEL_BYTES));
        }
        matrix_widen(panel, width, matrix_from(b, dtype, 0, done * width), dtype, depth, count);
    }
}
