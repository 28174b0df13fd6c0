#include "host/memory.h"

#include <stdio.h>
#include <string.h>

#include "collective/collective.h"
#include "collective/frees.h"
#include "host/process.h"

enum {
    HALF_BYTES = 2 << 20,  /* of the staging memory: long enough to reach the bus's full speed */
    DRIVER_ALIGNMENT = 256 /* what both drivers promise */
};

tn_status gpu_allocate(const tn_context *at, const tn_allocation *request, void **buffer)
{
    if (request->alignment > DRIVER_ALIGNMENT) {
        return gpu_host->fail(TN_ERR_INVALID_ARGUMENT, "the driver aligns to %d bytes, not to %zu",
                              DRIVER_ALIGNMENT, request->alignment);
    }
    int token = 0;
    tn_status status = gpu_refuse_in_capture(at, "a call had to allocate");
    GPU_THEN(status, gpu_enter(at, &token));
    if (status != TN_OK) {
        return status;
    }
    int code = gpu_driver_allocate(buffer, request->bytes);
    if (gpu_driver_fault(code) == GPU_FAULT_OUT_OF_MEMORY && gpu_free_postponed(at->device, true)) {
        code = gpu_driver_allocate(buffer, request->bytes);
    }
    gpu_driver_leave(token);
    char action[64];
    snprintf(action, sizeof action, "allocate %zu bytes", request->bytes);
    return gpu_check(code, action);
}

void gpu_free(const tn_context *at, void *buffer, size_t bytes)
{
    (void)bytes;
    int token = 0;
    if (gpu_enter_to_release(at->device, &token)) {
        gpu_free_when_safe(at->device, buffer, false);
        gpu_driver_leave(token);
    }
}

/* Makes what is still missing of the staging area, which the first copy is the first to need. */
static int prepare(gpu_staging *staging)
{
    void *made = NULL;
    int code = 0;
    for (int half = 0; half < 2 && code == 0; half++) {
        if (!staging->events[half] && (code = gpu_driver_create_event(&made, false)) == 0) {
            staging->events[half] = made;
        }
    }
    if (code == 0 && !staging->memory &&
        (code = gpu_driver_allocate_pinned(&made, 2 * (size_t)HALF_BYTES)) == 0) {
        staging->memory = made;
    }
    return code;
}

void gpu_staging_release(gpu_staging *staging)
{
    for (int half = 0; half < 2; half++) {
        if (staging->events[half]) {
            gpu_driver_destroy_event(staging->events[half]);
        }
    }
    if (staging->memory) {
        gpu_driver_free_pinned(staging->memory);
    }
}

static size_t piece_of(size_t bytes)
{
    return bytes < HALF_BYTES ? bytes : HALF_BYTES;
}

/* Small uploads line up in one half, so that they wait for nothing that is queued. */
static int upload_staged(gpu_stream *stream, char *to, const char *from, size_t bytes)
{
    gpu_staging *staging = &stream->staging;
    int code = prepare(staging);
    for (size_t done = 0; done < bytes && code == 0; done += HALF_BYTES) {
        const size_t piece = piece_of(bytes - done);
        if (staging->used + piece > HALF_BYTES) {
            code = gpu_driver_record_event(staging->events[staging->half], stream->native);
            code = code ? code : gpu_driver_sync_event(staging->events[!staging->half]);
            if (code != 0) {
                break;
            }
            staging->half = !staging->half;
            staging->used = 0;
        }
        char *pinned = staging->memory + (size_t)staging->half * HALF_BYTES + staging->used;
        memcpy(pinned, from + done, piece);
        staging->used += (piece + 63) / 64 * 64;
        code = gpu_driver_upload(to + done, pinned, piece, stream->native);
    }
    return code;
}

