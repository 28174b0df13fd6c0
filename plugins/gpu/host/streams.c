#include "host/streams.h"

#include <stdlib.h>

#include "collective/collective.h"
#include "collective/frees.h"
#include "host/device.h"
#include "host/process.h"

typedef struct gpu_event {
    void *native;
    atomic_uint_least64_t unreported; /* its stream's, when it was recorded */
} gpu_event;

static void *native_of(const tn_context *at)
{
    return ((gpu_stream *)at->stream)->native;
}

/* gpu_enter for what a graph of one stream cannot hold, which is everything here. */
static tn_status enter(const tn_context *at, int *token)
{
    tn_status status = gpu_refuse_in_capture(at, "a call needed another stream, or the host");
    GPU_THEN(status, gpu_enter(at, token));
    return status;
}

static tn_status leave(int token, int code, const char *action)
{
    gpu_driver_leave(token);
    return gpu_check(code, action);
}

static tn_status create_event(const tn_context *at, bool timed, void **made)
{
    int token = 0;
    gpu_event *event = calloc(1, sizeof *event);
    if (!event) {
        return gpu_host->fail(TN_ERR_OUT_OF_MEMORY, "no host memory for an event");
    }
    tn_status status = enter(at, &token);
    GPU_THEN(status, leave(token, gpu_driver_create_event(&event->native, timed), "make an event"));
    if (status != TN_OK) {
        free(event);
        return status;
    }
    *made = event;
    return TN_OK;
}

static void destroy_event(const tn_context *at, void *handle)
{
    gpu_event *event = handle;
    int token = 0;
    if (gpu_enter_to_release(at->device, &token)) {
        gpu_driver_destroy_event(event->native);
        gpu_driver_leave(token);
    }
    free(event);
}

static tn_status record_event(const tn_context *at, void *handle)
{
    gpu_event *event = handle;
    int token = 0;
    event->unreported = ((gpu_stream *)at->stream)->unreported;
    tn_status status = enter(at, &token);
    GPU_THEN(status, leave(token, gpu_driver_record_event(event->native, native_of(at)),
                           "record an event"));
    return status;
}

static tn_status wait_event(const tn_context *at, void *handle)
{
    const gpu_event *event = handle;
    int token = 0;
    tn_status status = enter(at, &token);
    GPU_THEN(status, leave(token, gpu_driver_wait_event(native_of(at), event->native),
                           "make a stream wait for an event"));
    ((gpu_stream *)at->stream)->unreported |= event->unreported;
    return status;
}

static tn_status sync_event(const tn_context *at, void *handle)
{
    const gpu_event *event = handle;
    if (gpu_is_abandoned()) {
        return gpu_refuse_after_fork(TN_ERR_DEVICE_LOST);
    }
    int token = 0;
    tn_status status = enter(at, &token);
    if (status == TN_OK) {
        status = gpu_check(gpu_driver_sync_event(event->native), "wait for an event");
        GPU_THEN(status, gpu_collect_reports(at->device, event->unreported));
        status = gpu_after_wait(at->device, status);
        gpu_driver_leave(token);
    }
    return status;
}

static tn_status query_event(const tn_context *at, void *handle, bool *reached)
{
    const gpu_event *event = handle;
    int token = 0;
    *reached = false;
    tn_status status = enter(at, &token);
    if (status == TN_OK) {
        status = gpu_check(gpu_driver_query_event(event->native, reached), "ask about an event");
        status = *reached ? gpu_after_wait(at->device, status) : status;
        gpu_driver_leave(token);
    }
    return status;
}

static tn_status elapsed(const tn_context *at, void *start, void *end, double *seconds)
{
    const gpu_event *first = start, *last = end;
    float milliseconds = 0;
    int token = 0;
    tn_status status = enter(at, &token);
    GPU_THEN(status, leave(token, gpu_driver_elapsed(first->native, last->native, &milliseconds),
                           "tell the time between two events"));
    *seconds = (double)milliseconds / 1000;
    return status;
}

static tn_status allocate_pinned(const tn_context *at, const tn_allocation *request,
                                 tn_pinned *memory)
{
    const size_t bytes = request->bytes;
    int token = 0;
    const tn_status status = enter(at, &token);
    if (status != TN_OK) {
        return status;
    }
    const int code = gpu_driver_allocate_pinned(&memory->data, bytes);
    if (gpu_driver_fault(code) != GPU_FAULT_OUT_OF_MEMORY) {
        return leave(token, code, "pin host memory");
    }
    gpu_driver_leave(token);
    return gpu_host->fail(TN_ERR_OUT_OF_MEMORY,
                          "the driver could not pin %zu bytes of host memory: %s (%d); release "
                          "pinned buffers, or use an ordinary one",
                          bytes, gpu_driver_error_name(code), code);
}

static void free_pinned(const tn_context *at, const tn_pinned *memory, size_t bytes)
{
    (void)bytes;
    int token = 0;
    if (gpu_enter_to_release(at->device, &token)) {
        gpu_free_when_safe(at->device, memory->data, true);
        gpu_driver_leave(token);
    }
}

static tn_status upload_pinned(const tn_context *at, void *buffer, size_t offset,
                               const tn_pinned *memory, size_t from_offset, size_t bytes)
{
    int token = 0;
    char *to = (char *)buffer + offset;
    const char *from = (const char *)memory->data + from_offset;
    tn_status status = enter(at, &token);
    GPU_THEN(status, leave(token, bytes ? gpu_driver_upload(to, from, bytes, native_of(at)) : 0,
                           "copy to the device"));
    return status;
}

static tn_status download_pinned(const tn_context *at, void *buffer, size_t offset,
                                 const tn_pinned *memory, size_t to_offset, size_t bytes)
{
    int token = 0;
    const char *from = (char *)buffer + offset;
    char *to = (char *)memory->data + to_offset;
    tn_status status = enter(at, &token);
    GPU_THEN(status, leave(token, bytes ? gpu_driver_download(to, from, bytes, native_of(at)) : 0,
                           "copy from the device"));
    return status;
}

/* A default stream is that of the entered device. A stream that is being captured is refused, since
 * an event would spoil the capture, or draw Tenon's stream into it. */
static tn_status order_with_native(const tn_context *at, void *given, bool native_is_first)
{
    void *native = gpu_driver_foreign_stream(given);
    bool is_capturing = false;
    int token = 0;
    const tn_status status = enter(at, &token);
    if (status != TN_OK) {
        return status;
    }
    void *own = native_of(at);
    int code = native ? gpu_driver_is_capturing(native, &is_capturing) : 0;
    if (code == 0 && !is_capturing && native != own) {
        code = native_is_first ? gpu_order_streams(native, own) : gpu_order_streams(own, native);
    }
    if (is_capturing) {
        gpu_driver_leave(token);
        return gpu_host->fail(TN_ERR_INVALID_ARGUMENT,
                              "the native stream is being captured into a graph; end the capture "
                              "before Tenon's work is ordered with it");
    }
    return leave(token, code,
                 native_is_first ? "wait for the native stream, which must be of this device"
                                 : "hold back the native stream");
}

static tn_status wait_native(const tn_context *at, void *native)
{
    return order_with_native(at, native, true);
}

static tn_status hold_native(const tn_context *at, void *native)
{
    const tn_status status = gpu_settle_collectives(at);
    return status == TN_OK ? order_with_native(at, native, false) : status;
}

const tn_stream_backend gpu_streams = {
    .size = sizeof gpu_streams,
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
    .download_pinned = download_pinned,
    .wait_native = wait_native,
    .hold_native = hold_native,
};
