/* The functions of AMD's HIP runtime that the plugin calls. */
#ifndef HIP_FUNCTIONS_H
#define HIP_FUNCTIONS_H

#include <hip/hip_runtime_api.h>

#include "host/library.h"

/* clang-format off */
#define HIP_FUNCTIONS(X) \
    X(hipInit) X(hipRuntimeGetVersion) X(hipGetErrorName) X(hipGetLastError) \
    X(hipGetDeviceCount) X(hipDeviceGet) X(hipDeviceGetName) X(hipDeviceGetUuid) \
    X(hipDeviceTotalMem) X(hipDeviceGetAttribute) X(hipGetDeviceProperties) \
    X(hipDeviceCanAccessPeer) X(hipDeviceEnablePeerAccess) X(hipGetDevice) X(hipSetDevice) \
    X(hipMalloc) X(hipFree) X(hipHostMalloc) X(hipHostFree) \
    X(hipMemcpyAsync) X(hipMemcpyPeerAsync) \
    X(hipStreamCreateWithFlags) X(hipStreamDestroy) X(hipStreamSynchronize) X(hipStreamWaitEvent) \
    X(hipEventCreateWithFlags) X(hipEventDestroy) X(hipEventRecord) X(hipEventSynchronize) \
    X(hipEventQuery) X(hipEventElapsedTime) X(hipStreamIsCapturing) \
    X(hipModuleLoadData) X(hipModuleUnload) X(hipModuleGetFunction) X(hipModuleLaunchKernel) \
    X(hipStreamBeginCapture) X(hipStreamEndCapture) X(hipGraphDestroy) \
    X(hipGraphInstantiateWithFlags) X(hipGraphLaunch) X(hipGraphExecDestroy)
/* clang-format on */

typedef struct hip_functions {
    HIP_FUNCTIONS(GPU_FUNCTION_POINTER)
} hip_functions;

/* Filled in by gpu_driver_start. */
extern hip_functions hip;

#endif
