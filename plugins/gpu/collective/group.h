/* One rank's communicator, and the calls of the library on it. collective/watcher.h ends it. */
#ifndef GPU_COLLECTIVE_GROUP_H
#define GPU_COLLECTIVE_GROUP_H

#include "collective/interface.h"
#include "host/device.h"

/* A mark is a number that the stream copies to pinned memory: an odd one before each call, and an
 * even one after. It is copied modulo this, so fewer may be queued. */
enum { GPU_MARKS = 1024 };

typedef struct gpu_group {
    /* The engine sets these. */
    gpu_device *device;
    gpu_nccl nccl;
    tn_communicator_id id;
    int rank, rank_count;
    double timeout;
    char *pinned, *buffer; /* the engine's memory, on the host and on the device */
    const _Atomic uint32_t *mark;

    /* The rest is under the lock of the GPU, which also keeps two threads out of the library. */
    struct gpu_roster *roster;
    struct gpu_group *next;
    pthread_t watcher;
    gpu_peer gpu; /* for the watcher, which may outlive `device` */
    gpu_nccl_comm comm;
    uint64_t queued, reached; /* marks */
    uint64_t last_result;     /* the mark after the last call that was not a message */
    double reached_at, deadline;
    bool busy, leaving, left, ended, joined;
    tn_status failure;
    gpu_reason why;
} gpu_group;

/* On an entered device. Returns when every rank has joined. */
tn_status gpu_group_join(gpu_group *group);

/* How many marks are queued and not known to be reached. */
uint64_t gpu_group_backlog(gpu_group *group);

/* Announces a call, and gives the number of the first of its two marks. */
tn_status gpu_group_begin_call(gpu_group *group, uint64_t *mark);

/* On an entered device. Has `issue` call the library, and returns when that is on the stream. */
typedef int (*gpu_issue)(const gpu_group *group, const tn_collective *call, void *stream);
tn_status gpu_group_issue(gpu_group *group, gpu_issue issue, const tn_collective *call,
                          void *stream);

/* After a wait for the stream: TN_OK, unless the group or its device has failed. */
tn_status gpu_group_check(gpu_group *group);

/* Has the communicator aborted, because of a failure that the caller reports. */
void gpu_group_abort(gpu_group *group);

#endif
