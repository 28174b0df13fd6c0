/* Gives a chain's values their registers. */
#ifndef GPU_REGISTERS_H
#define GPU_REGISTERS_H

#include "graph/chain.h"

/* What an input can be instead of a draft's number. */
enum { GPU_NO_INPUT = -1, GPU_IMMEDIATE_INPUT = -2 };

/* A step that names the earlier ones that it reads. */
typedef struct gpu_draft {
    gpu_step step; /* without its slots */
    int32_t inputs[2];
} gpu_draft;

/* A load that is done in advance is no step, so there is room for that many more. */
enum { GPU_MOST_DRAFTS = GPU_FUSED_STEPS + GPU_FUSED_PRELOADED };

/* Fills in the chain's steps and `preloaded`, and puts the ports that are preloaded first. False if
 * the registers or the steps run out. */
bool gpu_assign_registers(gpu_chain *chain, const gpu_draft *drafts, int32_t count);

/* Whether one element stands for all. */
bool gpu_port_is_uniform(const gpu_chain *chain, const gpu_port *port);

#endif
