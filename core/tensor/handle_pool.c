#include "tensor/handle_pool.h"
#include "base/platform/system.h"
#include "base/switches.h"

#include <stdlib.h>

/* Handles are then freed, so that the tool holds their memory back and may report its use. */
static bool heap_is_checked;

/* Those that are kept for as long as the process runs, so that no leak checker reports them. */
static _Atomic(tn_tensor *) kept;

__attribute__((constructor)) static void look_for_checker(void)
{
    heap_is_checked = system_checks_heap();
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
    } else if (switch_checks_handles()) {
        tensor->next = atomic_exchange(&kept, tensor);
    } else if (!heap_is_checked && !pool->closed && thread_at_exit(EXIT_HANDLE_POOL, close_pool)) {
        open_pool(pool, tensor);
    } else {
        free(tensor);
    }
}
