/* Which function serves which op. Each op is named, so one that a later release adds is left to its
 * composition or to the host. */
#include "host/device.h"
#include "host/process.h"
#include "ops/ops.h"

typedef struct kernel_group {
    const tn_op *ops; /* ends with TN_OP_NONE */
    tn_kernel_fn function;
    uint32_t flags;
    tn_dtype_set dtypes, to_dtypes;
} kernel_group;

enum {
    DENSE = TN_KERNEL_NONE,
    STRIDED = TN_KERNEL_STRIDED,
    IMMEDIATE = TN_KERNEL_STRIDED | TN_KERNEL_IMMEDIATE
};

#define OPS(...) ((const tn_op[]){__VA_ARGS__, TN_OP_NONE})

static const kernel_group groups[] = {
    {OPS(TN_OP_EXP, TN_OP_LOG, TN_OP_SQRT, TN_OP_RSQRT, TN_OP_RECIP, TN_OP_TANH, TN_OP_ERF,
         TN_OP_SIGMOID, TN_OP_SILU, TN_OP_GELU, TN_OP_DIV),
     gpu_op_common_function, IMMEDIATE, TN_DTYPES_FLOAT, 0},
    {OPS(TN_OP_EXPM1, TN_OP_LOG1P, TN_OP_LOG2, TN_OP_SIN, TN_OP_COS, TN_OP_TAN, TN_OP_ASIN,
         TN_OP_ACOS, TN_OP_ATAN, TN_OP_SINH, TN_OP_COSH, TN_OP_ASINH, TN_OP_ACOSH, TN_OP_ATANH,
         TN_OP_SOFTPLUS, TN_OP_FLOOR_DIV, TN_OP_REM, TN_OP_POW, TN_OP_ATAN2),
     gpu_op_rare_function, IMMEDIATE, TN_DTYPES_FLOAT, 0},
    {OPS(TN_OP_FLOOR, TN_OP_CEIL, TN_OP_ROUND, TN_OP_TRUNC, TN_OP_LEAKY_RELU), gpu_op_arithmetic,
     IMMEDIATE, TN_DTYPES_FLOAT, 0},
    {OPS(TN_OP_ABS, TN_OP_NEG, TN_OP_SIGN, TN_OP_SQUARE, TN_OP_RELU, TN_OP_ADD, TN_OP_SUB,
         TN_OP_MUL),
     gpu_op_arithmetic, IMMEDIATE, TN_DTYPES_NUMERIC, 0},
    {OPS(TN_OP_MAXIMUM, TN_OP_MINIMUM), gpu_op_arithmetic, IMMEDIATE, TN_DTYPES_ORDERED, 0},
    {OPS(TN_OP_DIV, TN_OP_FLOOR_DIV, TN_OP_REM, TN_OP_POW, TN_OP_SHL, TN_OP_SHR), gpu_op_arithmetic,
     IMMEDIATE, TN_DTYPES_INT, 0},
    {OPS(TN_OP_NOT, TN_OP_AND, TN_OP_OR, TN_OP_XOR), gpu_op_arithmetic, IMMEDIATE,
     TN_DTYPES_BITWISE, 0},
    {OPS(TN_OP_ISNAN, TN_OP_ISINF), gpu_op_compare, IMMEDIATE, TN_DTYPES_FLOAT, 0},
    {OPS(TN_OP_EQ, TN_OP_NE, TN_OP_LT, TN_OP_LE, TN_OP_GT, TN_OP_GE), gpu_op_compare, IMMEDIATE,
     TN_DTYPES_ORDERED, 0},
    {OPS(TN_OP_SIGNBIT, TN_OP_COPYSIGN, TN_OP_NEXTAFTER), gpu_op_float_bits, STRIDED,
     TN_DTYPES_FLOAT, 0},
    {OPS(TN_OP_WHERE), gpu_op_where, STRIDED, TN_DTYPES_UNPACKED, 0},
    {OPS(TN_OP_CLIP), gpu_op_clip, STRIDED, TN_DTYPES_NUMERIC, 0},
    {OPS(TN_OP_CAST), gpu_op_cast, STRIDED, TN_DTYPES_PLAIN, TN_DTYPES_PLAIN},
    {OPS(TN_OP_SUM, TN_OP_PROD, TN_OP_MAX, TN_OP_MIN, TN_OP_ANY, TN_OP_ALL, TN_OP_ARGMAX,
         TN_OP_ARGMIN),
     gpu_op_reduce, STRIDED, TN_DTYPES_ORDERED, 0},
    {OPS(TN_OP_MEAN, TN_OP_VAR), gpu_op_reduce, STRIDED, TN_DTYPES_FLOAT, 0},
    {OPS(TN_OP_CUMSUM, TN_OP_CUMPROD), gpu_op_scan, STRIDED, TN_DTYPES_ORDERED, 0},
    {OPS(TN_OP_SORT, TN_OP_ARGSORT, TN_OP_TOPK), gpu_op_sort, STRIDED, TN_DTYPES_ORDERED, 0},
    {OPS(TN_OP_SOFTMAX, TN_OP_LOG_SOFTMAX), gpu_op_softmax, STRIDED, TN_DTYPES_FLOAT, 0},
    {OPS(TN_OP_TAKE, TN_OP_GATHER), gpu_op_gather, STRIDED, TN_DTYPES_UNPACKED, 0},
    {OPS(TN_OP_SCATTER), gpu_op_scatter, STRIDED, TN_DTYPES_UNPACKED, 0},
    {OPS(TN_OP_INDEX_ADD), gpu_op_scatter, STRIDED, TN_DTYPES_NUMERIC, 0},
    {OPS(TN_OP_INDEX_ASSIGN), gpu_op_index_assign, STRIDED, TN_DTYPES_UNPACKED, 0},
    {OPS(TN_OP_NONZERO), gpu_op_nonzero, DENSE, TN_DTYPES_ORDERED, 0},
    {OPS(TN_OP_TRIL, TN_OP_TRIU), gpu_op_triangle, STRIDED, TN_DTYPES_UNPACKED, 0},
    {OPS(TN_OP_MATMUL), gpu_op_matmul, STRIDED, TN_DTYPES_NUMERIC, 0},
    {OPS(TN_OP_LINEAR), gpu_op_linear, STRIDED, TN_DTYPES_NUMERIC, 0},
    {OPS(TN_OP_LAYER_NORM, TN_OP_RMS_NORM), gpu_op_norm, STRIDED, TN_DTYPES_FLOAT, 0},
    {OPS(TN_OP_ATTENTION, TN_OP_ATTENTION_UP_TO), gpu_op_attention, STRIDED, TN_DTYPES_FLOAT, 0},
    {OPS(TN_OP_ATTENTION_GRADIENT), gpu_op_attention_gradient, STRIDED, TN_DTYPES_FLOAT, 0},
    {OPS(TN_OP_ROPE), gpu_op_rope, STRIDED, TN_DTYPES_FLOAT, 0},
    {OPS(TN_OP_CONV2D), gpu_op_conv2d, DENSE, TN_DTYPES_FLOAT, 0},
    {OPS(TN_OP_MAX_POOL2D, TN_OP_AVG_POOL2D), gpu_op_pool, DENSE, TN_DTYPES_FLOAT, 0},
    {OPS(TN_OP_CONV2D_INPUT_GRADIENT), gpu_op_conv2d_input_gradient, DENSE, TN_DTYPES_FLOAT, 0},
    {OPS(TN_OP_CONV2D_WEIGHT_GRADIENT), gpu_op_conv2d_weight_gradient, DENSE, TN_DTYPES_FLOAT, 0},
    {OPS(TN_OP_MAX_POOL2D_GRADIENT, TN_OP_AVG_POOL2D_GRADIENT), gpu_op_pool_gradient, DENSE,
     TN_DTYPES_FLOAT, 0},
    {OPS(TN_OP_CROSS_ENTROPY), gpu_op_cross_entropy, STRIDED, TN_DTYPES_FLOAT, 0},
    {OPS(TN_OP_UNIFORM, TN_OP_NORMAL, TN_OP_UNIFORM_FROM, TN_OP_NORMAL_FROM), gpu_op_random, DENSE,
     TN_DTYPES_FLOAT, 0},
    {OPS(TN_OP_QUANTIZE), gpu_op_quantize, DENSE, TN_DTYPES_FLOAT, 0},
    {OPS(TN_OP_DEQUANTIZE), gpu_op_dequantize, DENSE, TN_DTYPES_QUANTIZED, TN_DTYPES_FLOAT},
    {OPS(TN_OP_LINEAR, TN_OP_MATMUL), gpu_op_quantized_product, DENSE, TN_DTYPES_QUANTIZED,
     TN_DTYPES_FLOAT},
    /* Packed dtypes are always dense, and the core copies them as bytes. */
    {OPS(TN_OP_ASSIGN), gpu_op_assign, IMMEDIATE, TN_DTYPES_UNPACKED, 0},
};

