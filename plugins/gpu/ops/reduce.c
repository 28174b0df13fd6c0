/* Reductions and scans. */
#include "ops/lines.h"
#include "ops/ops.h"

static tn_dtype accumulator(tn_dtype dtype)
{
    return gpu_dtype_in(dtype, TN_DTYPES_FLOAT) ? gpu_compute_dtype(dtype) : TN_I64;
}

static tn_status scratch_per_part(const tn_call *call, const gpu_lines *lines, tn_dtype dtype,
                                  tn_operand *made)
{
    return gpu_scratch(call, dtype, 3, (int64_t[]){lines->count, lines->parts, 1}, made);
}

static tn_status launch(const tn_call *call, gpu_kernel kernel, gpu_reduce_args *args)
{
    if (kernel != GPU_KERNEL_PRODUCT && gpu_is_dense(&args->lines)) {
        kernel = kernel == GPU_KERNEL_SUM ? GPU_KERNEL_SUM_DENSE : GPU_KERNEL_BEST_DENSE;
    }
    return gpu_launch(call->context, kernel, args->lines.x.dtype, args->lines.tasks, args,
                      sizeof *args);
}

tn_status gpu_reduce(const tn_call *call, gpu_kernel kernel, const tn_operand *x,
                     gpu_reduce_args *args)
{
    args->lines = gpu_cut_lines(call, x);
    if (args->lines.parts == 1) {
        return launch(call, kernel, args);
    }
    const tn_dtype dtype = kernel == GPU_KERNEL_BEST ? x->dtype : accumulator(x->dtype);
    tn_operand results, places = {0};
    tn_status status = scratch_per_part(call, &args->lines, dtype, &results);
    if (args->indices) {
        GPU_THEN(status, scratch_per_part(call, &args->lines, TN_I64, &places));
    }
    if (status != TN_OK) {
        return status;
    }
    gpu_reduce_args first = *args;
    first.out = gpu_array_of(&results);
    first.indices = places.buffer;
    first.divisor = 1;
    first.count = NULL;
    args->term = GPU_TERM_VALUE;
    args->centres = NULL;
    args->places = places.buffer;
    status = launch(call, kernel, &first);
    GPU_THEN(status, gpu_reduce(call, kernel, &results, args));
    return status;
}

/* Two passes, since the mean square less the squared mean cancels. */
static tn_status variance(const tn_call *call, const tn_operand *x, gpu_reduce_args *args)
{
    const double freedom = (double)x->dims[1] - call->attrs->correction;
    tn_operand means;
    tn_status status =
        gpu_scratch(call, accumulator(x->dtype), 1, &call->outputs[0]->count, &means);
    if (status != TN_OK) {
        return status;
    }
    gpu_reduce_args first = {.out = gpu_array_of(&means), .divisor = (double)x->dims[1]};
    status = gpu_reduce(call, GPU_KERNEL_SUM, x, &first);
    args->term = GPU_TERM_DEVIATION;
    args->centres = means.buffer;
    args->divisor = freedom < 0 ? 0 : freedom;
    GPU_THEN(status, gpu_reduce(call, GPU_KERNEL_SUM, x, args));
    return status;
}

tn_status gpu_op_reduce(const tn_call *call)
{
    const tn_operand *x = call->inputs[0];
    const tn_op op = call->op;
    gpu_reduce_args args = {.out = gpu_array_of(call->outputs[0]),
                            .divisor = op == TN_OP_MEAN ? (double)x->dims[1] : 1,
                            .invert = op == TN_OP_MIN || op == TN_OP_ARGMIN || op == TN_OP_ALL};
    switch (op) {
    case TN_OP_VAR:
        return variance(call, x, &args);
    case TN_OP_PROD:
        return gpu_reduce(call, GPU_KERNEL_PRODUCT, x, &args);
    case TN_OP_ARGMAX:
    case TN_OP_ARGMIN:
        args.indices = args.out.data;
        args.out.data = NULL;
        return gpu_reduce(call, GPU_KERNEL_BEST, x, &args);
    case TN_OP_MAX:
    case TN_OP_MIN:
        return gpu_reduce(call, GPU_KERNEL_BEST, x, &args);
    case TN_OP_ANY:
        args.term = GPU_TERM_TRUE;
        return gpu_reduce(call, GPU_KERNEL_SUM, x, &args);
    case TN_OP_ALL:
        args.term = GPU_TERM_FALSE;
        return gpu_reduce(call, GPU_KERNEL_SUM, x, &args);
    case TN_OP_SUM:
    case TN_OP_MEAN:
        args.term = GPU_TERM_VALUE;
        return gpu_reduce(call, GPU_KERNEL_SUM, x, &args);
    default:
        return TN_DECLINED;
    }
}

/* A line in parts needs what each part starts from: the scan of the parts' totals. */
static tn_status find_carries(const tn_call *call, gpu_scan_args *scan)
{
    const tn_dtype dtype = accumulator(scan->lines.x.dtype);
    tn_operand totals, carries;
    tn_status status = scratch_per_part(call, &scan->lines, dtype, &totals);
    GPU_THEN(status, scratch_per_part(call, &scan->lines, dtype, &carries));
    if (status != TN_OK) {
        return status;
    }
    gpu_reduce_args args = {.lines = scan->lines, .out = gpu_array_of(&totals), .divisor = 1};
    status = launch(call, scan->op == TN_OP_CUMSUM ? GPU_KERNEL_SUM : GPU_KERNEL_PRODUCT, &args);
    GPU_THEN(status, gpu_scan(call, scan->op, &totals, carries.buffer));
    scan->carries = carries.buffer;
    return status;
}

tn_status gpu_scan(const tn_call *call, tn_op op, const tn_operand *x, void *out)
{
    gpu_scan_args args = {.lines = gpu_cut_lines(call, x), .out = out, .op = op};
    tn_status status = args.lines.parts > 1 ? find_carries(call, &args) : TN_OK;
    GPU_THEN(status, gpu_launch(call->context, GPU_KERNEL_SCAN, x->dtype, args.lines.tasks, &args,
                                sizeof args));
    return status;
}

tn_status gpu_op_scan(const tn_call *call)
{
    return gpu_scan(call, call->op, call->inputs[0], gpu_data(call->outputs[0]));
}
