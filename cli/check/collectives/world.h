/* The ranks of a case: the launcher's processes, or else threads on the backend's devices. */
#ifndef CLI_CHECK_WORLD_H
#define CLI_CHECK_WORLD_H

#include "check/harness/device_pair.h"

typedef struct rank_view {
    tn_communicator *communicator;
    tn_device *device;
    int32_t rank, rank_count;
    uint64_t seed;   /* the same on every rank */
    char wrong[512]; /* the first wrong result, after which the rank still keeps up with the others
                      */
} rank_view;

typedef tn_status (*rank_fn)(rank_view *self, const void *context);

/* Whether a launcher started this process. */
bool world_is_launched(void);

/* Whether there is an engine to check, or a reason to say why it is not checked. */
bool world_is_expected(const device_pair *pair);

/* Runs `work` on each rank of a new communicator, and gives the first failure or wrong result. A
 * timeout of 0 is half of what the command allows for one call. */
tn_status world_run(const device_pair *pair, double timeout_seconds, uint64_t seed, rank_fn work,
                    const void *context);

#endif
