/* The locks of libtenon, which are safe across fork.
 *
 * A child of fork has only the forking thread, so a lock that another thread held would stay locked
 * there for ever. Therefore fork first takes every lock, in the order of their ranks, and both
 * processes let go of them afterwards. A thread may take a lock that it holds already. */
#ifndef CORE_LOCK_H
#define CORE_LOCK_H

#include "base/thread.h"

#include <pthread.h>
#include <stdatomic.h>

/* A thread that holds a lock takes, makes or destroys only locks of later ranks. The one exception
 * is that a backend which opens a device may take the lock of the host backend. */
typedef enum lock_rank {
    LOCK_DEFAULT_RUNTIME,
    LOCK_BACKEND,
    LOCK_PLUGIN_ENTRY,
    LOCK_EXIT_CALLS,
    LOCK_HELPERS,
    LOCK_LEDGER,
    LOCK_ATTACHMENTS,
    LOCK_CACHE,
    LOCK_DECLARATIONS,
    LOCK_ORDER,
    LOCK_OF_A_LAYER,
    LOCK_EAGER_GROUPS,
    LOCK_LOG,
    LOCK_RANK_COUNT
} lock_rank;

typedef enum fork_moment { BEFORE_FORK, AFTER_FORK_IN_PARENT, AFTER_FORK_IN_CHILD } fork_moment;

typedef struct lock {
    pthread_mutex_t mutex;
    _Atomic(thread_state *) owner;
    int32_t depth;
    lock_rank rank;
    void (*at_fork)(struct lock *self, fork_moment moment);
    struct lock *next; /* of the same rank */
    enum { FORK_NOT_ASKED, FORK_HOLDS, FORK_GAVE_UP } fork_state;
    /* Fork waits five seconds for a lock, since its holder may be stuck in a driver. If it goes on
     * without, the child finds the lock free and this set: what the lock guards is half done. */
    bool abandoned;
} lock;

/* `at_fork` may be NULL. Otherwise fork calls it while it holds the lock. */
void lock_init(lock *self, lock_rank rank, void (*at_fork)(lock *self, fork_moment moment));
void lock_destroy(lock *self);

void lock_acquire(lock *self);
void lock_release(lock *self);

#endif
