#include "host/process.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "host/driver.h"

const tn_host *gpu_host;

static atomic_bool forked, exiting;

static void note_fork(void)
{
    forked = true;
}

static void note_exit(void)
{
    exiting = true;
}

void gpu_watch_exit(void)
{
    /* If it fails, releases at exit go to the driver, as they do the rest of the time. */
    (void)atexit(note_exit);
}

bool gpu_is_abandoned(void)
{
    return forked || exiting;
}

tn_status gpu_refuse_after_fork(tn_status failure)
{
    if (!forked) {
        return TN_OK;
    }
    return gpu_host->fail(failure, "a GPU cannot be used after fork, since the parent had started "
                                   "its driver; fork before the first use of the GPU, or exec");
}

tn_status gpu_start(int *count)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static int devices;
    tn_status status = gpu_refuse_after_fork(TN_ERR_NO_DEVICE);
    if (status != TN_OK) {
        return status;
    }
    pthread_mutex_lock(&lock);
    if (devices == 0) {
        int found = 0;
        status = gpu_driver_start(&found);
        if (status == TN_OK && pthread_atfork(NULL, NULL, note_fork) != 0) {
            status = gpu_host->fail(TN_ERR_OUT_OF_MEMORY, "no host memory to start the driver");
        }
        if (status == TN_OK) {
            gpu_watch_exit();
            devices = found;
        }
    }
    *count = devices;
    pthread_mutex_unlock(&lock);
    return status;
}

tn_status gpu_check(int code, const char *action)
{
    if (code == 0) {
        return TN_OK;
    }
    tn_status status = TN_ERR_PLUGIN;
    const char *advice = "";
    switch (gpu_driver_fault(code)) {
    case GPU_FAULT_OUT_OF_MEMORY:
        status = TN_ERR_OUT_OF_MEMORY;
        advice = "; release tensors, use smaller ones, or stop other programs on this GPU";
        break;
    case GPU_FAULT_LOST:
        status = TN_ERR_DEVICE_LOST;
        advice = "; this process cannot use the GPU again";
        break;
    case GPU_FAULT_NO_IMAGE:
        status = TN_ERR_NO_DEVICE;
        advice = "; the driver is older than the plugin's kernels, so update it, or rebuild the "
                 "plugin with machine code for this GPU";
        break;
    case GPU_FAULT_OTHER:
        break;
    }
    return gpu_host->fail(status, "the driver could not %s: %s (%d)%s", action,
                          gpu_driver_error_name(code), code, advice);
}
