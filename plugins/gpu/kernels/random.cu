/* Random values from Philox4x32-10. One block of the generator fills one chunk. */
#include "chunk.cuh"
#include "trigonometry.cuh"

struct Block {
    u32 words[4];
};

DEVICE Block philox(u64 seed, u64 counter)
{
    constexpr u32 first = 0xd2511f53U, second = 0xcd9e8d57U;
    u32 key[2] = {(u32)seed, (u32)(seed >> 32)};
    Block block = {{(u32)counter, (u32)(counter >> 32), 0, 0}};
    UNROLLED for (int round = 0; round < 10; round++)
    {
        const u32 *word = block.words;
        block = Block{{__umulhi(second, word[2]) ^ word[1] ^ key[0], second * word[2],
                       __umulhi(first, word[0]) ^ word[3] ^ key[1], first * word[0]}};
        key[0] += 0x9e3779b9U;
        key[1] += 0xbb67ae85U;
    }
    return block;
}

/* Value number `i` of a block in [0, 1), with as many digits as T holds. */
template <class T> DEVICE Value<T> uniform(const Block &block, int i)
{
    if constexpr (std::is_same_v<T, f64>) {
        return (f64)(((u64)block.words[2 * i + 1] << 32 | block.words[2 * i]) >> 11) * 0x1p-53;
    } else {
        constexpr int digits = std::is_same_v<T, f32> ? 24 : std::is_same_v<T, f16> ? 11 : 8;
        return (f32)(block.words[i] >> (32 - digits)) * (1.0F / (1 << digits));
    }
}

/* Box and Muller's transform of the pair that `i` is in. */
template <class C> DEVICE C normal(const Block &block, int i)
{
    C sine, cosine;
    sine_and_cosine(2 * uniform<C>(block, i | 1), sine, cosine);
    return sqrt(-2 * log(1 - uniform<C>(block, i & ~1))) * (i % 2 == 0 ? cosine : sine);
}

template <class T> DEVICE void draw(const gpu_random_args &args)
{
    constexpr int V = vector_width<Value<T>>;
    const u64 seed = args.held_seed ? *args.held_seed : args.seed;
    for (i64 number = first_thread(); number * V < args.count; number += all_threads()) {
        const Block block = philox(seed, number);
        const Run run = {number * V, 1, (int)lesser<i64>(V, args.count - number * V)};
        if (args.op == TN_OP_UNIFORM) {
            store_chunk<T, V>(args.out.data, run, [&](int i) { return uniform<T>(block, i); });
        } else if (args.op == TN_OP_NORMAL) {
            store_chunk<T, V>(args.out.data, run,
                              [&](int i) { return normal<Value<T>>(block, i); });
        }
    }
}

GPU_FOR_FLOATS(draw, gpu_random_args, draw)
