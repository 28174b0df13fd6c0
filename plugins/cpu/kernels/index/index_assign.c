/* index_assign: destination[indices[m], ...] = values[m, ...], in the order of m.
 *
 * A line is the last axis of one slice. A task has some of the lines of every slice, or if those
 * are few some of the destination's slices, so that order holds for any number of threads. */
#include "indices.h"
#include "kernels/copy/copy.h"

typedef struct assign_job {
    const tn_operand *indices, *values, *to;
    int64_t lines;        /* of one slice */
    int64_t bands, width; /* how many ranges of the destination's slices, and how long */
} assign_job;

static char *line_of(const tn_operand *x, int64_t line)
{
    int64_t offset = 0;
    for (int32_t axis = x->rank - 2; axis > 0; axis--) {
        offset += line % x->dims[axis] * x->strides[axis];
        line /= x->dims[axis];
    }
    return (char *)tn_operand_data(x) + offset * cpu_dtype_size(x->dtype);
}

static void assign_range(void *context, int64_t begin, int64_t end, int32_t worker CPU_UNUSED)
{
    const assign_job *job = context;
    const tn_operand *to = job->to, *values = job->values;
    const index_grid indices = index_grid_of(job->indices);
    const int64_t size = cpu_dtype_size(to->dtype), last = to->rank - 1;
    for (int64_t task = begin; task < end; task++) {
        char *line = line_of(to, task / job->bands);
        const char *from = line_of(values, task / job->bands);
        const uint64_t first = (uint64_t)(task % job->bands * job->width);
        for (int64_t m = 0; m < values->dims[0]; m++) {
            const uint64_t index = index_wrapped(indices.data[m * indices.count], to->dims[0]);
            if (index - first < (uint64_t)job->width) {
                cpu_copy_strided(line + (int64_t)index * to->strides[0] * size, to->strides[last],
                                 from + m * values->strides[0] * size, values->strides[last],
                                 to->dims[last], size);
            }
        }
    }
}

static tn_status index_assign(const tn_call *call)
{
    enum { GRAIN = 16384, LONG_LINE = 16 };
    const tn_operand *values = call->inputs[1], *to = call->outputs[0];
    const int64_t line = to->dims[to->rank - 1];
    const tn_status status = indices_check_against(call->inputs[0], to->dims[0]);
    if (status != TN_OK) {
        return status;
    }
    assign_job job = {call->inputs[0], values, to, values->count / values->dims[0] / line, 1, 0};
    if (values->count > GRAIN && line >= LONG_LINE) {
        job.bands = cpu_ceil_div(cpu_pool_threads(cpu_pool_of(call)), job.lines);
    }
    job.width = cpu_ceil_div(to->dims[0], job.bands);
    const int64_t tasks = job.lines * job.bands;
    cpu_parallel_for(cpu_pool_of(call), tasks, 1 + GRAIN / cpu_ceil_div(values->count, tasks),
                     assign_range, &job);
    return TN_OK;
}

static const cpu_kernel kernels[] = {
    {.op = TN_OP_INDEX_ASSIGN,
     .dtypes = TN_DTYPES_UNPACKED,
     .flags = TN_KERNEL_STRIDED,
     .function = index_assign,
     .abi_minor = 1},
};
CPU_KERNEL_GROUP(index_assign, kernels)
