/* The grid-stride loop of every elementwise kernel. */
#pragma once

#include "chunk.cuh"

/* Where one chunk lies in each operand. */
struct Place {
    i64 at[GPU_WALK_OPERANDS];
    int count;
    bool dense;

    DEVICE Run in(const gpu_walk &walk, int operand) const
    {
        return {at[operand], walk.axes[0].strides[operand], count, dense};
    }
};

/* Takes the coordinate along `axis` off a flat number. */
DEVICE u32 split_off(u32 &number, const gpu_axis &axis)
{
    const u32 rest = (__umulhi(number, axis.magic) + number) >> axis.shift;
    const u32 coordinate = number - rest * axis.size;
    number = rest;
    return coordinate;
}

template <int V> DEVICE Place locate(const gpu_walk &walk, u32 chunk)
{
    const u32 column = split_off(chunk, walk.axes[0]) * V;
    Place place = {};
    place.count = (int)lesser<u32>(V, walk.width - column);
    UNROLLED for (int k = 0; k < GPU_WALK_OPERANDS; k++)
    {
        place.at[k] = walk.origins[k] + column * walk.axes[0].strides[k];
    }
    ROLLED for (int axis = 1; axis < walk.rank; axis++)
    {
        const u32 coordinate = split_off(chunk, walk.axes[axis]);
        UNROLLED for (int k = 0; k < GPU_WALK_OPERANDS; k++)
        {
            place.at[k] += coordinate * walk.axes[axis].strides[k];
        }
    }
    return place;
}

template <int V> DEVICE Place locate_dense(const gpu_walk &walk, u32 chunk)
{
    Place place = {{}, V, true};
    UNROLLED for (int k = 0; k < GPU_WALK_OPERANDS; k++)
    {
        place.at[k] = walk.origins[k] + chunk * V;
    }
    return place;
}

/* Calls finish(load(place), place) for each chunk of V elements. A thread starts Depth loads before
 * it finishes the first, and `finish`, which may be long, is compiled once. */
template <int V, int Depth, class Load, class Finish>
DEVICE void for_each_chunk(const gpu_walk &walk, Load load, Finish finish)
{
    ROLLED for (u32 first = blockIdx.x * (GPU_BLOCK * Depth) + threadIdx.x; first < walk.chunks;
                first += gridDim.x * (GPU_BLOCK * Depth))
    {
        Place places[Depth] = {};
        decltype(load(places[0])) loaded[Depth] = {};
        if (first + (Depth - 1) * GPU_BLOCK < walk.dense) {
            UNROLLED for (int i = 0; i < Depth; i++)
            {
                places[i] = locate_dense<V>(walk, first + i * GPU_BLOCK);
                loaded[i] = load(places[i]);
            }
        } else {
            UNROLLED for (int i = 0; i < Depth; i++)
            {
                if (first + i * GPU_BLOCK < walk.chunks) {
                    places[i] = locate<V>(walk, first + i * GPU_BLOCK);
                    loaded[i] = load(places[i]);
                }
            }
        }
        ROLLED while (places[0].count > 0)
        {
            places[0].dense = false; /* no longer a constant, so not worth a register */
            finish(loaded[0], places[0]);
            UNROLLED for (int i = 1; i < Depth; i++)
            {
                places[i - 1] = places[i];
                loaded[i - 1] = loaded[i];
            }
            places[Depth - 1].count = 0;
        }
    }
}
