/* softmax and the norms, each in one kernel. A thread keeps its first share of the line in
 * registers, so a dense line of up to 8,192 elements is read once. */
#define GPU_WOULD_SPILL 1
#include "lines.cuh"

template <class T, bool Dense> struct Line {
    using C = Value<T>;
    static constexpr int V = line_width<T>;
    static constexpr int depth = Dense && sizeof(T) < 8 ? GPU_LINE_HELD / V : line_depth<T>;
    const gpu_lines &lines;
    const Part<Dense> part;
    const Share<T, Dense, depth> held;

    DEVICE Line(const gpu_lines &all, i64 task)
        : lines(all), part(all, task), held(all, part, part.lane * V)
    {
    }

    template <class Visit> DEVICE void for_each_chunk(Visit visit) const
    {
        held.for_each_chunk(part, visit);
        const int step = part.lanes * V;
        ROLLED for (int at = held.first + depth * step; at < part.length; at += step)
        {
            visit(Chunk<T, V>::load(lines.x, part.template from<V>(lines, at)), at);
        }
    }

    /* Every thread gets the sum of term(x) over the line. */
    template <class Term> DEVICE C sum(Term term) const
    {
        C total = 0;
        for_each_chunk([&](const Chunk<T, V> &chunk, int position) {
            C few = 0;
            for_each_element(chunk, part, position, [&](C x, int) { few += term(x); });
            total += few;
        });
        return sum_of_lanes(lines.lanes, total);
    }

    /* It passes over NaN, which the sum that follows does not. */
    DEVICE C highest() const
    {
        C most = -INFINITY;
        for_each_chunk([&](const Chunk<T, V> &chunk, int position) {
            for_each_element(chunk, part, position, [&](C x, int) { most = fmax(most, x); });
        });
        return across_lanes(lines.lanes, most, [](C a, C b) { return fmax(a, b); });
    }

    template <class Result> DEVICE void write(void *out, Result result) const
    {
        for_each_chunk([&](const Chunk<T, V> &chunk, int position) {
            store_chunk<T, V>(out, part.template to<V>(lines, position),
                              [&](int i) { return result(chunk[i]); });
        });
    }
};

/* For x <= 0. The product rounds, by as much as the subtraction that made x has already. */
template <class C> DEVICE C exp_of(C x)
{
    return exp2(x * (C)1.44269504088896340736);
}

template <class T, bool Dense> DEVICE void softmax(const gpu_normalize_args &args)
{
    using C = Value<T>;
    for (i64 task = blockIdx.x; task < args.lines.tasks; task += gridDim.x) {
        const Line<T, Dense> line(args.lines, task);
        const C most = line.highest();
        const C total = line.sum([&](C x) { return exp_of(x - most); });
        if (args.op == TN_OP_SOFTMAX) {
            const C scale = 1 / total;
            line.write(args.out, [&](C x) { return exp_of(x - most) * scale; });
            continue;
        }
        const C log_total = log(total);
        if (args.op == TN_OP_LOG_SOFTMAX) {
            line.write(args.out, [&](C x) { return x - most - log_total; });
        } else if (args.op == TN_OP_CROSS_ENTROPY && line.part.leads()) {
            const i64 row = line.part.line;
            const i64 given = args.classes[row * args.class_step];
            const bool is_padding = args.counted && given == args.ignored;
            const i64 right =
                is_padding ? -1 : checked_index(given, args.lines.length, args.report);
            if (args.counted) {
                ((C *)args.counted)[row] = is_padding ? 0 : 1;
            }
            const i64 at = line.part.start.from + right * args.lines.step;
            ((C *)args.out)[row] =
                right < 0 ? 0 : log_total - (load_value<C>(args.lines.x, at) - most);
        }
    }
}

template <class T, bool Dense> DEVICE void norm(const gpu_normalize_args &args)
{
    using C = Value<T>;
    constexpr int V = line_width<T>;
    const C length = (C)args.lines.length;
    for (i64 task = blockIdx.x; task < args.lines.tasks; task += gridDim.x) {
        const Line<T, Dense> line(args.lines, task);
        C mean = 0;
        if (args.op == TN_OP_LAYER_NORM) {
            /* Measured from the first element, the mean of a constant line is exact. */
            const C first =
                line.part.length > 0 ? load_value<C>(args.lines.x, line.part.start.from) : 0;
            mean = first + line.sum([&](C x) { return x - first; }) / length;
        }
        const C spread = line.sum([&](C x) { return (x - mean) * (x - mean); }) / length;
        const C scale = 1 / sqrt(spread + (C)args.eps);
        line.for_each_chunk([&](const Chunk<T, V> &chunk, int position) {
            const Run run = line.part.template to<V>(args.lines, position);
            const auto along = [&](const void *data, i64 step) {
                return data ? Chunk<T, V>::load(data, {position * step, step, run.count, Dense})
                            : Chunk<T, V>();
            };
            const auto weight = along(args.weight, args.weight_step);
            const auto bias = along(args.bias, args.bias_step);
            store_chunk<T, V>(args.out, {run.at, 1, run.count, Dense}, [&](int i) {
                return (chunk[i] - mean) * scale * (args.weight ? weight[i] : 1) + bias[i];
            });
        });
    }
}

GPU_LINE_KERNELS(softmax, gpu_normalize_args)
GPU_LINE_KERNELS(norm, gpu_normalize_args)
