/* Opening and closing channels, and what becomes of them when the program forks or exits. */
#include "isolate/internals.h"
#include "isolate/proxy/health.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define SECOND INT64_C(1000000000)

/* A channel is on the list from before it has a descriptor, so that a fork misses none. */
static lock list_lock;
static channel *channels;

/* The helpers stay the parent's. Another thread may have been in the middle of a request. */
static void disown_helpers(lock *held, fork_moment moment)
{
    (void)held;
    for (channel *each = channels; each && moment == AFTER_FORK_IN_CHILD; each = each->next) {
        if (pthread_mutex_trylock(&each->lock) != 0) {
            each->request = (writer){0};
            each->received = NULL;
        }
        pthread_mutex_init(&each->lock, NULL);
        each->helper.id = 0;
        each->helper.shared = (shared_memory){0};
        process_disconnect(&each->helper);
        if (!*each->loss) {
            snprintf(each->loss, sizeof each->loss,
                     "backend %s is isolated, and its helper process stayed with the parent when "
                     "this process forked",
                     each->name);
            each->owner->take_loss(each);
        }
    }
}

static pthread_once_t lock_made = PTHREAD_ONCE_INIT;

static void make_lock(void)
{
    core->lock_init(&list_lock, LOCK_HELPERS, disown_helpers);
}

tn_status channel_open(channel *self, const char *program)
{
    pthread_once(&lock_made, make_lock);
    pthread_mutex_init(&self->lock, NULL);
    self->helper.socket = -1;
    self->program = getpid();
    core->lock_acquire(&list_lock);
    self->next = channels;
    self->link = &channels;
    if (channels) {
        channels->link = &self->next;
    }
    channels = self;
    /* A helper is lost if there is no room for its message, so the usual ones get theirs now. */
    self->received_capacity = 256 << 10;
    self->received = malloc(self->received_capacity);
    tn_status status = self->received ? process_start(&self->helper, program)
                                      : tn_set_error(TN_ERR_OUT_OF_MEMORY,
                                                     "no host memory is left to start a helper");
    if (status != TN_OK) {
        snprintf(self->loss, sizeof self->loss, "%s", tn_last_error());
    }
    core->lock_release(&list_lock);
    return status;
}

/* It gets no reply, so the wait is for the loss of the helper. The caller has the lock. */
static void end_helper(channel *self, request_kind how)
{
    bool was_lost = *self->loss;
    channel_next(self, how, 0);
    if (channel_post(self, true) == TN_OK) {
        channel_wait(self, &(message){0}, 0);
    }
    health_lose(self, "went on");
    process_ends_within(&self->helper, self->is_exiting ? SECOND : 5 * SECOND);
    if (!was_lost && self->helper.ending != ENDED_BY_EXIT) {
        self->owner->take_notice(
            self, &(message){.kind = MESSAGE_LOG, .level = TN_LOG_WARN, .text = self->loss});
    }
}

void channel_close(channel *self)
{
    saved_error earlier = core->error_suspend();
    pthread_mutex_lock(&self->lock);
    end_helper(self, REQUEST_RELEASE);
    pthread_mutex_unlock(&self->lock);
    core->error_resume(earlier, true);
    core->lock_acquire(&list_lock);
    *self->link = self->next;
    if (self->next) {
        self->next->link = self->link;
    }
    process_disconnect(&self->helper);
    core->lock_release(&list_lock);
    pthread_mutex_destroy(&self->lock);
    free(self->request.words);
    free(self->received);
}

bool channel_begin_exit(channel *self)
{
    if (self->program != getpid()) { /* not every way to fork tells its handlers */
        return false;
    }
    self->is_exiting = true;
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec++;
    return pthread_mutex_timedlock(&self->lock, &deadline) == 0;
}

tn_status channels_visit(tn_status (*visit)(channel *each, void *context), void *context)
{
    pthread_once(&lock_made, make_lock);
    tn_status status = TN_OK;
    core->lock_acquire(&list_lock);
    for (channel *each = channels; each && status == TN_OK; each = each->next) {
        status = visit(each, context);
    }
    core->lock_release(&list_lock);
    return status;
}

/* A helper that it cannot reach ends by itself when this process has gone. */
static tn_status end_at_exit(channel *self, void *unused)
{
    (void)unused;
    if (channel_begin_exit(self)) {
        end_helper(self, REQUEST_EXIT);
        pthread_mutex_unlock(&self->lock);
    }
    return TN_OK;
}

/* This runs after the program's own functions at exit, which may still use a device. */
__attribute__((destructor)) static void end_helpers(void)
{
    if (core) {
        channels_visit(end_at_exit, NULL);
    }
}
