/* Chunks: a few neighbours along one axis, moved in one access where they are contiguous and
 * aligned, and one by one elsewhere. So one kernel serves every layout. */
#pragma once

#include "element.cuh"

template <class T> constexpr int vector_width = GPU_VECTOR_BYTES / sizeof(T);

/* A stretch of an array: `count` elements from `at`, `step` apart. */
struct Run {
    i64 at, step;
    int count;
    bool vector = false; /* known, when it is compiled, to be whole, contiguous and aligned */
};

/* The bits of V elements, kept in whole words until they are used, so that a load does not have to
 * finish before the next one starts. */
template <class T, int V> struct Chunk {
    static constexpr size_t bytes = sizeof(T) * V;
    static constexpr size_t alignment = bytes < GPU_VECTOR_BYTES ? bytes : (size_t)GPU_VECTOR_BYTES;
    using Word = Unsigned<(sizeof(T) == 8 ? 8 : bytes < 4 ? bytes : 4)>;
    static constexpr int per_word = sizeof(Word) / sizeof(T);

    struct alignas(alignment) Words {
        Word at[V / per_word];
    } words = {};

#ifdef __HIP__
    /* Given a struct, clang takes a word off the access, to share it with the element-wise path. */
    typedef Word Vector __attribute__((vector_size(bytes), aligned(alignment)));
#else
    using Vector = Words;
#endif

    DEVICE static void move(void *to, const void *from)
    {
        *(Vector *)to = *(const Vector *)from;
    }

    DEVICE Bits<T> bits(int i) const
    {
        return (Bits<T>)(words.at[i / per_word] >> (i % per_word * 8 * sizeof(T)));
    }

    /* Each element may be set once. */
    DEVICE void set_bits(int i, Bits<T> element)
    {
        words.at[i / per_word] |= (Word)element << (i % per_word * 8 * sizeof(T));
    }

    DEVICE Value<T> operator[](int i) const
    {
        return decode<T>(bits(i));
    }

    DEVICE static bool is_vector(const Bits<T> *first, Run run)
    {
        return run.vector || (run.step == 1 && run.count == V && (uintptr_t)first % alignment == 0);
    }

    DEVICE static Chunk load(const void *data, Run run)
    {
        const Bits<T> *next = (const Bits<T> *)data + run.at;
        Chunk chunk;
        if (is_vector(next, run)) {
            move(&chunk.words, next);
            return chunk;
        }
        UNROLLED for (int i = 0; i < V; i++, next += run.step)
        {
            chunk.set_bits(i, i < run.count ? *next : 0);
        }
        return chunk;
    }

    DEVICE static Chunk load(const gpu_array &from, Run run)
    {
        return load(from.data, run);
    }

    DEVICE void store(void *data, Run run) const
    {
        Bits<T> *next = (Bits<T> *)data + run.at;
        if (is_vector(next, run)) {
            move(next, &words);
            return;
        }
        UNROLLED for (int i = 0; i < V; i++, next += run.step)
        {
            if (i < run.count) {
                *next = bits(i);
            }
        }
    }
};

/* A chunk of any int dtype, widened as it is loaded. */
template <int V> struct Chunk<ints, V> {
    i64 values[V] = {};

    DEVICE i64 operator[](int i) const
    {
        return values[i];
    }

    template <class Stored> DEVICE void widen(const gpu_array &from, Run run)
    {
        const auto stored = Chunk<Stored, V>::load(from, run);
        UNROLLED for (int i = 0; i < V; i++)
        {
            values[i] = widen_int(stored.bits(i), from);
        }
    }

    DEVICE static Chunk load(const gpu_array &from, Run run)
    {
        Chunk chunk;
        switch (from.bits) {
        case 8:
            chunk.template widen<u8>(from, run);
            break;
        case 16:
            chunk.template widen<u16>(from, run);
            break;
        case 32:
            chunk.template widen<u32>(from, run);
            break;
        default:
            chunk.template widen<u64>(from, run);
        }
        return chunk;
    }
};

/* Stores element(0) ... element(V - 1) as T. */
template <class T, int V, class Element>
DEVICE void store_chunk(void *data, Run run, Element element)
{
    Chunk<T, V> chunk;
    UNROLLED for (int i = 0; i < V; i += is_half<T> ? 2 : 1)
    {
        if constexpr (is_half<T>) {
            chunk.words.at[i / 2] = encode_pair<T>(element(i), element(i + 1));
        } else {
            chunk.set_bits(i, encode<T>((Value<T>)element(i)));
        }
    }
    chunk.store(data, run);
}
