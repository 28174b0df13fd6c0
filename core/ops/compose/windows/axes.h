/* The window of a CONV_ND or POOL_ND call, axis by axis, and the views and copies that follow it.
 * Each function takes a NULL tensor. */
#ifndef CORE_COMPOSE_WINDOW_AXES_H
#define CORE_COMPOSE_WINDOW_AXES_H

#include "ops/request.h"

enum { DEPTH, HEIGHT, WIDTH, SPATIAL_AXES };

/* The window has so many `places` in an image of this `size`. For conv_transpose that image is the
 * result. */
typedef struct window_axis {
    int64_t size, places, taps, stride, dilation, before, after;
} window_axis;

/* An axis that the call lacks has a size of 1. */
void window_axes_of(const op_request *request, window_axis axes[SPATIAL_AXES]);

/* A field of the height and the width, as a list. */
#define ACROSS(axes, field) TN_LIST((axes)[HEIGHT].field, (axes)[WIDTH].field)

static inline int64_t window_span(const window_axis *axis)
{
    return (axis->taps - 1) * axis->dilation + 1;
}

/* From the start of the first window to the end of the last. */
static inline int64_t window_reach(const window_axis *axis)
{
    return (axis->places - 1) * axis->stride + window_span(axis);
}

/* Whether each window is just the pixel at its place. */
bool window_is_trivial(const window_axis *axis);

/* Whether a call is a 2-D op of other views of its operands, with no copy. */
bool window_is_plain(const op_request *request);

/* A view of [A, B, 1 to 3 spatial axes] that has three of them. */
tn_tensor *as_volumes(const tn_tensor *x);

/* Elements [start, start + length) along one axis, which are `fill` outside x. */
tn_tensor *padded_slice(const tn_tensor *x, int along, int64_t start, int64_t length, double fill);

/* For a 2-D op, which pads both sides alike and by at most `most`. It pads x by the rest, and
 * leaves in axis->before what that op is to add. */
tn_tensor *pad_unevenly(const tn_tensor *x, int along, window_axis *axis, int64_t most,
                        double fill);

/* All that the windows cover, with its padding, and the view of that which one tap meets. */
tn_tensor *window_cover(const tn_tensor *x, int along, const window_axis *axis, double fill);
tn_tensor *window_tap(const tn_tensor *cover, int along, const window_axis *axis, int64_t tap);

#endif
