#include "queues.h"

#include <stdlib.h>
#include <string.h>

static const tn_host *host;
static lazy_state *state_of(const tn_context *at)
{
    return at->instance;
}

static bool has_fault(const tn_context *at, const char *name)
{
    return state_of(at)->fault && strcmp(state_of(at)->fault, name) == 0;
}

#define FAIL_IF_DUE(at)                                                                            \
    if (state_of(at)->countdown > 0 && --state_of(at)->countdown == 0) {                           \
        return host->fail(state_of(at)->failure, "a planned failure");                             \
    }

static tn_status create(tn_backend *backend, void **instance)
{
    lazy_state *state = calloc(1, sizeof *state);
    state->fault = host->option(backend, "fault");
    *instance = state;
    return TN_OK;
}

static tn_status list_devices(void *instance, tn_backend *backend)
{
    (void)instance;
    tn_device_desc device = {.size = sizeof device, .model = "Lazy"};
    tn_status status = host->add_device(backend, &device);
    return status == TN_OK ? host->add_device(backend, &device) : status;
}

static tn_status open_device(void *instance, int32_t index, void **device)
{
    (void)index;
    *device = instance;
    return TN_OK;
}

static tn_status open_stream(void *device, void **stream)
{
    FAIL_IF_DUE(&(tn_context){.instance = device})
    ((lazy_state *)device)->streams++;
    *stream = queue_new(device);
    return TN_OK;
}

static void close_stream(void *device, void *stream)
{
    ((lazy_state *)device)->streams--;
    queue_free(stream);
}

static tn_status allocate(const tn_context *at, const tn_allocation *request, void **buffer)
{
    FAIL_IF_DUE(at)
    state_of(at)->buffers++;
    *buffer = calloc(1, request->bytes);
    return TN_OK;
}

static void release(const tn_context *at, void *buffer, size_t bytes)
{
    state_of(at)->buffers--;
    if (queues_use(buffer, bytes)) {
        state_of(at)->freed_in_use++; /* and it is left, so that the work can still run */
    } else {
        free(buffer);
    }
}

static tn_status sync_stream(const tn_context *at)
{
    state_of(at)->blocks++;
    moment_reach(queue_end(at->stream));
    return TN_OK;
}

static tn_status upload(const tn_context *at, void *buffer, size_t offset, const void *from,
                        size_t bytes)
{
    char *kept = memcpy(malloc(bytes), from, bytes);
    queue_add(at->stream,
              (job){.to = (char *)buffer + offset, .from = kept, .bytes = bytes, .owned = kept});
    return TN_OK;
}

static tn_status upload_pinned(const tn_context *at, void *buffer, size_t offset,
                               const tn_pinned *from, size_t from_offset, size_t bytes)
{
    FAIL_IF_DUE(at)
    offset = has_fault(at, "pinned_offset") ? 0 : offset;
    queue_add(at->stream, (job){.to = (char *)buffer + offset,
                                .from = (char *)from->data + from_offset,
                                .bytes = bytes});
    return TN_OK;
}

static tn_status download_pinned(const tn_context *at, void *buffer, size_t offset,
                                 const tn_pinned *to, size_t to_offset, size_t bytes)
{
    FAIL_IF_DUE(at)
    queue_add(
        at->stream,
        (job){.to = (char *)to->data + to_offset, .from = (char *)buffer + offset, .bytes = bytes});
    return TN_OK;
}

static tn_status download(const tn_context *at, void *buffer, size_t offset, void *to, size_t bytes)
{
    tn_status status = download_pinned(at, buffer, offset, &(tn_pinned){.data = to}, 0, bytes);
    return status == TN_OK ? sync_stream(at) : status;
}

static tn_status copy(const tn_context *to, void *to_buffer, size_t to_offset,
                      const tn_context *from, void *from_buffer, size_t from_offset, size_t bytes)
{
    state_of(to)->copies++;
    queue_add(to->stream, (job){.to = (char *)to_buffer + to_offset,
                                .from = (char *)from_buffer + from_offset,
                                .bytes = bytes,
                                .after = queue_end(from->stream)});
    queue_add(from->stream, (job){.after = queue_end(to->stream)});
    return TN_OK;
}