/* The minor version of the plugin ABI whose attributes these kernels know. */
enum { KNOWN_ABI_MINOR = 1 };

tn_kernel_fn gpu_function_for(tn_op op, tn_dtype dtype)
{
    for (size_t i = 0; i < sizeof groups / sizeof groups[0]; i++) {
        for (const tn_op *each = groups[i].ops; *each != TN_OP_NONE; each++) {
            if (*each == op && gpu_dtype_in(dtype, groups[i].dtypes)) {
                return groups[i].function;
            }
        }
    }
    return NULL;
}

static tn_status run(const tn_call *call)
{
    int token = 0;
    tn_status status = gpu_enter(call->context, &token);
    if (status == TN_OK) {
        status = ((const kernel_group *)call->data)->function(call);
        gpu_driver_leave(token);
    }
    return status;
}

static tn_status add_group(tn_device *device, const kernel_group *group, tn_dtype_set dtypes,
                           tn_precision precision)
{
    tn_kernel kernel = {.size = sizeof kernel,
                        .dtypes = dtypes,
                        .to_dtypes = group->to_dtypes,
                        .flags = group->flags,
                        .function = run,
                        .data = group,
                        .abi_minor = KNOWN_ABI_MINOR,
                        .precision = precision};
    tn_status status = TN_OK;
    for (const tn_op *op = group->ops; *op != TN_OP_NONE; op++) {
        kernel.op = *op;
        GPU_THEN(status, gpu_host->add_kernel(device, &kernel));
    }
    return status;
}

