/* A group of ranks, which exchange blocks in rounds that have a deadline.
 *
 * MPI's blocking calls have no timeout, and a transfer that has begun cannot be cancelled. So the
 * transfers do not block, and MPI sees only the group's own blocks and never a caller's memory.
 * A round that fails leaves those blocks to MPI for good.
 */
#ifndef MPI_GROUP_H
#define MPI_GROUP_H

#include "world.h"

typedef struct transfer transfer;

typedef struct group {
    const world *world;
    int first_tag, tag; /* the second is that of the call in progress */
    double timeout;
    size_t block_bytes;  /* a multiple of every element's size */
    char *blocks;        /* for each rank one that goes out, then for each one that comes in */
    const void **terms;  /* room for a pointer to each rank's term of a reduction */
    transfer *transfers; /* of the round in progress */
    int transfer_count;
    tn_status status; /* the first failure, after which nothing more is sent */
} group;

/* Returns when every rank has come. */
tn_status group_join(double timeout, group **joined);

/* It waits for nobody, and calls no function of MPI. */
void group_leave(group *self);

static inline char *group_outgoing(const group *self, int rank)
{
    return self->blocks + (size_t)rank * self->block_bytes;
}

static inline char *group_incoming(const group *self, int rank)
{
    return group_outgoing(self, self->world->rank_count + rank);
}

/* Each adds a transfer to the round, which may have one of each kind for every peer. The first
 * sends the start of an outgoing block. The second fills the start of the peer's incoming block. */
void group_send(group *self, int peer, const char *block, size_t bytes);
void group_receive(group *self, int peer, size_t bytes);

/* Runs the round, and waits until it is complete or the timeout has passed. */
tn_status group_exchange(group *self);

#endif
