/* The memory of handles, which each thread reuses so that a warm op needs no malloc. */
#ifndef CORE_HANDLE_POOL_H
#define CORE_HANDLE_POOL_H

#include "base/thread.h"

/* Unset memory for one handle, or NULL. */
tn_tensor *handle_pool_take(handle_pool *pool);

/* Takes it back. `pool` is the calling thread's, which need not be the one that it came from. */
void handle_pool_put(handle_pool *pool, tn_tensor *tensor);

#endif
