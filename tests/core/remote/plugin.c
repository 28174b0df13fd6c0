#include "remote.h"

#include <stdlib.h>
#include <string.h>

const tn_host *host;

tn_status remote_call(remote_state *state)
{
    bool due = state->countdown > 0 && --state->countdown == 0;
    return due ? host->fail(state->failure, "a planned failure") : TN_OK;
}

static tn_status create(tn_backend *backend, void **instance)
{
    remote_state settings = {.host = host, .devices = 2, .minor = -1};
    bool bad_op = false;
    int32_t lacks = 0;
    if (host->option_int(backend, "devices", 1, 4, &settings.devices) != TN_OK ||
        host->option_int(backend, "minor", -1, 1, &settings.minor) != TN_OK ||
        host->option_bool(backend, "kernels", &settings.kernels) != TN_OK ||
        host->option_bool(backend, "copy", &settings.copies) != TN_OK ||
        host->option_bool(backend, "few_dtypes", &settings.few_dtypes) != TN_OK ||
        host->option_bool(backend, "wrong_add", &settings.wrong_add) != TN_OK ||
        host->option_choice(backend, "lacks", (const char *[]){"nothing", "div", "where", NULL},
                            &lacks) != TN_OK ||
        host->option_bool(backend, "bad_op", &bad_op) != TN_OK) {
        return TN_ERR_CONFIG;
    }
    settings.lacks = (tn_op[]){TN_OP_NONE, TN_OP_DIV, TN_OP_WHERE}[lacks];
    tn_status status = remote_add_ops(backend);
    if (bad_op) {
        remote_add_ops(backend);
    }
    if (status == TN_OK && !(*instance = malloc(sizeof settings))) {
        return host->fail(TN_ERR_OUT_OF_MEMORY, "no memory for an instance");
    }
    if (status == TN_OK) {
        memcpy(*instance, &settings, sizeof settings);
    }
    return status;
}

static tn_status list_devices(void *instance, tn_backend *backend)
{
    tn_status status = TN_OK;
    for (int64_t i = 0; i < ((remote_state *)instance)->devices && status == TN_OK; i++) {
        status =
            host->add_device(backend, &(tn_device_desc){sizeof(tn_device_desc), .model = "Remote"});
    }
    return status;
}

static tn_status allocate(const tn_context *at, const tn_allocation *request, void **handle)
{
    remote_state *state = at->instance;
    tn_status status = remote_call(state);
    if (status != TN_OK) {
        return status;
    }
    bool fits = request->bytes < (size_t)1 << 32 &&
                (!state->capacity || state->bytes + (long)request->bytes <= state->capacity);
    remote_buffer *buffer = fits ? malloc(sizeof *buffer + request->bytes) : NULL;
    if (!buffer) {
        return host->fail(TN_ERR_OUT_OF_MEMORY, "the remote memory is full");
    }
    *buffer = (remote_buffer){request->bytes, (char *)(buffer + 1)};
    memset(buffer->data, 0xee, buffer->bytes);
    state->broken_promises += request->bytes == 0 || request->bytes % request->alignment != 0;
    state->buffers++;
    state->allocations++;
    state->bytes += (long)request->bytes;
    *handle = buffer;
    return TN_OK;
}

static void release(const tn_context *at, void *handle, size_t bytes)
{
    remote_state *state = at->instance;
    state->broken_promises += state->busy || bytes != ((remote_buffer *)handle)->bytes;
    state->buffers--;
    state->bytes -= (long)bytes;
    free(handle);
}

static char *range_of(remote_state *state, void *handle, size_t offset, size_t bytes)
{
    const remote_buffer *buffer = handle;
    state->broken_promises += bytes == 0 || offset + bytes > buffer->bytes;
    if ((long)bytes > state->largest_transfer) {
        state->largest_transfer = (long)bytes;
    }
    return buffer->data + offset;
}

static tn_status upload(const tn_context *at, void *handle, size_t offset, const void *from,
                        size_t bytes)
{
    remote_state *state = at->instance;
    tn_status status = remote_call(state);
    if (status == TN_OK) {
        memcpy(range_of(state, handle, offset, bytes), from, bytes);
        state->uploaded += (long)bytes;
    }
    return status;
}

static tn_status download(const tn_context *at, void *handle, size_t offset, void *to, size_t bytes)
{
    tn_status status = remote_call(at->instance);
    if (status == TN_OK) {
        memcpy(to, range_of(at->instance, handle, offset, bytes), bytes);
    }
    return status;
}

static tn_status copy(const tn_context *to, void *to_buffer, size_t to_offset,
                      const tn_context *from, void *from_buffer, size_t from_offset, size_t bytes)
{
    remote_state *state = to->instance;
    tn_status status = state->copies ? remote_call(state) : TN_DECLINED;
    if (status == TN_OK) {
        state->copy_calls++;
        state->broken_promises += from->instance != state;
        memcpy(range_of(state, to_buffer, to_offset, bytes),
               range_of(state, from_buffer, from_offset, bytes), bytes);
    }
    return status;
}

static tn_status sync_stream(const tn_context *at)
{
    ((remote_state *)at->instance)->busy = false;
    return remote_call(at->instance);
}

static uint32_t dtype_usage(const tn_context *at, tn_dtype dtype)
{
    bool few = ((remote_state *)at->instance)->few_dtypes;
    bool arithmetic = TN_DTYPES_ORDERED & TN_DTYPE_BIT(dtype) && !(few && dtype == TN_F64);
    return few && dtype == TN_U16 ? 0 : TN_USAGE_STORAGE | (arithmetic ? TN_USAGE_ARITHMETIC : 0);
}

static const void *extension(void *instance, const char *name)
{
    return strcmp(name, "remote.state") == 0 ? instance : NULL;
}

const tn_plugin *tn_plugin_entry(uint32_t host_abi, const tn_host *services)
{
    static const tn_plugin plugin = {.size = sizeof plugin,
                                     .abi = TN_ABI_VERSION,
                                     .create = create,
                                     .destroy = free,
                                     .list_devices = list_devices,
                                     .allocate = allocate,
                                     .free = release,
                                     .upload = upload,
                                     .download = download,
                                     .copy = copy,
                                     .sync = sync_stream,
                                     .dtype_usage = dtype_usage,
                                     .list_kernels = remote_list_kernels,
                                     .extension = extension};
    (void)host_abi;
    if (host != services) {
        host = services;
    }
    return &plugin;
}
