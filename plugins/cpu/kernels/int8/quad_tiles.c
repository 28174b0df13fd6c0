/* Tiles on VNNI, which multiplies u8 by i8, or on Arm's SDOT, which multiplies i8 by i8.
 *
 * A strip holds a in the instruction's first type, with the other type shifted by 128. A byte has
 * no room to lose its zero point, so a tile also takes each row's zero point times each column's
 * sum off its result. A run of a panel starts with those sums, and goes on in the order [four
 * terms][column][4]. Both are filled with zeros up to a multiple of four terms. */
#include "tile.h"

#ifdef CPU_HAS_QUADS
#include "quads.h"

enum {
    QUAD = 4,
    QUAD_BYTES = QUAD * PANEL_COLUMNS, /* four terms of a panel, or its sums */
    /* Those of a row of a tile. The sums, a row of b and a quad of a fill the registers. */
    WIDE_VECTORS = VECTOR_BYTES == 64 ? 4 : 2,
    MOST_VECTORS = 4
};

static int64_t panel_bytes(int64_t terms)
{
    return (cpu_ceil_div(terms, QUAD) + cpu_ceil_div(terms, STRIP_TERMS)) * QUAD_BYTES;
}

/* Where a vector of columns lies, counted from the first of a panel. */
CPU_INLINE int64_t vector_offset(int vector, int64_t panel_stride)
{
    return vector / 2 * panel_stride + vector % 2 * (int64_t)VECTOR_BYTES;
}

/* One vector of each row gives two panels, or one if `vectors` is 2. */
CPU_INLINE void fill_columns(int8_t *run, int64_t panel_stride, byte_rows from, int vectors)
{
    const uint8_t flip = from.is_signed ? 0 : 0x80;
    int8_t *to = run + QUAD_BYTES + from.term * PANEL_COLUMNS;
    vu32 sums[QUAD] = {0};
    for (int64_t term = 0; term < from.terms; term += QUAD, to += QUAD_BYTES) {
        vu32 quads[QUAD] = {0};
#pragma GCC unroll 4
        for (int i = 0; i < QUAD; i++) {
            if (term + i < from.terms) {
                const uint8_t *row = from.data + (term + i) * from.pitch;
                quads[i] = quads_load_first(row, from.columns, flip);
            }
        }
        quads_from_rows(quads);
#pragma GCC unroll 4
        for (int v = 0; v < vectors; v++) {
            quads_store(to + vector_offset(v, panel_stride), quads[v]);
            sums[v] = quads_multiply_add(sums[v], quads_splat(1), quads[v]);
        }
    }
#pragma GCC unroll 4
    for (int v = 0; v < vectors; v++) {
        int8_t *total = run + vector_offset(v, panel_stride);
        quads_store(total, from.term == 0 ? sums[v] : sums[v] + quads_load(total));
    }
}

static void fill_panels(int8_t *panels, int64_t panel_stride, const byte_rows *from)
{
    for (int64_t column = 0; column < from->columns; column += VECTOR_BYTES) {
        int8_t *run = panels + column / PANEL_COLUMNS * panel_stride;
        byte_rows rest = *from;
        rest.data += column;
        rest.columns -= column;
        if (rest.columns >= VECTOR_BYTES) {
            rest.columns = VECTOR_BYTES;
            fill_columns(run, panel_stride, rest, 4);
        } else {
            fill_columns(run, panel_stride, rest, rest.columns > PANEL_COLUMNS ? 4 : 2);
        }
    }
}

/* Returns the sum of what it wrote, which ends with zeros up to a whole vector. */
static uint32_t copy_line(uint8_t *to, const uint8_t *from, int64_t stride, int64_t terms,
                          uint8_t flip)
{
    if (stride != 1) {
        for (int64_t i = 0; i < terms; i++) {
            to[i] = from[i * stride];
        }
        from = to;
    }
    vu32 sums = {0};
    for (int64_t i = 0; i < terms; i += VECTOR_BYTES) {
        const vu32 bytes = quads_load_first(from + i, terms - i, flip);
        quads_store(to + i, bytes);
        sums = quads_add_bytes(sums, bytes);
    }
    return sums_total(sums);
}

static void fill_strip(int8_strip *strip, const byte_lines *a, int64_t row, int64_t term)
{
    const uint8_t flip = a->is_signed != QUADS_SIGNED ? 0x80 : 0;
    strip->zeros_vary = a->zero_stride != 0;
    for (int64_t r = 0; r < strip->rows; r++) {
        const uint8_t *from = a->data + (row + r) * a->line_stride + term * a->term_stride;
        const uint32_t sum = copy_line(strip->bytes[r], from, a->term_stride, strip->terms, flip);
        strip->zeros[r] = (uint32_t)(line_zero(a, row + r) + (QUADS_SIGNED ? -flip : flip));
        strip->sums[r] = sum - strip->zeros[r] * (uint32_t)strip->terms;
    }
}

