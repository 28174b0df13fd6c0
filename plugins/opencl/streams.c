/* A queue for each stream, the events between them, and pinned memory. */
#include "opencl.h"

#include <stdlib.h>

tn_status opencl_open_stream(void *device, void **stream)
{
    const opencl_device *owner = device;
    if (opencl_forked(owner)) {
        return opencl_fail_after_fork(TN_ERR_DEVICE_LOST);
    }
    opencl_stream *self = malloc(sizeof *self);
    if (!self) {
        return opencl_host->fail(TN_ERR_OUT_OF_MEMORY, "no host memory for a stream");
    }
    cl_int code;
    *self = (opencl_stream){.lock = PTHREAD_MUTEX_INITIALIZER};
    self->queue = clCreateCommandQueue(owner->context, owner->id, CL_QUEUE_PROFILING_ENABLE, &code);
    if (code != CL_SUCCESS) {
        free(self);
        return opencl_status(code, "clCreateCommandQueue");
    }
    *stream = self;
    return TN_OK;
}

void opencl_close_stream(void *device, void *stream)
{
    opencl_stream *self = stream;
    if (!opencl_forked(device)) {
        clFinish(self->queue);
        launch_release_stream(self);
        clReleaseCommandQueue(self->queue);
    }
    free(self);
}

/* Another queue may wait for an event only if the event's own queue was flushed. */
static cl_int mark(cl_command_queue queue, cl_event *marker)
{
    cl_int code = clEnqueueMarkerWithWaitList(queue, 0, NULL, marker);
    if (code == CL_SUCCESS && (code = clFlush(queue)) != CL_SUCCESS) {
        clReleaseEvent(*marker);
    }
    return code;
}

tn_status opencl_order(cl_command_queue earlier, cl_command_queue later)
{
    cl_event marker = NULL;
    cl_int code = mark(earlier, &marker);
    if (code == CL_SUCCESS) {
        code = clEnqueueBarrierWithWaitList(later, 1, &marker, NULL);
        clReleaseEvent(marker);
    }
    return opencl_status(code, "ordering two queues");
}

/* A cl_event stands for one command, so each recording replaces it. */
typedef struct event {
    pthread_mutex_t lock;
    cl_event marker; /* NULL before the first, which counts as reached */
} event;

static tn_status create_event(const tn_context *at, bool timed, void **made)
{
    (void)at, (void)timed;
    event *self = malloc(sizeof *self);
    if (!self) {
        return opencl_host->fail(TN_ERR_OUT_OF_MEMORY, "no host memory for an event");
    }
    *self = (event){.lock = PTHREAD_MUTEX_INITIALIZER};
    *made = self;
    return TN_OK;
}

static void release_marker(cl_event marker)
{
    if (marker) {
        clReleaseEvent(marker);
    }
}

static void destroy_event(const tn_context *at, void *handle)
{
    if (!opencl_forked(at->device)) {
        release_marker(((event *)handle)->marker);
    }
    free(handle);
}

static tn_status record_event(const tn_context *at, void *handle)
{
    event *self = handle;
    if (opencl_forked(at->device)) {
        return opencl_check_process(at);
    }
    cl_event marker = NULL;
    pthread_mutex_lock(&self->lock);
    const cl_int code = mark(opencl_queue(at), &marker);
    if (code == CL_SUCCESS) {
        release_marker(self->marker);
        self->marker = marker;
    }
    pthread_mutex_unlock(&self->lock);
    return opencl_status(code, "recording an event");
}

/* The event's present marker, or NULL. The caller releases it. */
static cl_event retain_marker(const tn_context *at, event *self)
{
    if (opencl_forked(at->device)) {
        return NULL;
    }
    pthread_mutex_lock(&self->lock);
    cl_event marker = self->marker;
    if (marker) {
        clRetainEvent(marker);
    }
    pthread_mutex_unlock(&self->lock);
    return marker;
}

static tn_status wait_event(const tn_context *at, void *handle)
{
    cl_event marker = retain_marker(at, handle);
    if (!marker) {
        return opencl_check_process(at);
    }
    const cl_int code = clEnqueueBarrierWithWaitList(opencl_queue(at), 1, &marker, NULL);
    clReleaseEvent(marker);
    return opencl_status(code, "clEnqueueBarrierWithWaitList");
}

static tn_status sync_event(const tn_context *at, void *handle)
{
    cl_event marker = retain_marker(at, handle);
    if (!marker) {
        return opencl_check_process(at);
    }
    const cl_int code = clWaitForEvents(1, &marker);
    clReleaseEvent(marker);
    return opencl_status(code, "clWaitForEvents");
}

