/* Reductions and scans along an axis. The host cuts long lines into parts, which fills the chip and
 * keeps each chain of additions short, and then runs these again on the parts' results. */
#include "lines.cuh"

/* Calls visit(share) for each of this thread's shares of a part, in order. */
template <class T, bool Dense, class Visit>
DEVICE void for_each_share(const gpu_lines &lines, const Part<Dense> &part, Visit visit)
{
    constexpr int V = line_width<T>;
    ROLLED for (int at = part.lane * V; at < part.length; at += part.lanes * V * line_depth<T>)
    {
        visit(Share<T, Dense>(lines, part, at));
    }
}

template <class T, bool Dense, class Visit>
DEVICE void for_each_value(const Share<T, Dense> &share, const Part<Dense> &part, Visit visit)
{
    share.for_each_chunk(part, [&](const auto &chunk, int position) {
        for_each_element(chunk, part, position, visit);
    });
}

template <class T, bool Dense> DEVICE void sum(const gpu_reduce_args &args)
{
    using C = Wrapping<Value<T>>;
    const gpu_lines &lines = args.lines;
    for (i64 task = blockIdx.x; task < lines.tasks; task += gridDim.x) {
        const Part<Dense> part(lines, task);
        const C centre = args.centres && part.length > 0 ? ((const C *)args.centres)[part.line] : 0;
        C total = 0;
        for_each_share<T>(lines, part, [&](const auto &share) {
            C few = 0;
            if (args.term == GPU_TERM_VALUE) {
                for_each_value(share, part, [&](C x, int) { few += x; });
            } else if (is_float<T> && args.term == GPU_TERM_DEVIATION) {
                for_each_value(share, part, [&](C x, int) { few += (x - centre) * (x - centre); });
            } else {
                const bool wanted = args.term == GPU_TERM_TRUE;
                for_each_value(share, part, [&](C x, int) { few = (x != 0) == wanted ? 1 : few; });
            }
            total += few;
        });
        total = sum_of_lanes(lines.lanes, total);
        const i64 at = part.line * lines.parts + part.number;
        if (part.leads() && args.out.dtype == TN_BOOL) {
            ((u8 *)args.out.data)[at] = (total != 0) != (args.invert != 0);
        } else if (part.leads()) {
            const C divisor = args.count ? *(const C *)args.count : (C)args.divisor;
            store_value<C>(args.out, at, is_float<T> ? total / divisor : total);
        }
    }
}

template <class T> DEVICE void product(const gpu_reduce_args &args)
{
    using C = Wrapping<Value<T>>;
    const gpu_lines &lines = args.lines;
    for (i64 task = blockIdx.x; task < lines.tasks; task += gridDim.x) {
        const Part<false> part(lines, task);
        C total = 1;
        for_each_share<T>(lines, part, [&](const auto &share) {
            for_each_value(share, part, [&](C x, int) { total *= x; });
        });
        total = across_lanes(lines.lanes, total, [](C a, C b) { return a * b; });
        if (part.leads()) {
            store_value<C>(args.out, part.line * lines.parts + part.number, total);
        }
    }
}

template <class Key> struct Candidate {
    Key key, position;
};

/* A number that is higher for a better element. NaN stays NaN, and is the best. */
template <class C> DEVICE auto score_of(C x, bool least, int dtype)
{
    if constexpr (is_float<C>) {
        return x * (least ? (C)-1 : (C)1);
    } else {
        return order_key(least ? ~x : x, dtype);
    }
}

