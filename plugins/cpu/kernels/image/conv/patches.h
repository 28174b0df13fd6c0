/* The matrix of *patches* of one group of a convolution. It has a row for each channel and tap, and
 * a column for each output of each image, which holds what that output's window sees. It exists
 * only as the blocks that are asked for. */
#ifndef CPU_PATCHES_H
#define CPU_PATCHES_H

#include "kernels/image/window.h"

typedef struct patch_block {
    int64_t group, row, rows, column, columns;
} patch_block;

/* Writes a block that is at most a vector wide, as sums, with zeros after its last column. */
#define patches_gather CPU_PER_ISA(patches_gather)
void patches_gather(const sliding *conv, patch_block block, char *to, int64_t row_bytes);

/* Where each row of a block is a run of one image, this writes those of a sheet's panels that are
 * full, and gives their vectors. Otherwise it gives 0. That holds in a pointwise convolution, and
 * away from the padding in a line with a stride of 1. */
#define patches_copy CPU_PER_ISA(patches_copy)
int64_t patches_copy(const sliding *conv, patch_block block, char *panels);

/* As patches_gather, with each two rows as one row of pairs of bf16. A last odd row is paired with
 * zeros. */
#define patches_gather_pairs CPU_PER_ISA(patches_gather_pairs)
void patches_gather_pairs(const sliding *conv, patch_block block, char *to, int64_t row_bytes);

/* The rows of a block, at most `most`, such that blocks are about equal and quick to gather. */
#define patches_block_rows CPU_PER_ISA(patches_block_rows)
int64_t patches_block_rows(const sliding *conv, int64_t most);

/* The same convolution, with each plane as one long row if every output sees only its own pixel. */
#define patches_simplified CPU_PER_ISA(patches_simplified)
sliding patches_simplified(const sliding *conv);

#endif
