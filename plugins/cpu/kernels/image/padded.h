/* A copy of some rows of an image, as sums and with its padding, in which every tap of a window is
 * a fixed offset: for output (y, x), tap t is element y * x.length + x from taps[t] on.
 *
 * Along each axis the copy has a few *lines*, each of every `stride`th position. There is one for
 * each remainder, or one for each tap if that takes less room, as with a wide dilation. */
#ifndef CPU_PADDED_H
#define CPU_PADDED_H

#include "window.h"

typedef struct padded_axis {
    window_axis window;
    bool by_tap;
    int64_t lines, length;
} padded_axis;

typedef struct padded_layout {
    padded_axis y, x;
    const sliding *image;
    int64_t row_bytes, plane_bytes;
    int64_t tap_count;
    const int64_t *taps; /* in bytes, in row-major order */
} padded_layout;

/* Lays out a copy of the image, for `rows` rows of outputs. */
#define padded_plan CPU_PER_ISA(padded_plan)
tn_status padded_plan(const sliding *s, window w, int64_t rows, padded_layout *plan);

/* How many columns of outputs one copy should serve, if it has `rows` rows of `planes` planes. That
 * is all of them, unless the image is very wide. */
#define padded_columns CPU_PER_ISA(padded_columns)
int64_t padded_columns(const window *w, tn_dtype dtype, int64_t planes, int64_t rows);

/* The same layout, for the outputs from `column` on. */
static inline padded_layout padded_from_column(padded_layout plan, int64_t column)
{
    plan.x.window.padding -= column * plan.x.window.stride;
    return plan;
}

/* The room for `planes` planes: a multiple of 64 bytes. */
#define padded_bytes CPU_PER_ISA(padded_bytes)
int64_t padded_bytes(const padded_layout *plan, int64_t planes);

/* Copies `planes` planes for the outputs from `row` on. Eight vectors of padding follow them. */
#define pad_planes CPU_PER_ISA(pad_planes)
void pad_planes(const padded_layout *plan, char *to, int64_t first_plane, int64_t planes,
                int64_t row, double padding);

#endif
