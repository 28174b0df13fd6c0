/* One rank's place in a group that an engine has joined. */
#ifndef COLLECTIVE_GROUP_H
#define COLLECTIVE_GROUP_H

#include "collective/engine.h"

enum { MAX_RANKS = 65536 };

typedef struct group {
    engine engine;
    bool has_joined; /* if not, it is one rank that needs no engine */
    void *handle;
    int32_t rank, rank_count;
    double timeout_seconds;
    void *inbox; /* room for a message from each rank */

    tn_status failure; /* that broke it, or TN_OK */
    char failure_text[1024];
} group;

/* Each joins a group that is zero but for its timeout. The first joins those who have the id, and
 * the second the launcher's processes. `name` is as for engine_choose. After a failure too, the
 * caller leaves the group. */
tn_status group_join_by_id(group *self, tn_device *device, const char *name,
                           const tn_communicator_options *options);
tn_status group_join_launched(group *self, tn_device *device, const char *name,
                              const tn_launch_info *launch);

void group_leave(group *self);

/* Fails if the group is broken. */
tn_status group_check(const group *self);

/* Breaks the group, for the reason that the last error gives. Returns its status. */
tn_status group_break(group *self);

/* Has the engine run a call. A failure breaks the group, unless the engine refuses the dtype. */
tn_status group_run(group *self, tn_collective *call);

/* Each swaps a message: with every rank, whose messages are then in the inbox in their order, or
 * with one, whose message is then the first there. */
tn_status group_tell_all(group *self, const void *message, size_t bytes);
tn_status group_tell_one(group *self, int32_t peer, const void *message, size_t bytes);

#endif
