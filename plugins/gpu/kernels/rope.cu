/* Rotary position embedding, with a thread for each pair. The walk is over the first of each pair,
 * and the second lies limits[0] further on in the output and limits[1] in the input. Operand 2 has
 * the positions, and operand 3's offset is the pair's number. From one pair to the next, the
 * frequency's binary logarithm falls by `parameter`. */
#include "trigonometry.cuh"
#include "walk.cuh"

template <class T> struct Pair {
    Bits<T> first, second;
};

template <class T> DEVICE void rope(const gpu_map_args &args)
{
    const Bits<T> *x = (const Bits<T> *)args.operands[1].data;
    Bits<T> *out = (Bits<T> *)args.operands[0].data;
    for_each_chunk<1, GPU_MAP_DEPTH>(
        args.walk,
        [&](const Place &place) {
            return Pair<T>{x[place.at[1]], x[place.at[1] + args.limits[1]]};
        },
        [&](const Pair<T> &pair, const Place &place) {
            /* Whole turns go before the angle is rounded to the compute type. */
            const f64 position = (f64)((const i64 *)args.operands[2].data)[place.at[2]];
            const f64 frequency = exp2(-(f64)place.at[3] * same_bits<f64>(args.parameter));
            const f64 turns = position * frequency * 0.15915494309189533577;
            Value<T> sine, cosine;
            sine_and_cosine((Value<T>)(2 * (turns - rint(turns))), sine, cosine);
            const Value<T> a = decode<T>(pair.first), b = decode<T>(pair.second);
            out[place.at[0]] = encode<T>(a * cosine - b * sine);
            out[place.at[0] + args.limits[0]] = encode<T>(b * cosine + a * sine);
        });
}

GPU_FOR_FLOATS(rope, gpu_map_args, rope)
