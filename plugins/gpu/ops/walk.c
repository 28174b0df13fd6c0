#include "ops/walk.h"

#include <string.h>

/* With room for a whole grid's stride on top, in 31 bits. */
enum { MOST_IN_A_LAUNCH = 1 << 30 };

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

static tn_status launch(const tn_call *call, gpu_job *job, int32_t rank)
{
    gpu_walk *walk = &job->args.walk;
    walk->rank = rank;
    walk->width = (uint32_t)job->axes[0].size;
    walk->chunks = 1;
    walk->dense = is_dense(job, rank) ? walk->width / (uint32_t)job->width : 0;
    for (int32_t number = 0; number < rank; number++) {
        gpu_axis *axis = &walk->axes[number];
        const uint32_t width = number == 0 ? (uint32_t)job->width : 1;
        axis->size = ((uint32_t)job->axes[number].size + width - 1) / width;
        axis->shift = axis->size == 1 ? 0 : 32 - (uint32_t)__builtin_clz(axis->size - 1);
        axis->magic =
            (uint32_t)(((((uint64_t)1 << axis->shift) - axis->size) << 32) / axis->size + 1);
        memcpy(axis->strides, job->axes[number].strides, sizeof axis->strides);
        walk->chunks *= axis->size;
    }
    return gpu_launch(call->context, job->kernel, job->dtype,
                      gpu_ceil_div(walk->chunks, job->per_block), &job->args, sizeof job->args);
}

static void advance(gpu_job *job, const job_axis *axis, int64_t steps)
{
    for (int slot = 0; slot < GPU_WALK_OPERANDS; slot++) {
        job->args.walk.origins[slot] += steps * axis->strides[slot];
    }
}

/* Covers the innermost `rank` axes, in slices of the outermost of them if one launch cannot. */
static tn_status cover(const tn_call *call, gpu_job *job, int32_t rank)
{
    job_axis *outermost = &job->axes[rank - 1];
    const int64_t size = outermost->size;
    int64_t inside = 1;
    for (int32_t axis = 0; axis < rank - 1; axis++) {
        inside *= job->axes[axis].size;
    }
    const bool one_by_one = rank > GPU_WALK_RANK || inside > MOST_IN_A_LAUNCH;
    const int64_t slice = one_by_one ? 1 : MOST_IN_A_LAUNCH / inside;
    tn_status status = TN_OK;
    for (int64_t begin = 0; begin < size && status == TN_OK; begin += slice) {
        outermost->size = gpu_min(slice, size - begin);
        advance(job, outermost, begin);
        status = one_by_one ? cover(call, job, rank - 1) : launch(call, job, rank);
        advance(job, outermost, -begin);
    }
    outermost->size = size;
    return status;
}

tn_status gpu_job_run(const tn_call *call, gpu_job *job)
{
    gpu_job_simplify(job);
    return cover(call, job, job->rank);
}
