/* The image's side of Winograd's F(2x2, 3x3). A *tile* is 2 by 2 outputs, which see 4 by 4 inputs.
 * Its transform has 16 *points*. Each lane of a vector holds one channel. */
#ifndef CPU_WINOGRAD_TILES_H
#define CPU_WINOGRAD_TILES_H

#include "kernels/image/window.h"
#include "kernels/simd/vector.h"

#define POINTS ((int64_t)16)

/* How the tiles of a batch are cut into blocks. A block is some whole images, or a rectangle of
 * one.
 */
typedef struct tile_grid {
    int64_t images, down, across; /* in all */
    int64_t image_parts, row_parts, column_parts;
    int64_t blocks, most_tiles;
    int64_t staged_vectors; /* the scratch that the transform of a block takes */
} tile_grid;

typedef struct tile_block {
    int64_t image, images, row, rows, column, columns;
} tile_block;

/* Whether the method fits this window, and would save enough. */
#define winograd_suits CPU_PER_ISA(winograd_suits)
bool winograd_suits(const sliding *conv);

#define tile_grid_of CPU_PER_ISA(tile_grid_of)
tile_grid tile_grid_of(const sliding *conv, int64_t most_tiles, int64_t threads);

#define tile_block_at CPU_PER_ISA(tile_block_at)
tile_block tile_block_at(const tile_grid *grid, int64_t index);

static inline int64_t tiles_in(const tile_block *block)
{
    return block->images * block->rows * block->columns;
}

/* Where the vectors of a transform go. Steps are in bytes. */
typedef struct tile_points {
    char *first;
    int64_t point_step, tile_step;
    bool in_bf16; /* they are rounded, to half as many bytes */
} tile_points;

/* Transforms a block's inputs for up to a vector of channels, from `channel` of all groups' on. */
#define transform_inputs CPU_PER_ISA(transform_inputs)
void transform_inputs(const sliding *conv, const tile_block *block, int64_t channel, int64_t count,
                      tile_points to, vf32 *staged);

/* The same for the gradients of a block's outputs, which `conv->out` holds. */
#define transform_gradients CPU_PER_ISA(transform_gradients)
void transform_gradients(const sliding *conv, const tile_block *block, int64_t filter,
                         int64_t count, tile_points to, vf32 *staged);

/* Odd numbers of cache lines keep the points in different sets. */
static inline int64_t uncrowded(int64_t vectors)
{
    return uncrowded_row_bytes(vectors * VECTOR_BYTES) / VECTOR_BYTES;
}

#endif
