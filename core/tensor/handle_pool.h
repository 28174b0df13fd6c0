/* The memory of handles, which each thread reuses so that a warm op needs no malloc.
 *
 * A released handle waits behind others before it is reused, and until then a call that is given it
 * fails. Where handles are checked, none is reused at all. */
#ifndef CORE_HANDLE_POOL_H
#define CORE_HANDLE_POOL_H

#include "tensor/handle.h"

enum { HANDLES_WAITING = 32, HANDLE_POOL_CAPACITY = 256 + HANDLES_WAITING };

/* Whether a handle has waited long enough. If not, handle_pool_refill must succeed before
 * handle_pool_take. It puts new memory in front. */
static inline bool handle_pool_is_ready(const handle_pool *pool)
{
    return pool->count > HANDLES_WAITING;
}

bool handle_pool_refill(handle_pool *pool);

/* Unset memory for one handle. */
static inline tn_tensor *handle_pool_take(handle_pool *pool)
{
    tn_tensor *tensor = pool->first;
    pool->first = tensor->next;
    pool->count--;
    return tensor;
}

/* Whether it has been opened and is not full. */
static inline bool handle_pool_has_room(const handle_pool *pool)
{
    return pool->count > 0 && pool->count < HANDLE_POOL_CAPACITY;
}

static inline void handle_pool_append(handle_pool *pool, tn_tensor *tensor)
{
    pool->last->next = tensor;
    pool->last = tensor;
    pool->count++;
}

/* Takes a handle's memory back. `pool` is the calling thread's, which need not be the one that it
 * came from. A caller who knows that the pool has room may append to it instead. */
void handle_pool_put(handle_pool *pool, tn_tensor *tensor);

#endif
