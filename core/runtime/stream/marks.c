#include "runtime/stream/marks.h"
#include "runtime/device/health.h"

#include <stdlib.h>

static stream_mark *spare_or_new(tn_device *device)
{
    stream *on = device->stream;
    stream_mark *self = on->spare_marks;
    if (self) {
        on->spare_marks = self->next;
        return self;
    }
    self = calloc(1, sizeof *self);
    if (self && PLUGIN_CALL(device, streams_of(device)->create_event(&on->context, false,
                                                                     &self->event)) != TN_OK) {
        free(self);
        return NULL;
    }
    return self;
}

stream_mark *mark_now(tn_device *device)
{
    hardware *on = device->hardware;
    saved_error earlier = error_suspend();
    lock_acquire(&on->order_lock);
    stream_mark *self = device_is_lost(device) ? NULL : spare_or_new(device);
    if (self) {
        self->references = 1;
        self->device = device;
        self->serial = ++on->mark_count;
        if (PLUGIN_CALL(device, on->streams.record_event(&device->stream->context, self->event)) !=
            TN_OK) {
            mark_release(self);
            self = NULL;
        }
    }
    lock_release(&on->order_lock);
    if (!self) {
        device_sync_quietly(device);
    }
    error_resume(earlier, true);
    return self;
}

stream_mark *mark_retain(stream_mark *self)
{
    if (self) {
        atomic_fetch_add_explicit(&self->references, 1, memory_order_relaxed);
    }
    return self;
}

void mark_release(stream_mark *self)
{
    if (self && atomic_fetch_sub_explicit(&self->references, 1, memory_order_acq_rel) == 1) {
        tn_device *device = self->device;
        lock_acquire(&device->hardware->order_lock);
        self->next = device->stream->spare_marks;
        device->stream->spare_marks = self;
        lock_release(&device->hardware->order_lock);
    }
}

tn_status mark_hold_back(const stream_mark *self, tn_device *waiter)
{
    if (!self || self->device == waiter) {
        return TN_OK;
    }
    return PLUGIN_CALL(waiter,
                       streams_of(waiter)->wait_event(&waiter->stream->context, self->event));
}

tn_status mark_sync(const stream_mark *self)
{
    if (!self) {
        return TN_OK;
    }
    tn_device *device = self->device;
    TRY(device_check(device));
    return PLUGIN_CALL(device,
                       streams_of(device)->sync_event(&device->stream->context, self->event));
}

bool mark_is_reached(const stream_mark *self)
{
    if (!self) {
        return true;
    }
    tn_device *device = self->device;
    bool reached = false;
    saved_error earlier = error_suspend();
    tn_status status = PLUGIN_CALL(
        device, streams_of(device)->query_event(&device->stream->context, self->event, &reached));
    error_resume(earlier, true);
    return status == TN_OK && reached;
}

void marks_free_spare(tn_device *device)
{
    stream *on = device->stream;
    for (stream_mark *next = NULL; on->spare_marks; on->spare_marks = next) {
        next = on->spare_marks->next;
        streams_of(device)->destroy_event(&on->context, on->spare_marks->event);
        free(on->spare_marks);
    }
}
