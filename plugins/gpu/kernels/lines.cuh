/* Work along an axis: which threads share a line, and how they combine their values. */
#pragma once

#include "chunk.cuh"

/* Elements in a chunk of a line, and chunks that a thread loads before it uses the first. */
template <class T> constexpr int line_width = is_float<T> ? vector_width<T> : 4;
template <class T> constexpr int line_depth = !is_float<T> ? 1 : sizeof(T) == 2 ? 2 : 4;

/* Where line number `line` starts in the input, and in a dense output of lines of `length`. */
struct LineStart {
    i64 from, to;
};

DEVICE LineStart line_start(const gpu_lines &lines, i64 line, i64 length)
{
    const i64 outer = lines.inner == 1 ? line : line / lines.inner;
    const i64 inner = line - outer * lines.inner;
    return {outer * lines.outer_stride + inner * lines.inner_stride,
            outer * length * lines.inner + inner};
}

/* One thread's view of a part of a line. Past the last line the part is empty, since the thread
 * must still meet the others at each barrier. If Dense, every chunk is one whole vector. */
template <bool Dense> struct Part {
    i64 line, number;
    i64 begin; /* in the line */
    LineStart start;
    int length;
    int lane, lanes;

    DEVICE Part(const gpu_lines &lines, i64 task)
    {
        const int per_block = GPU_BLOCK >> lines.lanes.count_log2;
        const i64 group = lines.parts == 1 ? task : task / lines.parts;
        const u32 neighbour =
            lines.lanes.gap_log2 == 0 ? threadIdx.x >> lines.lanes.count_log2 : threadIdx.x;
        lanes = 1 << lines.lanes.count_log2;
        lane = (int)(threadIdx.x >> lines.lanes.gap_log2) & (lanes - 1);
        line = group * per_block + (neighbour & (per_block - 1));
        number = task - group * lines.parts;
        begin = number * lines.span;
        length = line < lines.count ? (int)lesser<i64>(lines.span, lines.length - begin) : 0;
        start = line_start(lines, line, lines.length);
        start.from += begin * lines.step;
        start.to += begin * lines.inner;
    }

    /* Whether this thread writes the part's one result. */
    DEVICE bool leads() const
    {
        return lane == 0 && length > 0;
    }

    /* The chunk at `position` in the part, in the input and in the output. Its count is 0 or less
     * past the end. */
    template <int V> DEVICE Run from(const gpu_lines &lines, int position) const
    {
        return {start.from + position * (Dense ? 1 : lines.step), lines.step,
                lesser(V, length - position), Dense};
    }

    template <int V> DEVICE Run to(const gpu_lines &lines, int position) const
    {
        return {start.to + position * (Dense ? 1 : lines.inner), lines.inner,
                lesser(V, length - position), Dense};
    }
};

/* The value of the lane whose number differs from this one's by the bit `mask`. */
template <class T> DEVICE T shuffle(T value, u32 mask)
{
    struct Words {
        u32 at[sizeof(T) / 4];
    } words = same_bits<Words>(value);
    UNROLLED for (u32 i = 0; i < sizeof(T) / 4; i++)
    {
        words.at[i] = GPU_SHUFFLE_XOR(words.at[i], mask);
    }
    return same_bits<T>(words);
}

/* Gives each of the lanes the same combination of their values. `combine` must commute, and
 * every thread of the block must call it. */
template <class T, class Combine> DEVICE T across_lanes(gpu_lanes lanes, T value, Combine combine)
{
    __shared__ T posted[GPU_BLOCK];
    const u32 end = 1U << (lanes.gap_log2 + lanes.count_log2);
    u32 mask = 1U << lanes.gap_log2;
    ROLLED for (; mask < lesser<u32>(end, GPU_WARP); mask <<= 1)
    {
        value = combine(value, shuffle(value, mask));
    }
    if (mask < end) {
        const u32 first = threadIdx.x & ~(end - mask);
        posted[threadIdx.x] = value;
        __syncthreads();
        value = posted[first];
        ROLLED for (u32 other = mask; other < end; other += mask)
        {
            value = combine(value, posted[first + other]);
        }
        __syncthreads();
    }
    return value;
}

template <class C> DEVICE C sum_of_lanes(gpu_lanes lanes, C value)
{
    return across_lanes(lanes, value, [](C a, C b) { return a + b; });
}

/* The chunks that a thread loads at once: Depth of them from position `first`. */
template <class T, bool Dense, int Depth = line_depth<T>> struct Share {
    static constexpr int V = line_width<T>;
    Chunk<T, V> chunks[Depth];
    int first;

    DEVICE Share(const gpu_lines &lines, const Part<Dense> &part, int from) : first(from)
    {
        UNROLLED for (int i = 0; i < Depth; i++)
        {
            const Run run = part.template from<V>(lines, first + i * part.lanes * V);
            if (run.count > 0) {
                chunks[i] = Chunk<T, V>::load(lines.x, run);
            }
        }
    }

    /* Calls visit(chunk, position) for each chunk that has an element. */
    template <class Visit> DEVICE void for_each_chunk(const Part<Dense> &part, Visit visit) const
    {
        UNROLLED for (int i = 0; i < Depth; i++)
        {
            if (first + i * part.lanes * V < part.length) {
                visit(chunks[i], first + i * part.lanes * V);
            }
        }
    }
};

/* Calls visit(value, position) for each element of a chunk that is inside the part. */
template <class T, int V, bool Dense, class Visit>
DEVICE void for_each_element(const Chunk<T, V> &chunk, const Part<Dense> &part, int position,
                             Visit visit)
{
    UNROLLED for (int i = 0; i < V; i++)
    {
        if (Dense || i < part.length - position) {
            visit(chunk[i], position + i);
        }
    }
}

/* Defines NAME_T for any lines, and NAME_dense_T for those that the host has found dense. */
#define GPU_LINE_KERNELS(name, Args)                                                               \
    template <class T> DEVICE void name##_any(const Args &args)                                    \
    {                                                                                              \
        name<T, false>(args);                                                                      \
    }                                                                                              \
    template <class T> DEVICE void name##_dense(const Args &args)                                  \
    {                                                                                              \
        name<T, true>(args);                                                                       \
    }                                                                                              \
    GPU_FOR_FLOATS(name, Args, name##_any) GPU_FOR_FLOATS(name##_dense, Args, name##_dense)
