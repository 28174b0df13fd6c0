/* The values of a fused chain, and how they come from memory and go back. */
#pragma once

#include "fused_args.h"
#include "walk.cuh"

/* Chunks that a thread takes through the program together. AMD's chips have too little shared
 * memory for more than one. */
#ifdef __HIP__
constexpr int depth = 1;
#else
constexpr int depth = GPU_MAP_DEPTH;
#endif

/* What a thread holds of one value: its chunks, each element in the low bits of a Word. Every index
 * into it must be a constant once loops are unrolled, or it would lie in local memory. */
template <class Word> struct Lanes {
    static constexpr int V = vector_width<Word>, count = V * depth;
    Word at[count];

    template <class Function> DEVICE void set(Function function)
    {
        UNROLLED for (int i = 0; i < count; i++)
        {
            at[i] = function(i);
        }
    }
};

/* A step names its registers at run time, which the chip's own do not allow. So they lie in shared
 * memory, where each thread has places that no other touches. */
template <class Word> DEVICE void *register_chunk(int number, int chunk)
{
    struct alignas(GPU_VECTOR_BYTES) Place {
        Word words[Lanes<Word>::V];
    };
    __shared__ Place file[GPU_FUSED_REGISTERS][depth][GPU_BLOCK];
    return &file[number][chunk][threadIdx.x];
}

template <class Word> DEVICE void read_register(Lanes<Word> &to, int number)
{
    constexpr int V = Lanes<Word>::V;
    Chunk<Word, V> chunks[depth];
    UNROLLED for (int i = 0; i < depth; i++)
    {
        Chunk<Word, V>::move(&chunks[i].words, register_chunk<Word>(number, i));
    }
    to.set([&](int i) { return chunks[i / V].bits(i % V); });
}

template <class Word> DEVICE void write_register(int number, const Lanes<Word> &from)
{
    constexpr int V = Lanes<Word>::V;
    UNROLLED for (int i = 0; i < depth; i++)
    {
        store_chunk<Word, V>(register_chunk<Word>(number, i), {0, 1, V, true},
                             [&](int lane) { return from.at[i * V + lane]; });
    }
}

/* Where a chunk lies in an operand. One past the end has no elements. */
template <int V> DEVICE Run find_run(const gpu_walk &walk, const gpu_fused_operand &in, u32 chunk)
{
    if (chunk >= walk.chunks) {
        return {0, 0, 0};
    }
    const u32 column = split_off(chunk, walk.axes[0]) * V;
    Run run = {column * in.strides[0], in.strides[0], (int)lesser<u32>(V, walk.width - column)};
    ROLLED for (int axis = 1; axis < walk.rank; axis++)
    {
        run.at += split_off(chunk, walk.axes[axis]) * in.strides[axis];
    }
    return run;
}

/* Calls visit(T(), run, first lane) for each of a thread's chunks, where T has the operand's size.
 */
template <class Word, class Visit>
DEVICE void for_each_run(const gpu_walk &walk, const gpu_fused_operand &in, u32 first, Visit visit)
{
    constexpr int V = Lanes<Word>::V;
    const auto in_turn = [&](auto size) {
        if (in.access == GPU_ACCESS_DENSE && first + (depth - 1) * GPU_BLOCK < walk.dense) {
            UNROLLED for (int i = 0; i < depth; i++)
            {
                visit(size, Run{(first + i * GPU_BLOCK) * V, 1, V, true}, i * V);
            }
            return;
        }
        UNROLLED for (int i = 0; i < depth; i++)
        {
            visit(size, find_run<V>(walk, in, first + i * GPU_BLOCK), i * V);
        }
    };
    if (in.bits == 8 * sizeof(Word)) {
        in_turn(Word());
    } else if (sizeof(Word) == 8 && in.bits == 32) {
        in_turn(u32());
    } else if (in.bits == 16) {
        in_turn(u16());
    } else {
        in_turn(u8());
    }
}

/* Starts the loads of an operand. Elements that are narrower than a Word stay packed, at the start
 * of their chunk's lanes, so that nothing waits for them until `unpack`. */
template <class Word>
DEVICE void load_packed(Lanes<Word> &to, const gpu_walk &walk, const gpu_fused_operand &in,
                        u32 first)
{
    for_each_run<Word>(walk, in, first, [&](auto size, Run run, int lane) {
        using Loaded = Chunk<decltype(size), Lanes<Word>::V>;
        const Loaded chunk = Loaded::load(in.data, run);
        UNROLLED for (int i = 0; i < Lanes<Word>::V / Loaded::per_word; i++)
        {
            to.at[lane + i] = chunk.words.at[i];
        }
    });
}

template <class T, class Word> DEVICE void unpack_as(Lanes<Word> &lanes)
{
    constexpr int V = Lanes<Word>::V, per_word = Chunk<T, V>::per_word;
    const Lanes<Word> packed = lanes;
    lanes.set([&](int i) {
        return (T)(packed.at[i / V * V + i % V / per_word] >> (i % per_word * 8 * sizeof(T)));
    });
}

template <class Word> DEVICE void unpack(Lanes<Word> &lanes, const gpu_fused_operand &in)
{
    if (in.bits == 16) {
        unpack_as<u16>(lanes);
    } else if (in.bits == 8) {
        unpack_as<u8>(lanes);
    }
}

template <class Word>
DEVICE void load(Lanes<Word> &to, const gpu_walk &walk, const gpu_fused_operand &in, u32 first)
{
    if (in.access == GPU_ACCESS_UNIFORM) {
        const Word only = (Word)load_bits({in.data, TN_DTYPE_NONE, in.bits}, 0);
        to.set([&](int) { return only; });
    } else {
        load_packed(to, walk, in, first);
        unpack(to, in);
    }
}

/* Fills the first registers, with all of their loads under way at once. */
template <class Word> DEVICE void preload(const gpu_fused_args &args, u32 first)
{
    Lanes<Word> loaded[GPU_FUSED_PRELOADED] = {};
    UNROLLED for (int i = 0; i < GPU_FUSED_PRELOADED; i++)
    {
        if (i < args.preloaded) {
            load_packed(loaded[i], args.walk, args.operands[i], first);
        }
    }
    UNROLLED for (int i = 0; i < GPU_FUSED_PRELOADED; i++)
    {
        if (i < args.preloaded) {
            unpack(loaded[i], args.operands[i]);
            write_register(i, loaded[i]);
        }
    }
}

template <class Word>
DEVICE void store(const Lanes<Word> &from, const gpu_walk &walk, const gpu_fused_operand &out,
                  u32 first)
{
    for_each_run<Word>(walk, out, first, [&](auto size, Run run, int lane) {
        store_chunk<decltype(size), Lanes<Word>::V>(
            out.data, run, [&](int i) { return (decltype(size))from.at[lane + i]; });
    });
}
