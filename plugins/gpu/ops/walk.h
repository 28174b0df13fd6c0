/* Launches a kernel that walks (kernels/walk.cuh) over operands of any size, rank and strides. */
#ifndef GPU_WALK_H
#define GPU_WALK_H

#include "ops/operand.h"

typedef struct gpu_job {
    gpu_kernel kernel;
    tn_dtype dtype;    /* picks the kernel's instance */
    int32_t width;     /* elements in a chunk */
    int32_t per_block; /* chunks that a block takes at a time */
    int32_t rank;
    struct gpu_job_axis {
        int64_t size, strides[GPU_WALK_OPERANDS];
    } axes[TN_MAX_RANK]; /* innermost first */
    gpu_map_args args;
} gpu_job;

/* Begins a job over the dims of `shape`, in chunks of one vector of `dtype`. */
void gpu_job_begin(gpu_job *job, gpu_kernel kernel, tn_dtype dtype, const tn_operand *shape);

/* Sets one of its operands, which has those dims. */
void gpu_job_set(gpu_job *job, int slot, const tn_operand *operand);

/* Drops the axes of size 1, and joins those that every operand steps through as one. */
void gpu_job_simplify(gpu_job *job);

/* Simplifies the job and launches it. */
tn_status gpu_job_run(const tn_call *call, gpu_job *job);

#endif
