/* Elementwise ops of one or two inputs. A kernel serves a group of ops, and picks one per chunk. */
#pragma once

#include "walk.cuh"

/* One chunk of each input, and the results. */
template <class T> struct Pairs {
    using C = Value<T>;
    static constexpr int V = vector_width<T>;
    const gpu_map_args &args;
    Chunk<T, V> first, second;
    C results[V];

    DEVICE C a(int i) const
    {
        return args.operands[1].data ? first[i] : decode_scalar<T>(args.immediate);
    }

    DEVICE C b(int i) const
    {
        return args.operands[2].data ? second[i] : decode_scalar<T>(args.immediate);
    }

    template <class Function> DEVICE void unary(Function function)
    {
        UNROLLED for (int i = 0; i < V; i++)
        {
            results[i] = (C)function(first[i]);
        }
    }

    template <class Function> DEVICE void binary(Function function)
    {
        UNROLLED for (int i = 0; i < V; i++)
        {
            results[i] = (C)function(a(i), b(i));
        }
    }

    /* The same with one copy of a long function. The values rotate past it, since an index that is
     * not a constant would put them in local memory. */
    template <class Function> DEVICE void long_binary(Function function)
    {
        C others[V];
        UNROLLED for (int i = 0; i < V; i++)
        {
            results[i] = a(i);
            others[i] = b(i);
        }
        ROLLED for (int turn = 0; turn < V; turn++)
        {
            const C result = function(results[0], others[0]);
            UNROLLED for (int i = 1; i < V; i++)
            {
                results[i - 1] = results[i];
                others[i - 1] = others[i];
            }
            results[V - 1] = result;
        }
    }
};

/* Runs compute(pairs) on each chunk of operands 1 and 2, and stores the results as Out. */
template <class T, class Out, class Compute>
DEVICE void map_pairs(const gpu_map_args &args, Compute compute)
{
    constexpr int V = vector_width<T>;
    struct Inputs {
        Chunk<T, V> a, b;
    };
    for_each_chunk<V, GPU_MAP_DEPTH>(
        args.walk,
        [&](const Place &place) {
            Inputs inputs;
            if (args.operands[1].data) {
                inputs.a = Chunk<T, V>::load(args.operands[1], place.in(args.walk, 1));
            }
            if (args.operands[2].data) {
                inputs.b = Chunk<T, V>::load(args.operands[2], place.in(args.walk, 2));
            }
            return inputs;
        },
        [&](const Inputs &inputs, const Place &place) {
            Pairs<T> pairs = {args, inputs.a, inputs.b, {}};
            compute(pairs);
            store_chunk<Out, V>(args.operands[0].data, {place.at[0], 1, place.count},
                                [&](int i) { return pairs.results[i]; });
        });
}