/* The dtypes for which a group may give the BLAS library products of f32. */
static tn_dtype_set multiplied_in_f32(const kernel_group *group)
{
    const tn_kernel_fn function = group->function;
    if (function == gpu_op_matmul || function == gpu_op_linear || function == gpu_op_conv2d) {
        return TN_DTYPE_BIT(TN_F32);
    }
    const bool widens = function == gpu_op_attention || function == gpu_op_attention_gradient ||
                        function == gpu_op_conv2d_input_gradient ||
                        function == gpu_op_conv2d_weight_gradient ||
                        function == gpu_op_quantized_product;
    return widens ? group->dtypes & ~TN_DTYPE_BIT(TN_F64) : 0;
}

/* Below `reduced`, the key tf32 is the user's own permission, so those kernels stay listed. */
tn_status gpu_list_kernels(const tn_context *at, tn_device *device)
{
    bool reduces = gpu_is_reduced(at) && gpu_uses_tf32(at);
    tn_status status = TN_OK;
    for (size_t i = 0; i < sizeof groups / sizeof groups[0]; i++) {
        const kernel_group *group = &groups[i];
        tn_dtype_set loose = reduces ? multiplied_in_f32(group) : 0;
        if (loose) {
            GPU_THEN(status, add_group(device, group, loose, TN_PRECISION_REDUCED));
        }
        if (group->dtypes & ~loose) {
            GPU_THEN(status, add_group(device, group, group->dtypes & ~loose, TN_PRECISION_STRICT));
        }
    }
    return status;
}
