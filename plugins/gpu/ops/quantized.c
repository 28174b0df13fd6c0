/* quantize, dequantize, and products of a few rows with a quantized matrix. */
#include "ops/operand.h"
#include "ops/ops.h"

/* With more rows, expanding the matrix for the BLAS library is faster, and the core does that. It
 * does so too for the schemes that have codes. */
enum { MOST_ROWS = 8, LANES_PER_RESULT = 32 };

#define SCHEME_ROW(id, name, number, bits, values, scales) [number] = {bits, TN_##values},
static const struct {
    int32_t bits;
    tn_dtype values;
} schemes[] = {TN_SCHEME_TABLE(SCHEME_ROW)};

/* False for a call that the kernels cannot take. */
static bool describe(const tn_call *call, const tn_operand *bytes, const tn_operand *scales,
                     int64_t length, gpu_quantized_args *args)
{
    const tn_scheme scheme = call->attrs->scheme;
    if (scheme >= TN_SCHEME_COUNT || length > INT32_MAX) {
        return false;
    }
    const int32_t bits =
        tn_scheme_has_codes(scheme) ? (int32_t)call->attrs->bits : schemes[scheme].bits;
    *args =
        (gpu_quantized_args){.scheme = scheme,
                             .values = {gpu_data(bytes), schemes[scheme].values, bits},
                             .scales = gpu_array_of(scales),
                             .out = gpu_data(call->outputs[0]),
                             .rows = bytes->dims[0],
                             .row_bytes = bytes->dims[1],
                             .byte_stride = bytes->strides[0],
                             .scale_stride = scales->dims[0] > 1 ? scales->strides[0] : 0,
                             .length = (uint32_t)length,
                             .groups = (uint32_t)gpu_ceil_div(length, GPU_QUANTIZED_GROUP),
                             .block = (uint32_t)(call->attrs->block ? call->attrs->block : length)};
    return true;
}

static tn_status launch_on_groups(const tn_call *call, gpu_kernel kernel, tn_dtype dtype,
                                  gpu_quantized_args *args)
{
    return gpu_launch(call->context, kernel, dtype,
                      gpu_ceil_div(args->rows * args->groups, GPU_BLOCK), args, sizeof *args);
}

tn_status gpu_op_dequantize(const tn_call *call)
{
    const tn_operand *out = call->outputs[0];
    gpu_quantized_args args;
    return describe(call, call->inputs[0], call->inputs[1], out->dims[1], &args)
               ? launch_on_groups(call,
                                  tn_scheme_has_codes(call->attrs->scheme)
                                      ? GPU_KERNEL_DEQUANTIZE_CODES
                                      : GPU_KERNEL_DEQUANTIZE,
                                  out->dtype, &args)
               : TN_DECLINED;
}

tn_status gpu_op_quantize(const tn_call *call)
{
    const tn_operand *x = call->inputs[0], *scales = call->outputs[1];
    gpu_quantized_args args;
    if (!describe(call, call->outputs[0], scales, x->dims[1], &args)) {
        return TN_DECLINED;
    }
    tn_operand largest;
    const bool codes = tn_scheme_has_codes(call->attrs->scheme);
    const int64_t blocks = scales->dims[0] * gpu_ceil_div(args.length, args.block);
    tn_status status =
        gpu_scratch(call, TN_U32, 1, &(int64_t){codes ? 2 * blocks : blocks}, &largest);
    if (status != TN_OK) {
        return status;
    }
    const tn_operand zero = {.dtype = TN_U32, .rank = 1, .bits = 32, .immediate = &(uint32_t){0}};
    args.x = gpu_data(x);
    args.x_stride = x->dims[1];
    args.largest = largest.buffer;
    status = gpu_copy(call, &largest, &zero);
    GPU_THEN(status,
             launch_on_groups(call, codes ? GPU_KERNEL_FIND_RANGES : GPU_KERNEL_FIND_LARGEST,
                              x->dtype, &args));
    GPU_THEN(status, launch_on_groups(call, codes ? GPU_KERNEL_QUANTIZE_CODES : GPU_KERNEL_QUANTIZE,
                                      x->dtype, &args));
    return status;
}

/* Whether the groups of a q8 or q4 matrix and of x are all whole and aligned, with one scale each.
 */
static bool is_dense(const gpu_quantized_args *args, const tn_operand *x)
{
    const int64_t x_row_bytes = args->x_stride * x->bits / 8;
    return args->scales.dtype == TN_F32 && args->length % GPU_QUANTIZED_GROUP == 0 &&
           args->block % GPU_QUANTIZED_GROUP == 0 && args->groups > 0 &&
           ((uintptr_t)args->values.data | (uintptr_t)args->byte_stride) % args->values.bits == 0 &&
           ((uintptr_t)args->x | (uintptr_t)x_row_bytes) % GPU_VECTOR_BYTES == 0;
}

tn_status gpu_op_quantized_product(const tn_call *call)
{
    const tn_operand *x = call->inputs[0], *bias = gpu_optional(call, 3), *out = call->outputs[0];
    const bool linear = call->op == TN_OP_LINEAR;
    gpu_quantized_args args;
    if (x->dims[0] > MOST_ROWS || tn_scheme_has_codes(call->attrs->scheme) ||
        !describe(call, call->inputs[1], call->inputs[2], (linear ? x : out)->dims[1], &args)) {
        return TN_DECLINED;
    }
    args.x = gpu_data(x);
    args.x_rows = x->dims[0];
    args.x_stride = x->strides[0];
    args.bias = gpu_data(bias);
    if (linear && is_dense(&args, x)) {
        const int64_t tasks = gpu_ceil_div(args.rows, GPU_QUANTIZED_HEIGHT) * args.x_rows;
        return gpu_launch(call->context, GPU_KERNEL_QUANTIZED_LINEAR_DENSE, x->dtype,
                          gpu_ceil_div(tasks, GPU_BLOCK / LANES_PER_RESULT), &args, sizeof args);
    }
    const int64_t blocks =
        linear ? gpu_ceil_div(out->count, GPU_BLOCK / LANES_PER_RESULT)
               : args.x_rows * gpu_ceil_div(args.groups, 1 << GPU_QUANTIZED_STRIP_LOG2);
    return gpu_launch(call->context,
                      linear ? GPU_KERNEL_QUANTIZED_LINEAR : GPU_KERNEL_QUANTIZED_MATMUL, x->dtype,
                      blocks, &args, sizeof args);
}
