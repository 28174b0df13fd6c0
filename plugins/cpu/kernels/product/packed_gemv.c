/* Each function here makes the sums of one in gemv.c, with a column of b in each vector lane. */
#include "gemv.h"
#include "packed.h"
#include "sums.h"

/* Of add_dots' partial sums, as many as are held in registers at a time. */
enum { TOGETHER = 4 };

/* So it passes over a panel's rows several times. It takes this many while it fetches the next. */
enum { CHUNK_ROWS = 128 };

typedef struct panel_walk {
    const char *x, *panel;
    const char *ahead; /* what is fetched next */
    int64_t k;
} panel_walk;

CPU_INLINE vf32 add_row(tn_dtype stored, const panel_walk *at, int64_t row, int64_t half, vf32 sum)
{
    const tn_dtype wide = sum_dtype(stored);
    const int64_t row_bytes = packed_row_bytes(stored);
    return sums_fma(wide, sums_broadcast(wide, at->x + row * sum_size(stored)),
                    sums_load(stored, at->panel + row * row_bytes + half * row_bytes / 2), sum);
}

CPU_INLINE void fetch_ahead(tn_dtype stored, panel_walk *at, int64_t rows)
{
#pragma GCC unroll 8
    for (int64_t done = 0; done < rows * packed_row_bytes(stored); done += 64) {
        __builtin_prefetch(at->ahead + done, 0, 2);
    }
    at->ahead += rows * packed_row_bytes(stored);
}

/* As vf32_sum_lanes and sums_total, where each lane is a vector. */
CPU_INLINE vf32 total_of_lanes(tn_dtype sum, vf32 *lanes)
{
    if (sum == TN_F32) {
        for (int64_t apart = VF32_LANES / 2; apart >= 1; apart /= 2) {
            for (int64_t i = 0; i < apart; i++) {
                lanes[i] += lanes[i + apart];
            }
        }
        return lanes[0];
    }
    vf32 total = {0};
    for (int64_t i = 0; i < VF64_LANES; i++) {
        total = sums_add(sum, total, lanes[i]);
    }
    return total;
}

/* add_dots has a partial sum for each lane of two vectors. This adds rows [begin, end) to those
 * from `first` on. */
CPU_INLINE void add_to_some(tn_dtype stored, vf32 partial[2][2 * VF32_LANES], panel_walk *at,
                            int64_t first, int64_t begin, int64_t end)
{
    vf32 left[TOGETHER], right[TOGETHER];
#pragma GCC unroll 4
    for (int64_t i = 0; i < TOGETHER; i++) {
        left[i] = partial[0][first + i];
        right[i] = partial[1][first + i];
    }
    for (int64_t row = begin + first; row < end; row += 2 * sum_lanes(sum_dtype(stored))) {
        fetch_ahead(stored, at, TOGETHER);
#pragma GCC unroll 4
        for (int64_t i = 0; i < TOGETHER; i++) {
            left[i] = add_row(stored, at, row + i, 0, left[i]);
            right[i] = add_row(stored, at, row + i, 1, right[i]);
        }
    }
#pragma GCC unroll 4
    for (int64_t i = 0; i < TOGETHER; i++) {
        partial[0][first + i] = left[i];
        partial[1][first + i] = right[i];
    }
}

CPU_INLINE void add_dots(tn_dtype stored, vf32 y[2], panel_walk at)
{
    const tn_dtype sum = sum_dtype(stored);
    const int64_t lanes = sum_lanes(sum), whole = at.k / (2 * lanes) * (2 * lanes);
    vf32 partial[2][2 * VF32_LANES] = {{{0}}};
    at.ahead = at.panel + CHUNK_ROWS * packed_row_bytes(stored);
    for (int64_t begin = 0; begin < whole; begin += CHUNK_ROWS) {
        for (int64_t first = 0; first < 2 * lanes; first += TOGETHER) {
            add_to_some(stored, partial, &at, first, begin, cpu_min(begin + CHUNK_ROWS, whole));
        }
    }
    for (int64_t half = 0; half < 2; half++) {
        vf32 *even = partial[half];
        for (int64_t row = whole; row < at.k; row++) {
            even[row % lanes] = add_row(stored, &at, row, half, even[row % lanes]);
        }
        for (int64_t i = 0; i < lanes; i++) {
            even[i] = sums_add(sum, even[i], even[lanes + i]);
        }
        y[half] = sums_add(sum, y[half], total_of_lanes(sum, even));
    }
}

/* add_rows takes one row from each of its streams at a time, and then the rest one by one. */
CPU_INLINE void add_rows(tn_dtype stored, vf32 y[2], panel_walk at)
{
    const tn_dtype sum = sum_dtype(stored);
    const int64_t share = at.k / GEMV_STREAMS;
    for (int64_t row = 0; row < share; row++) {
        vf32 left = {0}, right = {0};
        fetch_ahead(stored, &at, GEMV_STREAMS);
#pragma GCC unroll 4
        for (int64_t i = 0; i < GEMV_STREAMS; i++) {
            left = add_row(stored, &at, row + i * share, 0, left);
            right = add_row(stored, &at, row + i * share, 1, right);
        }
        y[0] = sums_add(sum, left, y[0]);
        y[1] = sums_add(sum, right, y[1]);
    }
    for (int64_t row = share * GEMV_STREAMS; row < at.k; row++) {
        y[0] = sums_add(sum, add_row(stored, &at, row, 0, (vf32){0}), y[0]);
        y[1] = sums_add(sum, add_row(stored, &at, row, 1, (vf32){0}), y[1]);
    }
}

CPU_INLINE void add_panel(tn_dtype stored, bool by_dots, char *y, panel_walk at)
{
    vf32 sums[2] = {vf32_load((float *)y), vf32_load((float *)(y + VECTOR_BYTES))};
    if (by_dots) {
        add_dots(stored, sums, at);
    } else {
        add_rows(stored, sums, at);
    }
    vf32_store((float *)y, sums[0]);
    vf32_store((float *)(y + VECTOR_BYTES), sums[1]);
}

void packed_gemv_add(char *y, const char *x, const char *panels, int64_t panel_bytes,
                     matrix original, tn_dtype dtype, int64_t k, int64_t n)
{
    const bool by_dots = original.row_stride == 1;
    for (; n > 0; n -= panel_columns(dtype), y += PANEL_BYTES, panels += panel_bytes) {
        const panel_walk at = {x, panels, panels + panel_bytes, k};
        switch (dtype) {
        case TN_F32:
            add_panel(TN_F32, by_dots, y, at);
            break;
        case TN_F64:
            add_panel(TN_F64, by_dots, y, at);
            break;
        case TN_F16:
            add_panel(TN_F16, by_dots, y, at);
            break;
        default:
            add_panel(TN_BF16, by_dots, y, at);
            break;
        }
    }
}
