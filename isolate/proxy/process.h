/* Starting a helper process, and seeing to its end. None of this changes how the program handles a
 * signal, and none of it needs SIGCHLD. */
#ifndef ISOLATE_PROCESS_H
#define ISOLATE_PROCESS_H

#include "isolate/wire/protocol.h"

#include <sys/types.h>
#include <tenon/status.h>

typedef struct process {
    pid_t id;          /* 0 once it has gone */
    atomic_int socket; /* or -1 */
    shared_memory shared;
    /* Once it has gone: ENDED_BY_SIGNAL or ENDED_BY_EXIT with its number. It is left alone if the
     * program has reaped it, or has had the system do so. */
    uint32_t ending;
    bool is_sealed; /* it is started with no variables */
} process;

/* `self` has no socket and is otherwise zeros, but for `is_sealed`. The caller disconnects it,
 * after a failure too. */
tn_status process_start(process *self, const char *program);

/* Reaps it, if it ends within that time. */
bool process_ends_within(process *self, int64_t nanoseconds);

/* Kills it and whatever it has started, unless it has gone. */
void process_kill(process *self);

/* Gives up the socket and the shared memory. */
void process_disconnect(process *self);

#endif
