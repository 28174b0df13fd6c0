/* Some rows of a linear's weight, turned so that each has a vector lane, but still as bytes. */
#ifndef CPU_LEVEL_PANEL_H
#define CPU_LEVEL_PANEL_H

#include "kernels/product/tile.h"
#include "quantized.h"

#define LEVEL_COLUMNS (PANEL_BYTES / 4)

/* Each of its rows is PANEL_BYTES long, and has anything after the last column. */
typedef struct level_panel {
    int8_t *levels;          /* a row for each four elements, which share a lane */
    float *scales, *offsets; /* a row for each granule */
} level_panel;

/* The most elements of each row that level_panel_pack takes. */
#define LEVEL_PANEL_DEPTH ((int64_t)512)

/* Turns at most LEVEL_COLUMNS rows, with `lift` added to each level. The span starts at a multiple
 * of 8, and the first scales are those of the granule that it starts in. Levels are written up to
 * the end of the last granule. */
#define level_panel_pack CPU_PER_ISA(level_panel_pack)
void level_panel_pack(level_panel to, const quantized *q, row_span span, int32_t lift);

#endif
