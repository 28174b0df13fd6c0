/* The kernels of functions.cuh, one op at a time. */
#include "functions.cuh"
#include "map.cuh"

template <class T> DEVICE void rare(const gpu_map_args &args)
{
    using C = Value<T>;
    map_pairs<T, T>(args, [&](Pairs<T> &pairs) {
        pairs.long_binary([&](C a, C b) { return rare_function(args.op, a, b); });
    });
}

template <class T> DEVICE void common(const gpu_map_args &args)
{
    map_pairs<T, T>(
        args, [&](Pairs<T> &pairs) { common_op<Value<T>>(args.op, args.parameter != 0, pairs); });
}

GPU_FOR_FLOATS(common, gpu_map_args, common)
GPU_FOR_FLOATS(rare, gpu_map_args, rare)
