/* Kernels that move bits without reading them, so that one serves every dtype of a size. */
#include "walk.cuh"

template <class T> DEVICE void copy(const gpu_map_args &args)
{
    constexpr int V = vector_width<T>;
    const void *from = args.operands[1].data;
    Chunk<T, V> filled;
    UNROLLED for (int i = 0; i < V; i++)
    {
        filled.set_bits(i, (T)args.immediate);
    }
    for_each_chunk<V, GPU_MAP_DEPTH>(
        args.walk,
        [&](const Place &place) {
            return from ? Chunk<T, V>::load(from, place.in(args.walk, 1)) : filled;
        },
        [&](const Chunk<T, V> &chunk, const Place &place) {
            chunk.store(args.operands[0].data, place.in(args.walk, 0));
        });
}

template <class T> DEVICE void where(const gpu_map_args &args)
{
    constexpr int V = vector_width<T>;
    struct Inputs {
        Chunk<u8, V> condition;
        Chunk<T, V> a, b;
    };
    for_each_chunk<V, GPU_MAP_DEPTH>(
        args.walk,
        [&](const Place &place) {
            return Inputs{Chunk<u8, V>::load(args.operands[1], place.in(args.walk, 1)),
                          Chunk<T, V>::load(args.operands[2], place.in(args.walk, 2)),
                          Chunk<T, V>::load(args.operands[3], place.in(args.walk, 3))};
        },
        [&](const Inputs &in, const Place &place) {
            store_chunk<T, V>(args.operands[0].data, {place.at[0], 1, place.count},
                              [&](int i) { return in.condition[i] ? in.a[i] : in.b[i]; });
        });
}

/* Operand 2 has no data: its offset is how far inside the triangle an element is. */
template <class T> DEVICE void triangle(const gpu_map_args &args)
{
    constexpr int V = vector_width<T>;
    for_each_chunk<V, GPU_MAP_DEPTH>(
        args.walk,
        [&](const Place &place) {
            return Chunk<T, V>::load(args.operands[1], place.in(args.walk, 1));
        },
        [&](const Chunk<T, V> &chunk, const Place &place) {
            const Run depth = place.in(args.walk, 2);
            store_chunk<T, V>(args.operands[0].data, {place.at[0], 1, place.count},
                              [&](int i) { return depth.at + i * depth.step >= 0 ? chunk[i] : 0; });
        });
}

/* A block takes one tile through shared memory, so that reads and writes are both coalesced. The
 * output is contiguous along a row, the input along a column. The offsets of operands 2 and 3 are a
 * tile's first column and row; `parameter` and `immediate` are the output's row stride and the
 * input's column stride. */
template <class T> DEVICE void transpose(const gpu_map_args &args)
{
    constexpr int rows_at_once = GPU_BLOCK / GPU_TILE;
    __shared__ T tile[GPU_TILE][GPU_TILE + (sizeof(T) < 4 ? 4 / sizeof(T) : 1)];
    const int across = threadIdx.x % GPU_TILE, down = threadIdx.x / GPU_TILE;
    const i64 to_stride = (i64)args.parameter, from_stride = (i64)args.immediate;
    for (u32 number = blockIdx.x; number < args.walk.chunks; number += gridDim.x) {
        const Place place = locate<1>(args.walk, number);
        const int columns = (int)lesser<i64>(GPU_TILE, args.limits[0] - place.at[2]);
        const int rows = (int)lesser<i64>(GPU_TILE, args.limits[1] - place.at[3]);
        const T *from =
            (const T *)args.operands[1].data + place.at[1] + down * from_stride + across;
        T *to = (T *)args.operands[0].data + place.at[0] + down * to_stride + across;
        T held[GPU_TILE / rows_at_once];
        UNROLLED for (int i = 0; i < GPU_TILE;
                      i += rows_at_once, from += rows_at_once * from_stride)
        {
            held[i / rows_at_once] = across < rows && down + i < columns ? *from : 0;
        }
        UNROLLED for (int i = 0; i < GPU_TILE; i += rows_at_once)
        {
            tile[down + i][across] = held[i / rows_at_once];
        }
        __syncthreads();
        ROLLED for (int row = down; across < columns && row < rows; row += rows_at_once)
        {
            *to = tile[across][row];
            to += rows_at_once * to_stride;
        }
        __syncthreads();
    }
}

GPU_FOR_SIZES(copy, gpu_map_args, copy)
GPU_FOR_SIZES(where, gpu_map_args, where)
GPU_FOR_SIZES(triangle, gpu_map_args, triangle)
GPU_FOR_SIZES(transpose, gpu_map_args, transpose)
