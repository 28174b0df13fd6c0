/* A copy of some rows of an image, as sums and with its padding, in which every tap of a window is
 * a plain offset: for output (y, x), tap t is element y * x.length + x from taps[t] on.
 *
 * Along each axis the copy has a few *lines*, each of every `stride`th position. There is one for
 * each remainder, or one for each tap if that takes less room, as with a wide dilation. */
#ifndef CPU_STAGING_H
#define CPU_STAGING_H

#include "window.h"

typedef struct staged_axis {
    window_axis window;
    bool by_tap;
    int64_t lines, length;
} staged_axis;

typedef struct staging {
    staged_axis y, x;
    const tn_operand *image;
    int64_t row_bytes, plane_bytes;
    int64_t tap_count;
    const int64_t *taps; /* in bytes, in row-major order */
} staging;

/* Lays out a copy of the call's first input, for `rows` rows of outputs. */
#define staging_plan CPU_PER_ISA(staging_plan)
tn_status staging_plan(const tn_call *call, window w, int64_t rows, staging *plan);

/* The room for `planes` planes: a multiple of 64 bytes. */
#define staging_bytes CPU_PER_ISA(staging_bytes)
int64_t staging_bytes(const staging *plan, int64_t planes);

/* Copies `planes` planes for the outputs from `row` on. Eight vectors of padding follow them. */
#define stage_planes CPU_PER_ISA(stage_planes)
void stage_planes(const staging *plan, char *to, int64_t first_plane, int64_t planes, int64_t row,
                  double padding);

#endif
