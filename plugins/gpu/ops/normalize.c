/* softmax, the norms and cross_entropy. */
#include "ops/lines.h"
#include "ops/ops.h"

/* One block takes a whole line. Past this length the core's composition is both faster and more
 * accurate, since its reductions cut lines into parts. */
enum { LONGEST_LINE = 1 << 20 };

/* Runs on input 0, which is [outer, length, inner] or [outer, length]. */
static tn_status launch(const tn_call *call, bool is_norm, gpu_normalize_args *args)
{
    tn_operand x = *call->inputs[0];
    if (x.rank == 2) {
        x.dims[2] = x.strides[2] = 1;
    }
    if (x.dims[1] > LONGEST_LINE) {
        return TN_DECLINED;
    }
    gpu_kernel kernel = is_norm ? GPU_KERNEL_NORM : GPU_KERNEL_SOFTMAX;
    args->op = call->op;
    args->lines = gpu_whole_lines(&x, GPU_LINE_SHARE);
    if (gpu_is_dense(&args->lines) && gpu_is_dense_row(args->out, 1) &&
        gpu_is_dense_row(args->weight, args->weight_step) &&
        gpu_is_dense_row(args->bias, args->bias_step)) {
        kernel = is_norm ? GPU_KERNEL_NORM_DENSE : GPU_KERNEL_SOFTMAX_DENSE;
        args->lines = gpu_whole_lines(&x, x.bits < 64 ? GPU_LINE_HELD : GPU_LINE_SHARE);
    }
    return gpu_launch(call->context, kernel, x.dtype, args->lines.tasks, args, sizeof *args);
}

tn_status gpu_op_softmax(const tn_call *call)
{
    return launch(call, false, &(gpu_normalize_args){.out = gpu_data(call->outputs[0])});
}

tn_status gpu_op_norm(const tn_call *call)
{
    const tn_operand *weight = gpu_optional(call, 1), *bias = gpu_optional(call, 2);
    gpu_normalize_args args = {.out = gpu_data(call->outputs[0]),
                               .weight = gpu_data(weight),
                               .weight_step = weight ? weight->strides[0] : 0,
                               .bias = gpu_data(bias),
                               .bias_step = bias ? bias->strides[0] : 0,
                               .eps = call->attrs->eps};
    return launch(call, true, &args);
}

tn_status gpu_op_cross_entropy(const tn_call *call)
{
    const tn_operand *logits = call->inputs[0], *classes = call->inputs[1];
    tn_operand losses;
    tn_status status = gpu_scratch(call, gpu_compute_dtype(logits->dtype), 3,
                                   (int64_t[]){1, logits->dims[0], 1}, &losses);
    if (status != TN_OK) {
        return status;
    }
    gpu_normalize_args args = {.out = losses.buffer,
                               .classes = gpu_data(classes),
                               .class_step = classes->strides[0],
                               .report = gpu_begin_report(call)};
    gpu_reduce_args mean = {.out = gpu_array_of(call->outputs[0]), .divisor = (double)losses.count};
    status = launch(call, false, &args);
    GPU_THEN(status, gpu_reduce(call, GPU_KERNEL_SUM, &losses, &mean));
    return gpu_end_report(call, status);
}
