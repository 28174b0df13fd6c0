/* host/driver.h on AMD's HIP runtime, which has a current device where CUDA has contexts. */
#include "functions.h"
#include "host/driver.h"

int gpu_driver_open(int index, void **context)
{
    (void)index;
    *context = NULL;
    return hipSuccess;
}

void gpu_driver_close(int index)
{
    (void)index;
}

/* The token is the device to go back to, or -1. */
int gpu_driver_enter(gpu_peer device, int *token)
{
    const hipError_t code = hip.hipGetDevice(token);
    *token = *token == device.index ? -1 : *token;
    return (int)(code || *token < 0 ? code : hip.hipSetDevice(device.index));
}

void gpu_driver_leave(int token)
{
    if (token >= 0) {
        (void)hip.hipSetDevice(token);
    }
}

int gpu_driver_allocate(void **address, size_t bytes)
{
    return hip.hipMalloc(address, bytes);
}

int gpu_driver_free(void *address)
{
    return hip.hipFree(address);
}

int gpu_driver_allocate_pinned(void **address, size_t bytes)
{
    return hip.hipHostMalloc(address, bytes, hipHostMallocMapped | hipHostMallocCoherent);
}

int gpu_driver_free_pinned(void *address)
{
    return hip.hipHostFree(address);
}

int gpu_driver_create_stream(void **stream)
{
    return hip.hipStreamCreateWithFlags((hipStream_t *)stream, hipStreamNonBlocking);
}

int gpu_driver_destroy_stream(void *stream)
{
    return hip.hipStreamDestroy(stream);
}

int gpu_driver_sync_stream(void *stream)
{
    return hip.hipStreamSynchronize(stream);
}

/* Newer runtimes know the legacy stream as 1 too, but older ones take that for an address. */
void *gpu_driver_foreign_stream(void *stream)
{
    return (uintptr_t)stream == 1 ? NULL : stream;
}

int gpu_driver_is_capturing(void *stream, bool *is_capturing)
{
    hipStreamCaptureStatus status = hipStreamCaptureStatusNone;
    const hipError_t code = hip.hipStreamIsCapturing(stream, &status);
    *is_capturing = code == hipSuccess && status != hipStreamCaptureStatusNone;
    return code;
}

int gpu_driver_create_event(void **event, bool timed)
{
    return hip.hipEventCreateWithFlags((hipEvent_t *)event,
                                       timed ? hipEventDefault : hipEventDisableTiming);
}

int gpu_driver_destroy_event(void *event)
{
    return hip.hipEventDestroy(event);
}

int gpu_driver_record_event(void *event, void *stream)
{
    return hip.hipEventRecord(event, stream);
}

int gpu_driver_sync_event(void *event)
{
    return hip.hipEventSynchronize(event);
}

int gpu_driver_query_event(void *event, bool *reached)
{
    const hipError_t code = hip.hipEventQuery(event);
    *reached = code == hipSuccess;
    if (code != hipErrorNotReady) {
        return code;
    }
    /* The runtime keeps this answer as the thread's last error, for the program to trip over. */
    (void)hip.hipGetLastError();
    return hipSuccess;
}

int gpu_driver_elapsed(void *start, void *end, float *milliseconds)
{
    return hip.hipEventElapsedTime(milliseconds, start, end);
}

int gpu_driver_wait_event(void *stream, void *event)
{
    return hip.hipStreamWaitEvent(stream, event, 0);
}

int gpu_driver_upload(void *to, const void *from, size_t bytes, void *stream)
{
    return hip.hipMemcpyAsync(to, from, bytes, hipMemcpyHostToDevice, stream);
}

int gpu_driver_download(void *to, const void *from, size_t bytes, void *stream)
{
    return hip.hipMemcpyAsync(to, from, bytes, hipMemcpyDeviceToHost, stream);
}

int gpu_driver_copy(void *to, const void *from, size_t bytes, void *stream)
{
    return hip.hipMemcpyAsync(to, from, bytes, hipMemcpyDeviceToDevice, stream);
}

void gpu_driver_enable_peer_access(gpu_peer self, gpu_peer other)
{
    int possible = 0;
    if (hip.hipDeviceCanAccessPeer(&possible, self.index, other.index) != hipSuccess ||
        (possible && hip.hipDeviceEnablePeerAccess(other.index, 0) != hipSuccess)) {
        (void)hip.hipGetLastError();
    }
}

int gpu_driver_copy_peer(void *to, gpu_peer to_peer, const void *from, gpu_peer from_peer,
                         size_t bytes, void *stream)
{
    return hip.hipMemcpyPeerAsync(to, to_peer.index, from, from_peer.index, bytes, stream);
}

/* The header says that `extra` works, and that a list of parameters does not. */
int gpu_driver_launch(void *function, unsigned blocks, unsigned threads, void *args, size_t bytes,
                      void *stream)
{
    void *extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, args, HIP_LAUNCH_PARAM_BUFFER_SIZE, &bytes,
                     HIP_LAUNCH_PARAM_END};
    return hip.hipModuleLaunchKernel(function, blocks, 1, 1, threads, 1, 1, 0, stream, NULL, extra);
}

int gpu_driver_begin_capture(void *stream)
{
    return hip.hipStreamBeginCapture(stream, hipStreamCaptureModeThreadLocal);
}

int gpu_driver_end_capture(void *stream, void **graph)
{
    return hip.hipStreamEndCapture(stream, (hipGraph_t *)graph);
}

int gpu_driver_destroy_graph(void *graph)
{
    return hip.hipGraphDestroy(graph);
}

int gpu_driver_instantiate(void *graph, void **executable)
{
    return hip.hipGraphInstantiateWithFlags((hipGraphExec_t *)executable, graph, 0);
}

int gpu_driver_launch_executable(void *executable, void *stream)
{
    return hip.hipGraphLaunch(executable, stream);
}

int gpu_driver_destroy_executable(void *executable)
{
    return hip.hipGraphExecDestroy(executable);
}
