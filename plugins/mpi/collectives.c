/* The elements are divided into one part for each rank. A round moves one block of every part:
 * either to the part's rank, which reduces what it gets, or from that rank to all the others. An
 * all-reduce does both, so each element is computed once, and every rank gets the same bits. */
#include "collectives.h"

#include "reduce.h"

#include <string.h>

/* One call, and the round that it has reached. Sizes are in bytes. */
typedef struct job {
    group *group;
    const tn_collective *call;
    int rank, rank_count;
    const char *input;
    char *output;
    size_t whole; /* all the parts */
    size_t part;  /* each part, though the last ones may be shorter or empty */
    size_t start; /* of this round's block in each part */
} job;

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* Where this round's block of a rank's part lies in the whole. */
static size_t block_start(const job *self, int rank)
{
    return least((size_t)rank * self->part + self->start, self->whole);
}

static size_t block_bytes(const job *self, int rank)
{
    return least(least(self->part - self->start, self->group->block_bytes),
                 self->whole - block_start(self, rank));
}

/* Each rank starts with its neighbour, so that they do not all send to one rank at once. */
static int peer_at(const job *self, int distance)
{
    return (self->rank + distance) % self->rank_count;
}

static void send_bytes(const job *self, int peer, const char *from, size_t bytes)
{
    if (bytes) {
        memcpy(group_outgoing(self->group, peer), from, bytes);
        group_send(self->group, peer, group_outgoing(self->group, peer), bytes);
    }
}

static void receive_bytes(const job *self, int peer, size_t bytes)
{
    if (bytes) {
        group_receive(self->group, peer, bytes);
    }
}

/* Reduces all ranks' blocks of this rank's part. */
static tn_status reduce_block(const job *self, char *result)
{
    size_t bytes = block_bytes(self, self->rank);
    const void **terms = self->group->terms;
    for (int distance = 1; distance < self->rank_count; distance++) {
        int peer = peer_at(self, distance);
        receive_bytes(self, peer, bytes);
        send_bytes(self, peer, self->input + block_start(self, peer), block_bytes(self, peer));
        terms[peer] = group_incoming(self->group, peer);
    }
    terms[self->rank] = self->input + block_start(self, self->rank);
    tn_status status = group_exchange(self->group);
    if (status == TN_OK) {
        reduce(self->call->dtype, self->call->reduction, result, terms, self->rank_count, bytes);
    }
    return status;
}

/* Gives every rank this rank's outgoing block, and writes all ranks' blocks to the output. */
static tn_status share_block(const job *self)
{
    const char *own = group_outgoing(self->group, self->rank);
    size_t bytes = block_bytes(self, self->rank);
    for (int distance = 1; distance < self->rank_count; distance++) {
        int peer = peer_at(self, distance);
        receive_bytes(self, peer, block_bytes(self, peer));
        if (bytes) {
            group_send(self->group, peer, own, bytes);
        }
    }
    tn_status status = group_exchange(self->group);
    for (int rank = 0; rank < self->rank_count && status == TN_OK; rank++) {
        memcpy(self->output + block_start(self, rank),
               rank == self->rank ? own : group_incoming(self->group, rank),
               block_bytes(self, rank));
    }
    return status;
}

/* Brings the root's block of each part to that part's rank, as its outgoing block. */
static tn_status scatter_block(const job *self, int root)
{
    size_t bytes = block_bytes(self, self->rank);
    const char *own = group_incoming(self->group, root);
    if (self->rank == root) {
        for (int distance = 1; distance < self->rank_count; distance++) {
            int peer = peer_at(self, distance);
            send_bytes(self, peer, self->input + block_start(self, peer), block_bytes(self, peer));
        }
        own = self->input + block_start(self, root);
    } else {
        receive_bytes(self, root, bytes);
    }
    tn_status status = group_exchange(self->group);
    if (status == TN_OK) {
        memcpy(group_outgoing(self->group, self->rank), own, bytes);
    }
    return status;
}

static tn_status run_round(const job *self)
{
    char *own = group_outgoing(self->group, self->rank);
    size_t bytes = block_bytes(self, 0);
    int peer = self->call->peer;
    tn_status status = TN_OK;
    switch (self->call->kind) {
    case TN_COLLECTIVE_ALL_REDUCE:
        status = reduce_block(self, own);
        return status == TN_OK ? share_block(self) : status;
    case TN_COLLECTIVE_ALL_GATHER:
        memcpy(own, self->input + self->start, bytes);
        return share_block(self);
    case TN_COLLECTIVE_REDUCE_SCATTER:
        return reduce_block(self, self->output + self->start);
    case TN_COLLECTIVE_BROADCAST:
        status = scatter_block(self, peer);
        return status == TN_OK ? share_block(self) : status;
    case TN_COLLECTIVE_SEND:
        send_bytes(self, peer, self->input + self->start, bytes);
        return group_exchange(self->group);
    case TN_COLLECTIVE_RECEIVE:
        receive_bytes(self, peer, bytes);
        status = group_exchange(self->group);
        if (status == TN_OK) {
            memcpy(self->output + self->start, group_incoming(self->group, peer), bytes);
        }
        return status;
    case TN_COLLECTIVE_NONE:
        break;
    }
    return host->fail(TN_ERR_UNSUPPORTED_OP, "the MPI engine does not know collective %d",
                      (int)self->call->kind);
}

tn_status collectives_run(group *self, const tn_collective *call)
{
    tn_collective_kind kind = call->kind;
    bool reduces = kind == TN_COLLECTIVE_ALL_REDUCE || kind == TN_COLLECTIVE_REDUCE_SCATTER;
    size_t element = reduces ? reduce_element_bytes(call->dtype, call->reduction) : 1;
    if (!element) {
        return host->fail(TN_ERR_UNSUPPORTED_DTYPE,
                          "the MPI engine has no reduction %d of dtype %d", (int)call->reduction,
                          (int)call->dtype);
    }
    size_t count = (size_t)call->count, ranks = (size_t)self->world->rank_count;
    job work = {.group = self,
                .call = call,
                .rank = self->world->rank,
                .rank_count = self->world->rank_count,
                .input = (const char *)call->input + call->input_offset,
                .output = (char *)call->output + call->output_offset,
                .whole = count * element,
                .part = count * element};
    if (kind == TN_COLLECTIVE_ALL_REDUCE || kind == TN_COLLECTIVE_BROADCAST) {
        work.part = (count + ranks - 1) / ranks * element;
    } else if (kind == TN_COLLECTIVE_ALL_GATHER || kind == TN_COLLECTIVE_REDUCE_SCATTER) {
        work.whole *= ranks;
    }
    /* With one tag for all the core's messages, ranks in different kinds of call still meet. */
    self->tag = self->first_tag + !call->is_message;
    tn_status status = TN_OK;
    for (; work.start < work.part && status == TN_OK; work.start += self->block_bytes) {
        status = run_round(&work);
    }
    return status;
}
