#include "isolate/proxy/health.h"
#include "isolate/proxy/last_words.h"

#include <poll.h>
#include <stdio.h>
#include <time.h>

#define MILLISECOND INT64_C(1000000)

/* A process takes a moment to end, and one with much memory takes longer than a caller should wait.
 * Whatever is left is reaped when the channel closes. */
#define DYING_TIME (300 * MILLISECOND)

/* Without a timeout, a program that exits waits this long for a call that it had left running, and
 * this long for the plugin's own work at exit. */
#define LEFTOVER_TIME (500 * MILLISECOND)
#define EXIT_TIME (10000 * MILLISECOND)

/* A longer gap in a wait means that the program was frozen, and perhaps its helper with it. */
#define LONGEST_GAP (250 * MILLISECOND)

static int64_t coarse_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

bool health_is_due(const channel *self)
{
    return coarse_now() - self->looked_at >= LOOK_MILLISECONDS * MILLISECOND / 2;
}

void health_lose(channel *self, const char *what)
{
    process *helper = &self->helper;
    if (*self->loss) {
        return;
    }
    bool has_ended = process_ends_within(helper, what ? 0 : DYING_TIME);
    const control *shared = helper->shared.control;
    phrase activity = describe_activity(shared);
    uint32_t stage = shared->load_stage;
    self->last_stage = stage < TN_STAGE_DONE ? (tn_load_stage)stage : TN_STAGE_NONE;
    uint32_t ending = helper->ending = helper->ending ? helper->ending : shared->ending;
    phrase how = describe_ending(ending);
    if (!what) {
        what = has_ended || ending ? how.text : "closed its connection";
    }
    snprintf(self->loss, sizeof self->loss, "the helper process of backend %s %s %s", self->name,
             what, activity.text);
    process_kill(helper);
    process_disconnect(helper);
    process_ends_within(helper, DYING_TIME);
    self->owner->take_loss(self);
}

bool health_memory_is_whole(channel *self)
{
    const control *shared = self->helper.shared.control;
    if (shared->mark != PROTOCOL_MARK || shared->written != self->expected.written) {
        health_lose(self, "overwrote the shared memory");
    }
    return !*self->loss;
}

static int64_t time_limit(const channel *self, uint32_t request)
{
    if (self->timeout || !self->is_exiting) {
        return self->timeout;
    }
    return request == REQUEST_AT_EXIT || request == REQUEST_EXIT ? EXIT_TIME : LEFTOVER_TIME;
}

static void check_time(channel *self, int64_t elapsed, bool has_work)
{
    const control *shared = self->helper.shared.control;
    uint64_t calls = shared->calls;
    self->stuck_for = has_work && calls == self->calls_seen ? self->stuck_for + elapsed : 0;
    self->calls_seen = calls;
    int64_t limit = time_limit(self, shared->request);
    if (limit && self->stuck_for >= limit) {
        phrase what;
        snprintf(what.text, sizeof what.text, "timed out after %g s (%s)", (double)limit / 1e9,
                 self->timeout ? "isolate_timeout" : "the program is exiting");
        health_lose(self, what.text);
    }
}

/* The socket stays open if a child of the helper holds it, and while a core is dumped. */
static bool has_ended_unheard(channel *self)
{
    process *helper = &self->helper;
    return (process_ends_within(helper, 0) || helper->shared.control->ending & ENDED_BY_SIGNAL) &&
           poll(&(struct pollfd){.fd = helper->socket, .events = POLLIN}, 1, 0) == 0;
}

void health_check_if_due(channel *self, bool is_waiting)
{
    if (*self->loss || !health_is_due(self)) {
        return;
    }
    int64_t now = coarse_now();
    int64_t elapsed = now - self->looked_at;
    self->looked_at = now;
    if (!health_memory_is_whole(self)) {
        return;
    }
    if (has_ended_unheard(self)) {
        health_lose(self, NULL);
    } else if (is_waiting) {
        channel_wake(self); /* in case its state was overwritten */
        check_time(self, elapsed < LONGEST_GAP ? elapsed : LONGEST_GAP, true);
    } else {
        check_time(self, elapsed, self->helper.shared.control->request != REQUEST_NONE);
    }
}
