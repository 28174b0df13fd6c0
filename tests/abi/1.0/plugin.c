/* A plugin as a vendor would have shipped it for ABI 1.0. It uses each service, and reads from each
 * struct that the host passes. Like the headers beside it, it is never brought up to date. */
#include <stdlib.h>
#include <string.h>
#include <tenon/plugin.h>

static const tn_host *host;
static int instance_token, device_token, stream_token;

static tn_status check_context(const tn_context *at)
{
    bool ours = at->index == 0 && at->instance == &instance_token && at->device == &device_token &&
                at->stream == &stream_token;
    return ours ? TN_OK : host->fail(TN_ERR_PLUGIN, "the context is not the one that was opened");
}

static float element(const tn_operand *x, int64_t index)
{
    int64_t at = 0;
    for (int32_t axis = x->rank - 1; axis >= 0; axis--) {
        at += index % x->dims[axis] * x->strides[axis];
        index /= x->dims[axis];
    }
    return ((const float *)tn_operand_data(x))[at];
}

static float result_at(const tn_call *call, int64_t i)
{
    const tn_attrs *attrs = call->attrs;
    float x = element(call->inputs[0], i);
    switch (call->op) {
    case TN_OP_SUB:
        return x - element(call->inputs[1], i);
    case TN_OP_LEAKY_RELU:
        return x < 0 ? x * (float)attrs->alpha : x;
    case TN_OP_CLIP:
        x = attrs->min.type && x < attrs->min.real ? (float)attrs->min.real : x;
        return attrs->max.type && x > attrs->max.real ? (float)attrs->max.real : x;
    default:
        return x * (float)attrs->custom[0].real + *(const float *)call->data;
    }
}

static tn_status map(const tn_call *call)
{
    const tn_operand *out = call->outputs[0];
    size_t bytes = (size_t)(out->count * out->bits / 8);
    void *scratch = NULL;
    tn_status status = host->scratch(call, bytes, &scratch);
    if (status != TN_OK) {
        return status;
    }
    for (int64_t i = 0; i < out->count; i++) {
        ((float *)scratch)[i] = result_at(call, i);
    }
    memcpy(tn_operand_data(out), scratch, bytes);
    return check_context(call->context);
}

static tn_status dequantize(const tn_call *call)
{
    if (call->attrs->scheme != TN_SCHEME_Q8) {
        return TN_DECLINED;
    }
    const int8_t *values = tn_operand_data(call->inputs[0]);
    const float *scales = tn_operand_data(call->inputs[1]);
    float *out = tn_operand_data(call->outputs[0]);
    int64_t length = call->outputs[0]->dims[1], blocks = call->inputs[1]->dims[1];
    for (int64_t i = 0; i < call->outputs[0]->count; i++) {
        out[i] = (float)values[i] * scales[i / length * blocks + i % length / call->attrs->block];
    }
    return TN_OK;
}

static tn_status list_kernels(const tn_context *at, tn_device *device)
{
    const tn_dtype_set f32 = TN_DTYPE_BIT(TN_F32);
    const tn_kernel kernels[] = {
        {sizeof(tn_kernel), TN_OP_SUB, f32, 0, TN_KERNEL_STRIDED | TN_KERNEL_IMMEDIATE, map, NULL},
        {sizeof(tn_kernel), TN_OP_LEAKY_RELU, f32, 0, TN_KERNEL_NONE, map, NULL},
        {sizeof(tn_kernel), TN_OP_CLIP, f32, 0, TN_KERNEL_STRIDED, map, NULL},
        {sizeof(tn_kernel), TN_OP_DEQUANTIZE, TN_DTYPES_QUANTIZED, f32, 0, dequantize, NULL},
    };
    tn_status status = check_context(at);
    for (size_t i = 0; i < sizeof kernels / sizeof kernels[0] && status == TN_OK; i++) {
        status = host->add_kernel(device, &kernels[i]);
    }
    return status;
}

static tn_status flatten(const tn_call *call, tn_output_type *const *outputs)
{
    outputs[0]->shape = (tn_shape){1, {call->inputs[0]->count}};
    return TN_OK;
}

