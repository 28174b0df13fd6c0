/* The innermost step of an int8 product. Each instruction that multiplies has a method of its own,
 * which alone knows the two layouts that it reads.
 *
 * A strip is a few rows of a. A panel is PANEL_COLUMNS columns of b as signed bytes, with u8
 * shifted down by 128. It is cut into runs of STRIP_TERMS terms, each of which meets one strip. A
 * panel holds no zero point, so a packed weight serves any: a tile takes each column's zero point
 * times each row's sum off its result. */
#ifndef CPU_INT8_TILE_H
#define CPU_INT8_TILE_H

#include "pairs.h"
#include "product.h"

enum { STRIP_ROWS = 6, STRIP_TERMS = 1024, PANEL_COLUMNS = 2 * VF32_LANES };

typedef struct int8_strip {
    union { /* The rows are padded, to spread over the cache's sets. */
        int16_t words[STRIP_ROWS][STRIP_TERMS + 32];
        uint8_t bytes[STRIP_ROWS][STRIP_TERMS + 64];
    };
    uint32_t sums[STRIP_ROWS];  /* of each row's terms, less their zero point */
    uint32_t zeros[STRIP_ROWS]; /* of the rows of `bytes` */
    bool zeros_vary;
    int64_t rows, terms;
} int8_strip;

static inline int16_t line_zero(const byte_lines *x, int64_t line)
{
    return byte_value(x->zeros ? x->zeros[line * x->zero_stride] : 0, x->is_signed);
}

/* The zero point of a column, as a tile takes it. */
static inline int32_t panel_zero(const byte_lines *b, int64_t column)
{
    return line_zero(b, column) - (b->is_signed ? 0 : 128);
}

/* A strip times one run of each of some panels. */
typedef struct tile_row {
    const int8_t *panels;
    int64_t panel_stride, columns;
    const int32_t *zeros; /* from panel_zero, for whole panels */
    bool zeros_vary;
    const int32_t *starts; /* of each row's sums, or NULL to add to c */
    int32_t *c;
    int64_t c_stride;
} tile_row;

/* Makes an instance of an inlined function for each number of rows. */
CPU_INLINE void with_constant_rows(void (*multiply_row)(const int8_strip *, tile_row, int),
                                   const int8_strip *strip, const tile_row *to)
{
    switch (strip->rows) {
    case 1:
        multiply_row(strip, *to, 1);
        break;
    case 2:
        multiply_row(strip, *to, 2);
        break;
    case 3:
        multiply_row(strip, *to, 3);
        break;
    case 4:
        multiply_row(strip, *to, 4);
        break;
    case 5:
        multiply_row(strip, *to, 5);
        break;
    default:
        multiply_row(strip, *to, STRIP_ROWS);
    }
}

/* Some terms of b, within one run, as dense rows. They start at a multiple of 4. */
typedef struct byte_rows {
    const uint8_t *data;
    int64_t pitch;
    int64_t term, terms, columns; /* the first term is counted from the start of the run */
    bool is_signed;
} byte_rows;

typedef struct tile_method {
    const char *layout; /* names that of the panels, in the key of an attachment */
    int64_t (*panel_bytes)(int64_t terms);
    /* Writes to the run at `panels`, and to those that follow `panel_stride` apart. The terms of a
     * run come in their order. */
    void (*fill_panels)(int8_t *panels, int64_t panel_stride, const byte_rows *from);
    /* Fills a strip, whose rows and terms are set, from this row and term of a on. */
    void (*fill_strip)(int8_strip *strip, const byte_lines *a, int64_t row, int64_t term);
    void (*multiply)(const int8_strip *strip, const tile_row *to);
} tile_method;

/* For any processor. */
#define pair_tiles CPU_PER_ISA(pair_tiles)
extern const tile_method pair_tiles;

#ifdef CPU_HAS_QUADS
/* For one with a dot product of bytes. */
#define quad_tiles CPU_PER_ISA(quad_tiles)
extern const tile_method quad_tiles;
#endif

#endif
