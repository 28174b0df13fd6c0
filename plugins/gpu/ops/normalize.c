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

static tn_status scratch_line(const tn_call *call, int64_t length, tn_operand *made)
{
    return gpu_scratch(call, gpu_compute_dtype(call->inputs[0]->dtype), 3,
                       (int64_t[]){1, length, 1}, made);
}

/* The rows that are not padding are counted on the device, so the host does not wait for them. */
tn_status gpu_op_cross_entropy(const tn_call *call)
{
    const tn_operand *classes = call->inputs[1];
    const int64_t rows = call->inputs[0]->dims[0];
    const bool has_padding = TN_HAS_FIELD(call->attrs, tn_attrs, ignore_index) &&
                             call->attrs->ignore_index.type != TN_SCALAR_NONE;
    tn_operand losses, counted = {0}, count = {0};
    tn_status status = scratch_line(call, rows, &losses);
    if (has_padding) {
        GPU_THEN(status, scratch_line(call, rows, &counted));
        GPU_THEN(status, scratch_line(call, 1, &count));
    }
    if (status != TN_OK) {
        return status;
    }
    gpu_normalize_args args = {.out = losses.buffer,
                               .classes = gpu_data(classes),
                               .counted = counted.buffer,
                               .class_step = classes->strides[0],
                               .ignored = has_padding ? call->attrs->ignore_index.integer : 0,
                               .report = gpu_begin_report(call)};
    status = launch(call, false, &args);
    if (has_padding) {
        gpu_reduce_args total = {.out = gpu_array_of(&count), .divisor = 1};
        GPU_THEN(status, gpu_reduce(call, GPU_KERNEL_SUM, &counted, &total));
    }
    gpu_reduce_args mean = {
        .out = gpu_array_of(call->outputs[0]), .divisor = (double)rows, .count = count.buffer};
    GPU_THEN(status, gpu_reduce(call, GPU_KERNEL_SUM, &losses, &mean));
    return gpu_end_report(call, status);
}
