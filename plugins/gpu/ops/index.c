/* take, gather, scatter, index_add, index_assign and nonzero. */
#include <string.h>

#include "ops/lines.h"
#include "ops/ops.h"
#include "ops/walk.h"

/* Walks over `walked`, which is [O, M, I], while the call's indices pick along the middle axis of
 * `indexed`. One of the two is operand 0, and the other operand 1. */
static tn_status launch_indexed(const tn_call *call, gpu_kernel kernel, const tn_operand *walked,
                                const tn_operand *indexed)
{
    const bool reads = kernel == GPU_KERNEL_GATHER;
    tn_operand indices = *call->inputs[1];
    if (indices.rank == 1) {
        indices.strides[1] = indices.strides[0];
        indices.strides[0] = indices.strides[2] = 0;
    }
    const bool rows = reads && indices.strides[2] == 0 && walked->dims[2] > 1;
    gpu_job job;
    gpu_job_begin(&job, rows ? GPU_KERNEL_TAKE_ROWS : kernel, walked->dtype, walked);
    job.width = rows ? job.width : 1;
    job.per_block = GPU_BLOCK * GPU_MOVE_DEPTH;
    gpu_job_set(&job, reads ? 0 : 1, walked);
    gpu_job_set(&job, reads ? 1 : 0, indexed);
    gpu_job_set(&job, 2, &indices);
    job.axes[1].strides[reads ? 1 : 0] = 0;
    job.args.limits[0] = indexed->dims[1];
    job.args.limits[1] = indexed->strides[1];
    /* Where two values may meet, scatter first finds which comes last. */
    int passes = 1;
    tn_status status = TN_OK;
    if (kernel == GPU_KERNEL_SCATTER && walked->dims[1] > 1) {
        tn_operand turns = {0};
        status = gpu_scratch(call, TN_U32, 1, &indexed->count, &turns);
        job.args.operands[3] = gpu_array_of(&turns);
        job.axes[1].strides[3] = 1;
        passes = 3;
    }
    job.args.report = gpu_begin_report(call);
    while (passes-- > 0 && status == TN_OK) {
        job.args.parameter = (uint64_t)passes;
        status = gpu_job_run(call, &job);
    }
    return gpu_end_report(call, status);
}

tn_status gpu_op_gather(const tn_call *call)
{
    return launch_indexed(call, GPU_KERNEL_GATHER, call->outputs[0], call->inputs[0]);
}

/* Atomic additions exist for 32 and 64 bits, and narrower floats must round once, so narrower
 * dtypes are added in a wider copy. */
static tn_status add_widened(const tn_call *call)
{
    const tn_operand *out = call->outputs[0];
    const tn_dtype wide = gpu_compute_dtype(out->dtype);
    tn_operand sums, values;
    tn_status status = gpu_scratch_copy(call, call->inputs[0], wide, &sums);
    GPU_THEN(status, gpu_scratch_copy(call, call->inputs[2], wide, &values));
    GPU_THEN(status, launch_indexed(call, GPU_KERNEL_SCATTER_ADD, &values, &sums));
    GPU_THEN(status, gpu_cast(call, out, &sums));
    return status;
}

tn_status gpu_op_scatter(const tn_call *call)
{
    const tn_operand *out = call->outputs[0];
    const bool adds = call->op == TN_OP_INDEX_ADD || call->attrs->add;
    if (!adds && call->inputs[2]->dims[1] > UINT32_MAX) {
        return TN_DECLINED;
    }
    if (adds && out->bits < 32) {
        return add_widened(call);
    }
    tn_status status = gpu_copy(call, out, call->inputs[0]);
    GPU_THEN(status, launch_indexed(call, adds ? GPU_KERNEL_SCATTER_ADD : GPU_KERNEL_SCATTER,
                                    call->inputs[2], out));
    return status;
}

/* One pass of the scatter kernel. Those that settle whose turn it is need one element a slice. */
static tn_status assign_pass(const tn_call *call, const tn_operand *turns, int still_to_come,
                             gpu_report *report)
{
    const tn_operand *values = call->inputs[1], *to = call->outputs[0];
    gpu_job job;
    gpu_job_begin(&job, GPU_KERNEL_SCATTER, values->dtype, values);
    job.width = 1;
    job.per_block = GPU_BLOCK * GPU_MOVE_DEPTH;
    gpu_job_set(&job, 0, to);
    gpu_job_set(&job, 1, values);
    job.args.operands[2] = gpu_array_of(call->inputs[0]);
    job.args.operands[3] = gpu_array_of(turns);
    struct gpu_job_axis *indexed = &job.axes[job.rank - 1];
    indexed->strides[0] = 0;
    indexed->strides[2] = call->inputs[0]->strides[0];
    indexed->strides[3] = 1;
    for (int32_t axis = 0; still_to_come && axis < job.rank - 1; axis++) {
        job.axes[axis].size = 1;
    }
    job.args.limits[0] = to->dims[0];
    job.args.limits[1] = to->strides[0];
    job.args.parameter = (uint64_t)still_to_come;
    job.args.report = report;
    job.args.op = TN_OP_INDEX_ASSIGN;
    return gpu_job_run(call, &job);
}

tn_status gpu_op_index_assign(const tn_call *call)
{
    const int64_t count = call->inputs[0]->count;
    if (count > UINT32_MAX) {
        return TN_DECLINED;
    }
    tn_operand turns = {0};
    tn_status status =
        count > 1 ? gpu_scratch(call, TN_U32, 1, call->outputs[0]->dims, &turns) : TN_OK;
    gpu_report *report = gpu_begin_report(call);
    for (int still_to_come = count > 1 ? 2 : 0; still_to_come >= 0; still_to_come--) {
        GPU_THEN(status, assign_pass(call, &turns, still_to_come, report));
    }
    return gpu_end_report(call, status);
}

/* The running count of true elements says which row each one writes. */
tn_status gpu_op_nonzero(const tn_call *call)
{
    const tn_operand *mask = call->inputs[0];
    const tn_operand line = gpu_dense(gpu_data(mask), TN_BOOL, 3, (int64_t[]){1, mask->count, 1});
    tn_operand totals;
    tn_status status = gpu_scratch(call, TN_I64, 1, &mask->count, &totals);
    if (status != TN_OK) {
        return status;
    }
    gpu_nonzero_args args = {.mask = line.buffer,
                             .totals = totals.buffer,
                             .out = gpu_data(call->outputs[0]),
                             .count = mask->count,
                             .rank = mask->rank};
    memcpy(args.dims, mask->dims, (size_t)mask->rank * sizeof args.dims[0]);
    status = gpu_scan(call, TN_OP_CUMSUM, &line, totals.buffer);
    GPU_THEN(status, gpu_launch(call->context, GPU_KERNEL_NONZERO, TN_BOOL,
                                gpu_ceil_div(args.count, GPU_BLOCK), &args, sizeof args));
    return status;
}
