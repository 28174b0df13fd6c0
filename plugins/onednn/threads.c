#include "threads.h"

#include <oneapi/dnnl/dnnl_config.h>
#include <pthread.h>

/* The plugin links no OpenMP runtime, so these are those of the one that oneDNN calls. */
int omp_get_max_threads(void) __attribute__((weak));
void omp_set_num_threads(int count) __attribute__((weak));
int omp_pause_resource_all(int kind) __attribute__((weak));

enum { OMP_PAUSE_SOFT = 1 };

static pthread_rwlock_t fork_lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static bool forks_are_watched;

bool threads_can_be_set(void)
{
    return DNNL_CPU_THREADING_RUNTIME == DNNL_RUNTIME_OMP && omp_get_max_threads &&
           omp_set_num_threads;
}

int32_t threads_current(void)
{
    return threads_can_be_set() ? omp_get_max_threads() : 1;
}

void threads_use(int32_t count)
{
    if (threads_can_be_set()) {
        omp_set_num_threads(count);
    }
}

void threads_hold_forks(void)
{
    pthread_rwlock_rdlock(&fork_lock);
}

void threads_allow_forks(void)
{
    pthread_rwlock_unlock(&fork_lock);
}

/* A child would wait forever for the team of the thread that forked it. So that team ends here, and
 * each process starts another when it needs one. */
static void before_fork(void)
{
    pthread_rwlock_wrlock(&fork_lock);
    if (threads_can_be_set() && omp_pause_resource_all) {
        omp_pause_resource_all(OMP_PAUSE_SOFT);
    }
}

static void enter_child(void)
{
    fork_lock = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
}

static void watch_forks(void)
{
    forks_are_watched = pthread_atfork(before_fork, threads_allow_forks, enter_child) == 0;
}

bool threads_watch_forks(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    return forks_are_watched;
}
