/* Some rows of a linear's weight, turned so that each has a vector lane, but still as bytes. */
#ifndef CPU_LEVEL_PANEL_H
#define CPU_LEVEL_PANEL_H

#include "kernels/product/tile.h"
#include "quantized.h"

#define LEVEL_COLUMNS (PANEL_BYTES / 4)

/* Each of its rows is PANEL_BYTES long, and has anything after the last column. */
typedef struct level_panel {
    /* Two rows for each eight elements, which share their lanes as the parts of a code_pair do. */
    int8_t *levels;
    float *scales, *offsets; /* a row for each granule; without offsets the latter is NULL */
} level_panel;

/* The room for a panel of `depth` elements, which may start inside a granule. */
static inline int64_t level_panel_bytes(const quantized *q, int64_t depth)
{
    const int64_t granules = cpu_ceil_div(depth, quantized_granule(q)) + 1;
    return cpu_round_up(depth, LEVELS_STEP) * LEVEL_COLUMNS + 2 * granules * PANEL_BYTES;
}

static inline level_panel level_panel_at(char *room, const quantized *q, int64_t depth)
{
    float *scales = (float *)(room + cpu_round_up(depth, LEVELS_STEP) * LEVEL_COLUMNS);
    float *offsets = scales + (cpu_ceil_div(depth, quantized_granule(q)) + 1) * LEVEL_COLUMNS;
    return (level_panel){(int8_t *)room, scales, scheme_has_offsets(q->scheme) ? offsets : NULL};
}

/* Turns at most LEVEL_COLUMNS rows, with `lift` added to each level. The span starts at a multiple
 * of 8, and the first scales are those of the granule that it starts in. Levels are written up to
 * the end of the last granule. */
#define level_panel_pack CPU_PER_ISA(level_panel_pack)
void level_panel_pack(level_panel to, const quantized *q, row_span span, int32_t lift);

#endif
