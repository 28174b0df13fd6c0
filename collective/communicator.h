/* A communicator: a group, the device that its tensors are on, and an op for each kind of call. */
#ifndef COLLECTIVE_COMMUNICATOR_H
#define COLLECTIVE_COMMUNICATOR_H

#include "collective/agreement.h"
#include "ops/effect.h"

#include <sys/types.h>

/* Host memory that is kept from call to call. */
typedef struct host_room {
    void *memory;
    size_t bytes;
} host_room;

struct tn_communicator {
    effect effect;
    tn_device *device; /* as it was given, which may be a twin */
    group group;
    pid_t process; /* that joined */
    atomic_bool is_busy;
    bool compares_always;
    host_room input, output;    /* for an engine that cannot reach the device's buffers */
    custom_op *ops[KIND_COUNT]; /* each has its kind as its index, and its argument as attribute */
};

static inline tn_communicator *communicator_of(const custom_op *op)
{
    return (tn_communicator *)op->effect;
}

#endif
