/* The innermost product: a few rows times one panel, summed in registers.
 *
 * A panel is a matrix of sums whose rows are two vectors wide. */
#ifndef CPU_TILE_H
#define CPU_TILE_H

#include "span.h"

#if defined(__AVX512F__)
#define PANEL_BYTES ((int64_t)128)
#elif defined(__AVX2__)
#define PANEL_BYTES ((int64_t)64)
#else
#define PANEL_BYTES ((int64_t)32)
#endif

/* Twelve accumulators, a row of the panel and one element of `a` fill sixteen registers. */
#define TILE_ROWS ((int64_t)6)

/* With 32 registers, the tiles for packed panels and for bf16 take more. */
#if defined(__AVX512F__) || defined(__aarch64__)
#define TALL_TILE_ROWS ((int64_t)8)
#else
#define TALL_TILE_ROWS TILE_ROWS
#endif

static inline int64_t panel_columns(tn_dtype dtype)
{
    return PANEL_BYTES / sum_size(dtype);
}

/* c = start + a b, for a [rows, depth] and the panel b. All hold sums, and steps are in bytes. */
typedef struct tile {
    int64_t rows, depth;
    const char *a;
    int64_t a_row, a_column;
    const char *b;
    int64_t b_row;
    const char *start; /* NULL for zeros; it may be c */
    int64_t start_row;
    char *c;
    int64_t c_row;
    /* Only for a packed kernel. With each row of b it fetches `ahead_step` more bytes of a panel
     * that is needed soon. A second panel, of b and of those, is `b_panel` bytes further on. */
    const char *ahead;
    int64_t ahead_step, b_panel;
} tile;

typedef void (*tile_fn)(const tile *t);

#define tile_kernel CPU_PER_ISA(tile_kernel)
tile_fn tile_kernel(tn_dtype dtype);

/* The same for one or two panels of a packed b, which is of a float dtype and is widened as it is
 * read. Two panels hide latency where there are at most PAIR_ROWS rows, and take no more. */
#define PAIR_ROWS ((int64_t)3)
#define tile_packed_kernel CPU_PER_ISA(tile_packed_kernel)
tile_fn tile_packed_kernel(tn_dtype stored, int64_t panels);

/* c = a b, or c += a b, where a holds sums and b and c are dense panels. */
static inline void panel_multiply(tn_dtype sum, char *c, bool add, matrix a, const char *b,
                                  int64_t rows, int64_t depth)
{
    tile_kernel(sum)(&(tile){.rows = rows,
                             .depth = depth,
                             .a = a.data,
                             .a_row = a.row_stride * sum_size(sum),
                             .a_column = a.column_stride * sum_size(sum),
                             .b = b,
                             .b_row = PANEL_BYTES,
                             .start = add ? c : NULL,
                             .start_row = PANEL_BYTES,
                             .c = c,
                             .c_row = PANEL_BYTES});
}

/* The rows to take next when `left` remain. It avoids a last tile too short to hide latency. */
static inline int64_t tile_next_rows(int64_t left)
{
    return left == TILE_ROWS + 1 || left == TILE_ROWS + 2 ? 4 : cpu_min(left, TILE_ROWS);
}

static inline int64_t tall_tile_next_rows(int64_t left)
{
    return left <= TALL_TILE_ROWS          ? left
           : left < 2 * TALL_TILE_ROWS - 3 ? (left + 1) / 2
                                           : TALL_TILE_ROWS;
}

/* Widens b [depth, columns] into panels that follow each other, with zeros after the last column.
 */
#define panels_pack CPU_PER_ISA(panels_pack)
void panels_pack(char *to, matrix b, tn_dtype dtype, int64_t depth, int64_t columns);

#endif
