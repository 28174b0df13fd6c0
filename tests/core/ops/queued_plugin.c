/* A backend whose memory is the host's. Its one kernel, an f32 add, waits in a queue until a sync.
 * The extension "queued.transfers" counts its uploads and downloads. */
#include <stdlib.h>
#include <string.h>
#include <tenon/plugin.h>

enum { QUEUE_LENGTH = 16 };

static const tn_host *host;
static long transfers;

static struct addition {
    const float *a, *b;
    float *out;
    int64_t count;
} queue[QUEUE_LENGTH];
static int queued;

static tn_status sync_stream(const tn_context *at)
{
    (void)at;
    for (const struct addition *work = queue; work < queue + queued; work++) {
        for (int64_t i = 0; i < work->count; i++) {
            work->out[i] = work->a[i] + work->b[i];
        }
    }
    queued = 0;
    return TN_OK;
}

static tn_status add(const tn_call *call)
{
    if (queued == QUEUE_LENGTH) {
        sync_stream(call->context);
    }
    queue[queued++] =
        (struct addition){tn_operand_data(call->inputs[0]), tn_operand_data(call->inputs[1]),
                          tn_operand_data(call->outputs[0]), call->outputs[0]->count};
    return TN_OK;
}

static tn_status list_kernels(const tn_context *at, tn_device *device)
{
    (void)at;
    const tn_kernel kernel = {
        .size = sizeof kernel, .op = TN_OP_ADD, .dtypes = TN_DTYPE_BIT(TN_F32), .function = add};
    return host->add_kernel(device, &kernel);
}

static tn_status list_devices(void *instance, tn_backend *backend)
{
    (void)instance;
    const tn_device_desc device = {.size = sizeof device, .model = "Queued", .host_memory = true};
    return host->add_device(backend, &device);
}

static tn_status allocate(const tn_context *at, const tn_allocation *request, void **buffer)
{
    (void)at;
    *buffer = aligned_alloc(request->alignment, request->bytes);
    return *buffer ? TN_OK : host->fail(TN_ERR_OUT_OF_MEMORY, "the heap is full");
}

static void release(const tn_context *at, void *buffer, size_t bytes)
{
    (void)at, (void)bytes;
    free(buffer);
}

static tn_status transfer(const tn_context *at, void *to, const void *from, size_t bytes)
{
    sync_stream(at);
    transfers++;
    memcpy(to, from, bytes);
    return TN_OK;
}

static tn_status upload(const tn_context *at, void *buffer, size_t offset, const void *from,
                        size_t bytes)
{
    return transfer(at, (char *)buffer + offset, from, bytes);
}

static tn_status download(const tn_context *at, void *buffer, size_t offset, void *to, size_t bytes)
{
    return transfer(at, to, (char *)buffer + offset, bytes);
}

static const void *extension(void *instance, const char *name)
{
    (void)instance;
    return strcmp(name, "queued.transfers") == 0 ? &transfers : NULL;
}

const tn_plugin *tn_plugin_entry(uint32_t host_abi, const tn_host *services)
{
    static const tn_plugin plugin = {.size = sizeof plugin,
                                     .abi = TN_ABI_VERSION,
                                     .list_devices = list_devices,
                                     .list_kernels = list_kernels,
                                     .allocate = allocate,
                                     .free = release,
                                     .upload = upload,
                                     .download = download,
                                     .sync = sync_stream,
                                     .extension = extension};
    (void)host_abi;
    host = services;
    return &plugin;
}
