/* A backend without f32, as a vendor would write it against the 1.0 headers: eager kernels that
 * take no immediate, and `dtype_usage`. Each kernel is the plain backend's loop on widened copies.
 * It lists kernels for indices and bools whether or not it stores those, and fails if it is ever
 * given a dtype that it does not store. Its keys:
 *
 *   kernels      `basic` leaves out what the core can compose (all)
 *   dtype        f16 or bf16 (f16)
 *   ints         it stores bool and every int too (false)
 *   host_memory  it says that its buffers are host memory (false)
 */
#include "half.h"
#include "plain.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_OPERANDS = 8 };

typedef struct instance {
    half_state state;
    int32_t basic;
    tn_dtype dtype;
    bool ints, host_memory;
} instance;

static tn_status create(tn_backend *backend, void **made)
{
    instance own = {0};
    int32_t is_bf16 = false;
    TRY(host->option_choice(backend, "kernels", (const char *[]){"all", "basic", NULL},
                            &own.basic));
    TRY(host->option_choice(backend, "dtype", (const char *[]){"f16", "bf16", NULL}, &is_bf16));
    TRY(host->option_bool(backend, "ints", &own.ints));
    TRY(host->option_bool(backend, "host_memory", &own.host_memory));
    own.dtype = is_bf16 ? TN_BF16 : TN_F16;
    if (!(*made = malloc(sizeof own))) {
        return host->fail(TN_ERR_OUT_OF_MEMORY, "the heap is full");
    }
    memcpy(*made, &own, sizeof own);
    return TN_OK;
}

static tn_status list_devices(void *made, tn_backend *backend)
{
    const tn_device_desc device = {
        .size = sizeof device, .host_memory = ((instance *)made)->host_memory, .model = "Half"};
    return host->add_device(backend, &device);
}

static uint32_t dtype_usage(const tn_context *at, tn_dtype dtype)
{
    const instance *self = at->instance;
    return dtype == self->dtype ? TN_USAGE_STORAGE | TN_USAGE_ARITHMETIC
           : self->ints && TN_DTYPE_BIT(dtype) & TN_DTYPES_BITWISE ? TN_USAGE_STORAGE
                                                                   : TN_USAGE_NONE;
}

/* The plain loops reach the host through a table in which two services are this file's. */
static const tn_host *real_host;
static _Thread_local const tn_call *running;

static tn_status scratch(const tn_call *widened, size_t bytes, void **buffer)
{
    (void)widened;
    return real_host->scratch(running, bytes, buffer);
}

static tn_status convert(const tn_operand *to, const tn_operand *from)
{
    return loop_cast(&(tn_call){.input_count = 1, .inputs = &from, .outputs = &to});
}

static const tn_operand *operand_of(const tn_call *call, int32_t index)
{
    return index < call->input_count ? call->inputs[index]
                                     : call->outputs[index - call->input_count];
}

/* `wide` gets an f32 operand in place of each half one. The caller frees their buffers. */
static tn_status run_widened(const tn_call *call, tn_operand *wide)
{
    const tn_operand *operands[MOST_OPERANDS];
    int32_t count = call->input_count + call->output_count;
    for (int32_t i = 0; i < count; i++) {
        const tn_operand *own = operands[i] = operand_of(call, i);
        if (own && TN_DTYPE_BIT(own->dtype) & TN_DTYPES_HALF) {
            wide[i] = *own;
            wide[i].dtype = TN_F32, wide[i].bits = 32, wide[i].offset = 0;
            if (!(wide[i].buffer = malloc((size_t)own->count * sizeof(float)))) {
                return host->fail(TN_ERR_OUT_OF_MEMORY, "the heap is full");
            }
            TRY(i < call->input_count ? convert(&wide[i], own) : TN_OK);
            operands[i] = &wide[i];
        }
    }
    tn_call inner = *call;
    inner.inputs = operands;
    inner.outputs = operands + call->input_count;
    TRY(plain_run(&inner));
    for (int32_t i = call->input_count; i < count; i++) {
        TRY(wide[i].buffer ? convert(operand_of(call, i), &wide[i]) : TN_OK);
    }
    return TN_OK;
}

static tn_status run(const tn_call *call)
{
    for (int32_t i = 0; i < call->input_count + call->output_count; i++) {
        const tn_operand *operand = operand_of(call, i);
        if (operand && !dtype_usage(call->context, operand->dtype)) {
            return host->fail(TN_ERR_PLUGIN, "it was given dtype %d", (int)operand->dtype);
        }
    }
    if (call->op == TN_OP_ASSIGN) {
        return plain_run(call);
    }
    if (call->op == TN_OP_SCATTER && !call->attrs->add) {
        return TN_DECLINED; /* widening would not keep the bits of a NaN */
    }
    running = call;
    tn_operand wide[MOST_OPERANDS] = {0};
    tn_status status = run_widened(call, wide);
    for (int32_t i = 0; i < MOST_OPERANDS; i++) {
        free(wide[i].buffer);
    }
    return status;
}

/* The plain backend's kernels are listed with this in place of f32. */
static _Thread_local tn_dtype_set listed_dtype;

static tn_dtype_set narrowed(tn_dtype_set dtypes)
{
    return (dtypes & ~TN_DTYPES_FLOAT) | (dtypes & F32 ? listed_dtype : 0);
}

static tn_status add_kernel(tn_device *device, const tn_kernel *plain)
{
    tn_kernel own = *plain;
    own.dtypes = narrowed(plain->dtypes);
    own.to_dtypes = narrowed(plain->to_dtypes);
    return real_host->add_kernel(device, &own);
}

static tn_status list_kernels(const tn_context *at, tn_device *device)
{
    const instance *self = at->instance;
    listed_dtype = TN_DTYPE_BIT(self->dtype);
    return plain_list_kernels(device, self->basic, run);
}

static tn_status download(const tn_context *at, void *buffer, size_t offset, void *to, size_t bytes)
{
    ((instance *)at->instance)->state.downloaded_bytes += (long)bytes;
    return plain_plugin.download(at, buffer, offset, to, bytes);
}

static const void *extension(void *made, const char *name)
{
    return strcmp(name, "half.state") == 0 ? &((instance *)made)->state : NULL;
}

const tn_plugin *tn_plugin_entry(uint32_t host_abi, const tn_host *services)
{
    static tn_host own_host;
    static tn_plugin plugin;
    (void)host_abi;
    if (!real_host) {
        real_host = services;
        own_host = *services;
        own_host.add_kernel = add_kernel;
        own_host.scratch = scratch;
        host = &own_host;
        plugin = plain_plugin;
        plugin.create = create;
        plugin.destroy = free;
        plugin.list_devices = list_devices;
        plugin.list_kernels = list_kernels;
        plugin.dtype_usage = dtype_usage;
        plugin.download = download;
        plugin.extension = extension;
    }
    return &plugin;
}
