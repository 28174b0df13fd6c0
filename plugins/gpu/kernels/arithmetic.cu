/* The kernels of arithmetic.cuh, one op at a time. */
#include "arithmetic.cuh"
#include "map.cuh"

template <class T> DEVICE void arithmetic(const gpu_map_args &args)
{
    const Value<T> upper = decode_scalar<T>(args.parameter);
    map_pairs<T, T>(args, [&](Pairs<T> &pairs) { arithmetic_op<T>(args.op, pairs, upper); });
}

template <class T> DEVICE void compare(const gpu_map_args &args)
{
    using C = Value<T>;
    map_pairs<T, u8>(args, [&](Pairs<T> &pairs) {
        pairs.binary([&](C a, C b) { return are_related(args.op, args.parameter != 0, a, b); });
    });
}

GPU_FOR_NUMBERS(arithmetic, gpu_map_args, arithmetic)
GPU_FOR_NUMBERS(compare, gpu_map_args, compare)
