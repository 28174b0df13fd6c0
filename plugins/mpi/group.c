#include "group.h"

#include "farewell.h"
#include "waiting.h"

#include <stdio.h>
#include <stdlib.h>

struct transfer {
    MPI_Request request;
    const char *source; /* NULL for a receive */
    int peer, bytes;
    bool done;
};

/* A block stays in the cache between its copy and its use. Many ranks get smaller ones. */
enum { LARGEST_BLOCK = 512 << 10, SMALLEST_BLOCK = 4 << 10, ALL_BLOCKS = 32 << 20 };

/* What a rank sent before its farewell may still be on its way for this long. */
static const double SECONDS_AFTER_FAREWELL = 1;

void group_send(group *self, int peer, const char *block, size_t bytes)
{
    self->transfers[self->transfer_count++] =
        (transfer){.source = block, .peer = peer, .bytes = (int)bytes};
}

void group_receive(group *self, int peer, size_t bytes)
{
    self->transfers[self->transfer_count++] = (transfer){.peer = peer, .bytes = (int)bytes};
}

/* A receive has room for a whole block, so that one of the wrong length is seen and not cut. */
static tn_status post(const group *self, transfer *one)
{
    MPI_Comm all = self->world->communicator;
    if (one->source) {
        return world_check(
            MPI_Isend(one->source, one->bytes, MPI_BYTE, one->peer, self->tag, all, &one->request),
            "MPI_Isend");
    }
    return world_check(MPI_Irecv(group_incoming(self, one->peer), (int)self->block_bytes, MPI_BYTE,
                                 one->peer, self->tag, all, &one->request),
                       "MPI_Irecv");
}

static tn_status poll_transfer(transfer *one)
{
    int done = false, bytes = one->bytes;
    MPI_Status arrival;
    int code = MPI_Test(&one->request, &done, &arrival);
    if (code != MPI_SUCCESS) {
        char call[48];
        snprintf(call, sizeof call, "a transfer with rank %d", one->peer);
        return world_check(code, call);
    }
    one->done = done;
    if (done && !one->source) {
        MPI_Get_count(&arrival, MPI_BYTE, &bytes);
    }
    return bytes == one->bytes
               ? TN_OK
               : host->fail(TN_ERR_PEER,
                            "the ranks disagree on this call: expected %d bytes from rank %d, "
                            "got %d",
                            one->bytes, one->peer, bytes);
}

/* Names the first few ranks that the round still waits for. */
static tn_status fail_late(group *self)
{
    enum { MOST_NAMED = 8 };
    char names[MOST_NAMED * 16] = "";
    int late = 0, length = 0;
    for (int rank = 0; rank < self->world->rank_count; rank++) {
        bool missing = false;
        for (int i = 0; i < self->transfer_count; i++) {
            transfer *one = &self->transfers[i];
            missing |= one->peer == rank && !one->done && poll_transfer(one) == TN_OK && !one->done;
        }
        if (missing && late++ < MOST_NAMED) {
            length += snprintf(names + length, sizeof names - (size_t)length, "%s%d",
                               length ? ", " : "", rank);
        }
    }
    return host->fail(TN_ERR_PEER,
                      "%s %s%s did not come within the timeout of %g s: %s late, stopped, dead or "
                      "in another call",
                      late == 1 ? "rank" : "ranks", late ? names : "of this group",
                      late > MOST_NAMED ? " and others" : "", self->timeout,
                      late == 1 ? "it is" : "they are");
}

/* How far a round has come. */
typedef struct progress {
    double began, waited;
    int next;        /* the first transfer that is not done */
    double farewell; /* the wait at which that transfer's peer was seen to have exited, or 0 */
} progress;

static tn_status poll_round(group *self, progress *round)
{
    for (; round->next < self->transfer_count; round->next++, round->farewell = 0) {
        transfer *one = &self->transfers[round->next];
        tn_status status = poll_transfer(one);
        if (status != TN_OK) {
            return status;
        }
        if (one->done) {
            continue;
        }
        bool late = round->waited > self->timeout;
        if (round->farewell == 0 && round->waited > 1e-3 && farewell_came_from(one->peer)) {
            round->farewell = round->waited;
        }
        if (round->farewell > 0 &&
            (late || round->waited > round->farewell + SECONDS_AFTER_FAREWELL)) {
            return host->fail(TN_ERR_PEER, "rank %d has exited, and never came to this call",
                              one->peer);
        }
        return late ? fail_late(self) : TN_OK;
    }
    return TN_OK;
}

/* Withdraws the receives that have met no message. MPI keeps the other transfers. */
static void abandon_round(group *self, int posted)
{
    for (int i = 0; i < posted; i++) {
        transfer *one = &self->transfers[i];
        if (!one->done && one->request != MPI_REQUEST_NULL) {
            if (!one->source) {
                MPI_Cancel(&one->request);
            }
            MPI_Request_free(&one->request);
        }
    }
    world_note_failure();
}

tn_status group_exchange(group *self)
{
    progress round = {.began = seconds_now()};
    int posted = 0;
    while (self->status == TN_OK && round.next < self->transfer_count) {
        pause_after(round.waited);
        tn_status status = world_lock();
        if (status == TN_OK) {
            while (posted < self->transfer_count &&
                   (status = post(self, &self->transfers[posted])) == TN_OK) {
                posted++;
            }
            status = status == TN_OK ? poll_round(self, &round) : status;
            if (status != TN_OK) {
                abandon_round(self, posted);
            }
            world_unlock();
        }
        self->status = status;
        round.waited = seconds_now() - round.began;
    }
    self->transfer_count = 0;
    return self->status;
}

void group_leave(group *self)
{
    if (self->status == TN_OK) {
        free(self->blocks);
    }
    free(self->transfers);
    free((void *)self->terms);
    free(self);
}

static group *new_group(const world *ranks, int first_tag, double timeout)
{
    size_t count = (size_t)ranks->rank_count, block = LARGEST_BLOCK;
    while (block > SMALLEST_BLOCK && 2 * count * block > ALL_BLOCKS) {
        block /= 2;
    }
    group *self = malloc(sizeof *self);
    if (!self) {
        return NULL;
    }
    *self = (group){.world = ranks,
                    .first_tag = first_tag,
                    .tag = first_tag,
                    .timeout = timeout,
                    .block_bytes = block,
                    .blocks = aligned_alloc(SMALLEST_BLOCK, 2 * count * block),
                    .terms = (const void **)calloc(count, sizeof(void *)),
                    .transfers = calloc(2 * count, sizeof(transfer))};
    if (!self->blocks || !self->terms || !self->transfers) {
        group_leave(self);
        return NULL;
    }
    return self;
}

tn_status group_join(double timeout, group **joined)
{
    const world *ranks = NULL;
    int first_tag = 0;
    tn_status status = world_join(timeout, &ranks, &first_tag);
    if (status != TN_OK) {
        return status;
    }
    group *self = new_group(ranks, first_tag, timeout);
    if (!self) {
        return host->fail(TN_ERR_OUT_OF_MEMORY, "there is no memory for a group of %d ranks",
                          ranks->rank_count);
    }
    for (int peer = 0; peer < ranks->rank_count; peer++) {
        if (peer != ranks->rank) {
            group_receive(self, peer, 0);
            group_send(self, peer, self->blocks, 0);
        }
    }
    status = group_exchange(self);
    if (status != TN_OK) {
        group_leave(self);
        return status;
    }
    world_note_meeting();
    *joined = self;
    return TN_OK;
}
