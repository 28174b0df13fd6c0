/* A program's calls are recorded on a second stream, the recorder, so that other threads can go on
 * using the device's own. The graph is launched on the device's own. */
#include "graph/capture.h"

#include <stdlib.h>

#include "host/blas.h"
#include "host/process.h"

typedef struct capture {
    void *executable;
    bool checks_indices;
} capture;

/* Makes what is missing of the recorder. After a failure it can be tried again. */
static tn_status prepare_recorder(const tn_context *at)
{
    gpu_stream *stream = at->stream;
    void *made = stream->recorder;
    tn_status status = made ? TN_OK : gpu_open_stream(at->device, &made);
    if (status != TN_OK) {
        return status;
    }
    gpu_stream *recorder = stream->recorder = made;
    if (!recorder->native) {
        status = gpu_check(gpu_driver_create_stream(&made), "make a stream to record on");
        recorder->native = status == TN_OK ? made : NULL;
    }
    recorder->report = stream->report;
    recorder->started = true;
    recorder->recording = (gpu_recording){.is_recorder = true};
    GPU_THEN(status, gpu_blas_prepare_recorder(at));
    return status;
}

/* `*step` names what it was doing when it failed. */
static tn_status record(const tn_context *at, tn_work_fn function, void *work, capture *made,
                        const char **step)
{
    gpu_stream *recorder = ((gpu_stream *)at->stream)->recorder;
    tn_status status = gpu_check(gpu_driver_begin_capture(recorder->native), "begin a capture");
    if (status != TN_OK) {
        return status;
    }
    tn_context capturing = *at;
    capturing.stream = recorder;
    status = function(work, &capturing);
    *step = status == TN_OK ? "the driver refused what was recorded" : "a call was not recorded";
    if (recorder->recording.refusal) {
        *step = recorder->recording.refusal;
        GPU_THEN(status, TN_DECLINED);
    }
    void *graph = NULL;
    const tn_status ended =
        gpu_check(gpu_driver_end_capture(recorder->native, &graph), "end a capture");
    status = status == TN_OK || ended == TN_ERR_DEVICE_LOST ? ended : status;
    GPU_THEN(status, gpu_check(gpu_driver_instantiate(graph, &made->executable), "make a graph"));
    if (ended == TN_OK) {
        gpu_driver_destroy_graph(graph);
    }
    made->checks_indices = recorder->recording.checks_indices;
    return status;
}

static tn_status try_capture(const tn_context *at, tn_work_fn function, void *work, capture *made,
                             const char **step)
{
    gpu_stream *stream = at->stream;
    int token = 0;
    tn_status status = gpu_enter(at, &token);
    if (status != TN_OK) {
        return status;
    }
    pthread_mutex_lock(&stream->recorder_lock);
    status = prepare_recorder(at);
    GPU_THEN(status, record(at, function, work, made, step));
    pthread_mutex_unlock(&stream->recorder_lock);
    gpu_driver_leave(token);
    return status;
}

tn_status gpu_capture(const tn_context *at, tn_work_fn function, void *work, void **captured)
{
    const gpu_instance *instance = at->instance;
    if (!instance->device_graphs) {
        return TN_DECLINED;
    }
    const char *obstacle = gpu_driver_graph_obstacle();
    const char *step = obstacle ? obstacle : "the capture could not begin";
    capture *made = obstacle ? NULL : calloc(1, sizeof *made);
    const tn_status status = made ? try_capture(at, function, work, made, &step) : TN_DECLINED;
    if (status == TN_OK) {
        *captured = made;
        return TN_OK;
    }
    free(made);
    if (status == TN_ERR_DEVICE_LOST) {
        return status;
    }
    gpu_host->log(instance->backend, TN_LOG_INFO, "no device graph is made, since %s", step);
    return TN_DECLINED;
}

tn_status gpu_replay(const tn_context *at, void *captured)
{
    const capture *graph = captured;
    const gpu_stream *stream = at->stream;
    const tn_call call = {.size = sizeof call, .context = at};
    int token = 0;
    tn_status status = gpu_enter(at, &token);
    if (status != TN_OK) {
        return status;
    }
    if (graph->checks_indices) {
        gpu_begin_report(&call);
    }
    status = gpu_check(gpu_driver_launch_executable(graph->executable, stream->native),
                       "launch a graph");
    if (graph->checks_indices) {
        status = gpu_end_report(&call, status);
    }
    gpu_driver_leave(token);
    return status;
}

void gpu_release_capture(const tn_context *at, void *captured)
{
    capture *graph = captured;
    int token = 0;
    if (gpu_enter_to_release(at->device, &token)) {
        gpu_driver_destroy_executable(graph->executable);
        gpu_driver_leave(token);
    }
    free(graph);
}
