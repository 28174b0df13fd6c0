/* host/driver.h on NVIDIA's driver API. A device's context is its primary one, which the CUDA
 * runtime and other libraries in the process share. */
#include <string.h>

#include "functions.h"
#include "host/driver.h"

int gpu_driver_open(int index, void **context)
{
    CUdevice device = 0;
    const CUresult code = cuda.cuDeviceGet(&device, index);
    return (int)(code ? code : cuda.cuDevicePrimaryCtxRetain((CUcontext *)context, device));
}

void gpu_driver_close(int index)
{
    CUdevice device = 0;
    if (cuda.cuDeviceGet(&device, index) == CUDA_SUCCESS) {
        cuda.cuDevicePrimaryCtxRelease(device);
    }
}

/* The token says whether a context was pushed. */
int gpu_driver_enter(gpu_peer device, int *token)
{
    CUcontext current = NULL;
    const CUresult code = cuda.cuCtxGetCurrent(&current);
    *token = current != device.context;
    return (int)(code || !*token ? code : cuda.cuCtxPushCurrent(device.context));
}

void gpu_driver_leave(int token)
{
    CUcontext popped = NULL;
    if (token) {
        cuda.cuCtxPopCurrent(&popped);
    }
}

int gpu_driver_allocate(void **address, size_t bytes)
{
    CUdeviceptr made = 0;
    const CUresult code = cuda.cuMemAlloc(&made, bytes);
    memcpy(address, &made, sizeof *address);
    return (int)code;
}

int gpu_driver_free(void *address)
{
    return (int)cuda.cuMemFree((CUdeviceptr)address);
}

int gpu_driver_allocate_pinned(void **address, size_t bytes)
{
    return (int)cuda.cuMemHostAlloc(address, bytes, CU_MEMHOSTALLOC_DEVICEMAP);
}

int gpu_driver_free_pinned(void *address)
{
    return (int)cuda.cuMemFreeHost(address);
}

int gpu_driver_create_stream(void **stream)
{
    return (int)cuda.cuStreamCreate((CUstream *)stream, CU_STREAM_NON_BLOCKING);
}

int gpu_driver_destroy_stream(void *stream)
{
    return (int)cuda.cuStreamDestroy(stream);
}

int gpu_driver_sync_stream(void *stream)
{
    return (int)cuda.cuStreamSynchronize(stream);
}

void *gpu_driver_foreign_stream(void *stream)
{
    return stream == CU_STREAM_LEGACY ? NULL : stream;
}

int gpu_driver_is_capturing(void *stream, bool *is_capturing)
{
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    const CUresult code = cuda.cuStreamIsCapturing(stream, &status);
    *is_capturing = code == CUDA_SUCCESS && status != CU_STREAM_CAPTURE_STATUS_NONE;
    return (int)code;
}

int gpu_driver_create_event(void **event, bool timed)
{
    return (int)cuda.cuEventCreate((CUevent *)event,
                                   timed ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING);
}

int gpu_driver_destroy_event(void *event)
{
    return (int)cuda.cuEventDestroy(event);
}

int gpu_driver_record_event(void *event, void *stream)
{
    return (int)cuda.cuEventRecord(event, stream);
}

int gpu_driver_sync_event(void *event)
{
    return (int)cuda.cuEventSynchronize(event);
}

int gpu_driver_query_event(void *event, bool *reached)
{
    const CUresult code = cuda.cuEventQuery(event);
    *reached = code == CUDA_SUCCESS;
    return code == CUDA_ERROR_NOT_READY ? CUDA_SUCCESS : (int)code;
}

int gpu_driver_elapsed(void *start, void *end, float *milliseconds)
{
    return (int)cuda.cuEventElapsedTime(milliseconds, start, end);
}

int gpu_driver_wait_event(void *stream, void *event)
{
    return (int)cuda.cuStreamWaitEvent(stream, event, 0);
}

int gpu_driver_upload(void *to, const void *from, size_t bytes, void *stream)
{
    return (int)cuda.cuMemcpyHtoDAsync((CUdeviceptr)to, from, bytes, stream);
}

int gpu_driver_download(void *to, const void *from, size_t bytes, void *stream)
{
    return (int)cuda.cuMemcpyDtoHAsync(to, (CUdeviceptr)from, bytes, stream);
}

int gpu_driver_copy(void *to, const void *from, size_t bytes, void *stream)
{
    return (int)cuda.cuMemcpyDtoDAsync((CUdeviceptr)to, (CUdeviceptr)from, bytes, stream);
}

void gpu_driver_enable_peer_access(gpu_peer self, gpu_peer other)
{
    CUdevice first = 0, second = 0;
    int possible = 0;
    if (!cuda.cuDeviceGet(&first, self.index) && !cuda.cuDeviceGet(&second, other.index) &&
        !cuda.cuDeviceCanAccessPeer(&possible, first, second) && possible) {
        cuda.cuCtxEnablePeerAccess(other.context, 0);
    }
}

int gpu_driver_copy_peer(void *to, gpu_peer to_peer, const void *from, gpu_peer from_peer,
                         size_t bytes, void *stream)
{
    return (int)cuda.cuMemcpyPeerAsync((CUdeviceptr)to, to_peer.context, (CUdeviceptr)from,
                                       from_peer.context, bytes, stream);
}

int gpu_driver_load(const gpu_card *card, const void *image, size_t bytes, void **module)
{
    (void)card, (void)bytes;
    return (int)cuda.cuModuleLoadData((CUmodule *)module, image);
}

int gpu_driver_unload(void *module)
{
    return (int)cuda.cuModuleUnload(module);
}

int gpu_driver_find(void *module, const char *name, void **function)
{
    return (int)cuda.cuModuleGetFunction((CUfunction *)function, module, name);
}

int gpu_driver_launch(void *function, unsigned blocks, unsigned threads, void *args, size_t bytes,
                      void *stream)
{
    (void)bytes;
    return (int)cuda.cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, 0, stream, &args, NULL);
}

int gpu_driver_begin_capture(void *stream)
{
    return (int)cuda.cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
}

int gpu_driver_end_capture(void *stream, void **graph)
{
    return (int)cuda.cuStreamEndCapture(stream, (CUgraph *)graph);
}

int gpu_driver_destroy_graph(void *graph)
{
    return (int)cuda.cuGraphDestroy(graph);
}

int gpu_driver_instantiate(void *graph, void **executable)
{
    return (int)cuda.cuGraphInstantiateWithFlags((CUgraphExec *)executable, graph, 0);
}

int gpu_driver_launch_executable(void *executable, void *stream)
{
    return (int)cuda.cuGraphLaunch(executable, stream);
}

int gpu_driver_destroy_executable(void *executable)
{
    return (int)cuda.cuGraphExecDestroy(executable);
}
