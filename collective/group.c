#include "collective/group.h"
#include "base/error.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

tn_status group_check(const group *self)
{
    return self->failure == TN_OK
               ? TN_OK
               : fail(self->failure,
                      "the communicator is broken by an earlier failure (%s); release it, and make "
                      "a new one",
                      self->failure_text);
}

tn_status group_break(group *self)
{
    if (self->failure == TN_OK) {
        self->failure = failed();
        snprintf(self->failure_text, sizeof self->failure_text, "%s", tn_last_error());
    }
    return failed();
}

tn_status group_run(group *self, tn_collective *call)
{
    const engine *by = &self->engine;
    uint32_t serial = error_serial();
    call->size = sizeof *call;
    tn_status status =
        engine_result(by, by->table.run(engine_context(by), self->handle, call), serial);
    bool is_refusal = status == TN_ERR_UNSUPPORTED_DTYPE && call->dtype != TN_U8;
    return status == TN_OK || is_refusal ? status : group_break(self);
}

static tn_status run_message(group *self, tn_collective_kind kind, int32_t peer,
                             const void *message, size_t bytes)
{
    return group_run(
        self, &(tn_collective){.kind = kind,
                               .dtype = TN_U8,
                               .peer = peer,
                               .count = (int64_t)bytes,
                               .input = kind == TN_COLLECTIVE_RECEIVE ? NULL : (void *)message,
                               .output = kind == TN_COLLECTIVE_SEND ? NULL : self->inbox,
                               .is_message = true});
}

tn_status group_tell_all(group *self, const void *message, size_t bytes)
{
    return run_message(self, TN_COLLECTIVE_ALL_GATHER, 0, message, bytes);
}

/* The lower rank speaks first, so that two who both mean to send, or to receive, still meet. */
tn_status group_tell_one(group *self, int32_t peer, const void *message, size_t bytes)
{
    bool speaks_first = self->rank < peer;
    TRY(run_message(self, speaks_first ? TN_COLLECTIVE_SEND : TN_COLLECTIVE_RECEIVE, peer, message,
                    bytes));
    return run_message(self, speaks_first ? TN_COLLECTIVE_RECEIVE : TN_COLLECTIVE_SEND, peer,
                       message, bytes);
}

static tn_status join(group *self, const tn_communicator_id *id, int32_t rank, int32_t rank_count)
{
    const engine *by = &self->engine;
    tn_membership member = {sizeof member, id, rank, rank_count, self->timeout_seconds};
    uint32_t serial = error_serial();
    TRY(engine_result(by, by->table.join(engine_context(by), &member, &self->handle), serial));
    self->has_joined = true;
    self->rank = id ? rank : member.rank;
    self->rank_count = id ? rank_count : member.rank_count;
    if (self->rank < 0 || self->rank >= self->rank_count || self->rank_count > MAX_RANKS) {
        error_set(TN_ERR_PLUGIN, "engine %s joined as rank %d of %d; expected at most %d ranks",
                  by->table.name, self->rank, self->rank_count, MAX_RANKS);
    } else if (!(self->inbox = calloc((size_t)self->rank_count, TN_MAX_COLLECTIVE_MESSAGE))) {
        error_set(TN_ERR_OUT_OF_MEMORY, "no host memory is left for a communicator");
    }
    return self->inbox ? TN_OK : group_break(self);
}

tn_status group_join_by_id(group *self, tn_device *device, const char *name,
                           const tn_communicator_options *options)
{
    if (options->rank < 0 || options->rank >= options->rank_count ||
        options->rank_count > MAX_RANKS) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "expected 1 to %d ranks, and a rank from 0 that is below their count, got rank "
                    "%d of %d",
                    MAX_RANKS, options->rank, options->rank_count);
    }
    TRY(engine_choose(&self->engine, device, name, true));
    return join(self, options->id, options->rank, options->rank_count);
}

