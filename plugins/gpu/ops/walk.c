#include "ops/walk.h"

#include <string.h>

#include "ops/pieces.h"

typedef struct gpu_job_axis job_axis;

void gpu_job_begin(gpu_job *job, gpu_kernel kernel, tn_dtype dtype, const tn_operand *shape)
{
    job->kernel = kernel;
    job->dtype = dtype;
    job->width = GPU_VECTOR_BYTES * 8 / gpu_dtype_bits(dtype);
    job->per_block = GPU_BLOCK * GPU_MAP_DEPTH;
    job->rank = shape->rank;
    memset(&job->args, 0, sizeof job->args);
    for (int32_t axis = 0; axis < job->rank; axis++) {
        job->axes[axis] = (job_axis){.size = shape->dims[job->rank - 1 - axis]};
    }
}

void gpu_job_set(gpu_job *job, int slot, const tn_operand *operand)
{
    job->args.operands[slot] = gpu_array_of(operand);
    job->args.immediate |= gpu_immediate(operand);
    for (int32_t axis = 0; axis < job->rank; axis++) {
        job->axes[axis].strides[slot] = operand->strides[job->rank - 1 - axis];
    }
}

static bool continues(const job_axis *inner, const job_axis *outer)
{
    for (int slot = 0; slot < GPU_WALK_OPERANDS; slot++) {
        if (outer->strides[slot] != inner->strides[slot] * inner->size) {
            return false;
        }
    }
    return true;
}

void gpu_job_simplify(gpu_job *job)
{
    int32_t last = 0;
    for (int32_t axis = 1; axis < job->rank; axis++) {
        const job_axis next = job->axes[axis];
        if (next.size == 1 || continues(&job->axes[last], &next)) {
            job->axes[last].size *= next.size;
        } else {
            last += job->axes[last].size > 1;
            job->axes[last] = next;
        }
    }
    job->rank = last + 1;
}

/* Whether every operand is an immediate, or is contiguous from an aligned start. An operand without
 * data that has an origin is a counter, which the dense path would advance. */
static bool is_dense(const gpu_job *job, int32_t rank)
{
    bool dense = rank == 1;
    for (int slot = 0; slot < GPU_WALK_OPERANDS && dense; slot++) {
        const gpu_array *operand = &job->args.operands[slot];
        const uint64_t first = (uintptr_t)operand->data + (uint64_t)job->args.walk.origins[slot] *
                                                              (uint64_t)(operand->bits / 8);
        const int64_t stride = job->axes[0].strides[slot];
        dense = operand->data ? stride == 1 && first % GPU_VECTOR_BYTES == 0
                              : stride == 0 && job->args.walk.origins[slot] == 0;
    }
    return dense;
}

static void advance(gpu_job *job, const gpu_piece *piece, int64_t direction)
{
    for (int32_t axis = 0; axis < job->rank; axis++) {
        for (int slot = 0; slot < GPU_WALK_OPERANDS && piece->starts[axis] != 0; slot++) {
            job->args.walk.origins[slot] +=
                direction * piece->starts[axis] * job->axes[axis].strides[slot];
        }
    }
}

static tn_status launch(const tn_call *call, void *work, const gpu_piece *piece)
{
    gpu_job *job = work;
    gpu_walk *walk = &job->args.walk;
    advance(job, piece, 1);
    gpu_walk_over(walk, piece, job->width);
    walk->dense = is_dense(job, piece->rank) ? walk->width / (uint32_t)job->width : 0;
    for (int32_t axis = 0; axis < piece->rank; axis++) {
        memcpy(walk->axes[axis].strides, job->axes[axis].strides, sizeof job->axes[axis].strides);
    }
    const tn_status status =
        gpu_launch(call->context, job->kernel, job->dtype,
                   gpu_ceil_div(walk->chunks, job->per_block), &job->args, sizeof job->args);
    advance(job, piece, -1);
    return status;
}

tn_status gpu_job_run(const tn_call *call, gpu_job *job)
{
    gpu_job_simplify(job);
    gpu_piece whole = {.rank = job->rank};
    for (int32_t axis = 0; axis < job->rank; axis++) {
        whole.sizes[axis] = job->axes[axis].size;
    }
    return gpu_for_each_piece(call, &whole, launch, job);
}
