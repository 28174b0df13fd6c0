/* The events that a program records, and the order between its own streams and Tenon's. */
#include "base/clock.h"
#include "runtime/device/health.h"

#include <stdlib.h>
#include <tenon/stream.h>

struct tn_stream_event {
    tn_device *device; /* a plain one */
    void *handle;      /* the plugin's, on hardware with streams */
    double seconds;    /* on any other: the host's clock, once the device had finished */
};

static bool is_plugins(const tn_stream_event *event)
{
    return hardware_has_streams(event->device->hardware);
}

static tn_status record(tn_stream_event *event)
{
    tn_device *device = event->device;
    const tn_context *at = &device->stream->context;
    if (!is_plugins(event)) {
        TRY(tn_device_sync(device));
        event->seconds = (double)clock_ns() * 1e-9;
        return TN_OK;
    }
    const tn_stream_backend *plugin = streams_of(device);
    TRY(device_check(device));
    TRY(PLUGIN_CALL(device, plugin->create_event(at, plugin->elapsed != NULL, &event->handle)));
    tn_status status = PLUGIN_CALL(device, plugin->record_event(at, event->handle));
    if (status != TN_OK) {
        saved_error reason = error_suspend();
        plugin->destroy_event(at, event->handle);
        error_resume(reason, true);
    }
    return status;
}

tn_stream_event *tn_stream_event_record(tn_device *device)
{
    if (!device) {
        return null_handle_null(__func__);
    }
    tn_stream_event *event = malloc(sizeof *event);
    if (!event) {
        return fail_null(TN_ERR_OUT_OF_MEMORY, "%s: no host memory is left", __func__);
    }
    *event = (tn_stream_event){.device = device->plain};
    if (record(event) != TN_OK) {
        free(event);
        return named_result(NULL, __func__);
    }
    refcount_retain(device->hardware->owner);
    return event;
}

void tn_stream_event_release(tn_stream_event *event)
{
    if (!event) {
        return;
    }
    saved_error earlier = error_suspend();
    if (is_plugins(event)) {
        streams_of(event->device)->destroy_event(&event->device->stream->context, event->handle);
    }
    refcount_release(event->device->hardware->owner);
    free(event);
    error_resume(earlier, true);
}

static tn_status sync_event(const tn_stream_event *event)
{
    tn_device *device = event->device;
    TRY(device_check(device));
    if (!is_plugins(event)) {
        return TN_OK;
    }
    return PLUGIN_CALL(device,
                       streams_of(device)->sync_event(&device->stream->context, event->handle));
}

tn_status tn_stream_event_sync(tn_stream_event *event)
{
    return event ? named_status(sync_event(event), __func__) : null_handle(__func__);
}

static tn_status query(const tn_stream_event *event, bool *reached)
{
    if (!reached) {
        return fail(TN_ERR_INVALID_ARGUMENT, "expected a bool to write to, got NULL");
    }
    tn_device *device = event->device;
    *reached = !is_plugins(event);
    TRY(device_check(device));
    if (*reached) {
        return TN_OK;
    }
    return PLUGIN_CALL(
        device, streams_of(device)->query_event(&device->stream->context, event->handle, reached));
}

tn_status tn_stream_event_query(tn_stream_event *event, bool *reached)
{
    return event ? named_status(query(event, reached), __func__) : null_handle(__func__);
}

static tn_status elapsed(const tn_stream_event *start, const tn_stream_event *end, double *seconds)
{
    tn_device *device = end->device;
    const tn_stream_backend *plugin = streams_of(device);
    if (!seconds) {
        return fail(TN_ERR_INVALID_ARGUMENT, "expected a double to write to, got NULL");
    }
    if (start->device->hardware != device->hardware) {
        return fail(TN_ERR_DEVICE_MISMATCH,
                    "expected two events of one device, since each has a clock of its own, got "
                    "events of %s and %s",
                    start->device->name, device->name);
    }
    if (is_plugins(end) && !plugin->elapsed) {
        return fail(TN_ERR_UNSUPPORTED_OP, "the plugin of %s does not time its events",
                    device->name);
    }
    TRY(sync_event(start));
    TRY(sync_event(end));
    *seconds = end->seconds - start->seconds;
    if (!is_plugins(end)) {
        return TN_OK;
    }
    return PLUGIN_CALL(
        device, plugin->elapsed(&device->stream->context, start->handle, end->handle, seconds));
}

tn_status tn_stream_event_elapsed(tn_stream_event *start, tn_stream_event *end, double *seconds)
{
    return start && end ? named_status(elapsed(start, end, seconds), __func__)
                        : null_handle(__func__);
}

static tn_status wait_event(tn_device *device, const tn_stream_event *event)
{
    TRY(device_check(device));
    if (device->hardware != event->device->hardware || !is_plugins(event)) {
        return sync_event(event);
    }
    return PLUGIN_CALL(device,
                       streams_of(device)->wait_event(&device->stream->context, event->handle));
}

tn_status tn_device_wait_event(tn_device *device, tn_stream_event *event)
{
    return device && event ? named_status(wait_event(device->plain, event), __func__)
                           : null_handle(__func__);
}

/* TN_DECLINED if the plugin lacks the function. */
static tn_status order_native(tn_device *device, tn_status (*order)(const tn_context *, void *),
                              void *native_stream)
{
    TRY(device_check(device));
    uint32_t serial = error_serial();
    tn_status status = order ? order(&device->stream->context, native_stream) : TN_DECLINED;
    return status <= TN_DECLINED ? status : device_failure(device, status, serial);
}

tn_status tn_device_wait_native(tn_device *device, void *native_stream)
{
    if (!device) {
        return null_handle(__func__);
    }
    tn_status status = order_native(device->plain, streams_of(device)->wait_native, native_stream);
    if (status == TN_DECLINED) {
        status = fail(TN_ERR_UNSUPPORTED_OP,
                      "device %s cannot wait for a stream that is not its own; finish that stream "
                      "with the vendor's API",
                      device->name);
    }
    return named_status(status, __func__);
}

tn_status tn_device_hold_native(tn_device *device, void *native_stream)
{
    if (!device) {
        return null_handle(__func__);
    }
    tn_status status = order_native(device->plain, streams_of(device)->hold_native, native_stream);
    return named_status(status == TN_DECLINED ? tn_device_sync(device) : status, __func__);
}