/* Under the launcher of another MPI, each process would be a world of its own. */
static tn_status join_launched(group *self, const tn_launch_info *launch)
{
    TRY(join(self, NULL, 0, 0));
    if (self->rank == launch->rank &&
        (self->rank_count == launch->rank_count || !launch->rank_count)) {
        return TN_OK;
    }
    error_set(TN_ERR_PEER,
              "the launcher started this process as rank %d of %d, but engine %s joined it as rank "
              "%d of %d; use the launcher that belongs to the engine's library",
              launch->rank, launch->rank_count, self->engine.table.name, self->rank,
              self->rank_count);
    return group_break(self);
}

/* What each of a launcher's ranks tells the others before they use an engine. */
typedef struct greeting {
    tn_status status;
    char engine[36];
    union {
        tn_communicator_id id; /* from rank 0 */
        char reason[TN_MAX_COLLECTIVE_MESSAGE - 40];
    };
} greeting;

_Static_assert(sizeof(greeting) <= TN_MAX_COLLECTIVE_MESSAGE, "a greeting is a message");

static tn_status greet(group *meeting, const greeting *own)
{
    TRY(group_tell_all(meeting, own, sizeof *own));
    const greeting *all = meeting->inbox;
    for (int32_t rank = 0; rank < meeting->rank_count; rank++) {
        if (all[rank].status != TN_OK) {
            return fail(TN_ERR_PEER, "rank %d cannot join: %.*s", rank, (int)sizeof own->reason,
                        all[rank].reason);
        }
    }
    for (int32_t rank = 0; rank < meeting->rank_count; rank++) {
        if (memcmp(all[rank].engine, own->engine, sizeof own->engine) != 0) {
            return fail(TN_ERR_PEER,
                        "rank %d chose engine %s, but rank %d chose engine %.*s; name one for all "
                        "with the key 'collectives', and a rank that lacks it says why",
                        meeting->rank, own->engine, rank, (int)sizeof own->engine,
                        all[rank].engine);
        }
    }
    return TN_OK;
}

/* The ranks greet each other through the launcher's engine, which is left again. */
static tn_status greet_apart(group *self, tn_device *device, const tn_launch_info *launch,
                             greeting *own)
{
    group meeting = {.timeout_seconds = self->timeout_seconds};
    tn_status status = engine_choose(&meeting.engine, device, LAUNCHER_ENGINE, false);
    if (status != TN_OK) {
        error_prefix("engine %s gets its id from rank 0 through MPI, unless the program gives one",
                     own->engine);
    }
    status = status == TN_OK ? join_launched(&meeting, launch) : status;
    status = status == TN_OK ? greet(&meeting, own) : status;
    if (status == TN_OK) {
        own->id = ((const greeting *)meeting.inbox)->id;
        self->rank_count = meeting.rank_count;
    }
    group_leave(&meeting);
    return status;
}

tn_status group_join_launched(group *self, tn_device *device, const char *name,
                              const tn_launch_info *launch)
{
    const tn_collective_engine *table = &self->engine.table;
    greeting own = {.status = engine_choose(&self->engine, device, name, false)};
    if (own.status == TN_OK && table->make_id && launch->rank == 0) {
        own.status = engine_make_id(&self->engine, &own.id);
    }
    if (own.status != TN_OK) {
        snprintf(own.reason, sizeof own.reason, "%s", tn_last_error());
        saved_error reason = error_suspend();
        (void)greet_apart(self, device, launch, &own);
        error_resume(reason, true);
        return own.status;
    }
    snprintf(own.engine, sizeof own.engine, "%s", table->name);
    if (!table->make_id) {
        TRY(join_launched(self, launch));
        return greet(self, &own);
    }
    TRY(greet_apart(self, device, launch, &own));
    return join(self, &own.id, launch->rank, self->rank_count);
}

void group_leave(group *self)
{
    if (self->has_joined) {
        saved_error earlier = error_suspend();
        self->engine.table.leave(engine_context(&self->engine), self->handle,
                                 self->failure != TN_OK);
        error_resume(earlier, true);
    }
    free(self->inbox);
}
