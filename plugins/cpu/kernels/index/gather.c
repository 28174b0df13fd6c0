/* take and gather: out[o, m, i] = x[o, indices[o, m, i], i]. */
#include <stdatomic.h>
#include <string.h>

#include "indices.h"
#include "kernels/copy/copy.h"

typedef struct gather_job {
    const tn_operand *x, *out;
    index_grid indices;
    int64_t size;
    atomic_bool out_of_range;
} gather_job;

/* `count` dense results. Element j is in x, `j * x_step` from `x` and then along the axis. */
CPU_INLINE bool pick_as(int64_t size, const gather_job *job, char *to, const char *x,
                        int64_t x_step, const int64_t *indices, int64_t index_step, int64_t count)
{
    const int64_t length = job->x->dims[1], axis_step = job->x->strides[1];
    for (int64_t j = 0; j < count; j++) {
        const uint64_t index = index_wrapped(indices[j * index_step], length);
        if (index >= (uint64_t)length) {
            return false;
        }
        memcpy(to + j * size, x + (j * x_step + (int64_t)index * axis_step) * size, (size_t)size);
    }
    return true;
}

static bool pick(const gather_job *job, char *to, const char *x, int64_t x_step,
                 const int64_t *indices, int64_t index_step, int64_t count)
{
    switch (job->size) {
    case 1:
        return pick_as(1, job, to, x, x_step, indices, index_step, count);
    case 2:
        return pick_as(2, job, to, x, x_step, indices, index_step, count);
    case 4:
        return pick_as(4, job, to, x, x_step, indices, index_step, count);
    default:
        return pick_as(8, job, to, x, x_step, indices, index_step, count);
    }
}

/* Copies the dense rows that `count` indices name. Rows lie at random, so the processor cannot
 * guess the next ones. */
static bool copy_rows(const gather_job *job, char *to, const char *x, const int64_t *indices,
                      int64_t count)
{
    const int64_t length = job->x->dims[1], step = job->x->strides[1] * job->size;
    const int64_t bytes = job->out->dims[2] * job->size, ahead = bytes > 256 ? 1 : 8;
    const bool streams = bytes >= 256 && cpu_should_stream(2 * job->out->count * job->size);
    for (int64_t m = 0; m < count; m++, to += bytes) {
        const uint64_t index = index_wrapped(indices[m * job->indices.count], length);
        const int64_t later = cpu_min(m + ahead, count - 1);
        const uint64_t next = index_wrapped(indices[later * job->indices.count], length);
        if (index >= (uint64_t)length || next >= (uint64_t)length) {
            return false;
        }
        for (int64_t at = 0; at < cpu_min(bytes, 4096); at += 64) {
            __builtin_prefetch(x + (int64_t)next * step + at);
        }
        if (streams) {
            cpu_stream(to, x + (int64_t)index * step, bytes);
        } else {
            memcpy(to, x + (int64_t)index * step, (size_t)bytes);
        }
    }
    return true;
}

/* Rows [first, first + count) of one matrix of the result. */
static bool gather_rows(const gather_job *job, int64_t outer, int64_t first, int64_t count)
{
    const index_grid *grid = &job->indices;
    const int64_t inner = job->out->dims[2], bytes = inner * job->size;
    const int64_t *indices = grid->data + outer * grid->outer + first * grid->count;
    const char *x = (char *)tn_operand_data(job->x) + outer * job->x->strides[0] * job->size;
    char *to = (char *)tn_operand_data(job->out) + (outer * job->out->dims[1] + first) * bytes;
    if (inner == 1) {
        return pick(job, to, x, 0, indices, grid->count, count);
    }
    if (grid->inner == 0 && job->x->strides[2] == 1) {
        return copy_rows(job, to, x, indices, count);
    }
    for (int64_t m = 0; m < count; m++) {
        if (!pick(job, to + m * bytes, x, job->x->strides[2], indices + m * grid->count,
                  grid->inner, inner)) {
            return false;
        }
    }
    return true;
}

static void gather_range(void *context, int64_t begin, int64_t end, int32_t worker CPU_UNUSED)
{
    gather_job *job = context;
    const int64_t rows = job->out->dims[1];
    for (int64_t outer = begin / rows, first = begin % rows; begin < end; outer++, first = 0) {
        const int64_t count = cpu_min(rows - first, end - begin);
        if (!gather_rows(job, outer, first, count)) {
            job->out_of_range = true;
            break;
        }
        begin += count;
    }
    cpu_stream_end();
}

static tn_status gather(const tn_call *call)
{
    const tn_operand *out = call->outputs[0];
    gather_job job = {call->inputs[0], out, index_grid_of(call->inputs[1]),
                      cpu_dtype_size(out->dtype), false};
    cpu_parallel_for(cpu_pool_of(call), out->dims[0] * out->dims[1], 1 + 8192 / (out->dims[2] + 1),
                     gather_range, &job);
    return job.out_of_range ? indices_check(call) : TN_OK;
}

static const cpu_kernel kernels[] = {
    {.op = TN_OP_TAKE,
     .dtypes = TN_DTYPES_UNPACKED,
     .flags = TN_KERNEL_STRIDED,
     .function = gather},
    {.op = TN_OP_GATHER,
     .dtypes = TN_DTYPES_UNPACKED,
     .flags = TN_KERNEL_STRIDED,
     .function = gather},
};
CPU_KERNEL_GROUP(gather, kernels)