/* The stream's order keeps these copies behind the uploads that still read the same memory. */
static int download_staged(gpu_stream *stream, char *to, const char *from, size_t bytes)
{
    gpu_staging *staging = &stream->staging;
    int code = prepare(staging);
    const size_t pieces = (bytes + HALF_BYTES - 1) / HALF_BYTES;
    for (size_t next = 0; next <= pieces && code == 0; next++) {
        if (next < pieces) {
            const size_t at = next * HALF_BYTES;
            code = gpu_driver_download(staging->memory + next % 2 * HALF_BYTES, from + at,
                                       piece_of(bytes - at), stream->native);
            code = code ? code : gpu_driver_record_event(staging->events[next % 2], stream->native);
        }
        const size_t last = next - 1, at = last * HALF_BYTES;
        if (next > 0 && code == 0 &&
            (code = gpu_driver_sync_event(staging->events[last % 2])) == 0) {
            memcpy(to + at, staging->memory + last % 2 * HALF_BYTES, piece_of(bytes - at));
        }
    }
    if (code != 0) {
        /* A copy that is still queued must not land on a later upload. */
        gpu_driver_sync_stream(stream->native);
    } else if (pieces > 0) {
        staging->used = 0;
    }
    return code;
}

static tn_status transfer(const tn_context *at, bool downward, char *to, const char *from,
                          size_t bytes)
{
    const gpu_instance *instance = at->instance;
    gpu_stream *stream = at->stream;
    int token = 0;
    tn_status status = gpu_refuse_in_capture(at, "a call had to copy to or from the host");
    GPU_THEN(status, gpu_enter(at, &token));
    if (status != TN_OK) {
        return status;
    }
    pthread_mutex_lock(&stream->staging.lock);
    const int code = (downward ? download_staged : upload_staged)(stream, to, from, bytes);
    pthread_mutex_unlock(&stream->staging.lock);
    status = gpu_check(code, downward ? "copy from the device" : "copy to the device");
    if (downward && instance->defer_index_errors) {
        GPU_THEN(status, gpu_finish(at));
    }
    status = downward ? gpu_after_wait(at->device, status) : status;
    gpu_driver_leave(token);
    return status;
}

tn_status gpu_upload(const tn_context *at, void *buffer, size_t offset, const void *from,
                     size_t bytes)
{
    return transfer(at, false, (char *)buffer + offset, from, bytes);
}

tn_status gpu_download(const tn_context *at, void *buffer, size_t offset, void *to, size_t bytes)
{
    return transfer(at, true, to, (char *)buffer + offset, bytes);
}

/* Holds back what comes next on `later` until what is now on `earlier` is done. */
static tn_status order(const tn_context *earlier, const tn_context *later)
{
    int token = 0;
    gpu_stream *first = earlier->stream, *second = later->stream;
    const tn_status status = gpu_enter(earlier, &token);
    if (status != TN_OK) {
        return status;
    }
    const int code = gpu_order_streams(first->native, second->native);
    if (earlier->device == later->device) {
        second->unreported |= first->unreported;
    }
    gpu_driver_leave(token);
    return gpu_check(code, "order two streams");
}

static tn_status queue_copy(const tn_context *to, void *to_address, const gpu_device *source,
                            const void *from_address, size_t bytes)
{
    gpu_device *device = to->device;
    void *stream = ((gpu_stream *)to->stream)->native;
    int token = 0, code = 0;
    const tn_status status = gpu_enter(to, &token);
    if (status != TN_OK) {
        return status;
    }
    if (device == source) {
        code = gpu_driver_copy(to_address, from_address, bytes, stream);
    } else {
        const uint64_t bit = (uint64_t)1 << source->peer.index % 64;
        if ((atomic_fetch_or(&device->friends, bit) & bit) == 0) {
            gpu_driver_enable_peer_access(device->peer, source->peer);
        }
        code = gpu_driver_copy_peer(to_address, device->peer, from_address, source->peer, bytes,
                                    stream);
    }
    gpu_driver_leave(token);
    return gpu_check(code, "copy between buffers");
}

tn_status gpu_copy_bytes(const tn_context *to, void *to_buffer, size_t offset,
                         const tn_context *from, void *from_buffer, size_t from_offset,
                         size_t bytes)
{
    const bool two_streams = to->stream != from->stream;
    tn_status status = gpu_start_stream(to);
    if (two_streams) {
        const char *reason = "a call had to copy between two streams";
        GPU_THEN(status, gpu_refuse_in_capture(to, reason));
        GPU_THEN(status, gpu_refuse_in_capture(from, reason));
        if (to->device != from->device) {
            GPU_THEN(status, gpu_settle_collectives(from));
        }
        GPU_THEN(status, order(from, to));
    }
    GPU_THEN(status, queue_copy(to, (char *)to_buffer + offset, from->device,
                                (char *)from_buffer + from_offset, bytes));
    if (two_streams) {
        GPU_THEN(status, order(to, from));
    }
    return status;
}
