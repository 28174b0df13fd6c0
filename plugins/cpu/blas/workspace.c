#include "workspace.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <time.h>

#define HUGE_PAGE ((size_t)2 << 20)

/* Address space, of which x86 kernels touch under 4 MiB. This holds a block of 1024 by 2048 doubles
 * and a panel as large, which is more than any kernel family asks for. */
#define WORKSPACE_BYTES ((size_t)32 << 20)

#define MAX_WORKSPACES 512

/* A loop that frees a buffer after each product would fault its workspaces in each time. So after
 * TRIM_BURST trims in quick succession, one more is allowed in each TRIM_NANOSECONDS. */
#define TRIM_BURST 8
#define TRIM_NANOSECONDS ((int64_t)100 * 1000 * 1000)

typedef struct workspace {
    _Alignas(64) atomic_bool taken;
    bool resident;
    char *memory; /* mapped on first use, and kept */
} workspace;

/* Like OpenBLAS's own state, these belong to the library and not to one backend. */
static workspace workspaces[MAX_WORKSPACES];
static atomic_long workspace_count;
static _Thread_local workspace *claimed;
static atomic_bool used_since_trim;
static _Atomic int64_t paid_until; /* when the trims so far will have been earned */

/* The threads that held workspaces do not exist in the child. */
static void release_all(void)
{
    for (long i = 0; i < workspace_count; i++) {
        atomic_store(&workspaces[i].taken, false);
    }
}

static void watch_forks(void)
{
    (void)pthread_atfork(NULL, NULL, release_all);
}

/* More callers than processors gain nothing; the slack is for those that were preempted. */
void blas_workspaces_provide(long cpus)
{
    static pthread_once_t fork_watch = PTHREAD_ONCE_INIT;
    pthread_once(&fork_watch, watch_forks);
    const long wanted = 2 * cpus + 4 < MAX_WORKSPACES ? 2 * cpus + 4 : MAX_WORKSPACES;
    long had = workspace_count;
    while (had < wanted && !atomic_compare_exchange_weak(&workspace_count, &had, wanted)) {
    }
}

static bool take(workspace *w)
{
    return !atomic_load_explicit(&w->taken, memory_order_relaxed) &&
           !atomic_exchange_explicit(&w->taken, true, memory_order_acquire);
}

static workspace *take_first_free(void)
{
    for (;;) {
        for (workspace *w = workspaces; w < workspaces + workspace_count; w++) {
            if (take(w)) {
                return w;
            }
        }
        nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL);
    }
}

static char *map_workspace(void)
{
    char *start = mmap(NULL, WORKSPACE_BYTES + HUGE_PAGE, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) {
        return NULL;
    }
    start += -(uintptr_t)start % HUGE_PAGE;
    (void)madvise(start, WORKSPACE_BYTES, MADV_HUGEPAGE);
    return start;
}

bool blas_workspace_claim(void)
{
    claimed = take_first_free();
    if (!claimed->memory) {
        claimed->memory = map_workspace();
    }
    if (!claimed->memory) {
        blas_workspace_release();
        return false;
    }
    return true;
}

void blas_workspace_release(void)
{
    claimed->resident = claimed->memory != NULL;
    atomic_store_explicit(&claimed->taken, false, memory_order_release);
    claimed = NULL;
    used_since_trim = true;
}

static bool may_trim(void)
{
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    const int64_t now = (int64_t)clock.tv_sec * 1000000000 + clock.tv_nsec, paid = paid_until;
    if (paid - now >= TRIM_BURST * TRIM_NANOSECONDS) {
        return false;
    }
    paid_until = (paid > now ? paid : now) + TRIM_NANOSECONDS;
    return true;
}

void blas_workspaces_trim(void)
{
    if (!used_since_trim || !may_trim()) {
        return;
    }
    used_since_trim = false;
    for (workspace *w = workspaces; w < workspaces + workspace_count; w++) {
        if (take(w)) {
            if (w->resident) {
                (void)madvise(w->memory, WORKSPACE_BYTES, MADV_DONTNEED);
            }
            w->resident = false;
            atomic_store_explicit(&w->taken, false, memory_order_release);
        }
    }
}

void *__wrap_blas_memory_alloc(int position);
void __wrap_blas_memory_free(void *memory);

/* From 0.3.27 on, its constructor also asks, on behalf of threads that it never starts. */
void *__wrap_blas_memory_alloc(int position)
{
    (void)position;
    return claimed ? claimed->memory : NULL;
}

void __wrap_blas_memory_free(void *memory)
{
    (void)memory;
}
