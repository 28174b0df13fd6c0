#include "host/device.h"

#include <inttypes.h>
#include <stdlib.h>

#include "collective/collective.h"
#include "collective/frees.h"
#include "host/blas.h"
#include "host/memory.h"
#include "host/process.h"

tn_status gpu_open_device(void *instance, int32_t index, void **opened)
{
    (void)instance;
    gpu_card card = {0};
    gpu_notice_fork();
    tn_status status = gpu_refuse_after_fork(TN_ERR_NO_DEVICE);
    GPU_THEN(status, gpu_check(gpu_driver_describe(index, &card), "describe the device"));
    GPU_THEN(status, gpu_driver_check_target(&card));
    if (status != TN_OK) {
        return status;
    }
    gpu_device *device = calloc(1, sizeof *device);
    if (!device) {
        return gpu_host->fail(TN_ERR_OUT_OF_MEMORY, "no host memory for a device");
    }
    device->peer.index = index;
    device->card = card;
    pthread_mutex_init(&device->lock, NULL);
    *opened = device;
    return TN_OK;
}

tn_status gpu_open_stream(void *device, void **opened)
{
    (void)device;
    gpu_stream *stream = calloc(1, sizeof *stream);
    if (!stream) {
        return gpu_host->fail(TN_ERR_OUT_OF_MEMORY, "no host memory for a stream");
    }
    pthread_mutex_init(&stream->staging.lock, NULL);
    pthread_mutex_init(&stream->report_lock, NULL);
    pthread_mutex_init(&stream->blas_lock, NULL);
    pthread_mutex_init(&stream->recorder_lock, NULL);
    *opened = stream;
    return TN_OK;
}

/* Makes what is missing of the context and the stream. After a failure it can be tried again. */
static int start(gpu_device *device, gpu_stream *stream)
{
    void *made = NULL;
    int code = 0, token = 0;
    if (!device->started && (code = gpu_driver_open(device->peer.index, &made)) == 0) {
        device->peer.context = made;
        device->started = true;
    }
    code = code ? code : gpu_driver_enter(device->peer, &token);
    if (code != 0) {
        return code;
    }
    if (!stream->native && (code = gpu_driver_create_stream(&made)) == 0) {
        stream->native = made;
    }
    if (code == 0 && (code = gpu_driver_allocate_pinned(&made, sizeof(gpu_report))) == 0) {
        stream->report = made;
        stream->report->index = 0;
        stream->bit = (uint64_t)1 << device->streams_started++ % 64;
        stream->sibling = device->streams;
        device->streams = stream;
        stream->started = true;
    }
    gpu_driver_leave(token);
    return code;
}

tn_status gpu_start_stream(const tn_context *at)
{
    gpu_device *device = at->device;
    gpu_stream *stream = at->stream;
    if (!stream->started) {
        gpu_notice_fork();
    }
    tn_status status = gpu_refuse_after_fork(TN_ERR_DEVICE_LOST);
    if (status == TN_OK && !stream->started) {
        pthread_mutex_lock(&device->lock);
        status = gpu_check(stream->started ? 0 : start(device, stream), "start the device");
        pthread_mutex_unlock(&device->lock);
    }
    return status;
}

tn_status gpu_enter(const tn_context *at, int *token)
{
    const gpu_device *device = at->device;
    tn_status status = gpu_start_stream(at);
    GPU_THEN(status, gpu_check(gpu_driver_enter(device->peer, token), "make the device current"));
    return status;
}

bool gpu_enter_to_release(const gpu_device *device, int *token)
{
    return device->started && !gpu_is_abandoned() && gpu_driver_enter(device->peer, token) == 0;
}

/* Gives back what a stream and a recorder both have. */
static void stop(gpu_stream *stream)
{
    if (stream->blas) {
        gpu_blas_stop(stream->blas);
    }
    if (stream->native) {
        gpu_driver_destroy_stream(stream->native);
    }
}

static void unlist(gpu_device *device, const gpu_stream *stream)
{
    pthread_mutex_lock(&device->lock);
    gpu_stream **link = &device->streams;
    while (*link != stream) {
        link = &(*link)->sibling;
    }
    *link = stream->sibling;
    pthread_mutex_unlock(&device->lock);
}

void gpu_close_stream(void *device, void *opened)
{
    gpu_stream *stream = opened;
    int token = 0;
    if (stream->started && !gpu_is_abandoned()) {
        unlist(device, stream);
    }
    if (stream->native && gpu_enter_to_release(device, &token)) {
        gpu_driver_sync_stream(stream->native);
        if (stream->recorder) {
            stop(stream->recorder);
        }
        stop(stream);
        if (stream->workspace) {
            gpu_driver_free(stream->workspace);
        }
        gpu_staging_release(&stream->staging);
        if (stream->report) {
            gpu_driver_free_pinned((void *)stream->report);
        }
        gpu_driver_leave(token);
    }
    free(stream->recorder ? stream->recorder->blas : NULL);
    free(stream->recorder);
    free(stream->blas);
    free(stream);
}

