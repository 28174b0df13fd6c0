#include "tensor/exchange/pinned.h"
#include "runtime/device/health.h"
#include "tensor/exchange/host_buffer.h"

#include <stdlib.h>
#include <string.h>
#include <tenon/stream.h>

enum { PINNED_ALIGNMENT = 64 };

/* It leaves the mark in place, since several threads may read one buffer. */
tn_status pinned_wait(pinned_memory *self)
{
    return self ? mark_sync(self->last_copy) : TN_OK;
}

static void pinned_free(void *context)
{
    pinned_memory *self = context;
    tn_device *device = self->device;
    saved_error earlier = error_suspend();
    if (self->last_copy && !mark_is_reached(self->last_copy)) {
        tn_device *copier = self->last_copy->device;
        bool had_failed = device_flags(copier) & DEVICE_FAILED;
        tn_status status = had_failed ? TN_OK : pinned_wait(self);
        if (status == TN_ERR_INDEX) {
            device_keep_failure(copier, status); /* the plugin reports it only once */
        }
        if (had_failed || status != TN_OK) {
            device_sync_quietly(copier);
        }
    }
    mark_release(self->last_copy);
    streams_of(device)->free_pinned(&device->stream->context, &self->memory, self->bytes);
    free(self);
    refcount_release(device->hardware->owner);
    error_resume(earlier, true);
}

static pinned_memory *pinned_new(tn_device *device, size_t bytes)
{
    pinned_memory *self = calloc(1, sizeof *self);
    if (!self) {
        return fail_null(TN_ERR_OUT_OF_MEMORY, "no host memory is left for a buffer's record");
    }
    const tn_context *at = &device->stream->context;
    self->memory.size = sizeof self->memory;
    self->bytes = (bytes + PINNED_ALIGNMENT - 1) / PINNED_ALIGNMENT * PINNED_ALIGNMENT;
    const tn_allocation request = {sizeof request, self->bytes, PINNED_ALIGNMENT};
    tn_status status =
        PLUGIN_CALL(device, streams_of(device)->allocate_pinned(at, &request, &self->memory));
    if (status == TN_OK && !self->memory.data) {
        status = fail(TN_ERR_PLUGIN, "the plugin's allocate_pinned succeeded with no memory");
    }
    if (status != TN_OK) {
        free(self);
        error_prefix("cannot pin %zu bytes", bytes);
        return NULL;
    }
    memset(self->memory.data, 0, bytes);
    self->device = device;
    refcount_retain(device->hardware->owner);
    return self;
}

static tn_host_buffer *new_pinned(tn_device *device, tn_dtype dtype, int64_t length)
{
    if (host_length_check(dtype, length) != TN_OK || device_check(device) != TN_OK) {
        return NULL;
    }
    size_t bytes = tn_dtype_bytes(dtype, length);
    pinned_memory *pinned = pinned_new(device, bytes ? bytes : 1);
    if (!pinned) {
        return NULL;
    }
    tn_host_memory memory = {pinned->memory.data, pinned_free, pinned};
    tn_host_buffer *buffer = host_buffer_around(dtype, memory, length);
    if (buffer) {
        buffer->pinned = pinned;
    } else {
        pinned_free(pinned);
    }
    return buffer;
}

tn_host_buffer *tn_host_buffer_new_pinned(tn_device *device, tn_dtype dtype, int64_t length)
{
    if (!device) {
        return null_handle_null(__func__);
    }
    return streams_of(device)->allocate_pinned
               ? named_result(new_pinned(device->plain, dtype, length), __func__)
               : tn_host_buffer_new(dtype, length);
}

bool tn_host_buffer_is_pinned(const tn_host_buffer *buffer)
{
    if (!buffer) {
        error_null_handle(__func__);
    }
    return buffer && buffer->pinned;
}

tn_status tn_host_buffer_sync(const tn_host_buffer *buffer)
{
    return buffer ? named_status(pinned_wait(buffer->pinned), __func__) : null_handle(__func__);
}
