/* Cuts a walk of any size and rank into launches, which count in 32 bits and have few axes. */
#ifndef GPU_PIECES_H
#define GPU_PIECES_H

#include "ops/operand.h"

/* What one launch covers. The innermost axis comes first. */
typedef struct gpu_piece {
    int32_t rank;                /* of the axes along which it extends */
    int64_t sizes[TN_MAX_RANK];  /* along those */
    int64_t starts[TN_MAX_RANK]; /* along every axis of the whole */
} gpu_piece;

typedef tn_status (*gpu_piece_fn)(const tn_call *call, void *work, const gpu_piece *piece);

/* Calls `launch` for each piece of `whole`, whose starts are 0, until one fails. */
tn_status gpu_for_each_piece(const tn_call *call, gpu_piece *whole, gpu_piece_fn launch,
                             void *work);

/* Sets a walk's rank, sizes and number of chunks, for chunks of `width` elements. */
void gpu_walk_over(gpu_walk *walk, const gpu_piece *piece, int32_t width);

#endif
