#include "tensor/handle_pool.h"
#include "tensor/handle.h"

#include <stdlib.h>

enum { CAPACITY = 256 };

static void close_pool(thread_state *thread)
{
    handle_pool *pool = &thread->handles;
    for (tn_tensor *next = NULL; pool->count > 0; pool->count--, pool->first = next) {
        next = pool->first->next;
        free(pool->first);
    }
    pool->closed = true;
}

tn_tensor *handle_pool_take(handle_pool *pool)
{
    if (UNLIKELY(pool->count <= 1)) {
        return malloc(sizeof(tn_tensor));
    }
    tn_tensor *tensor = pool->first;
    pool->first = tensor->next;
    pool->count--;
    return tensor;
}

static NOINLINE void put_first_or_free(handle_pool *pool, tn_tensor *tensor)
{
#ifdef __SANITIZE_ADDRESS__ /* reuse would hide a use after release from it */
    pool->closed = true;
#endif
    if (pool->count == 0 && !pool->closed && thread_at_exit(EXIT_HANDLE_POOL, close_pool)) {
        *pool = (handle_pool){.first = tensor, .last = tensor, .count = 1};
    } else {
        free(tensor);
    }
}

void handle_pool_put(handle_pool *pool, tn_tensor *tensor)
{
    if (UNLIKELY(pool->count == 0 || pool->count >= CAPACITY)) {
        put_first_or_free(pool, tensor);
        return;
    }
    pool->last->next = tensor;
    pool->last = tensor;
    pool->count++;
}
