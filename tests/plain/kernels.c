#include "plain.h"

#define CASTS (TN_DTYPES_HALF | TN_DTYPE_BIT(TN_I32) | TN_DTYPE_BIT(TN_BOOL))

enum { BASIC = true, COMPOSABLE = false };

/* Each row stands for the ops from `first` to `last`. */
static const struct row {
    tn_op first, last;
    bool basic;
    tn_kernel_fn function;
    tn_dtype_set dtypes, to_dtypes;
} rows[] = {
    {TN_OP_EXP, TN_OP_SQRT, BASIC, loop_unary, F32},
    {TN_OP_RSQRT, TN_OP_RECIP, COMPOSABLE, loop_unary, F32},
    {TN_OP_SIN, TN_OP_ABS, BASIC, loop_unary, F32},
    {TN_OP_NEG, TN_OP_GELU, COMPOSABLE, loop_unary, F32},
    {TN_OP_ADD, TN_OP_DIV, BASIC, loop_binary, F32},
    {TN_OP_POW, TN_OP_ATAN2, BASIC, loop_binary, F32},
    {TN_OP_ISNAN, TN_OP_ISINF, COMPOSABLE, loop_test, F32},
    {TN_OP_EQ, TN_OP_GE, BASIC, loop_test, F32},
    {TN_OP_WHERE, TN_OP_WHERE, BASIC, loop_where, TN_DTYPES_UNPACKED},
    {TN_OP_CLIP, TN_OP_CLIP, COMPOSABLE, loop_unary, F32},
    {TN_OP_CAST, TN_OP_CAST, BASIC, loop_cast, F32, F32 | CASTS},
    {TN_OP_CAST, TN_OP_CAST, BASIC, loop_cast, CASTS, F32},
    {TN_OP_SUM, TN_OP_PROD, BASIC, loop_reduce, F32},
    {TN_OP_MEAN, TN_OP_MEAN, COMPOSABLE, loop_reduce, F32},
    {TN_OP_MAX, TN_OP_MIN, BASIC, loop_reduce, F32},
    {TN_OP_VAR, TN_OP_VAR, COMPOSABLE, loop_reduce, F32},
    {TN_OP_ARGMAX, TN_OP_ARGMIN, BASIC, loop_arg_reduce, F32},
    {TN_OP_CUMSUM, TN_OP_CUMPROD, BASIC, loop_scan, F32},
    {TN_OP_SORT, TN_OP_TOPK, BASIC, loop_sort, F32},
    {TN_OP_SOFTMAX, TN_OP_LOG_SOFTMAX, COMPOSABLE, loop_softmax, F32},
    {TN_OP_TAKE, TN_OP_TAKE, BASIC, loop_pick, TN_DTYPES_UNPACKED},
    {TN_OP_INDEX_ADD, TN_OP_INDEX_ADD, BASIC, loop_put, F32},
    {TN_OP_GATHER, TN_OP_GATHER, BASIC, loop_pick, TN_DTYPES_UNPACKED},
    {TN_OP_SCATTER, TN_OP_SCATTER, BASIC, loop_put, F32},
    {TN_OP_NONZERO, TN_OP_NONZERO, BASIC, loop_nonzero, TN_DTYPE_BIT(TN_BOOL)},
    {TN_OP_TRIL, TN_OP_TRIU, BASIC, loop_triangle, F32},
    {TN_OP_MATMUL, TN_OP_MATMUL, BASIC, loop_matmul, F32},
    {TN_OP_LINEAR, TN_OP_LINEAR, COMPOSABLE, loop_linear, F32},
    {TN_OP_LINEAR, TN_OP_LINEAR, COMPOSABLE, loop_quantized_linear, TN_DTYPES_QUANTIZED, F32},
    {TN_OP_LAYER_NORM, TN_OP_RMS_NORM, COMPOSABLE, loop_norm, F32},
    {TN_OP_ATTENTION, TN_OP_ATTENTION, COMPOSABLE, loop_attention, F32},
    {TN_OP_CONV2D, TN_OP_CONV2D, BASIC, loop_conv2d, F32},
    {TN_OP_MAX_POOL2D, TN_OP_AVG_POOL2D, BASIC, loop_pool, F32},
    {TN_OP_CROSS_ENTROPY, TN_OP_CROSS_ENTROPY, COMPOSABLE, loop_cross_entropy, F32},
    {TN_OP_ASSIGN, TN_OP_ASSIGN, BASIC, loop_assign, TN_DTYPES_UNPACKED},
    {TN_OP_DEQUANTIZE, TN_OP_DEQUANTIZE, BASIC, loop_dequantize, TN_DTYPES_QUANTIZED, F32},
};

tn_status plain_run(const tn_call *call)
{
    return ((const struct row *)call->data)->function(call);
}

tn_status plain_list_kernels(tn_device *device, bool basic_only, tn_kernel_fn instead)
{
    for (const struct row *row = rows; row < rows + sizeof rows / sizeof *rows; row++) {
        for (tn_op op = row->first; op <= row->last && (row->basic || !basic_only); op++) {
            const tn_kernel kernel = {
                .size = sizeof kernel,
                .op = op,
                .dtypes = row->dtypes,
                .to_dtypes = row->to_dtypes,
                .flags = op == TN_OP_ASSIGN ? TN_KERNEL_STRIDED | TN_KERNEL_IMMEDIATE : 0,
                .function = instead ? instead : row->function,
                .data = row};
            TRY(host->add_kernel(device, &kernel));
        }
    }
    return TN_OK;
}
