/* What a driver ties to the process: it starts once, does not survive fork, and may be gone at
 * exit before the last tensor is. */
#ifndef GPU_PROCESS_H
#define GPU_PROCESS_H

#include <tenon/plugin.h>

extern const tn_host *gpu_host;

/* Takes the next of several steps unless one has failed. */
#define GPU_THEN(status, step) ((status) = (status) == TN_OK ? (step) : (status))

/* Starts the driver if it has not started, and gives the number of devices. */
tn_status gpu_start(int *count);

/* A fork that was under way while the driver started does not run the plugin's handler. This finds
 * out by a system call, so it is for the calls that start something. */
void gpu_notice_fork(void);

/* TN_OK, or `failure` with a message in a child of the process that started the driver. */
tn_status gpu_refuse_after_fork(tn_status failure);

/* True after fork, and once exit has begun. The system then frees what the driver holds, and asking
 * the driver to could crash. */
bool gpu_is_abandoned(void);

/* Call it after starting a vendor's library, so that exit is noticed before that shuts down. */
void gpu_watch_exit(void);

/* TN_OK for the driver's code 0; else a failure that says it could not do `action`. */
tn_status gpu_check(int code, const char *action);

#endif
