/* Elementwise ops of one or two inputs. A kernel serves a group of ops, and picks one per chunk. */
#pragma once

#include "walk.cuh"

/* The inputs of one chunk. The result replaces `a`. */
template <class C, int V> struct Pairs {
    C a[V], b[V];

    template <class Function> DEVICE void apply(Function function)
    {
        UNROLLED for (int i = 0; i < V; i++)
        {
            a[i] = (C)function(a[i], b[i]);
        }
    }

    /* The same with one copy of a long function. The values rotate past it, since an index that is
     * not a constant would put them in local memory. */
    template <class Function> DEVICE void apply_long(Function function)
    {
        ROLLED for (int turn = 0; turn < V; turn++)
        {
            const C result = function(a[0], b[0]);
            UNROLLED for (int i = 1; i < V; i++)
            {
                a[i - 1] = a[i];
                b[i - 1] = b[i];
            }
            a[V - 1] = result;
        }
    }
};

template <class T> using PairsOf = Pairs<Value<T>, vector_width<T>>;

/* Runs compute(pairs) on each chunk of operands 1 and 2, and stores the results as Out. */
template <class T, class Out, class Compute>
DEVICE void map_pairs(const gpu_map_args &args, Compute compute)
{
    constexpr int V = vector_width<T>;
    struct Inputs {
        Chunk<T, V> a, b;
    };
    const void *a = args.operands[1].data, *b = args.operands[2].data;
    const Value<T> immediate = decode_scalar<T>(args.immediate);
    for_each_chunk<V, GPU_MAP_DEPTH>(
        args.walk,
        [&](const Place &place) {
            Inputs inputs;
            if (a) {
                inputs.a = Chunk<T, V>::load(a, place.in(args.walk, 1));
            }
            if (b) {
                inputs.b = Chunk<T, V>::load(b, place.in(args.walk, 2));
            }
            return inputs;
        },
        [&](const Inputs &inputs, const Place &place) {
            PairsOf<T> pairs;
            UNROLLED for (int i = 0; i < V; i++)
            {
                pairs.a[i] = a ? inputs.a[i] : immediate;
                pairs.b[i] = b ? inputs.b[i] : immediate;
            }
            compute(pairs);
            store_chunk<Out, V>(args.operands[0].data, {place.at[0], 1, place.count},
                                [&](int i) { return pairs.a[i]; });
        });
}
