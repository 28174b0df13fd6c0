/* Cuts a large computation into blocks, so that its temporaries are those of one block. */
#ifndef CORE_GRADIENT_BLOCKS_H
#define CORE_GRADIENT_BLOCKS_H

#include <tenon/tensor.h>

/* One block of the shape `whole`. An axis is cut if the block covers only part of it. */
typedef struct block {
    tn_shape whole;
    int64_t start[TN_MAX_RANK], size[TN_MAX_RANK];
    int64_t full_size[TN_MAX_RANK]; /* the last block along an axis may be smaller */
} block;

/* How many elements a block may have, in a job whose operands and result have `job` in all. */
int64_t block_limit(const tn_device *device, int64_t job);

/* The first block of `whole`. The leading axes are cut first, and axis N never is if bit N of
 * `uncut_axes` is set. So a block has at most `limit` elements unless those axes need more. */
block block_first(tn_shape whole, uint32_t uncut_axes, int64_t limit);

/* Moves on in row-major order. It returns false after the last block. */
bool block_next(block *self);

bool block_is_whole(const block *self);

/* The next four take an operand that broadcasts to the whole, at least along the axes that are
 * cut. The first gives a view of its part in the block, and the second that view's shape. */
tn_tensor *block_part(const block *self, const tn_tensor *operand);
tn_shape block_part_shape(const block *self, tn_shape operand);

/* Whether other blocks have the same part of the operand, and whether an earlier one had. */
bool block_shares_part(const block *self, tn_shape operand);
bool block_repeats_part(const block *self, tn_shape operand);

#endif
