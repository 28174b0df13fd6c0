#include "runtime/stream/views.h"
#include "runtime/device/health.h"
#include "runtime/device/twin.h"
#include "runtime/loader/loader.h"
#include "runtime/memory/allocator.h"
#include "runtime/stream/marks.h"

#include <stdlib.h>
#include <tenon/stream.h>

/* The flags that say something of one stream alone. */
enum { STREAM_FLAGS = DEVICE_FAILED | DEVICE_SHARES };

static tn_device *open_view(tn_device *last)
{
    hardware *on = last->hardware;
    tn_device fields = {.hardware = on, .backend = last->backend, .runtime = last->runtime};
    fields.stream = stream_open(on, last->stream);
    tn_device *view = fields.stream ? device_new(&fields, last->backend->name) : NULL;
    if (!view) {
        if (fields.stream) {
            stream_close(fields.stream, on);
        }
        return NULL;
    }
    if (last->backend->loader->caches_closed) {
        stream_close_cache(view);
    }
    lock_acquire(&on->declarations_lock);
    last->next_view = view;
    atomic_fetch_or(&view->flags, atomic_load(&on->first->flags) & ~(unsigned)STREAM_FLAGS);
    lock_release(&on->declarations_lock);
    return view;
}

/* The caller holds the backend's lock. */
static tn_device *released_or_new(tn_device *first)
{
    tn_device *last = first;
    for (; last->next_view; last = last->next_view) {
        tn_device *view = last->next_view;
        if (atomic_exchange(&view->stream->is_released, false)) {
            return view;
        }
    }
    if (last->stream->number == TN_MAX_STREAMS) {
        return fail_null(TN_ERR_INVALID_ARGUMENT,
                         "device %s has %d further streams in use, which is the limit; use them "
                         "again, or give some back with tn_device_release_stream",
                         first->name, TN_MAX_STREAMS);
    }
    return open_view(last);
}

/* A plain device, or its twin if `model` is a twin. */
static tn_device *with_layer_of(const tn_device *model, tn_device *plain)
{
    return plain && model != model->plain ? device_twin(plain, model->backend->layer) : plain;
}

tn_device *tn_device_new_stream(tn_device *device)
{
    if (!device) {
        return null_handle_null(__func__);
    }
    tn_device *first = device->hardware->first;
    if (device_is_lost(first) && device_check(first) != TN_OK) {
        return named_result(NULL, __func__);
    }
    lock_acquire(&first->backend->loader->lock);
    tn_device *view = released_or_new(first);
    lock_release(&first->backend->loader->lock);
    tn_device *result = with_layer_of(device, view);
    if (!result) {
        tn_device_release_stream(view);
    }
    return named_result(result, __func__);
}

void tn_device_release_stream(tn_device *view)
{
    if (view && view->stream->number > 0) {
        stream_empty_cache(view->plain);
        atomic_store(&view->stream->is_released, true);
    }
}

tn_device *tn_device_first_stream(tn_device *device)
{
    return device ? with_layer_of(device, device->hardware->first) : null_handle_null(__func__);
}

bool tn_device_has_streams(const tn_device *device)
{
    if (!device) {
        error_null_handle(__func__);
    }
    return device && hardware_has_streams(device->hardware);
}

void device_close_views(tn_device *first)
{
    for (tn_device *view = first->next_view, *next = NULL; view; view = next) {
        next = view->next_view;
        marks_free_spare(view);
        stream_close(view->stream, view->hardware);
        device_free_twins(view);
        free(view);
    }
    first->next_view = NULL;
}
