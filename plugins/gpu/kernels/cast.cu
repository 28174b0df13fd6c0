/* Casts: one kernel for each kind of source, which picks the target per chunk. */
#include "convert.cuh"
#include "small_float.cuh"
#include "walk.cuh"

constexpr int V = GPU_CAST_WIDTH;

template <> struct Chunk<small, V> {
    f32 values[V] = {};

    DEVICE f32 operator[](int i) const
    {
        return values[i];
    }

    DEVICE static Chunk load(const gpu_array &from, Run run)
    {
        Chunk chunk;
        UNROLLED for (int i = 0; i < V; i++)
        {
            chunk.values[i] = load_small(from, run.at + (i < run.count ? i : 0) * run.step);
        }
        return chunk;
    }
};

/* A chunk of a packed dtype starts on a byte, and spare bits in its last one are zero. */
DEVICE void store_packed(const gpu_array &to, Run run, const u32 (&codes)[V])
{
    u32 all = 0;
    UNROLLED for (int i = 0; i < V; i++)
    {
        all |= i < run.count ? codes[i] << (i * to.bits) : 0;
    }
    u8 *first = (u8 *)to.data + run.at * to.bits / 8;
    ROLLED for (int bit = 0; bit < run.count * to.bits; bit += 8)
    {
        first[bit / 8] = (u8)(all >> bit);
    }
}

DEVICE void store_narrow(const gpu_array &to, Run run, const f32 (&values)[V], bool saturate)
{
    const auto value = [&](int i) { return values[i]; };
    if (to.dtype == TN_F16) {
        return store_chunk<f16, V>(to.data, run, value);
    }
    if (to.dtype == TN_BF16) {
        return store_chunk<bf16, V>(to.data, run, value);
    }
    if (to.dtype == TN_F8E8M0) {
        return store_chunk<u8, V>(to.data, run, [&](int i) { return encode_e8m0(values[i]); });
    }
#if GPU_SM >= 89
    if (saturate && to.bits == 8) {
        Chunk<u8, V> chunk;
        chunk.words.at[0] = saturate_pair(values[0], values[1], to.dtype) |
                            saturate_pair(values[2], values[3], to.dtype) << 16;
        return chunk.store(to.data, run);
    }
#endif
    const SmallFormat format = small_format(to.dtype);
    u32 codes[V];
    UNROLLED for (int i = 0; i < V; i++)
    {
        codes[i] = encode_small(values[i], format, saturate);
    }
    if (to.bits < 8) {
        return store_packed(to, run, codes);
    }
    store_chunk<u8, V>(to.data, run, [&](int i) { return codes[i]; });
}

DEVICE void store_ints(const gpu_array &to, Run run, const u64 (&values)[V])
{
    const auto value = [&](int i) { return values[i]; };
    switch (to.bits) {
    case 8:
        return store_chunk<u8, V>(to.data, run, value);
    case 16:
        return store_chunk<u16, V>(to.data, run, value);
    case 32:
        return store_chunk<u32, V>(to.data, run, value);
    default:
        return store_chunk<u64, V>(to.data, run, value);
    }
}

template <class Source> DEVICE void store_cast(const gpu_map_args &args, Run run, Source source)
{
    const gpu_array &to = args.operands[0];
    if (to.dtype == TN_F32) {
        store_chunk<f32, V>(to.data, run, [&](int i) { return to_float<f32>(source(i)); });
    } else if (to.dtype == TN_F64) {
        store_chunk<f64, V>(to.data, run, [&](int i) { return to_float<f64>(source(i)); });
    } else if ((TN_DTYPES_BITWISE >> to.dtype & 1) != 0) {
        u64 values[V];
        UNROLLED for (int i = 0; i < V; i++)
        {
            values[i] = to_int(source(i), to);
        }
        store_ints(to, run, values);
    } else {
        f32 values[V];
        UNROLLED for (int i = 0; i < V; i++)
        {
            values[i] = to_odd(source(i));
        }
        store_narrow(to, run, values, args.parameter != 0);
    }
}

/* `parameter` is `saturate`. A source that is decoded as it loads gains nothing from depth. */
template <class T> DEVICE void cast(const gpu_map_args &args)
{
    const gpu_array &from = args.operands[1];
    for_each_chunk<V, is_float<T> ? GPU_MOVE_DEPTH : 1>(
        args.walk,
        [&](const Place &place) { return Chunk<T, V>::load(from, place.in(args.walk, 1)); },
        [&](const Chunk<T, V> &chunk, const Place &place) {
            store_cast(args, {place.at[0], 1, place.count},
                       [&](int i) { return as_source(chunk[i], from.dtype); });
        });
}

GPU_FOR_FLOATS(cast, gpu_map_args, cast)
GPU_INSTANCE(cast, gpu_map_args, cast, ints)
GPU_INSTANCE(cast, gpu_map_args, cast, small)
