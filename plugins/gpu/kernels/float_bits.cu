/* signbit, copysign and nextafter, which work on the bits of a float. */
#include "map.cuh"

/* The floats of one size differ here only in their infinity, whose bits are the parameter. */
template <class T> struct Format {
    static constexpr Value<T> sign = (Value<T>)1 << (8 * sizeof(T) - 1);
    Value<T> infinity;

    DEVICE Value<T> next_after(Value<T> from, Value<T> to) const
    {
        const Value<T> size = from & ~sign, other = to & ~sign;
        if (size > infinity || other > infinity) {
            return infinity | infinity >> 1;
        }
        if (from == to || (size | other) == 0) {
            return to;
        }
        if (size == 0) {
            return (to & sign) | 1;
        }
        return ((from ^ to) & sign) == 0 && other > size ? from + 1 : from - 1;
    }
};

template <class T> DEVICE void signbit_of(const gpu_map_args &args)
{
    map_pairs<T, u8>(args, [&](Pairs<T> &pairs) {
        pairs.unary([](Value<T> x) { return (x & Format<T>::sign) != 0; });
    });
}

template <class T> DEVICE void float_bits(const gpu_map_args &args)
{
    const Format<T> format = {(Value<T>)args.parameter};
    map_pairs<T, T>(args, [&](Pairs<T> &pairs) {
        pairs.binary([&](Value<T> a, Value<T> b) {
            return args.op == TN_OP_NEXTAFTER ? format.next_after(a, b)
                                              : (a & ~Format<T>::sign) | (b & Format<T>::sign);
        });
    });
}

GPU_INSTANCE(signbit, gpu_map_args, signbit_of, u16)
GPU_INSTANCE(signbit, gpu_map_args, signbit_of, u32)
GPU_INSTANCE(signbit, gpu_map_args, signbit_of, u64)
GPU_INSTANCE(float_bits, gpu_map_args, float_bits, u16)
GPU_INSTANCE(float_bits, gpu_map_args, float_bits, u32)
GPU_INSTANCE(float_bits, gpu_map_args, float_bits, u64)
