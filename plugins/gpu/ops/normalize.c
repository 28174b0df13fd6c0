/* softmax, the norms and cross_entropy. */
#include "ops/lines.h"
#include "ops/ops.h"

/* One block takes a whole line. Past this length the core's composition is both faster and more
 * accurate, since its reductions cut lines into parts. */
enum { LONGEST_LINE = 1 << 20 };

static tn_status launch(const tn_call *call, gpu_kernel kernel, gpu_normalize_args *args)
{
    args->op = call->op;
    return gpu_launch(call->context, kernel, args->lines.x.dtype, args->lines.tasks, args,
                      sizeof *args);
}

static gpu_lines rows_of(const tn_operand *matrix)
{
    tn_operand x = *matrix;
    x.dims[2] = x.strides[2] = 1;
    return gpu_whole_lines(&x);
}

tn_status gpu_op_softmax(const tn_call *call)
{
    gpu_normalize_args args = {.lines = gpu_whole_lines(call->inputs[0]),
                               .out = gpu_data(call->outputs[0])};
    return args.lines.length > LONGEST_LINE ? TN_DECLINED : launch(call, GPU_KERNEL_SOFTMAX, &args);
}

tn_status gpu_op_norm(const tn_call *call)
{
    const tn_operand *weight = gpu_optional(call, 1), *bias = gpu_optional(call, 2);
    gpu_normalize_args args = {.lines = rows_of(call->inputs[0]),
                               .out = gpu_data(call->outputs[0]),
                               .weight = gpu_data(weight),
                               .weight_step = weight ? weight->strides[0] : 0,
                               .bias = gpu_data(bias),
                               .bias_step = bias ? bias->strides[0] : 0,
                               .eps = call->attrs->eps};
    return args.lines.length > LONGEST_LINE ? TN_DECLINED : launch(call, GPU_KERNEL_NORM, &args);
}

tn_status gpu_op_cross_entropy(const tn_call *call)
{
    const tn_operand *logits = call->inputs[0], *classes = call->inputs[1];
    if (logits->dims[1] > LONGEST_LINE) {
        return TN_DECLINED;
    }
    tn_operand losses;
    tn_status status = gpu_scratch(call, gpu_compute_dtype(logits->dtype), 3,
                                   (int64_t[]){1, logits->dims[0], 1}, &losses);
    if (status != TN_OK) {
        return status;
    }
    gpu_normalize_args args = {.lines = rows_of(logits),
                               .out = losses.buffer,
                               .classes = gpu_data(classes),
                               .class_step = classes->strides[0],
                               .report = gpu_begin_report(call)};
    gpu_reduce_args mean = {.out = gpu_array_of(call->outputs[0]), .divisor = (double)losses.count};
    status = launch(call, GPU_KERNEL_SOFTMAX, &args);
    GPU_THEN(status, gpu_reduce(call, GPU_KERNEL_SUM, &losses, &mean));
    return gpu_end_report(call, status);
}
