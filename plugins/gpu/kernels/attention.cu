/* Attention with a block for each query, which suits decoding: one launch, and no matrix of scores.
 * The keys come in rounds of one for each thread, under a running maximum. */
#include "lines.cuh"

/* Where one query's operands start. */
struct Query {
    i64 q, k, v, mask;
    i64 keys; /* how many it may see */

    DEVICE Query(const gpu_attention_args &args, i64 number)
    {
        const i64 row = number % args.length, head = number / args.length % args.heads;
        const i64 batch = number / args.length / args.heads, group = head / args.heads_per_group;
        const auto in = [&](const gpu_matrix &of, i64 plane, i64 down) {
            return batch * of.batch[0] + plane * of.batch[1] + down * of.row;
        };
        q = in(args.q, head, row);
        k = in(args.k, group, 0);
        v = in(args.v, group, 0);
        mask = in(args.mask, head, row);
        const i64 count =
            args.key_counts ? args.key_counts[batch * args.key_count_step] : args.keys;
        keys =
            (count < 0 ? 0 : lesser(count, args.keys)) - (args.causal ? args.length - 1 - row : 0);
    }
};

template <class T> DEVICE Value<T> element(const gpu_matrix &of, i64 at)
{
    return decode<T>(((const Bits<T> *)of.data)[at]);
}

template <class T>
DEVICE Value<T> score(const gpu_attention_args &args, const Query &query, const Value<T> *q,
                      i64 key)
{
    constexpr int V = vector_width<T>;
    const i64 first = query.k + key * args.k.row, step = args.k.column;
    const i64 in_mask = query.mask + key * args.mask.column;
    if (key >= query.keys || (args.mask_is_bool && !((const u8 *)args.mask.data)[in_mask])) {
        return -INFINITY;
    }
    Value<T> dot = 0;
    for (int at = 0; at < args.size; at += V) {
        const auto k =
            Chunk<T, V>::load(args.k.data, {first + at * step, step, lesser(V, args.size - at)});
        UNROLLED for (int i = 0; i < V; i++)
        {
            dot += q[at + i] * k[i];
        }
    }
    const bool added = args.mask.data && !args.mask_is_bool;
    return dot * (Value<T>)args.scale + (added ? element<T>(args.mask, in_mask) : 0);
}

/* For the values, the threads form a grid: a column for each element of the result, and rows that
 * share out the keys. */
template <class T> DEVICE void attend(const gpu_attention_args &args)
{
    using C = Value<T>;
    __shared__ C q[GPU_BLOCK], weights[GPU_BLOCK];
    const gpu_lanes all = {0, GPU_BLOCK_LOG2},
                    down = {args.columns_log2, GPU_BLOCK_LOG2 - args.columns_log2};
    const int thread = threadIdx.x, column = thread & ((1 << args.columns_log2) - 1);
    for (i64 number = blockIdx.x; number < args.queries; number += gridDim.x) {
        const Query query(args, number);
        q[thread] = thread < args.size ? element<T>(args.q, query.q + thread * args.q.column) : 0;
        __syncthreads();
        C most = -INFINITY, total = 0, result = 0;
        for (i64 first = 0; first < query.keys; first += GPU_BLOCK) {
            const C own = score<T>(args, query, q, first + thread);
            const C before = most;
            most = across_lanes(all, fmax(most, own), [](C a, C b) { return fmax(a, b); });
            const C shift = most == -INFINITY ? 0 : most, kept = exp(before - shift);
            weights[thread] = exp(own - shift);
            total = total * kept + weights[thread];
            __syncthreads();
            const int count =
                column < args.value_size ? (int)lesser<i64>(GPU_BLOCK, query.keys - first) : 0;
            const i64 values = query.v + first * args.v.row + column * args.v.column;
            result *= kept;
            for (int key = thread >> args.columns_log2; key < count; key += 1 << down.count_log2) {
                result += weights[key] * element<T>(args.v, values + key * args.v.row);
            }
        }
        total = sum_of_lanes(all, total);
        result = sum_of_lanes(down, result);
        if (thread < args.value_size) {
            ((Bits<T> *)args.out)[number * args.value_size + thread] =
                encode<T>(total == 0 ? 0 : result / total);
        }
    }
}

GPU_FOR_FLOATS(attend, gpu_attention_args, attend)
