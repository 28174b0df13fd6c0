#include "workspace.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define HUGE_PAGE ((size_t)2 << 20)

/* Address space, of which x86 kernels touch under 4 MiB. This holds a block of 1024 by 2048 doubles
 * and a panel as large, which is more than any kernel family asks for. */
#define WORKSPACE_BYTES ((size_t)32 << 20)

#define MAX_WORKSPACES 512

typedef struct workspace {
    _Alignas(64) atomic_bool taken;
    char *memory; /* mapped on first use, and kept */
} workspace;

/* Like OpenBLAS's own state, these belong to the library and not to one backend. */
static workspace workspaces[MAX_WORKSPACES];
static long workspace_count;
static pthread_once_t counted = PTHREAD_ONCE_INIT;
static _Thread_local workspace *claimed;

/* The threads that held workspaces do not exist in the child. */
static void release_all(void)
{
    for (long i = 0; i < workspace_count; i++) {
        atomic_store(&workspaces[i].taken, false);
    }
}

/* More callers than processors gain nothing; the slack is for those that were preempted. */
static void count_workspaces(void)
{
    const long wanted = 2 * sysconf(_SC_NPROCESSORS_ONLN) + 4;
    workspace_count = wanted < MAX_WORKSPACES ? wanted : MAX_WORKSPACES;
    (void)pthread_atfork(NULL, NULL, release_all);
}

static workspace *take_first_free(void)
{
    for (;;) {
        for (workspace *w = workspaces; w < workspaces + workspace_count; w++) {
            if (!atomic_load_explicit(&w->taken, memory_order_relaxed) &&
                !atomic_exchange_explicit(&w->taken, true, memory_order_acquire)) {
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
    pthread_once(&counted, count_workspaces);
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
    atomic_store_explicit(&claimed->taken, false, memory_order_release);
    claimed = NULL;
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
