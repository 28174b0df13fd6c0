/* Which function serves which op. */
#include "host/device.h"
#include "host/process.h"
#include "ops/ops.h"

typedef struct route {
    tn_kernel_fn function;
    uint32_t flags;
} route;

enum { STRIDED = TN_KERNEL_STRIDED, IMMEDIATE = TN_KERNEL_STRIDED | TN_KERNEL_IMMEDIATE };

static const route by_family[] = {
    [TN_FAMILY_MAP] = {gpu_op_map, IMMEDIATE},
    [TN_FAMILY_TEST] = {gpu_op_compare, IMMEDIATE},
    [TN_FAMILY_WHERE] = {gpu_op_where, STRIDED},
    [TN_FAMILY_CLIP] = {gpu_op_clip, STRIDED},
    [TN_FAMILY_CAST] = {gpu_op_cast, STRIDED},
    [TN_FAMILY_REDUCE] = {gpu_op_reduce, STRIDED},
    [TN_FAMILY_ARG_REDUCE] = {gpu_op_reduce, STRIDED},
    [TN_FAMILY_NONZERO] = {gpu_op_nonzero, 0},
    [TN_FAMILY_TRIANGLE] = {gpu_op_triangle, STRIDED},
    [TN_FAMILY_MATMUL] = {gpu_op_matmul, STRIDED},
    [TN_FAMILY_LINEAR] = {gpu_op_linear, STRIDED},
    [TN_FAMILY_NORM] = {gpu_op_norm, STRIDED},
    [TN_FAMILY_ATTENTION] = {gpu_op_attention, STRIDED},
    [TN_FAMILY_CONV] = {gpu_op_conv2d, 0},
    [TN_FAMILY_POOL] = {gpu_op_pool, 0},
    [TN_FAMILY_LOSS] = {gpu_op_cross_entropy, STRIDED},
    [TN_FAMILY_RANDOM] = {gpu_op_random, 0},
    [TN_FAMILY_QUANTIZE] = {gpu_op_quantize, 0},
};

/* For the families whose ops have little in common. */
static const route by_op[TN_OP_COUNT] = {
    [TN_OP_CUMSUM] = {gpu_op_scan, STRIDED},         [TN_OP_CUMPROD] = {gpu_op_scan, STRIDED},
    [TN_OP_SORT] = {gpu_op_sort, STRIDED},           [TN_OP_ARGSORT] = {gpu_op_sort, STRIDED},
    [TN_OP_TOPK] = {gpu_op_sort, STRIDED},           [TN_OP_SOFTMAX] = {gpu_op_softmax, STRIDED},
    [TN_OP_LOG_SOFTMAX] = {gpu_op_softmax, STRIDED}, [TN_OP_TAKE] = {gpu_op_gather, STRIDED},
    [TN_OP_GATHER] = {gpu_op_gather, STRIDED},       [TN_OP_SCATTER] = {gpu_op_scatter, STRIDED},
    [TN_OP_INDEX_ADD] = {gpu_op_scatter, STRIDED},   [TN_OP_ASSIGN] = {gpu_op_assign, IMMEDIATE},
};

static tn_status run(const tn_call *call)
{
    int token = 0;
    tn_status status = gpu_enter(call->context, &token);
    if (status == TN_OK) {
        status = ((const route *)call->data)->function(call);
        gpu_driver_leave(token);
    }
    return status;
}

#define OP_ROW(id, name, number, family, dtypes, inputs, attributes)                               \
    {TN_OP_##id, TN_FAMILY_##family, TN_DTYPES_##dtypes},
static const struct {
    tn_op op;
    tn_op_family family;
    tn_dtype_set dtypes;
} ops[] = {TN_OP_TABLE(OP_ROW)};

static tn_status add(tn_device *device, tn_op op, tn_dtype_set dtypes, tn_dtype_set to_dtypes,
                     const route *way)
{
    const tn_kernel kernel = {.size = sizeof kernel,
                              .op = op,
                              .dtypes = dtypes,
                              .to_dtypes = to_dtypes,
                              .flags = way->flags,
                              .function = run,
                              .data = way};
    return way->function ? gpu_host->add_kernel(device, &kernel) : TN_OK;
}

tn_status gpu_list_kernels(const tn_context *at, tn_device *device)
{
    static const route expansion = {gpu_op_dequantize, 0};
    static const route product = {gpu_op_quantized_product, 0};
    (void)at;
    tn_status status =
        add(device, TN_OP_DEQUANTIZE, TN_DTYPES_QUANTIZED, TN_DTYPES_FLOAT, &expansion);
    GPU_THEN(status, add(device, TN_OP_LINEAR, TN_DTYPES_QUANTIZED, TN_DTYPES_FLOAT, &product));
    GPU_THEN(status, add(device, TN_OP_MATMUL, TN_DTYPES_QUANTIZED, TN_DTYPES_FLOAT, &product));
    for (size_t i = 0; i < sizeof ops / sizeof ops[0] && status == TN_OK; i++) {
        const tn_op op = ops[i].op;
        const route *way = &by_op[op];
        if (!way->function && ops[i].family < sizeof by_family / sizeof by_family[0]) {
            way = &by_family[ops[i].family];
        }
        /* Packed dtypes are always dense, and the core copies them as bytes. */
        status = add(device, op, op == TN_OP_ASSIGN ? TN_DTYPES_UNPACKED : ops[i].dtypes,
                     op == TN_OP_CAST ? TN_DTYPES_PLAIN : 0, way);
    }
    return status;
}