static tn_status create(tn_backend *backend, void **instance)
{
    static const float one = 1;
    const tn_custom_op affine = {.size = sizeof affine,
                                 .name = "frozen.affine",
                                 .input_count = 1,
                                 .output_count = 1,
                                 .attributes = "factor=2",
                                 .infer = flatten,
                                 .dtypes = TN_DTYPE_BIT(TN_F32),
                                 .function = map,
                                 .data = &one};
    *instance = &instance_token;
    return host->add_op(backend, &affine);
}

static tn_status list_devices(void *instance, tn_backend *backend)
{
    static const char *const colours[] = {"red", "green", NULL};
    int64_t mebibytes = 64;
    int32_t colour = 0;
    bool shared = false;
    if (host->option_int(backend, "mebibytes", 1, 1024, &mebibytes) != TN_OK ||
        host->option_choice(backend, "colour", colours, &colour) != TN_OK ||
        host->option_bool(backend, "shared", &shared) != TN_OK) {
        return TN_ERR_CONFIG;
    }
    const char *uuid = host->option(backend, "uuid");
    if (instance != &instance_token || (uuid && !*uuid)) {
        return host->reject_option(backend, "uuid", "expected some letters");
    }
    host->log(backend, TN_LOG_INFO, "found a %s card", colours[colour]);
    tn_device_desc desc = {sizeof desc, shared, colours[colour], uuid, (uint64_t)mebibytes << 20,
                           0,           0};
    return host->add_device(backend, &desc);
}

static tn_status open_device(void *instance, int32_t index, void **device)
{
    *device = instance == &instance_token && index == 0 ? &device_token : NULL;
    return TN_OK;
}

static tn_status open_stream(void *device, void **stream)
{
    *stream = device == &device_token ? &stream_token : NULL;
    return TN_OK;
}

static void close_stream(void *device, void *stream)
{
    if (device != &device_token || stream != &stream_token) {
        abort();
    }
}

static void close_device(void *instance, void *device)
{
    if (instance != &instance_token || device != &device_token) {
        abort();
    }
}

static void destroy(void *instance)
{
    close_device(instance, &device_token);
}

static tn_status allocate(const tn_context *at, const tn_allocation *request, void **buffer)
{
    *buffer = aligned_alloc(request->alignment, request->bytes);
    return *buffer ? check_context(at) : host->fail(TN_ERR_OUT_OF_MEMORY, "the card is full");
}

static void release(const tn_context *at, void *buffer, size_t bytes)
{
    if (check_context(at) != TN_OK || bytes == 0) {
        abort();
    }
    free(buffer);
}

static tn_status copy(const tn_context *to, void *to_buffer, size_t to_offset,
                      const tn_context *from, void *from_buffer, size_t from_offset, size_t bytes)
{
    memcpy((char *)to_buffer + to_offset, (char *)from_buffer + from_offset, bytes);
    return check_context(to) == TN_OK ? check_context(from) : TN_ERR_PLUGIN;
}

static tn_status upload(const tn_context *at, void *buffer, size_t offset, const void *from,
                        size_t bytes)
{
    return copy(at, buffer, offset, at, (void *)from, 0, bytes);
}

static tn_status download(const tn_context *at, void *buffer, size_t offset, void *to, size_t bytes)
{
    return copy(at, to, 0, at, buffer, offset, bytes);
}

static uint32_t dtype_usage(const tn_context *at, tn_dtype dtype)
{
    bool known = at->index == 0 && dtype < TN_QFLOAT && dtype != TN_F64;
    return known ? TN_USAGE_STORAGE | (dtype == TN_F32 ? TN_USAGE_ARITHMETIC : 0) : 0;
}

const tn_plugin *tn_plugin_entry(uint32_t host_abi, const tn_host *services)
{
    static const tn_plugin plugin = {sizeof plugin, TN_ABI_VERSION, "Frozen 1.0",  list_devices,
                                     allocate,      release,        upload,        download,
                                     create,        destroy,        open_device,   close_device,
                                     open_stream,   close_stream,   check_context, copy,
                                     dtype_usage,   NULL,           list_kernels,  NULL};
    host = services;
    return TN_ABI_MAJOR(host_abi) == 1 ? &plugin : NULL;
}
