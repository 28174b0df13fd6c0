/* Only the build for AVX-512 runs this in the plugin. The others have stand-ins for the two
 * instructions, on which tests run it. */
#include "bf16_tile.h"

#include "kernels/copy/copy.h"
#include "kernels/simd/bytes.h"
#include "kernels/simd/half.h"
#include "kernels/simd/pairs.h"

enum { MOST_ROWS = 8 };

/* Two rows of a panel, with the halves of each column in one lane. It gives four of each eight
 * columns, the first or the last, since that takes a single instruction. */
CPU_INLINE vu32 pair_up(vu8 upper, vu8 lower, int half)
{
#ifdef VECTOR_X86
    return (vu32)(half ? VECTOR_X86(unpackhi_epi16)((vi64)upper, (vi64)lower)
                       : VECTOR_X86(unpacklo_epi16)((vi64)upper, (vi64)lower));
#else
    vu32 pairs = {0};
    for (int i = 0; i < 4; i++) {
        pairs[i] = ((vu16)upper)[4 * half + i] | (uint32_t)((vu16)lower)[4 * half + i] << 16;
    }
    return pairs;
#endif
}

CPU_INLINE void add_pairs(int rows, vf32 sums[][2], const char *a, int64_t a_row, vu8 upper,
                          vu8 lower, bool is_last)
{
    const vu32 left = pair_up(upper, lower, 0), right = pair_up(upper, lower, 1);
#pragma GCC unroll 8
    for (int i = 0; i < rows; i++) {
        uint32_t two = 0;
        memcpy(&two, a + i * a_row, is_last ? 2 : 4);
        sums[i][0] = pairs_multiply_add(sums[i][0], two + (vu32){0}, left);
        sums[i][1] = pairs_multiply_add(sums[i][1], two + (vu32){0}, right);
    }
}

CPU_INLINE void multiply_rows(int rows, const tile *t)
{
    vf32 sums[MOST_ROWS][2];
    const int64_t a_row = t->a_row, ahead_step = 2 * t->ahead_step;
    const char *a = t->a, *b = t->b, *ahead = t->ahead;
#pragma GCC unroll 8
    for (int i = 0; i < rows; i++) {
        sums[i][0] = sums[i][1] = (vf32){0};
        __builtin_prefetch(t->c + i * t->c_row + PANEL_BYTES - 1, 1);
    }
#pragma GCC unroll 2
    for (int64_t k = t->depth / 2; k > 0; k--, a += 4, b += 2 * BF16_PANEL_BYTES) {
        __builtin_prefetch(ahead, 0, 2);
        ahead += ahead_step;
        add_pairs(rows, sums, a, a_row, vu8_load(b), vu8_load(b + BF16_PANEL_BYTES), false);
    }
    if (t->depth % 2) {
        add_pairs(rows, sums, a, a_row, vu8_load(b), (vu8){0}, true);
    }
#pragma GCC unroll 16
    for (int n = 0; n < 2 * rows; n++) {
        const int64_t i = n / 2, at = n % 2 * (int64_t)VECTOR_BYTES;
        vf32 row = (vf32)interleave_pieces((vi32)sums[i][0], (vi32)sums[i][1], n % 2);
        if (t->start) {
            row += vf32_load((const float *)(t->start + i * t->start_row + at));
        }
        vf32_store((float *)(t->c + i * t->c_row + at), row);
    }
}

void bf16_tile(const tile *t)
{
    _Static_assert(TALL_TILE_ROWS <= MOST_ROWS, "there is an instance for each count of rows");
    t->rows == 8   ? multiply_rows(8, t)
    : t->rows == 7 ? multiply_rows(7, t)
    : t->rows == 6 ? multiply_rows(6, t)
    : t->rows == 5 ? multiply_rows(5, t)
    : t->rows == 4 ? multiply_rows(4, t)
    : t->rows == 3 ? multiply_rows(3, t)
    : t->rows == 2 ? multiply_rows(2, t)
                   : multiply_rows(1, t);
}

void bf16_round(void *to, const void *from, int64_t count)
{
    int64_t done = 0;
    for (; done + VF32_LANES <= count; done += VF32_LANES) {
        store_rounded((uint16_t *)to + done, vf32_load((const float *)from + done));
    }
    if (done < count) {
        uint16_t last[VF32_LANES];
        store_rounded(last, vf32_load_first((const float *)from + done, count - done, 0));
        memcpy((uint16_t *)to + done, last, (size_t)(count - done) * sizeof *last);
    }
}

/* Reads each dense row of b once, from end to end. */
CPU_INLINE void pack_dense_rows(tn_dtype dtype, char *to, matrix b, int64_t depth, int64_t panels)
{
    const int64_t size = cpu_dtype_size(dtype), step = panel_columns(TN_F32) * size;
    for (int64_t k = 0; k < depth; k++, to += BF16_PANEL_BYTES) {
        const char *row = (const char *)b.data + k * b.row_stride * size;
        for (int64_t i = 0; i < panels; i++, row += step) {
            uint16_t *place = (uint16_t *)(to + i * depth * BF16_PANEL_BYTES);
            __builtin_prefetch(row + 4 * b.row_stride * size);
            if (dtype == TN_BF16) {
                vu8_store(place, vu8_load(row));
            } else {
                store_rounded(place, vf32_load((const float *)row));
                store_rounded(place + VF32_LANES, vf32_load((const float *)row + VF32_LANES));
            }
        }
    }
}

void bf16_panels_pack(char *to, matrix b, tn_dtype dtype, int64_t depth, int64_t columns)
{
    const int64_t width = panel_columns(TN_F32);
    int64_t done = b.column_stride == 1 && dtype != TN_F16 ? columns / width : 0;
    dtype == TN_BF16 ? pack_dense_rows(TN_BF16, to, b, depth, done)
                     : pack_dense_rows(TN_F32, to, b, depth, done);
    for (; done * width < columns; done++) {
        char *panel = to + done * depth * BF16_PANEL_BYTES;
        const int64_t count = cpu_min(width, columns - done * width);
        const matrix part = matrix_from(b, dtype, 0, done * width);
        if (dtype != TN_BF16) {
            panels_pack(panel, part, dtype, depth, count);
            bf16_round(panel, panel, depth * width);
            continue;
        }
        if (count < width) {
            memset(panel, 0, (size_t)(depth * BF16_PANEL_BYTES));
        }
        cpu_copy_matrix(panel, width, part.data, part.row_stride, part.column_stride, depth, count,
                        2);
    }
}
