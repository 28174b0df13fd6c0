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
 * must still meet the others at each barrier. */
struct Part {
    i64 line, number;
    i64 begin; /* in the line */
    LineStart start;
    int length;
    int lane, lanes;

    DEVICE Part(const gpu_lines &lines, i64 task)
    {
        const int per_block = GPU_BLOCK >> lines.lanes_log2;
        const i64 group = lines.parts == 1 ? task : task / lines.parts;
        const u32 neighbour = lines.gap_log2 == 0 ? threadIdx.x >> lines.lanes_log2 : threadIdx.x;
        lanes = 1 << lines.lanes_log2;
        lane = (int)(threadIdx.x >> lines.gap_log2) & (lanes - 1);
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
        return {start.from + position * lines.step, lines.step, lesser(V, length - position)};
    }

    template <int V> DEVICE Run to(const gpu_lines &lines, int position) const
    {
        return {start.to + position * lines.inner, lines.inner, lesser(V, length - position)};
    }
};

/* The value of the thread whose number differs from this one's by the bit `mask`. Every thread of
 * the block must call it. */
template <class T> DEVICE T exchange(T value, u32 mask)
{
    struct Words {
        u32 at[sizeof(T) / 4];
    };
    __shared__ Words posted[GPU_BLOCK];
    Words words = same_bits<Words>(value);
    if (mask < GPU_WARP) {
        UNROLLED for (u32 i = 0; i < sizeof(T) / 4; i++)
        {
            words.at[i] = GPU_SHUFFLE_XOR(words.at[i], mask);
        }
    } else {
        posted[threadIdx.x] = words;
        __syncthreads();
        words = posted[threadIdx.x ^ mask];
        __syncthreads();
    }
    return same_bits<T>(words);
}

/* Calls step(mask) for each bit of the thread number that tells the threads of a line apart. */
template <class Step> DEVICE void for_each_lane_bit(const gpu_lines &lines, Step step)
{
    const u32 end = 1U << (lines.gap_log2 + lines.lanes_log2);
    ROLLED for (u32 mask = 1U << lines.gap_log2; mask < end; mask <<= 1)
    {
        step(mask);
    }
}

/* Gives every thread of a line the same combination of their values. `combine` must commute. */
template <class T, class Combine>
DEVICE T across_lanes(const gpu_lines &lines, T value, Combine combine)
{
    for_each_lane_bit(lines, [&](u32 mask) { value = combine(value, exchange(value, mask)); });
    return value;
}

template <class C> DEVICE C sum_of_lanes(const gpu_lines &lines, C value)
{
    return across_lanes(lines, value, [](C a, C b) { return a + b; });
}

/* The chunks that a thread loads at once: line_depth of them from position `first`. */
template <class T> struct Share {
    static constexpr int V = line_width<T>, depth = line_depth<T>;
    Chunk<T, V> chunks[depth];
    int first;

    DEVICE Share(const gpu_lines &lines, const Part &part, int from) : first(from)
    {
        UNROLLED for (int i = 0; i < depth; i++)
        {
            const Run run = part.from<V>(lines, first + i * part.lanes * V);
            if (run.count > 0) {
                chunks[i] = Chunk<T, V>::load(lines.x, run);
            }
        }
    }

    /* Calls visit(chunk, position) for each chunk that has an element. */
    template <class Visit> DEVICE void for_each_chunk(const Part &part, Visit visit) const
    {
        UNROLLED for (int i = 0; i < depth; i++)
        {
            if (first + i * part.lanes * V < part.length) {
                visit(chunks[i], first + i * part.lanes * V);
            }
        }
    }
};

/* Calls visit(value, position) for each element of a chunk that is inside the part. */
template <class T, int V, class Visit>
DEVICE void for_each_element(const Chunk<T, V> &chunk, const Part &part, int position, Visit visit)
{
    UNROLLED for (int i = 0; i < V; i++)
    {
        if (i < part.length - position) {
            visit(chunk[i], position + i);
        }
    }
}
