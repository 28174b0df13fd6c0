/* Windows over images: the pools, and the two ways to a convolution. */
#include "window.cuh"

template <class C> DEVICE void pool(const gpu_window_args &args)
{
    const bool highest = args.op == TN_OP_MAX_POOL2D;
    const C neutral = highest ? -INFINITY : 0, taps = (C)args.kernel[0] * (C)args.kernel[1];
    for_each_pixel(args, [&](const Pixel &pixel) {
        C result = neutral;
        for_each_tap(args, pixel, pixel.plane, neutral, [&](C x) {
            result = !highest ? result + x : x > result || x != x ? x : result;
        });
        store_value<C>(like_input(args, args.out), pixel.at, highest ? result : result / taps);
    });
}

/* A direct convolution, for groups of too few filters to make a matrix product. */
template <class C> DEVICE void convolve(const gpu_window_args &args)
{
    const i64 depth = args.channels / args.groups, per_group = args.filters / args.groups;
    for_each_pixel(args, [&](const Pixel &pixel) {
        const i64 filter = pixel.plane % args.filters, first = pixel.plane / per_group * depth;
        i64 next = filter * depth * args.kernel[0] * args.kernel[1];
        C total = args.bias ? load_value<C>(like_input(args, args.bias), filter) : 0;
        for (i64 plane = first; plane < first + depth; plane++) {
            for_each_tap(args, pixel, plane, (C)0, [&](C x) {
                total += x * load_value<C>(like_input(args, args.weight), next++);
            });
        }
        store_value<C>(like_input(args, args.out), pixel.at, total);
    });
}

/* im2col: for each input plane, one output plane per tap. A thread copies a whole window. */
template <class T> DEVICE void unfold(const gpu_window_args &args)
{
    const i64 area = (i64)args.size[0] * args.size[1], taps = (i64)args.kernel[0] * args.kernel[1];
    for_each_pixel(args, [&](const Pixel &pixel) {
        T *next = (T *)args.out + pixel.at + pixel.plane * (taps - 1) * area;
        ROLLED for (int i = 0; i < args.kernel[0]; i++)
        {
            ROLLED for (int j = 0; j < args.kernel[1]; j++, next += area)
            {
                const i64 at = tap(args, pixel, pixel.plane, i, j);
                *next = at >= 0 ? ((const T *)args.x.data)[at] : 0;
            }
        }
    });
}

GPU_FOR_COMPUTE(pool, gpu_window_args, pool)
GPU_FOR_COMPUTE(convolve, gpu_window_args, convolve)
GPU_INSTANCE(unfold, gpu_window_args, unfold, u16)
GPU_INSTANCE(unfold, gpu_window_args, unfold, u32)
GPU_INSTANCE(unfold, gpu_window_args, unfold, u64)
