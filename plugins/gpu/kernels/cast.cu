/* Casts: one kernel for each kind of source, which picks the target per chunk. */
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

/* An int as its sign and magnitude, which covers i64 and u64 alike. */
struct Whole {
    u64 size;
    bool negative;
};

DEVICE Whole as_source(i64 value, int dtype)
{
    const bool negative = value < 0 && dtype != TN_U64;
    return {negative ? 0 - (u64)value : (u64)value, negative};
}

template <class C> DEVICE C as_source(C value, int)
{
    return value;
}

template <class To, class C> DEVICE To to_float(C value)
{
    return (To)value;
}

template <class To> DEVICE To to_float(Whole value)
{
    return value.negative ? -(To)value.size : (To)value.size;
}

/* Rounds toward zero and sets the last bit if that lost anything. Rounding the result to a narrower
 * float then gives what rounding once would. */
DEVICE f32 to_odd(f32 value)
{
    return value;
}

DEVICE f32 to_odd(f64 value)
{
    const f32 nearest = (f32)value;
    if (nearest == value || value != value) {
        return nearest;
    }
    return same_bits<f32>((same_bits<u32>(nearest) - (fabs((f64)nearest) > fabs(value))) | 1);
}

DEVICE f32 to_odd(Whole value)
{
    const int dropped = 40 - __clzll((long long)(value.size | 0x800000));
    const u64 kept = value.size >> dropped;
    value.size = (kept | (kept << dropped != value.size)) << dropped;
    return to_float<f32>(value);
}

DEVICE u64 to_int(Whole value, const gpu_array &to)
{
    return to.dtype == TN_BOOL ? value.size != 0 : value.negative ? 0 - value.size : value.size;
}

template <class C> DEVICE u64 to_int(C value, const gpu_array &to)
{
    if (to.dtype == TN_BOOL) {
        return value != 0;
    }
    const bool is_signed = is_signed_int(to.dtype);
    const u64 largest = ~(u64)0 >> (64 - to.bits + is_signed);
    const C size = fabs(value);
    const u64 whole = size < (C)0x1p64 ? (u64)size : value != value ? 0 : ~(u64)0;
    return value < 0 ? 0 - lesser(whole, is_signed ? largest + 1 : 0) : lesser(whole, largest);
}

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
