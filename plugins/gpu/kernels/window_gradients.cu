/* The gradients of conv2d and the pools. Each result gathers its own terms in a fixed order, so
 * none of them needs an atomic addition. */
#include "lines.cuh"
#include "window.cuh"
#include "window_gradients_args.h"

using Args = gpu_window_gradient_args;

DEVICE i64 area_of(const i32 (&sizes)[2])
{
    return (i64)sizes[0] * sizes[1];
}

template <class C> DEVICE C gradient_at(const Args &args, i64 at)
{
    return load_value<C>(like_input(args.window, args.gradient), at);
}

/* One of the planes that a kernel works on, which are numbered over [groups, depth, images]. */
struct Plane {
    i64 image, group, channel; /* the last one counts within the group */
    i64 number;                /* among the planes of x */
    i64 columns;               /* where its first tap's are */

    DEVICE Plane(const Args &args, i64 at)
    {
        const gpu_window_args &w = args.window;
        const i64 row = at / args.images;
        image = at - row * args.images;
        group = row / args.depth;
        channel = args.first_channel + row - group * args.depth;
        number = image * w.channels + group * (w.channels / w.groups) + channel;
        columns = (row * area_of(w.kernel) * args.images + image) * area_of(w.size);
    }
};

/* im2col, with the images side by side. */
template <class C> DEVICE void spread(const Args &args)
{
    const gpu_window_args &w = args.window;
    const i64 area = area_of(w.size);
    for_each_pixel(w, [&](const Pixel &pixel) {
        const Plane plane(args, pixel.plane);
        C *next = (C *)args.columns + plane.columns + (pixel.at - pixel.plane * area);
        for_each_tap(w, pixel, plane.number, (C)0, [&](C x) {
            *next = x;
            next += args.images * area;
        });
    });
}

/* Calls visit(window, tap) for each window along an axis that has a tap on `pixel`. */
template <int Axis, class Visit>
DEVICE void for_each_cover(const Args &args, u32 pixel, Visit visit)
{
    const gpu_window_args &w = args.window;
    const u32 stride = w.stride[Axis], dilation = w.dilation[Axis], place = pixel + w.padding[Axis];
    const u32 reach = (w.kernel[Axis] - 1) * dilation;
    const u32 end = lesser<u32>(place / stride + 1, w.size[Axis]);
    ROLLED for (u32 window = place > reach ? (place - reach - 1) / stride + 1 : 0; window < end;)
    {
        const u32 distance = place - window * stride, tap = distance / dilation;
        const bool meets = tap * dilation == distance;
        if (meets) {
            visit(window, tap);
        }
        window += meets ? args.period[Axis] : 1;
    }
}

template <class C>
DEVICE C share_of(const Args &args, const Plane &plane, i32 pixel, i64 window, i64 tap)
{
    const gpu_window_args &w = args.window;
    const i64 area = area_of(w.size);
    if (args.share == GPU_SHARE_COLUMN) {
        return ((const C *)args.columns)[plane.columns + tap * args.images * area + window];
    }
    if (args.share != GPU_SHARE_FILTERS) {
        const i64 at = plane.number * area + window;
        return args.share == GPU_SHARE_MEAN ? gradient_at<C>(args, at) / (C)area_of(w.kernel)
               : args.winners[at] == pixel  ? gradient_at<C>(args, at)
                                            : 0;
    }
    const i64 count = w.filters / w.groups;
    C total = 0;
    ROLLED for (i64 filter = plane.group * count; filter < (plane.group + 1) * count; filter++)
    {
        const i64 weight = (filter * args.depth + plane.channel) * area_of(w.kernel) + tap;
        total += gradient_at<C>(args, (plane.image * w.filters + filter) * area + window) *
                 load_value<C>(like_input(w, w.weight), weight);
    }
    return total;
}

/* The gradient of x: each pixel adds up its shares of the windows that cover it. */
template <class C> DEVICE void collect(const Args &args)
{
    const gpu_window_args &w = args.window;
    const i64 area = area_of(w.in);
    for (i64 at = first_thread(); at < w.planes * area; at += all_threads()) {
        const Plane plane(args, at / area);
        const u32 pixel = (u32)(at % area);
        C total = 0;
        for_each_cover<0>(args, pixel / w.in[1], [&](i64 row, i64 i) {
            for_each_cover<1>(args, pixel % w.in[1], [&](i64 column, i64 j) {
                total += share_of<C>(args, plane, (i32)pixel, row * w.size[1] + column,
                                     i * w.kernel[1] + j);
            });
        });
        store_value<C>(like_input(w, w.out), plane.number * area + pixel, total);
    }
}

/* A window's winner is its last NaN, or else the first pixel that holds its maximum. */
template <class C> DEVICE void find_winners(const Args &args)
{
    const gpu_window_args &w = args.window;
    for_each_pixel(w, [&](const Pixel &pixel) {
        const i64 first = pixel.plane * area_of(w.in);
        i32 winner = -1;
        C best = 0;
        ROLLED for (int i = 0; i < w.kernel[0]; i++)
        {
            ROLLED for (int j = 0; j < w.kernel[1]; j++)
            {
                const i32 at = (i32)tap(w, pixel, 0, i, j);
                const C x = at >= 0 ? load_value<C>(w.x, first + at) : 0;
                if (at >= 0 && (winner < 0 || x > best || x != x)) {
                    winner = at;
                    best = x;
                }
            }
        }
        args.winners[pixel.at] = winner;
    });
}

/* The gradient of the weight with a block for each element, for groups of too few filters to make a
 * matrix product. */
template <class C> DEVICE void correlate(const Args &args)
{
    const gpu_window_args &w = args.window;
    const i64 taps = area_of(w.kernel), area = area_of(w.size);
    for (i64 at = blockIdx.x; at < w.filters * args.depth * taps; at += gridDim.x) {
        const i64 filter = at / taps / args.depth;
        const i64 channel = filter / (w.filters / w.groups) * args.depth + at / taps % args.depth;
        const int i = (int)(at % taps / w.kernel[1]), j = (int)(at % taps % w.kernel[1]);
        C total = 0;
        ROLLED for (i64 term = threadIdx.x; term < args.images * area; term += GPU_BLOCK)
        {
            const Pixel pixel = pixel_at(w, area, term);
            const i64 image = pixel.plane, from = tap(w, pixel, image * w.channels + channel, i, j);
            if (from >= 0) {
                total += load_value<C>(w.x, from) *
                         gradient_at<C>(args, term + (image * (w.filters - 1) + filter) * area);
            }
        }
        total = sum_of_lanes({0, GPU_BLOCK_LOG2}, total);
        if (threadIdx.x == 0) {
            store_value<C>(like_input(w, w.out), at, total);
        }
    }
}

GPU_FOR_COMPUTE(spread, Args, spread)
GPU_FOR_COMPUTE(collect, Args, collect)
GPU_FOR_COMPUTE(find_winners, Args, find_winners)
GPU_FOR_COMPUTE(correlate, Args, correlate)
