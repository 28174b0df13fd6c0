#include "collective/agreement.h"
#include "base/compiler.h"
#include "base/error.h"
#include "base/shape.h"

#include <stdio.h>

_Static_assert(sizeof(call_summary) <= TN_MAX_COLLECTIVE_MESSAGE, "a summary is a message");

const char *const kind_names[KIND_COUNT] = {[TN_COLLECTIVE_ALL_REDUCE] = "all_reduce",
                                            [TN_COLLECTIVE_ALL_GATHER] = "all_gather",
                                            [TN_COLLECTIVE_REDUCE_SCATTER] = "reduce_scatter",
                                            [TN_COLLECTIVE_BROADCAST] = "broadcast",
                                            [TN_COLLECTIVE_SEND] = "send",
                                            [TN_COLLECTIVE_RECEIVE] = "receive",
                                            [COLLECTIVE_BARRIER] = "barrier"};

const char *const reduction_names[] = {[TN_REDUCE_NONE] = "none",
                                       [TN_REDUCE_SUM] = "sum",
                                       [TN_REDUCE_PROD] = "prod",
                                       [TN_REDUCE_MAX] = "max",
                                       [TN_REDUCE_MIN] = "min",
                                       [TN_REDUCE_MEAN] = "mean",
                                       NULL};

const char *kind_argument(int32_t kind)
{
    return kind_reduces(kind)                ? "reduction"
           : kind_has_peer(kind)             ? "peer"
           : kind == TN_COLLECTIVE_BROADCAST ? "root"
                                             : NULL;
}

/* A rank that is out of step sends elements where the others expect a summary. */
static bool is_well_formed(const call_summary *call)
{
    if (call->kind <= TN_COLLECTIVE_NONE || call->kind >= KIND_COUNT) {
        return false;
    }
    return call->is_refused || ((uint32_t)call->shape.rank <= TN_MAX_RANK &&
                                (!kind_reduces(call->kind) || is_reduce_op(call->argument)));
}

typedef struct call_text {
    char text[sizeof(shape_text) + 80];
} call_text;

/* "all_reduce(f32 [2, 3], reduction=sum)" */
static call_text text_of(const call_summary *call)
{
    call_text out;
    char argument[32] = "";
    if (kind_reduces(call->kind)) {
        snprintf(argument, sizeof argument, ", reduction=%s", reduction_names[call->argument]);
    } else if (kind_argument(call->kind)) {
        snprintf(argument, sizeof argument, ", %s=%d", kind_argument(call->kind), call->argument);
    }
    snprintf(out.text, sizeof out.text, call->kind == COLLECTIVE_BARRIER ? "%s" : "%s(%s%s %s%s)",
             kind_names[call->kind], call->is_narrowed ? "f32 held as " : "",
             tn_dtype_name(call->dtype), SHAPE_TEXT(call->shape), argument);
    return out;
}

static bool fits(const call_summary *own, int32_t own_rank, const call_summary *theirs)
{
    bool is_same_call = kind_has_peer(own->kind)
                            ? kind_has_peer(theirs->kind) && theirs->kind != own->kind &&
                                  theirs->argument == own_rank
                            : theirs->kind == own->kind && theirs->argument == own->argument;
    return is_same_call && theirs->dtype == own->dtype &&
           shape_equal(own->shape.rank, own->shape.dims, theirs->shape.rank, theirs->shape.dims);
}

static tn_status compare(group *self, const call_summary *own, const call_summary *theirs,
                         int32_t rank)
{
    if (!is_well_formed(theirs)) {
        error_set(TN_ERR_PEER,
                  "rank %d is out of step: it sent something other than its next call; each rank "
                  "must run the same programs in the same order",
                  rank);
        return group_break(self);
    }
    if (theirs->is_refused) {
        return fail(TN_ERR_PEER, "rank %d did not make its %s: %.*s", rank,
                    kind_names[theirs->kind], (int)sizeof theirs->reason, theirs->reason);
    }
    return own->is_refused || fits(own, self->rank, theirs)
               ? TN_OK
               : fail(TN_ERR_PEER, "the ranks disagree: rank %d calls %s, but rank %d calls %s",
                      self->rank, text_of(own).text, rank, text_of(theirs).text);
}

tn_status agreement_reach(group *self, const call_summary *own, bool *all_recorded)
{
    const call_summary *inbox = self->inbox;
    /* Where a pair is the whole group, a send can meet any other kind too, and be told from it. */
    if (kind_has_peer(own->kind) && self->rank_count > 2) {
        TRY(group_tell_one(self, own->argument, own, sizeof *own));
        *all_recorded = own->is_recorded && inbox->is_recorded;
        return compare(self, own, inbox, own->argument);
    }
    TRY(group_tell_all(self, own, sizeof *own));
    *all_recorded = own->is_recorded;
    for (int32_t rank = 0; rank < self->rank_count; rank++) {
        *all_recorded &= inbox[rank].is_recorded != 0;
        TRY(rank == self->rank ? TN_OK : compare(self, own, &inbox[rank], rank));
    }
    return TN_OK;
}
