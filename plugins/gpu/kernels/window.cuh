/* The windows over an image, and their taps. */
#pragma once

#include "element.cuh"

/* An output pixel, and the corner of its window in the input. */
struct Pixel {
    i64 at, plane;
    int top, left;
};

/* `area` is that of an output plane. */
DEVICE Pixel pixel_at(const gpu_window_args &args, i64 area, i64 at)
{
    const i64 plane = at / area;
    const u32 within = (u32)(at - plane * area), width = args.size[1];
    return {at, plane, (int)(within / width) * args.stride[0] - args.padding[0],
            (int)(within % width) * args.stride[1] - args.padding[1]};
}

template <class Visit> DEVICE void for_each_pixel(const gpu_window_args &args, Visit visit)
{
    const i64 area = (i64)args.size[0] * args.size[1];
    for (i64 at = first_thread(); at < args.planes * area; at += all_threads()) {
        visit(pixel_at(args, area, at));
    }
}

/* Where tap (i, j) of a pixel's window is in input plane `plane`, or -1 in the padding. */
DEVICE i64 tap(const gpu_window_args &args, const Pixel &pixel, i64 plane, int i, int j)
{
    const int row = pixel.top + i * args.dilation[0], column = pixel.left + j * args.dilation[1];
    const bool inside = (u32)row < (u32)args.in[0] && (u32)column < (u32)args.in[1];
    return inside ? (plane * args.in[0] + row) * args.in[1] + column : -1;
}

/* Calls visit(x) for each tap in row-major order, with `padding` outside the image. */
template <class C, class Visit>
DEVICE void for_each_tap(const gpu_window_args &args, const Pixel &pixel, i64 plane, C padding,
                         Visit visit)
{
    ROLLED for (int i = 0; i < args.kernel[0]; i++)
    {
        ROLLED for (int j = 0; j < args.kernel[1]; j++)
        {
            const i64 at = tap(args, pixel, plane, i, j);
            visit(at >= 0 ? load_value<C>(args.x, at) : padding);
        }
    }
}

DEVICE gpu_array like_input(const gpu_window_args &args, const void *data)
{
    return {(void *)data, args.x.dtype, args.x.bits};
}
