/* rope. */
#include <math.h>
#include <string.h>

#include "ops/ops.h"
#include "ops/walk.h"

enum { LAST = 3 };

/* `count` elements of the last axis, from `first` on in steps of `step`. */
static tn_operand columns(const tn_operand *x, int64_t first, int64_t count, int64_t step)
{
    tn_operand part = *x;
    part.offset += first * x->strides[LAST];
    part.count = x->count / x->dims[LAST] * count;
    part.dims[LAST] = count;
    part.strides[LAST] *= step;
    return part;
}

static tn_status turn_pairs(const tn_call *call)
{
    const tn_operand *x = call->inputs[0];
    const int64_t pairs = call->attrs->rotary_size / 2;
    const int64_t step = call->attrs->interleaved ? 2 : 1, apart = step == 2 ? 1 : pairs;
    const tn_operand to = columns(call->outputs[0], 0, pairs, step);
    const tn_operand from = columns(x, 0, pairs, step);
    const double fall = log2(call->attrs->base) / (double)pairs;
    tn_operand positions = *call->inputs[1];
    positions.strides[LAST] = 0;

    gpu_job job;
    gpu_job_begin(&job, GPU_KERNEL_ROPE, x->dtype, &to);
    job.width = 1;
    gpu_job_set(&job, 0, &to);
    gpu_job_set(&job, 1, &from);
    gpu_job_set(&job, 2, &positions);
    job.axes[0].strides[3] = 1;
    job.args.limits[0] = apart;
    job.args.limits[1] = apart * x->strides[LAST];
    memcpy(&job.args.parameter, &fall, sizeof fall);
    return gpu_job_run(call, &job);
}

tn_status gpu_op_rope(const tn_call *call)
{
    const int64_t turned = call->attrs->rotary_size, rest = call->inputs[0]->dims[LAST] - turned;
    tn_status status = turn_pairs(call);
    if (rest > 0) {
        const tn_operand to = columns(call->outputs[0], turned, rest, 1);
        const tn_operand from = columns(call->inputs[0], turned, rest, 1);
        GPU_THEN(status, gpu_copy(call, &to, &from));
    }
    return status;
}
