/* What the methods share whose lanes hold filters. Each makes *panels* of the weight, in a layout
 * of its own, and sums results with a vector for each pixel. */
#ifndef CPU_CONV_PANELS_H
#define CPU_CONV_PANELS_H

#include "kernels/image/window.h"
#include "kernels/simd/vector.h"

#define PANEL_FILTERS (2 * VF32_LANES)

typedef struct filter_panels {
    const sliding *conv;
    char name[16];
    int64_t count, bytes; /* for each group, and of each */
    void (*make)(const struct filter_panels *self, int64_t group, int64_t panel, vf32 *to);
    char *all; /* NULL if each thread makes one after another for itself */
} filter_panels;

static inline int64_t filters_in(const sliding *conv, int64_t panel)
{
    return cpu_min(PANEL_FILTERS, conv->filters - panel * PANEL_FILTERS);
}

/* Sets `all` to an attachment or to shared scratch, where either pays. Each panel is used `uses`
 * times, for `columns` pixels or tiles in all. */
#define panels_prepare CPU_PER_ISA(panels_prepare)
tn_status panels_prepare(filter_panels *self, int64_t uses, int64_t columns);

/* One panel, which is made in `own` unless all are there. */
#define panels_get CPU_PER_ISA(panels_get)
const vf32 *panels_get(const filter_panels *self, int64_t group, int64_t panel, vf32 *own);

/* Makes `length` vectors of up to a vector of rows of `dtype`, which lie `pitch` elements apart.
 * The other lanes stay as they are. */
#define rows_to_lanes CPU_PER_ISA(rows_to_lanes)
void rows_to_lanes(vf32 *to, const char *from, int64_t pitch, tn_dtype dtype, int64_t rows,
                   int64_t length);

/* A rectangle of one image's results, for some filters. Its pixels are `pitch` floats apart. */
typedef struct pixel_block {
    const float *data;
    int64_t pitch;
    int64_t image, filter, filters, top, left, height, width;
} pixel_block;

/* Writes it to the output's planes. `lines` has room for it, with a vector more for each filter,
 * and the block may be read for a vector of pixels past its end. */
#define deliver_pixels CPU_PER_ISA(deliver_pixels)
void deliver_pixels(const sliding *conv, const pixel_block *block, float *lines);

#endif
