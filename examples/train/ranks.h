/* What makes training data-parallel: the processes that a launcher has started, each of which
 * learns from its share of every batch. Without a launcher there is one, and none of this acts. */
#ifndef EXAMPLES_RANKS_H
#define EXAMPLES_RANKS_H

#include <pthread.h>
#include <tenon/tenon.h>

typedef struct ranks {
    int32_t rank, count;
    tn_device *device;
    tn_communicator *communicator; /* NULL for a process that is alone */
    /* While the ranks join: */
    bool joining;
    pthread_t joiner;
    tn_status status;
    char error[1024];
} ranks;

/* Picks this rank's device, and starts to join the others. MPI takes a while to start, so that goes
 * on in a thread until ranks_wait, and the caller can read its data meanwhile. */
tn_status ranks_start(ranks *self);
tn_status ranks_wait(ranks *self);
void ranks_release(ranks *self);

/* Fails unless every rank has the same value. */
tn_status ranks_agree(const ranks *self, const char *what, int64_t value);

/* This rank's part of `size` items, from `start` up to `end`. It may be empty. */
typedef struct share {
    int64_t start, end;
} share;
share ranks_share(const ranks *self, int64_t size);

/* Replaces up to eight tensors with their sums over the ranks, which one all-reduce gives. They may
 * be traced. The new handles go to the caller's scope, and are NULL after a failure. */
void ranks_sum(const ranks *self, tn_tensor **tensors, int count);

/* Compares a tensor's bytes between the ranks. If they differ, it sets `*differed` on every rank,
 * and writes rank 0's over the others'. */
tn_status ranks_equalize(const ranks *self, tn_tensor *tensor, bool *differed);

#endif
