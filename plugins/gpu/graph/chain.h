/* Turns elementwise nodes into a program for the machine in kernels/fused.cu. */
#ifndef GPU_CHAIN_H
#define GPU_CHAIN_H

#include "common/space.h"
#include "kernels/fused_args.h"

/* The elements of one value that a chain reads or writes. */
typedef struct gpu_port {
    int32_t value, bits;
    int64_t offset, strides[TN_MAX_RANK]; /* along the axes of the chain's space */
} gpu_port;

typedef struct gpu_chain {
    chain_space space;
    bool is_wide, is_rare; /* it has a 64-bit dtype; it has a GPU_STEP_RARE */
    int32_t port_count, preloaded, step_count;
    gpu_port ports[GPU_FUSED_OPERANDS];
    gpu_step steps[GPU_FUSED_STEPS];
} gpu_chain;

/* Whether a chain can run this op on data of this dtype; and whether it can hold this node. */
bool gpu_chain_runs(tn_op op, tn_dtype dtype);
bool gpu_chain_takes(const tn_node *node);

/* Makes a chain of nodes that it takes, of an offer or of a group. False if they would not act as
 * if they ran in order, or if they need more steps, operands or registers than the machine has. */
bool gpu_chain_make(gpu_chain *chain, const tn_subgraph *graph, const int32_t *nodes,
                    int32_t count);

#endif
