#include "host/process.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "host/driver.h"

const tn_host *gpu_host;

static atomic_bool forked, exiting;

/* The process that is starting the driver, and the one that has; else 0. The first serves as a lock
 * that a forked child can see through. */
static _Atomic pid_t starting_in, started_in;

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

/* Waits until no other thread is starting the driver. False if the one that is belongs to an
 * ancestor of this process, and so will never finish. */
static bool begin_starting(void)
{
    const pid_t self = getpid();
    for (pid_t holder = 0; !atomic_compare_exchange_strong(&starting_in, &holder, self);
         holder = 0) {
        if (holder != self) {
            return false;
        }
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    }
    return true;
}

void gpu_notice_fork(void)
{
    if (started_in != 0 && started_in != getpid()) {
        forked = true;
    }
}

tn_status gpu_start(int *count)
{
    static int devices;
    gpu_notice_fork();
    if (forked || !begin_starting()) {
        forked = true;
        return gpu_refuse_after_fork(TN_ERR_NO_DEVICE);
    }
    tn_status status = TN_OK;
    if (devices == 0) {
        int found = 0;
        status = gpu_driver_start(&found);
        if (status == TN_OK && pthread_atfork(NULL, NULL, note_fork) != 0) {
            status = gpu_host->fail(TN_ERR_OUT_OF_MEMORY, "no host memory to start the driver");
        }
        if (status == TN_OK) {
            gpu_watch_exit();
            devices = found;
            started_in = getpid();
        }
    }
    *count = devices;
    starting_in = 0;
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
