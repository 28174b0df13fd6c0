/* Tiles on the instruction that multiplies pairs of i16.
 *
 * A strip holds a as i16, less its zero points. A panel has the order [pair of terms][column][2].
 */
#include "tile.h"

enum { TERM_GROUP = 2 };

static int64_t panel_bytes(int64_t terms)
{
    return cpu_round_up(terms, TERM_GROUP) * PANEL_COLUMNS;
}

/* Returns the sum of what it wrote. */
static uint32_t widen_line(int16_t *to, const uint8_t *from, int64_t stride, int64_t terms,
                           bool is_signed, int16_t zero)
{
    vu32 sums = {0};
    int64_t i = 0;
    for (; stride == 1 && i + VI16_LANES <= terms; i += VI16_LANES) {
        const vi16 values = pairs_centred(from + i, is_signed, zero);
        pairs_store(to + i, values);
        sums = pairs_multiply_add(sums, values, (vi16){0} + 1);
    }
    uint32_t sum = sums_total(sums);
    for (; i < terms; i++) {
        to[i] = (int16_t)(byte_value(from[i * stride], is_signed) - zero);
        sum += (uint32_t)to[i];
    }
    return sum;
}

static void fill_strip(int8_strip *strip, const byte_lines *a, int64_t row, int64_t term)
{
    for (int64_t r = 0; r < strip->rows; r++) {
        const uint8_t *from = a->data + (row + r) * a->line_stride + term * a->term_stride;
        strip->sums[r] = widen_line(strip->words[r], from, a->term_stride, strip->terms,
                                    a->is_signed, line_zero(a, row + r));
        strip->words[r][strip->terms] = 0;
    }
}

CPU_INLINE void interleave(int8_t *restrict to, const uint8_t *restrict first,
                           const uint8_t *restrict second, int64_t columns, uint8_t flip)
{
#pragma GCC unroll 1
    for (int64_t i = 0; i < columns; i++) {
        to[2 * i] = (int8_t)(first[i] ^ flip);
        to[2 * i + 1] = (int8_t)(second[i] ^ flip);
    }
}

/* The strip has a 0 for a term past the last, so the last row may stand in for it. */
static void fill_panels(int8_t *panels, int64_t panel_stride, const byte_rows *from)
{
    const byte_rows block = *from;
    const uint8_t flip = block.is_signed ? 0 : 0x80;
    for (int64_t term = 0; term < block.terms; term += TERM_GROUP) {
        const uint8_t *first = block.data + term * block.pitch;
        const uint8_t *second = term + 1 < block.terms ? first + block.pitch : first;
        int8_t *to = panels + (block.term + term) * PANEL_COLUMNS;
        int64_t column = 0;
        for (; column + PANEL_COLUMNS <= block.columns; column += PANEL_COLUMNS) {
            interleave(to + column / PANEL_COLUMNS * panel_stride, first + column, second + column,
                       PANEL_COLUMNS, flip);
        }
        if (column < block.columns) {
            to += column / PANEL_COLUMNS * panel_stride;
            memset(to, 0, (size_t)TERM_GROUP * PANEL_COLUMNS);
            interleave(to, first + column, second + column, block.columns - column, flip);
        }
    }
}

/* `rows` and `vectors` are constants, so that all the sums stay in registers. */
CPU_INLINE void multiply_tile(const int8_strip *strip, const tile_row *to, int64_t column, int rows,
                              int vectors)
{
    const int8_t *panel = to->panels + column / PANEL_COLUMNS * to->panel_stride;
    vu32 sums[STRIP_ROWS][2] = {0};
#pragma GCC unroll 2
    for (int64_t term = 0; term < strip->terms; term += TERM_GROUP) {
        vi16 b[2];
#pragma GCC unroll 2
        for (int v = 0; v < vectors; v++) {
            b[v] = pairs_from_bytes(panel + term * PANEL_COLUMNS + v * VF32_LANES * TERM_GROUP);
        }
#pragma GCC unroll 6
        for (int r = 0; r < rows; r++) {
#pragma GCC unroll 2
            for (int v = 0; v < vectors; v++) {
                sums[r][v] = pairs_multiply_add_one(sums[r][v], &strip->words[r][term], b[v]);
            }
        }
    }
#pragma GCC unroll 6
    for (int r = 0; r < rows; r++) {
#pragma GCC unroll 2
        for (int v = 0; v < vectors; v++) {
            const int64_t first = column + v * VF32_LANES, count = to->columns - first;
            int32_t *c = to->c + r * to->c_stride + first;
            const vu32 start = to->starts ? (vu32)vi32_splat(to->starts[r]) : sums_load(c, count);
            const vu32 zeros = sums_load(to->zeros + first, VF32_LANES);
            sums_store(c, count, start + sums[r][v] - zeros * strip->sums[r]);
        }
    }
}

CPU_INLINE void multiply_row(const int8_strip *strip, tile_row to, int rows)
{
    int64_t column = 0;
    for (; column + VF32_LANES < to.columns; column += PANEL_COLUMNS) {
        multiply_tile(strip, &to, column, rows, 2);
    }
    if (column < to.columns) {
        multiply_tile(strip, &to, column, rows, 1);
    }
}

static void multiply(const int8_strip *strip, const tile_row *to)
{
    with_constant_rows(multiply_row, strip, to);
}

const tile_method pair_tiles = {.layout = "pairs of bytes",
                                .panel_bytes = panel_bytes,
                                .fill_panels = fill_panels,
                                .fill_strip = fill_strip,
                                .multiply = multiply};
