/* conv2d_int8: for each image and group, the filters times the windows. The windows are gathered a
 * block at a time, so they never exist whole. */
#include <string.h>

#include "depthwise.h"
#include "kernels/image/window.h"
#include "product.h"

typedef struct image_source {
    window w;
    const uint8_t *end; /* of all the images */
} image_source;

/* Copies `count` pixels. It may write over the bytes after them, up to `room` in all, and read up
 * to `end`. A short run then costs one load and one store. */
CPU_INLINE void copy_run(uint8_t *restrict to, int64_t room, const uint8_t *restrict from,
                         const uint8_t *end, int64_t count, int64_t stride)
{
    enum { STEP = 16 };
    int64_t done = 0;
    while (stride <= 2 && done < count && done + STEP <= room &&
           (done + STEP) * stride <= end - from) {
        uint8_t pixels[2 * STEP];
        memcpy(pixels, from + done * stride, (size_t)(STEP * stride));
#pragma GCC unroll 1
        for (int64_t i = 0; i < STEP; i++) {
            to[done + i] = pixels[i * stride];
        }
        done += STEP;
    }
    for (; done < count; done++) {
        to[done] = from[done * stride];
    }
}

/* Padding is one pixel wide far more often than not. */
CPU_INLINE void pad_run(uint8_t *to, uint8_t zero, int64_t count)
{
    if (count == 1) {
        *to = zero;
    } else if (count > 1) {
        memset(to, zero, (size_t)count);
    }
}

/* Where one tap of the kernel reads for a block's columns, which start at this output. */
typedef struct tap_walk {
    int64_t tap_y, tap_x, y, x;
    int64_t first, end; /* the outputs of a row for which the tap is within the image's width */
} tap_walk;

/* Writes one row of a block, from left to right. */
CPU_INLINE void gather_row(const image_source *images, const uint8_t *plane, uint8_t zero,
                           tap_walk at, uint8_t *to, int64_t columns, int64_t room, int64_t stride)
{
    const window *w = &images->w;
    for (int64_t done = 0; done < columns; at.y++, at.x = 0) {
        const int64_t stop = cpu_min(w->x.out, at.x + columns - done);
        const int64_t y = window_source(&w->y, at.y, at.tap_y);
        const int64_t first = y >= 0 && y < w->y.in ? cpu_min(cpu_max(at.x, at.first), stop) : stop;
        const int64_t end = cpu_max(first, cpu_min(at.end, stop));
        const int64_t place = done + first - at.x;
        pad_run(to + done, zero, first - at.x);
        if (first < end) {
            copy_run(to + place, room - place,
                     plane + y * w->x.in + window_source(&w->x, first, at.tap_x), images->end,
                     end - first, stride);
        }
        pad_run(to + place + end - first, zero, stop - end);
        done += stop - at.x;
    }
}

static void gather_windows(const int8_product *p, byte_block block, uint8_t *to, int64_t pitch)
{
    const image_source images = *(const image_source *)p->source;
    const window *w = &images.w;
    const int64_t taps = w->y.taps * w->x.taps;
    const uint8_t zero = p->b.zeros ? *p->b.zeros : 0;
    tap_walk at = {.y = block.column / w->x.out, .x = block.column % w->x.out};
    for (int64_t start = 0; start < cpu_min(taps, block.terms); start++) {
        const int64_t term = block.term + start;
        at.tap_y = term % taps / w->x.taps;
        at.tap_x = term % w->x.taps;
        const int64_t shift = window_source(&w->x, 0, at.tap_x);
        at.first = cpu_ceil_div(cpu_max(0, -shift), w->x.stride);
        at.end = cpu_ceil_div(cpu_max(0, w->x.in - shift), w->x.stride);
        for (int64_t row = start, channel = term / taps; row < block.terms; row += taps) {
            const uint8_t *plane = p->b.data + channel++ * w->y.in * w->x.in;
            if (w->x.stride == 1) {
                gather_row(&images, plane, zero, at, to + row * pitch, block.columns, pitch, 1);
            } else if (w->x.stride == 2) {
                gather_row(&images, plane, zero, at, to + row * pitch, block.columns, pitch, 2);
            } else {
                gather_row(&images, plane, zero, at, to + row * pitch, block.columns, pitch,
                           w->x.stride);
            }
        }
    }
}

static void advance(const tn_call *call, int64_t index, int8_product *member)
{
    const tn_operand *x = call->inputs[0];
    const int64_t groups = call->attrs->groups, filter = index % groups * member->m;
    member->b.data += index * (x->count / x->dims[0] / groups);
    member->a.data += filter * member->k;
    member->a.zeros = member->a.zeros ? member->a.zeros + filter * member->a.zero_stride : NULL;
    member->row_bias = member->row_bias ? member->row_bias + filter : NULL;
}

/* Whether the windows along this axis are the pixels themselves. */
static bool is_pointwise(const window_axis *axis)
{
    return axis->taps == 1 && axis->stride == 1 && axis->padding == 0;
}

static tn_status conv2d_int8(const tn_call *call)
{
    const tn_status status = int8_depthwise(call);
    if (status != TN_DECLINED) {
        return status;
    }
    const tn_operand *x = call->inputs[0], *weight = call->inputs[1];
    const uint8_t *pixels = tn_operand_data(x);
    const image_source images = {window_of(call), pixels + x->count};
    const int64_t terms = weight->count / weight->dims[0];
    const int64_t places = images.w.y.out * images.w.x.out;
    const bool pointwise = is_pointwise(&images.w.y) && is_pointwise(&images.w.x);
    const int8_product first = {.m = weight->dims[0] / call->attrs->groups,
                                .n = places,
                                .k = terms,
                                .a = {.data = tn_operand_data(weight),
                                      .line_stride = terms,
                                      .term_stride = 1,
                                      .zeros = optional_data(call->inputs[4]),
                                      .zero_stride = optional_stride(call->inputs[4], 0),
                                      .is_signed = weight->dtype == TN_I8},
                                .b = {.data = pixels,
                                      .line_stride = 1,
                                      .term_stride = places,
                                      .zeros = optional_data(call->inputs[3]),
                                      .is_signed = x->dtype == TN_I8},
                                .gather = pointwise ? NULL : gather_windows,
                                .source = &images,
                                .row_bias = optional_data(call->inputs[2]),
                                .c = tn_operand_data(call->outputs[0])};
    return int8_multiply(call, &(int8_batch){first, x->dims[0] * call->attrs->groups, advance});
}

static const cpu_kernel kernels[] = {
    {.op = TN_OP_CONV2D_INT8,
     .dtypes = TN_DTYPES_INT8,
     .to_dtypes = TN_DTYPES_INT8,
     .function = conv2d_int8,
     .abi_minor = 1},
};
CPU_KERNEL_GROUP(conv2d_int8, kernels)
