/* The OpenCL backend's table, and the list of its kernels. Every other op is composed from these or
 * falls back to the host. */
#include "opencl.h"

const tn_host *opencl_host;

#define F32 TN_DTYPE_BIT(TN_F32)
/* What a signed 64-bit int holds. */
#define WHOLE (TN_DTYPES_BITWISE & ~TN_DTYPE_BIT(TN_U64))
#define ANY_INPUT (TN_KERNEL_STRIDED | TN_KERNEL_IMMEDIATE)
#define OPS(...) ((const tn_op[]){__VA_ARGS__, TN_OP_NONE})
#define COMPARISONS TN_OP_EQ, TN_OP_NE, TN_OP_LT, TN_OP_LE, TN_OP_GT, TN_OP_GE
#define ARITHMETIC TN_OP_ADD, TN_OP_SUB, TN_OP_MUL, TN_OP_MAXIMUM, TN_OP_MINIMUM

typedef struct kernel_group {
    const tn_op *ops;
    tn_dtype_set dtypes;
    uint32_t flags;
    kernel_id id;
    tn_kernel_fn function;
} kernel_group;

static const kernel_group groups[] = {
    {OPS(TN_OP_ASSIGN), TN_DTYPES_UNPACKED, ANY_INPUT, KERNEL_MOVE, opencl_elementwise},
    {OPS(TN_OP_WHERE), TN_DTYPES_UNPACKED, TN_KERNEL_STRIDED, KERNEL_MOVE, opencl_elementwise},
    {OPS(TN_OP_CAST), F32 | WHOLE, TN_KERNEL_STRIDED, KERNEL_CONVERT, opencl_elementwise},
    {OPS(TN_OP_EXP, TN_OP_LOG, TN_OP_SQRT, TN_OP_RSQRT, TN_OP_RECIP, TN_OP_SIN, TN_OP_COS,
         TN_OP_TANH, TN_OP_ERF, TN_OP_FLOOR, TN_OP_CEIL, TN_OP_ROUND, TN_OP_TRUNC, TN_OP_ABS,
         TN_OP_NEG, TN_OP_SIGN, TN_OP_SQUARE, TN_OP_RELU, TN_OP_LEAKY_RELU, TN_OP_SIGMOID,
         TN_OP_SILU, TN_OP_DIV, TN_OP_POW, TN_OP_ISNAN, TN_OP_ISINF, ARITHMETIC, COMPARISONS),
     F32, ANY_INPUT, KERNEL_MAP_REAL, opencl_elementwise},
    {OPS(TN_OP_AND, TN_OP_OR, TN_OP_XOR, TN_OP_NOT, ARITHMETIC, COMPARISONS), WHOLE, ANY_INPUT,
     KERNEL_MAP_INT, opencl_elementwise},
    {OPS(TN_OP_MEAN, TN_OP_MAX, TN_OP_MIN, TN_OP_ARGMAX, TN_OP_ARGMIN), F32, TN_KERNEL_STRIDED,
     KERNEL_REDUCE, opencl_reduce},
    {OPS(TN_OP_SUM), F32 | TN_DTYPES_BITWISE, TN_KERNEL_STRIDED, KERNEL_REDUCE, opencl_reduce},
    {OPS(TN_OP_ANY, TN_OP_ALL), TN_DTYPE_BIT(TN_BOOL), TN_KERNEL_STRIDED, KERNEL_REDUCE,
     opencl_reduce},
    {OPS(TN_OP_TAKE, TN_OP_GATHER), TN_DTYPES_UNPACKED, TN_KERNEL_STRIDED, KERNEL_PICK,
     opencl_index},
    /* Each is listed twice. The first declines strides that BLAS cannot take, and the core then
     * makes dense copies for the second. */
    {OPS(TN_OP_MATMUL), F32, TN_KERNEL_STRIDED, KERNEL_COUNT, opencl_matmul},
    {OPS(TN_OP_MATMUL), F32, TN_KERNEL_NONE, KERNEL_COUNT, opencl_matmul},
    {OPS(TN_OP_LINEAR), F32, TN_KERNEL_STRIDED, KERNEL_COUNT, opencl_linear},
    {OPS(TN_OP_LINEAR), F32, TN_KERNEL_NONE, KERNEL_COUNT, opencl_linear},
};

static tn_status list_kernels(const tn_context *at, tn_device *device)
{
    (void)at;
    tn_status status = TN_OK;
    for (size_t i = 0; i < sizeof groups / sizeof groups[0]; i++) {
        const kernel_group *group = &groups[i];
        for (const tn_op *op = group->ops; *op && status == TN_OK; op++) {
            tn_kernel kernel = {
                .size = sizeof kernel,
                .op = *op,
                .dtypes = group->dtypes,
                .to_dtypes = *op == TN_OP_CAST ? group->dtypes : 0,
                .flags = group->flags,
                .function = group->function,
                .data = &group->id,
            };
            status = opencl_host->add_kernel(device, &kernel);
        }
    }
    return status;
}

static void *native_handle(const tn_context *at, tn_native what, void *handle)
{
    if (what == TN_NATIVE_STREAM) {
        return opencl_queue(at);
    }
    return what == TN_NATIVE_DEVICE ? ((const opencl_device *)at->device)->id : handle;
}

const tn_plugin *tn_plugin_entry(uint32_t host_abi, const tn_host *host)
{
    (void)host_abi;
    static const tn_plugin plugin = {
        .size = sizeof plugin,
        .abi = TN_ABI_VERSION,
        .description = "OpenCL 1.2 with CLBlast",
        .list_devices = opencl_list_devices,
        .allocate = opencl_allocate,
        .free = opencl_free,
        .upload = opencl_upload,
        .download = opencl_download,
        .create = opencl_create,
        .destroy = opencl_destroy,
        .open_device = opencl_open_device,
        .close_device = opencl_close_device,
        .open_stream = opencl_open_stream,
        .close_stream = opencl_close_stream,
        .sync = opencl_sync,
        .copy = opencl_copy,
        .native_handle = native_handle,
        .list_kernels = list_kernels,
        .streams = &opencl_streams,
    };
    opencl_host = host;
    return &plugin;
}
