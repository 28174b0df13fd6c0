/* assign and cast, which the other ops use too. */
#include "ops/ops.h"
#include "ops/walk.h"

/* Below these, tiles are mostly empty, or the cache hides the scattered reads. */
enum { LEAST_TILE_EDGE = 16, LEAST_TO_TRANSPOSE_FIRST = 1 << 18 };

/* The first axis of a simplified job along which an operand is contiguous, or -1. */
static int32_t contiguous_axis(const gpu_job *job, int slot)
{
    for (int32_t axis = 0; axis < job->rank; axis++) {
        if (job->axes[axis].strides[slot] == 1) {
            return axis;
        }
    }
    return -1;
}

static void swap_axes(gpu_job *job, int32_t a, int32_t b)
{
    const struct gpu_job_axis held = job->axes[a];
    job->axes[a] = job->axes[b];
    job->axes[b] = held;
}

/* Makes the two innermost axes count tiles, as the transpose kernel wants. */
static void tile(gpu_job *job)
{
    job->kernel = GPU_KERNEL_TRANSPOSE;
    job->width = job->per_block = 1;
    job->args.parameter = (uint64_t)job->axes[1].strides[0];
    job->args.immediate = (uint64_t)job->axes[0].strides[1];
    for (int number = 0; number < 2; number++) {
        struct gpu_job_axis *axis = &job->axes[number];
        job->args.limits[number] = axis->size;
        axis->size = gpu_ceil_div(axis->size, GPU_TILE);
        axis->strides[0] *= GPU_TILE;
        axis->strides[1] *= GPU_TILE;
        axis->strides[2 + number] = GPU_TILE;
    }
}

static void plan_copy(gpu_job *job, const tn_operand *to, const tn_operand *from)
{
    gpu_job_begin(job, GPU_KERNEL_COPY, to->dtype, to);
    gpu_job_set(job, 0, to);
    gpu_job_set(job, 1, from);
    gpu_job_simplify(job);
    const int32_t written = contiguous_axis(job, 0);
    if (written > 0) {
        swap_axes(job, 0, written);
    }
    const int32_t read = contiguous_axis(job, 1);
    if (written >= 0 && read > 0 && job->axes[0].strides[1] != 0 &&
        gpu_min(job->axes[0].size, job->axes[read].size) >= LEAST_TILE_EDGE) {
        swap_axes(job, 1, read);
        tile(job);
    }
}

tn_status gpu_copy(const tn_call *call, const tn_operand *to, const tn_operand *from)
{
    gpu_job job;
    plan_copy(&job, to, from);
    return gpu_job_run(call, &job);
}

bool gpu_is_transposed(const tn_operand *from)
{
    if (from->count < LEAST_TO_TRANSPOSE_FIRST || from->rank <= 1) {
        return false;
    }
    gpu_job job;
    const tn_operand dense = gpu_dense(from->buffer, from->dtype, from->rank, from->dims);
    plan_copy(&job, &dense, from);
    return job.kernel == GPU_KERNEL_TRANSPOSE;
}

tn_status gpu_cast(const tn_call *call, const tn_operand *to, const tn_operand *from)
{
    gpu_job job;
    gpu_job_begin(&job, GPU_KERNEL_CAST, from->dtype, to);
    job.width = GPU_CAST_WIDTH;
    job.per_block = GPU_BLOCK * GPU_MOVE_DEPTH;
    job.args.parameter = call->op == TN_OP_CAST && call->attrs->saturate;
    gpu_job_set(&job, 0, to);
    gpu_job_set(&job, 1, from);
    return gpu_job_run(call, &job);
}

tn_status gpu_op_assign(const tn_call *call)
{
    return gpu_copy(call, call->outputs[0], call->inputs[0]);
}

/* A chunk of a packed output must start on a byte, which it does when there is one row. */
tn_status gpu_op_cast(const tn_call *call)
{
    const tn_operand *to = call->outputs[0], *from = call->inputs[0];
    tn_operand dense;
    tn_status status = TN_OK;
    if (from->bits >= 8 && ((to->bits < 8 && from->rank > 1) || gpu_is_transposed(from))) {
        status = gpu_scratch_copy(call, from, from->dtype, &dense);
        from = &dense;
    }
    GPU_THEN(status, gpu_cast(call, to, from));
    return status;
}
