/* quantize, dequantize, and products with a quantized matrix. */
#include "ops/matmul.h"
#include "ops/ops.h"

enum {
    MOST_ROWS = 8,           /* with more, expanding the matrix for the BLAS library is faster */
    MOST_EXPANDED = 1 << 20, /* elements of the matrix at a time, unless one row has more */
    LANES_PER_RESULT = 32
};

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

static tn_status expand(const tn_call *call, tn_dtype dtype, gpu_quantized_args *args)
{
    const bool codes = tn_scheme_has_codes(call->attrs->scheme);
    return launch_on_groups(call, codes ? GPU_KERNEL_DEQUANTIZE_CODES : GPU_KERNEL_DEQUANTIZE,
                            dtype, args);
}

tn_status gpu_op_dequantize(const tn_call *call)
{
    const tn_operand *out = call->outputs[0];
    gpu_quantized_args args;
    return describe(call, call->inputs[0], call->inputs[1], out->dims[1], &args)
               ? expand(call, out->dtype, &args)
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
    args.x = gpu_data(x);
    args.x_stride = x->dims[1];
    args.largest = largest.buffer;
    status = gpu_clear(call, &largest);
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
    return (args->scheme == TN_SCHEME_Q8 || args->scheme == TN_SCHEME_Q4) &&
           args->length % GPU_QUANTIZED_GROUP == 0 && args->block % GPU_QUANTIZED_GROUP == 0 &&
           args->groups > 0 &&
           ((uintptr_t)args->values.data | (uintptr_t)args->byte_stride) % args->values.bits == 0 &&
           ((uintptr_t)args->x | (uintptr_t)x_row_bytes) % GPU_VECTOR_BYTES == 0;
}

/* A product's plain operands, and room for some rows of the matrix, all in the compute type. */
typedef struct wide_operands {
    tn_operand x, bias, sums, rows;
} wide_operands;

/* For linear the rows give some columns of the result, and for matmul one term of all of it. */
static tn_status multiply_by_rows(const tn_call *call, const wide_operands *wide, int64_t first,
                                  int64_t count)
{
    const int64_t length = wide->rows.dims[1], skipped = first * (wide->x.bits / 8);
    gpu_product product = {.a = {gpu_data(&wide->x), wide->x.dims[1], 1, {0, 0}},
                           .b = {wide->rows.buffer, length, 1, {0, 0}},
                           .c = {wide->sums.buffer, wide->sums.dims[1], 1, {0, 0}},
                           .m = wide->x.dims[0],
                           .n = length,
                           .k = count,
                           .batch = {1, 1},
                           .dtype = wide->x.dtype};
    if (call->op == TN_OP_MATMUL) {
        product.a.data = (char *)product.a.data + skipped;
        product.bias = first > 0 ? product.c : product.bias;
        return gpu_multiply(call, &product);
    }
    product.b = gpu_transposed(product.b);
    product.c.data = (char *)product.c.data + skipped;
    product.n = count;
    product.k = length;
    if (wide->bias.buffer) {
        product.bias = (gpu_matrix){.data = (char *)gpu_data(&wide->bias) + skipped, .column = 1};
    }
    return gpu_multiply(call, &product);
}

static tn_status multiply_in_pieces(const tn_call *call, const gpu_quantized_args *whole)
{
    const tn_operand *bias = gpu_optional(call, 3), *out = call->outputs[0];
    const int64_t step = gpu_even_piece(whole->rows, MOST_EXPANDED / whole->length);
    wide_operands wide = {0};
    tn_status status = gpu_widened(call, call->inputs[0], &wide.x);
    GPU_THEN(status, bias ? gpu_widened(call, bias, &wide.bias) : TN_OK);
    GPU_THEN(status, gpu_begin_sums(call, out, &wide.sums));
    GPU_THEN(status,
             gpu_scratch(call, wide.x.dtype, 2, (int64_t[]){step, whole->length}, &wide.rows));
    for (int64_t first = 0; first < whole->rows && status == TN_OK; first += step) {
        gpu_quantized_args piece = *whole;
        piece.values.data = (char *)piece.values.data + first * piece.byte_stride;
        piece.scales.data =
            (char *)piece.scales.data + first * piece.scale_stride * (piece.scales.bits / 8);
        piece.rows = gpu_min(step, whole->rows - first);
        piece.out = wide.rows.buffer;
        status = expand(call, wide.x.dtype, &piece);
        GPU_THEN(status, multiply_by_rows(call, &wide, first, piece.rows));
    }
    GPU_THEN(status, gpu_end_sums(call, out, &wide.sums));
    return status;
}

tn_status gpu_op_quantized_product(const tn_call *call)
{
    const tn_operand *x = call->inputs[0], *bias = gpu_optional(call, 3), *out = call->outputs[0];
    const bool linear = call->op == TN_OP_LINEAR;
    gpu_quantized_args args;
    if (!describe(call, call->inputs[1], call->inputs[2], (linear ? x : out)->dims[1], &args)) {
        return TN_DECLINED;
    }
    if (x->dims[0] > MOST_ROWS) {
        return multiply_in_pieces(call, &args);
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
    static const gpu_kernel kernels[2][2] = {
        {GPU_KERNEL_QUANTIZED_MATMUL, GPU_KERNEL_QUANTIZED_LINEAR},
        {GPU_KERNEL_CODES_MATMUL, GPU_KERNEL_CODES_LINEAR}};
    return gpu_launch(call->context, kernels[tn_scheme_has_codes(call->attrs->scheme)][linear],
                      x->dtype, blocks, &args, sizeof args);
}
