/* The attributes that the convolutions and the pools share. */
#ifndef ONNX_OPS_WINDOWS_WINDOW_H
#define ONNX_OPS_WINDOWS_WINDOW_H

#include "ops/mapping.h"

enum { MOST_SPATIAL_AXES = 3 };

/* In the order of AUTO_PAD. */
typedef enum auto_pad { PAD_AS_GIVEN, PAD_SAME_UPPER, PAD_SAME_LOWER, PAD_VALID } auto_pad;

#define AUTO_PAD CHOICE("auto_pad", "NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID")
#define WINDOW_ATTRIBUTES INTS("strides"), INTS("pads"), INTS("dilations")
#define CONVOLUTION_ATTRIBUTES WINDOW_ATTRIBUTES, AUTO_PAD, INTS("kernel_shape"), INT("group")

/* Each list has one int for each spatial axis, and each int fits 32 bits. */
typedef struct window {
    int32_t rank;
    tn_list size, kernel, stride, dilation, before, after;
    bool ceil_mode;
} window;

/* Reads an attribute with `count` ints from `least` up. One that is absent has `least` for all. */
tn_status read_per_axis(const node_call *call, const char *name, int32_t count, int64_t least,
                        tn_list *list);

/* Reads the window of a node whose image is `x`, and takes `pads` as they are given. Without a
 * `kernel`, that is the attribute kernel_shape. It has as many axes as a list has room to pad. */
tn_status read_any_window(const node_call *call, tn_shape x, const tn_list *kernel, window *to);

/* The same for at most MOST_SPATIAL_AXES, which Tenon's convolutions and pools take. */
tn_status read_window_as_given(const node_call *call, tn_shape x, const tn_list *kernel,
                               window *to);

/* The same, and it applies auto_pad. It comes before any use of a tensor, since padding can make a
 * large result of small inputs. */
tn_status read_window(node_call *call, tn_shape x, const tn_list *kernel, window *to);

/* The spatial dims of an image or a weight. */
tn_list spatial_dims(tn_shape shape);

/* The `lack` of a node with a window. */
const char *window_lack(const node_call *call);

/* Splits this much padding between the two ends of an axis. */
void share_padding(window *self, int32_t axis, int64_t total, auto_pad rule);

/* As tn_conv and the pools take it. */
tn_list window_padding(const window *self);

static inline int64_t window_span(const window *self, int32_t axis)
{
    return (self->kernel.values[axis] - 1) * self->dilation.values[axis] + 1;
}

/* Where a tap of the window at this place falls. Outside [0, size) is padding. */
static inline int64_t window_source(const window *self, int32_t axis, int64_t place, int64_t tap)
{
    return place * self->stride.values[axis] - self->before.values[axis] +
           tap * self->dilation.values[axis];
}

/* The places of the window along each axis. It fails if the window does not fit. */
tn_status window_places(const window *self, tn_list *places);

/* How far the last of these places reaches past the image. */
static inline int64_t window_overhang(const window *self, const tn_list *places, int32_t axis)
{
    return window_source(self, axis, places->values[axis] - 1, self->kernel.values[axis] - 1) + 1 -
           self->size.values[axis];
}

/* Turns ceil_mode off, and pads the ends so that the window keeps its places. */
tn_status ceil_mode_as_padding(window *self);

/* A table of taps by places, each in row-major order, in memory that lasts for the call. */
typedef struct tap_table {
    int64_t taps, places;
    int64_t *entries;
} tap_table;

/* A table of zeros. */
tn_status new_tap_table(node_call *call, const window *self, tap_table *table);

/* Adds, to each entry, `step` times where its tap falls along this axis. With `marks_padding`, an
 * entry whose tap falls outside the image becomes -1, and stays so. */
void add_tap_sources(const window *self, int32_t axis, int64_t step, bool marks_padding,
                     tap_table *table);

/* The table of the pixels that the taps meet, with -1 for padding. A pixel's number is its place in
 * row-major order, or else in column-major order. */
tn_status pixel_table(node_call *call, const window *self, bool row_major, tap_table *table);

#endif
