/* OpenCL's error codes as Tenon's. */
#include "opencl.h"

#include <unistd.h>

tn_status opencl_status(cl_int code, const char *function)
{
    switch (code) {
    case CL_SUCCESS:
        return TN_OK;
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
    case CL_OUT_OF_HOST_MEMORY:
    case CL_OUT_OF_RESOURCES:
        return opencl_host->fail(TN_ERR_OUT_OF_MEMORY,
                                 "%s ran out of memory or resources (OpenCL error %d)", function,
                                 code);
    case CL_DEVICE_NOT_AVAILABLE:
        return opencl_host->fail(TN_ERR_NO_DEVICE,
                                 "%s: the device is not available; another program may hold it",
                                 function);
    case CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST:
        return opencl_host->fail(TN_ERR_DEVICE_LOST, "%s: earlier work on the queue failed",
                                 function);
    default:
        return opencl_host->fail(TN_ERR_PLUGIN, "%s failed with OpenCL error %d", function, code);
    }
}

bool opencl_forked(const opencl_device *device)
{
    return device->process != getpid();
}

tn_status opencl_fail_after_fork(tn_status status)
{
    return opencl_host->fail(status,
                             "OpenCL cannot be used after fork; fork before the first use of "
                             "the backend, or exec in the child");
}

tn_status opencl_check_process(const tn_context *at)
{
    return opencl_forked(at->device) ? opencl_fail_after_fork(TN_ERR_DEVICE_LOST) : TN_OK;
}
