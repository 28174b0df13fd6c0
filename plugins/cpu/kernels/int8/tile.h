/* The innermost step of an int8 product, and the two layouts that it reads. Only this pair of files
 * knows them, so another instruction, such as a dot product of four bytes, needs only another pair.
 *
 * A strip is a few rows of a as i16, less their zero points. A panel is PANEL_COLUMNS columns of b
 * as signed bytes, with u8 shifted down by 128, in the order [pair of terms][column][2]. A panel
 * holds no zero point, so a packed weight serves any: a tile takes each column's zero point times
 * each row's sum off its result. */
#ifndef CPU_INT8_TILE_H
#define CPU_INT8_TILE_H

#include "pairs.h"
#include "product.h"

/* Names the panels' layout in the key of an attachment. */
#define PANEL_LAYOUT "pairs of bytes"

enum {
    TERM_GROUP = 2, /* a strip and a panel are filled with zeros up to a multiple of this */
    STRIP_ROWS = 6,
    STRIP_TERMS = 1024,
    PANEL_COLUMNS = 2 * VF32_LANES
};

typedef struct int8_strip {
    int16_t values[STRIP_ROWS][STRIP_TERMS + 32]; /* padded, to spread over the cache's sets */
    uint32_t sums[STRIP_ROWS];
    int64_t rows, terms;
} int8_strip;

/* Fills a strip, whose rows and terms are set, from this row and term of a on. */
#define strip_fill CPU_PER_ISA(strip_fill)
void strip_fill(int8_strip *strip, const byte_lines *a, int64_t row, int64_t term);

static inline int64_t panel_bytes(int64_t terms)
{
    return cpu_round_up(terms, TERM_GROUP) * PANEL_COLUMNS;
}

/* Writes rows of b, which are dense and `pitch` apart, to panels that are `panel_stride` apart. */
#define panels_fill CPU_PER_ISA(panels_fill)
void panels_fill(int8_t *panels, int64_t panel_stride, const uint8_t *rows, int64_t pitch,
                 byte_block block, bool is_signed);

static inline int16_t line_zero(const byte_lines *x, int64_t line)
{
    return byte_value(x->zeros ? x->zeros[line * x->zero_stride] : 0, x->is_signed);
}

/* The zero point of a column, as a tile takes it. */
static inline int32_t panel_zero(const byte_lines *b, int64_t column)
{
    return line_zero(b, column) - (b->is_signed ? 0 : 128);
}

/* A strip times a run of panels. */
typedef struct tile_row {
    const int8_t *panels;
    int64_t panel_stride, columns;
    const int32_t *zeros;  /* from panel_zero, for whole panels */
    const int32_t *starts; /* of each row's sums, or NULL to add to c */
    int32_t *c;
    int64_t c_stride;
} tile_row;

#define tiles_multiply CPU_PER_ISA(tiles_multiply)
void tiles_multiply(const int8_strip *strip, const tile_row *to);

#endif
