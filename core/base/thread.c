#include "base/thread.h"

#include <pthread.h>
#include <stdatomic.h>

/* Threads take numbers in blocks, so that they seldom touch the shared counter. */
enum { UNIQUE_BLOCK = 1 << 16 };

static pthread_key_t exit_key;
static bool has_exit_key;

/* If a later destructor of the program's calls Tenon again, the key is set again, and the system
 * calls this once more. */
static void run_exit_steps(void *state)
{
    thread_state *self = state;
    for (int step = 0; step < EXIT_STEP_COUNT; step++) {
        void (*clean_up)(thread_state *) = self->at_exit[step];
        self->at_exit[step] = NULL;
        if (clean_up) {
            clean_up(self);
        }
    }
}

__attribute__((constructor)) static void create_exit_key(void)
{
    has_exit_key = pthread_key_create(&exit_key, run_exit_steps) == 0;
}

bool thread_at_exit(exit_step step, void (*clean_up)(thread_state *self))
{
    thread_state *self = this_thread();
    if (!self->at_exit[step] && has_exit_key && pthread_setspecific(exit_key, self) == 0) {
        self->at_exit[step] = clean_up;
    }
    return self->at_exit[step] != NULL;
}

uint64_t thread_unique_number(void)
{
    static _Atomic uint64_t blocks;
    thread_state *self = this_thread();
    if (self->last_unique % UNIQUE_BLOCK == 0) {
        self->last_unique = atomic_fetch_add(&blocks, 1) * UNIQUE_BLOCK;
    }
    return ++self->last_unique;
}