/* max, min, argmax and argmin: the first element with the highest score. */
template <class T, bool Dense> DEVICE void best(const gpu_reduce_args &args)
{
    using C = Value<T>;
    using Best = Candidate<Bits<C>>;
    const gpu_lines &lines = args.lines;
    const bool least = args.invert != 0;
    for (i64 task = blockIdx.x; task < lines.tasks; task += gridDim.x) {
        const Part<Dense> part(lines, task);
        Choose<is_float<T>, C, u64> top = 0;
        if constexpr (is_float<T>) {
            top = -INFINITY;
        }
        int where = part.lane * line_width<T>;
        for_each_share<T>(lines, part, [&](const auto &share) {
            for_each_value(share, part, [&](C x, int position) {
                const auto score = score_of(x, least, lines.x.dtype);
                const bool better = !(score <= top) && top == top;
                top = better ? score : top;
                where = better ? position : where;
            });
        });
        Best found = {order_key(top, TN_U64), (Bits<C>)where};
        found = across_lanes(lines.lanes, found, [](Best a, Best b) {
            return a.key > b.key || (a.key == b.key && a.position < b.position) ? a : b;
        });
        const i64 at = part.line * lines.parts + part.number;
        const i64 from = part.start.from + (i64)found.position * lines.step;
        if (part.leads() && args.out.data) {
            store_bits(args.out, at, load_bits(lines.x, from));
        }
        if (part.leads() && args.indices) {
            args.indices[at] = args.places ? args.places[from] : part.begin + (i64)found.position;
        }
    }
}

/* shuffle, for any bit of a thread's number. Every thread of the block must call it. */
template <class C> DEVICE C exchange(C value, u32 mask)
{
    __shared__ C posted[GPU_BLOCK];
    if (mask < GPU_WARP) {
        return shuffle(value, mask);
    }
    posted[threadIdx.x] = value;
    __syncthreads();
    value = posted[threadIdx.x ^ mask];
    __syncthreads();
    return value;
}

/* Each round, a thread scans one chunk, and the threads of a line pass on their totals. */
template <class T> DEVICE void scan(const gpu_scan_args &args)
{
    using C = Wrapping<Value<T>>;
    constexpr int V = 8;
    const gpu_lines &lines = args.lines;
    const bool adds = args.op == TN_OP_CUMSUM;
    const auto join = [adds](C a, C b) { return adds ? a + b : a * b; };
    const C neutral = adds ? -(C)0 : 1;
    for (i64 task = blockIdx.x; task < lines.tasks; task += gridDim.x) {
        const Part<false> part(lines, task);
        C carry = neutral;
        if (part.number > 0 && part.length > 0) {
            carry = ((const C *)args.carries)[part.line * lines.parts + part.number - 1];
        }
        const int longest = (int)lesser<i64>(lines.span, lines.length - part.begin);
        ROLLED for (int round = 0; round < longest; round += part.lanes * V)
        {
            const Run run = part.from<V>(lines, round + part.lane * V);
            const auto chunk = Chunk<T, V>::load(lines.x, run);
            C running[V], total = neutral, before = neutral;
            UNROLLED for (int i = 0; i < V; i++)
            {
                running[i] = total = join(total, i < run.count ? (C)chunk[i] : neutral);
            }
            ROLLED for (int bit = 0; bit < lines.lanes.count_log2; bit++)
            {
                const u32 mask = 1U << (lines.lanes.gap_log2 + bit);
                const C other = exchange(total, mask);
                before = (threadIdx.x & mask) != 0 ? join(other, before) : before;
                total = join(total, other);
            }
            before = join(carry, before);
            carry = join(carry, total);
            store_chunk<Choose<is_float<T>, T, u64>, V>(
                args.out, part.to<V>(lines, round + part.lane * V),
                [&](int i) { return join(before, running[i]); });
        }
    }
}

GPU_LINE_KERNELS(sum, gpu_reduce_args)
GPU_LINE_KERNELS(best, gpu_reduce_args)
GPU_FOR_FLOATS(product, gpu_reduce_args, product)
GPU_FOR_FLOATS(scan, gpu_scan_args, scan)
GPU_INSTANCE(sum, gpu_reduce_args, sum_any, ints)
GPU_INSTANCE(best, gpu_reduce_args, best_any, ints)
GPU_INSTANCE(product, gpu_reduce_args, product, ints)
GPU_INSTANCE(scan, gpu_scan_args, scan, ints)
