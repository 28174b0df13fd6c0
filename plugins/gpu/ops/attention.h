/* What the two routes of attention share. */
#ifndef GPU_ATTENTION_H
#define GPU_ATTENTION_H

#include "ops/operand.h"

/* The inputs of a call of attention, attention_up_to or attention_gradient. Those that it lacks are
 * NULL. */
typedef struct gpu_attention_inputs {
    const tn_operand *q, *k, *v, *mask, *key_counts, *gradient;
} gpu_attention_inputs;

/* An operand of four axes, as a matrix for each batch member and head. It may be NULL. */
gpu_matrix gpu_planes_of(const tn_operand *operand);

/* Runs any such call by matrix products, on a tile of the scores at a time. */
tn_status gpu_attend_in_tiles(const tn_call *call, const gpu_attention_inputs *inputs);

#endif
