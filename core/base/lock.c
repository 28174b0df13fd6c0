#include "base/lock.h"

#include <time.h>

enum { FORK_PATIENCE_SECONDS = 5 };

static struct {
    pthread_mutex_t mutex; /* of the list */
    lock *first;
} ranks[LOCK_RANK_COUNT];

void lock_init(lock *self, lock_rank rank, void (*at_fork)(lock *self, fork_moment moment))
{
    *self = (lock){.rank = rank, .at_fork = at_fork};
    pthread_mutex_init(&self->mutex, NULL);
    pthread_mutex_lock(&ranks[rank].mutex);
    self->next = ranks[rank].first;
    ranks[rank].first = self;
    pthread_mutex_unlock(&ranks[rank].mutex);
}

void lock_destroy(lock *self)
{
    pthread_mutex_lock(&ranks[self->rank].mutex);
    lock **link = &ranks[self->rank].first;
    while (*link != self) {
        link = &(*link)->next;
    }
    *link = self->next;
    pthread_mutex_unlock(&ranks[self->rank].mutex);
    pthread_mutex_destroy(&self->mutex);
}

static bool is_mine(const lock *self)
{
    return atomic_load_explicit(&self->owner, memory_order_relaxed) == this_thread();
}

static void note_acquired(lock *self)
{
    atomic_store_explicit(&self->owner, this_thread(), memory_order_relaxed);
    self->depth++;
}

void lock_acquire(lock *self)
{
    if (!is_mine(self)) {
        pthread_mutex_lock(&self->mutex);
    }
    note_acquired(self);
}

void lock_release(lock *self)
{
    if (--self->depth == 0) {
        atomic_store_explicit(&self->owner, NULL, memory_order_relaxed);
        pthread_mutex_unlock(&self->mutex);
    }
}

static bool hold_for_fork(lock *self, int seconds)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += seconds;
    if (!is_mine(self) && (seconds ? pthread_mutex_timedlock(&self->mutex, &deadline)
                                   : pthread_mutex_trylock(&self->mutex)) != 0) {
        return false;
    }
    note_acquired(self);
    self->fork_state = FORK_HOLDS;
    return true;
}

static void release_held(lock *first)
{
    for (lock *each = first; each; each = each->next) {
        if (each->fork_state == FORK_HOLDS) {
            each->fork_state = FORK_NOT_ASKED;
            lock_release(each);
        }
    }
}

/* Locks of one rank have no order, so this never waits for one while it holds another. */
static void hold_all(lock *first)
{
    for (lock *each = first; each;) {
        if (each->fork_state != FORK_NOT_ASKED || hold_for_fork(each, 0)) {
            each = each->next;
            continue;
        }
        release_held(first);
        if (!hold_for_fork(each, FORK_PATIENCE_SECONDS)) {
            each->fork_state = FORK_GAVE_UP;
        }
        each = first;
    }
}

static void notify_held(lock *first, fork_moment moment)
{
    for (lock *each = first; each; each = each->next) {
        if (each->fork_state == FORK_HOLDS && each->at_fork) {
            each->at_fork(each, moment);
        }
    }
}

static void before_fork(void)
{
    for (int rank = 0; rank < LOCK_RANK_COUNT; rank++) {
        pthread_mutex_lock(&ranks[rank].mutex);
        hold_all(ranks[rank].first);
        notify_held(ranks[rank].first, BEFORE_FORK);
    }
}

static void after_fork(fork_moment moment)
{
    for (int rank = LOCK_RANK_COUNT - 1; rank >= 0; rank--) {
        notify_held(ranks[rank].first, moment);
        release_held(ranks[rank].first);
        for (lock *each = ranks[rank].first; each; each = each->next) {
            if (each->fork_state == FORK_GAVE_UP && moment == AFTER_FORK_IN_CHILD) {
                pthread_mutex_init(&each->mutex, NULL);
                each->owner = NULL;
                each->depth = 0;
                each->abandoned = true;
            }
            each->fork_state = FORK_NOT_ASKED;
        }
        pthread_mutex_unlock(&ranks[rank].mutex);
    }
}

static void after_fork_in_parent(void)
{
    after_fork(AFTER_FORK_IN_PARENT);
}

static void after_fork_in_child(void)
{
    after_fork(AFTER_FORK_IN_CHILD);
}

/* This runs before the constructors that make locks. Registered at load, these are the innermost
 * handlers: whoever waits in a later one for a thread to finish does so while the locks are free.
 */
__attribute__((constructor(101))) static void watch_forks(void)
{
    for (int rank = 0; rank < LOCK_RANK_COUNT; rank++) {
        pthread_mutex_init(&ranks[rank].mutex, NULL);
    }
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}
