/* The memory of handles, which each thread reuses so that a warm op needs no malloc.
 *
 * A released handle waits behind others before it is reused, and until then a call that is given it
 * fails. Where handles are checked, none is reused at all. */
#ifndef CORE_HANDLE_POOL_H
#define CORE_HANDLE_POOL_H

#include "tensor/handle.h"

#include <stdlib.h>

enum { HANDLES_WAITING = 32, HANDLE_POOL_CAPACITY = 256 + HANDLES_WAITING };

/* Unset memory for one handle, or NULL. */
static ALWAYS_INLINE tn_tensor *handle_pool_take(handle_pool *pool)
{
    if (UNLIKELY(pool->count <= HANDLES_WAITING)) {
        return malloc(sizeof(tn_tensor));
    }
    tn_tensor *tensor = pool->first;
    pool->first = tensor->next;
    pool->count--;
    return tensor;
}

/* The end of handle_pool_put, for a pool that is empty or full. */
void handle_pool_put_slowly(handle_pool *pool, tn_tensor *tensor);

/* Takes it back. `pool` is the calling thread's, which need not be the one that it came from. */
static ALWAYS_INLINE void handle_pool_put(handle_pool *pool, tn_tensor *tensor)
{
    if (UNLIKELY(pool->count == 0 || pool->count >= HANDLE_POOL_CAPACITY)) {
        handle_pool_put_slowly(pool, tensor);
        return;
    }
    pool->last->next = tensor;
    pool->last = tensor;
    pool->count++;
}

#endif