void gpu_close_device(void *instance, void *opened)
{
    (void)instance;
    gpu_device *device = opened;
    int token = 0;
    gpu_close_collectives(device);
    if (gpu_enter_to_release(device, &token)) {
        gpu_free_postponed(device, true);
        for (int image = 0; image < GPU_IMAGE_COUNT; image++) {
            if (device->modules[image]) {
                gpu_driver_unload(device->modules[image]);
            }
        }
        gpu_driver_leave(token);
    }
    if (device->started && !gpu_is_abandoned()) {
        gpu_driver_close(device->peer.index);
    }
    free(device);
}

tn_status gpu_refuse_in_capture(const tn_context *at, const char *reason)
{
    gpu_recording *recording = &((gpu_stream *)at->stream)->recording;
    if (!recording->is_recorder) {
        return TN_OK;
    }
    recording->refusal = recording->refusal ? recording->refusal : reason;
    return TN_DECLINED;
}

/* Waits for the stream. TN_ERR_INDEX if a kernel left a report. The caller holds its lock. */
static tn_status wait_for_report(gpu_stream *stream)
{
    const int code = gpu_driver_sync_stream(stream->native);
    const int64_t index = stream->report->index, limit = stream->report->limit;
    if (index != 0) {
        stream->report->index = 0;
    }
    if (code != 0 || index == 0) {
        return gpu_check(code, "finish the queued work");
    }
    return gpu_host->fail(TN_ERR_INDEX,
                          "index %" PRId64 " is out of range for an axis of size %" PRId64, index,
                          limit);
}

static bool reports_at_once(const tn_context *at)
{
    const gpu_instance *instance = at->instance;
    return !instance->defer_index_errors && !((gpu_stream *)at->stream)->recording.is_recorder;
}

gpu_report *gpu_begin_report(const tn_call *call)
{
    gpu_stream *stream = call->context->stream;
    if (reports_at_once(call->context)) {
        pthread_mutex_lock(&stream->report_lock);
    } else if (stream->recording.is_recorder) {
        stream->recording.checks_indices = true;
    }
    return (gpu_report *)stream->report;
}

tn_status gpu_end_report(const tn_call *call, tn_status status)
{
    gpu_stream *stream = call->context->stream;
    if (reports_at_once(call->context)) {
        /* Also after a failure, so that no report is left for another call to find. */
        const tn_status found = gpu_after_wait(call->context->device, wait_for_report(stream));
        status = found == TN_OK ? status : found;
        pthread_mutex_unlock(&stream->report_lock);
    } else {
        stream->unreported |= stream->bit;
    }
    return status;
}

/* A later kernel may be writing a report that is there, so its stream is waited for first. */
tn_status gpu_collect_reports(gpu_device *device, uint64_t streams)
{
    if (streams == 0) {
        return TN_OK;
    }
    tn_status status = TN_OK;
    pthread_mutex_lock(&device->lock);
    for (gpu_stream *each = device->streams; each && status == TN_OK; each = each->sibling) {
        if (each->bit & streams && each->report->index != 0) {
            pthread_mutex_lock(&each->report_lock);
            status = wait_for_report(each);
            pthread_mutex_unlock(&each->report_lock);
        }
    }
    pthread_mutex_unlock(&device->lock);
    return status;
}

int gpu_order_streams(void *earlier, void *later)
{
    void *event = NULL;
    int code = gpu_driver_create_event(&event, false);
    if (code == 0) {
        code = gpu_driver_record_event(event, earlier);
        code = code ? code : gpu_driver_wait_event(later, event);
        gpu_driver_destroy_event(event);
    }
    return code;
}

tn_status gpu_finish(const tn_context *at)
{
    const gpu_instance *instance = at->instance;
    gpu_stream *stream = at->stream;
    if (!instance->defer_index_errors) {
        return gpu_check(gpu_driver_sync_stream(stream->native), "finish the queued work");
    }
    const uint64_t unreported = atomic_exchange(&stream->unreported, 0);
    pthread_mutex_lock(&stream->report_lock);
    tn_status status = wait_for_report(stream);
    pthread_mutex_unlock(&stream->report_lock);
    GPU_THEN(status, gpu_collect_reports(at->device, unreported));
    if (status != TN_OK) {
        stream->unreported |= unreported;
    }
    return status;
}

tn_status gpu_sync(const tn_context *at)
{
    if (!((gpu_stream *)at->stream)->started || gpu_is_abandoned()) {
        return gpu_refuse_after_fork(TN_ERR_DEVICE_LOST);
    }
    int token = 0;
    tn_status status = gpu_refuse_in_capture(at, "a call had to wait for the device");
    GPU_THEN(status, gpu_enter(at, &token));
    if (status == TN_OK) {
        status = gpu_after_wait(at->device, gpu_finish(at));
        gpu_driver_leave(token);
    }
    return status;
}