cl_int opencl_is_complete(cl_event command, bool *is_complete)
{
    cl_int state = CL_QUEUED;
    const cl_int code =
        clGetEventInfo(command, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
    *is_complete = state == CL_COMPLETE;
    return state < 0 ? CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST : code;
}

static tn_status query_event(const tn_context *at, void *handle, bool *reached)
{
    cl_event marker = retain_marker(at, handle);
    if (!marker) {
        *reached = true;
        return opencl_check_process(at);
    }
    const cl_int code = opencl_is_complete(marker, reached);
    clReleaseEvent(marker);
    return opencl_status(code, "clGetEventInfo");
}

static tn_status read_clock(const tn_context *at, event *self, cl_ulong *nanoseconds)
{
    if (opencl_forked(at->device)) {
        return opencl_check_process(at);
    }
    cl_event marker = retain_marker(at, self);
    const cl_int code = clGetEventProfilingInfo(marker, CL_PROFILING_COMMAND_END,
                                                sizeof *nanoseconds, nanoseconds, NULL);
    release_marker(marker);
    return opencl_status(code, "clGetEventProfilingInfo");
}

static tn_status elapsed(const tn_context *at, void *start, void *end, double *seconds)
{
    cl_ulong first = 0, last = 0;
    tn_status status = read_clock(at, start, &first);
    if (status == TN_OK) {
        status = read_clock(at, end, &last);
    }
    *seconds = (double)(cl_long)(last - first) / 1e9;
    return status;
}

/* Drivers pin a buffer that they allocate on the host, and see when a copy names its mapping. It is
 * mapped on a queue of its own, so as not to wait for the stream. */
static tn_status allocate_pinned(const tn_context *at, const tn_allocation *request,
                                 tn_pinned *memory)
{
    const opencl_device *device = at->device;
    void *buffer = NULL, *data = NULL;
    const size_t bytes = request->bytes;
    const tn_status status = opencl_create_buffer(at, CL_MEM_ALLOC_HOST_PTR, bytes, &buffer);
    if (status != TN_OK) {
        return status;
    }
    cl_int code;
    cl_command_queue queue = clCreateCommandQueue(device->context, device->id, 0, &code);
    if (code == CL_SUCCESS) {
        data = clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, bytes, 0,
                                  NULL, NULL, &code);
        clReleaseCommandQueue(queue);
    }
    if (code != CL_SUCCESS) {
        clReleaseMemObject(buffer);
        return opencl_status(code, "mapping pinned memory");
    }
    memory->data = data;
    memory->handle = buffer;
    return TN_OK;
}

/* The driver keeps the buffer until it is unmapped. */
static void free_pinned(const tn_context *at, const tn_pinned *memory, size_t bytes)
{
    (void)bytes;
    if (!opencl_forked(at->device)) {
        clEnqueueUnmapMemObject(opencl_queue(at), memory->handle, memory->data, 0, NULL, NULL);
        clFlush(opencl_queue(at));
        clReleaseMemObject(memory->handle);
    }
}

static tn_status upload_pinned(const tn_context *at, void *buffer, size_t offset,
                               const tn_pinned *memory, size_t from_offset, size_t bytes)
{
    if (opencl_forked(at->device) || bytes == 0) {
        return opencl_check_process(at);
    }
    cl_command_queue queue = opencl_queue(at);
    const char *from = (const char *)memory->data + from_offset;
    const cl_int code =
        clEnqueueWriteBuffer(queue, buffer, CL_FALSE, offset, bytes, from, 0, NULL, NULL);
    return opencl_status(code == CL_SUCCESS ? clFlush(queue) : code, "clEnqueueWriteBuffer");
}

static tn_status download_pinned(const tn_context *at, void *buffer, size_t offset,
                                 const tn_pinned *memory, size_t to_offset, size_t bytes)
{
    if (opencl_forked(at->device) || bytes == 0) {
        return opencl_check_process(at);
    }
    cl_command_queue queue = opencl_queue(at);
    char *to = (char *)memory->data + to_offset;
    const cl_int code =
        clEnqueueReadBuffer(queue, buffer, CL_FALSE, offset, bytes, to, 0, NULL, NULL);
    return opencl_status(code == CL_SUCCESS ? clFlush(queue) : code, "clEnqueueReadBuffer");
}

/* OpenCL has no default queue, under NULL or under DLPack's numbers 1 and 2, and an event serves
 * only its own context. */
static tn_status order_with_native(const tn_context *at, cl_command_queue native,
                                   bool native_is_first)
{
    const opencl_device *device = at->device;
    if (opencl_forked(device)) {
        return opencl_check_process(at);
    }
    if ((uintptr_t)native <= 2) {
        return TN_DECLINED;
    }
    cl_context context = NULL;
    const cl_int code =
        clGetCommandQueueInfo(native, CL_QUEUE_CONTEXT, sizeof(cl_context), &context, NULL);
    if (code != CL_SUCCESS) {
        return opencl_status(code, "clGetCommandQueueInfo");
    }
    if (context != device->context) {
        return TN_DECLINED;
    }
    return native_is_first ? opencl_order(native, opencl_queue(at))
                           : opencl_order(opencl_queue(at), native);
}

static tn_status wait_native(const tn_context *at, void *native)
{
    return order_with_native(at, native, true);
}

static tn_status hold_native(const tn_context *at, void *native)
{
    return order_with_native(at, native, false);
}

const tn_stream_backend opencl_streams = {
    .size = sizeof opencl_streams,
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