static tn_status add(const tn_call *call)
{
    static void *_Atomic first_stream;
    const tn_context *at = call->context;
    void (*meanwhile)(void) = atomic_exchange(&state_of(at)->meanwhile, NULL);
    if (meanwhile) {
        meanwhile();
    }
    atomic_compare_exchange_strong(&first_stream, &(void *){NULL}, at->stream);
    queue_add(has_fault(at, "first_stream") ? first_stream : at->stream,
              (job){.to = tn_operand_data(call->outputs[0]),
                    .from = tn_operand_data(call->inputs[0]),
                    .other = tn_operand_data(call->inputs[1]),
                    .bytes = (size_t)call->outputs[0]->count * sizeof(float)});
    return TN_OK;
}

static tn_status list_kernels(const tn_context *at, tn_device *device)
{
    (void)at;
    tn_kernel kernel = {
        .size = sizeof kernel, .op = TN_OP_ADD, .dtypes = TN_DTYPE_BIT(TN_F32), .function = add};
    return host->add_kernel(device, &kernel);
}

static tn_status create_event(const tn_context *at, bool timed, void **event)
{
    (void)timed;
    FAIL_IF_DUE(at)
    state_of(at)->events++;
    *event = calloc(1, sizeof(moment));
    return TN_OK;
}

static void destroy_event(const tn_context *at, void *event)
{
    state_of(at)->events--;
    if (!has_fault(at, "event_leak")) {
        free(event);
    }
}

static tn_status record_event(const tn_context *at, void *event)
{
    FAIL_IF_DUE(at)
    state_of(at)->records++;
    *(moment *)event = queue_end(at->stream);
    return TN_OK;
}

static tn_status wait_event(const tn_context *at, void *event)
{
    FAIL_IF_DUE(at)
    state_of(at)->waits++;
    if (!has_fault(at, "idle_wait")) {
        queue_add(at->stream, (job){.after = *(moment *)event});
    }
    return TN_OK;
}

static tn_status sync_event(const tn_context *at, void *event)
{
    FAIL_IF_DUE(at)
    state_of(at)->blocks++;
    if (!has_fault(at, "idle_event_sync")) {
        moment_reach(*(moment *)event);
    }
    return TN_OK;
}

static tn_status query_event(const tn_context *at, void *event, bool *reached)
{
    FAIL_IF_DUE(at)
    *reached = has_fault(at, "eager_query") || moment_is_reached(*(moment *)event);
    return TN_OK;
}

/* Each job takes a millisecond. */
static tn_status elapsed(const tn_context *at, void *start, void *end, double *seconds)
{
    double milliseconds = (double)(((moment *)end)->jobs - ((moment *)start)->jobs);
    *seconds = has_fault(at, "milliseconds") ? 1e3 * milliseconds : 1e-3 * milliseconds;
    return TN_OK;
}

static tn_status allocate_pinned(const tn_context *at, const tn_allocation *request,
                                 tn_pinned *memory)
{
    FAIL_IF_DUE(at)
    state_of(at)->pinned++;
    memory->data = aligned_alloc(request->alignment, request->bytes);
    return TN_OK;
}

static void free_pinned(const tn_context *at, const tn_pinned *memory, size_t bytes)
{
    state_of(at)->pinned--;
    if (queues_use(memory->data, bytes)) {
        state_of(at)->freed_in_use++;
    } else {
        free(memory->data);
    }
}

static const void *extension(void *instance, const char *name)
{
    return strcmp(name, "lazy.state") == 0 ? instance : NULL;
}

const tn_plugin *tn_plugin_entry(uint32_t host_abi, const tn_host *services)
{
    static const tn_stream_backend streams = {.size = sizeof streams,
                                              .create_event = create_event,
                                              .destroy_event = destroy_event,
                                              .record_event = record_event,
                                              .wait_event = wait_event,
                                              .sync_event = sync_event,
                                              .query_event = query_event,
                                              .elapsed = elapsed,
                                              .allocate_pinned = allocate_pinned,
                                              .free_pinned = free_pinned,
                                              .upload_pinned = upload_pinned,
                                              .download_pinned = download_pinned};
    static const tn_plugin plugin = {.size = sizeof plugin,
                                     .abi = TN_ABI_VERSION,
                                     .create = create,
                                     .destroy = free,
                                     .list_devices = list_devices,
                                     .open_device = open_device,
                                     .open_stream = open_stream,
                                     .close_stream = close_stream,
#ifndef WITHOUT_SYNC
                                     .sync = sync_stream,
#endif
                                     .allocate = allocate,
                                     .free = release,
                                     .upload = upload,
                                     .download = download,
                                     .copy = copy,
                                     .list_kernels = list_kernels,
                                     .extension = extension,
                                     .streams = &streams};
    (void)host_abi;
    host = services;
    return &plugin;
}