/* Takes the zero points off one vector of each row, and writes it. Where a side has only one zero
 * point, its product is made once and not for every sum. */
CPU_INLINE void finish_vector(const int8_strip *strip, const tile_row *to, int64_t column,
                              vu32 column_sums, vu32 sums[STRIP_ROWS], int rows)
{
    const int64_t count = to->columns - column;
    const vu32 zeros = quads_load(to->zeros + column);
    const vu32 shared = column_sums * strip->zeros[0];
#pragma GCC unroll 6
    for (int r = 0; r < rows; r++) {
        int32_t *c = to->c + r * to->c_stride + column;
        vu32 sum = sums[r] + (to->starts ? (vu32)vi32_splat(to->starts[r]) : sums_load(c, count));
        sum -= strip->zeros_vary ? column_sums * strip->zeros[r] : shared;
        sum -= to->zeros_vary ? zeros * strip->sums[r]
                              : (uint32_t)to->zeros[0] * strip->sums[r] + (vu32){0};
        sums_store(c, count, sum);
    }
}

#ifdef VECTOR_NEON
/* Adds 16 terms, with one load for each row of the strip. */
CPU_INLINE void add_four_quads(vu32 sums[MOST_VECTORS][STRIP_ROWS], const int8_strip *strip,
                               int64_t term, const int8_t *from, int64_t panel_stride, int rows,
                               int vectors)
{
#pragma GCC unroll 4
    for (int lane = 0; lane < 4; lane++, from += QUAD_BYTES) {
#pragma GCC unroll 16
        for (int n = 0; n < rows * vectors; n++) {
            const int r = n % rows, v = n / rows;
            sums[v][r] =
                quads_multiply_add_lane(sums[v][r], quads_load(&strip->bytes[r][term]), lane,
                                        quads_load(from + vector_offset(v, panel_stride)));
        }
    }
}
#endif

/* `rows` and `vectors` are constants, so that all the sums stay in registers. */
CPU_INLINE void multiply_tile(const int8_strip *strip, const tile_row *to, int64_t column, int rows,
                              int vectors)
{
    const int8_t *run = to->panels + column / PANEL_COLUMNS * to->panel_stride;
    const int8_t *from = run + QUAD_BYTES;
    vu32 sums[MOST_VECTORS][STRIP_ROWS] = {0};
    int64_t term = 0;
#ifdef VECTOR_NEON
    for (; term + VECTOR_BYTES <= strip->terms;
         term += VECTOR_BYTES, from += (int64_t)4 * QUAD_BYTES) {
        add_four_quads(sums, strip, term, from, to->panel_stride, rows, vectors);
    }
#endif
    for (; term < strip->terms; term += QUAD, from += QUAD_BYTES) {
        vu32 b[MOST_VECTORS];
#pragma GCC unroll 4
        for (int v = 0; v < vectors; v++) {
            b[v] = quads_load(from + vector_offset(v, to->panel_stride));
        }
#pragma GCC unroll 6
        for (int r = 0; r < rows; r++) {
            const vu32 a = (vu32)vf32_repeat(&strip->bytes[r][term], QUAD);
#pragma GCC unroll 4
            for (int v = 0; v < vectors; v++) {
                sums[v][r] = quads_multiply_add(sums[v][r], a, b[v]);
            }
        }
    }
#pragma GCC unroll 4
    for (int v = 0; v < vectors; v++) {
        finish_vector(strip, to, column + v * VF32_LANES,
                      quads_load(run + vector_offset(v, to->panel_stride)), sums[v], rows);
    }
}

CPU_INLINE void multiply_row(const int8_strip *strip, tile_row to, int rows)
{
    /* Few rows need more columns, to have enough sums under way. */
    const int vectors = rows <= 2 ? MOST_VECTORS : WIDE_VECTORS;
    int64_t column = 0;
    for (; vectors == 4 && to.columns - column > PANEL_COLUMNS; column += 4 * VF32_LANES) {
        multiply_tile(strip, &to, column, rows, 4);
    }
    for (; column < to.columns; column += PANEL_COLUMNS) {
        multiply_tile(strip, &to, column, rows, 2);
    }
}

static void multiply(const int8_strip *strip, const tile_row *to)
{
    with_constant_rows(multiply_row, strip, to);
}

const tile_method quad_tiles = {.layout = "quads of bytes",
                                .panel_bytes = panel_bytes,
                                .fill_panels = fill_panels,
                                .fill_strip = fill_strip,
                                .multiply = multiply};
#endif
