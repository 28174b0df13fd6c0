#include "tensor/handle_pool.h"
#include "base/platform/environment.h"
#include "base/platform/system.h"

#include <stdlib.h>
#include <string.h>

static enum {
    HANDLES_REUSED,
    HANDLES_FREED, /* a tool then holds their memory back, and may report its use */
    HANDLES_KEPT   /* for as long as the process runs */
} treatment;

/* So that no leak checker reports them. */
static _Atomic(tn_tensor *) kept;

__attribute__((constructor)) static void choose_treatment(void)
{
    const char *value = environment_value("TENON_CHECK_HANDLES");
    if (value && strcmp(value, "0") != 0) {
        treatment = HANDLES_KEPT;
    } else if (system_checks_heap()) {
        treatment = HANDLES_FREED;
    }
}

NOINLINE bool handle_pool_refill(handle_pool *pool)
{
    tn_tensor *more = malloc(sizeof *more);
    if (more) {
        more->next = pool->first;
        pool->first = more;
        pool->count++;
    }
    return more != NULL;
}

static void close_pool(thread_state *thread)
{
    while (thread->handles.count > 0) {
        free(handle_pool_take(&thread->handles));
    }
    thread->handles.closed = true;
}

/* Fills the queue that a handle waits in, so that the thread's next ops need no malloc for that. */
static void open_pool(handle_pool *pool, tn_tensor *tensor)
{
    *pool = (handle_pool){.first = tensor, .last = tensor, .count = 1};
    while (!handle_pool_is_ready(pool) && handle_pool_refill(pool)) {
    }
}

void handle_pool_put(handle_pool *pool, tn_tensor *tensor)
{
    if (pool->count > 0) {
        if (!handle_pool_has_room(pool)) {
            free(handle_pool_take(pool));
        }
        handle_pool_append(pool, tensor);
    } else if (treatment == HANDLES_KEPT) {
        tensor->next = atomic_exchange(&kept, tensor);
    } else if (treatment == HANDLES_REUSED && !pool->closed &&
               thread_at_exit(EXIT_HANDLE_POOL, close_pool)) {
        open_pool(pool, tensor);
    } else {
        free(tensor);
    }
}
