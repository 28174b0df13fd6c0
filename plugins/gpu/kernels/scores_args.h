/* The arguments of the kernels in scores.cu. This file is compiled as C, CUDA and HIP. */
#ifndef GPU_SCORES_ARGS_H
#define GPU_SCORES_ARGS_H

#include "args.h"

/* The rows of a tile of attention, numbered row-major over [batch members, heads, length]. */
typedef struct gpu_tile_rows {
    int64_t count, heads, length;
    const int64_t *key_counts; /* unless NULL, how many of its keys each member uses */
    int64_t key_count_step;
    int64_t width; /* the elements of a row */
    gpu_lanes lanes;
} gpu_tile_rows;

/* Moves rows between an operand and a dense array in the compute type. On the way into that array,
 * the rows past a member's count of keys become zeros. */
typedef struct gpu_convey_args {
    gpu_tile_rows rows;
    gpu_matrix operand;
    void *dense;
    int32_t dtype, bits; /* of the operand */
    int32_t to_operand, unused;
} gpu_convey_args;

/* Both arrays are dense, and in the compute type. */
typedef struct gpu_weigh_args {
    gpu_tile_rows rows;
    gpu_matrix mask;
    void *scores;    /* the products of queries and keys, which become the weights */
    void *gradients; /* unless NULL, those of the weights, which become those of the products */
    int64_t keys;    /* of the whole call */
    int64_t later;   /* how many of the call's queries follow the tile's first */
    double scale;
    int32_t mask_dtype, mask_bits, causal, unused;
} gpu_weigh_args;

#endif
