/* Storage from a device's cache or its plugin, within its memory limit. */
#ifndef CORE_ALLOCATOR_H
#define CORE_ALLOCATOR_H

#include "runtime/memory/storage.h"

/* The end of storage_new, for a request that the thread's shard did not serve at once. */
storage *storage_allocate(thread_state *thread, tn_device *device, size_t bytes);

/* At least `bytes`, which is at most PTRDIFF_MAX, on the stream of a device or of its twin. NULL on
 * failure. */
static ALWAYS_INLINE storage *storage_new(thread_state *thread, tn_device *device, size_t bytes)
{
    cache_entry *reused = cache_try_take(&device->stream->cache, thread, bytes);
    return LIKELY(reused) ? (storage *)reused : storage_allocate(thread, device->plain, bytes);
}

/* The same for memory that the caller can do without, and so takes no attachment's place. Its size
 * is not rounded up to a class. If it gives NULL, the thread's last error is as it was. */
storage *storage_new_optional(tn_device *device, size_t bytes);

/* A buffer straight from the plugin, for a caller that has a cache of its own and will call
 * storage_discard. `optional` is as above. */
storage *storage_new_uncached(tn_device *device, size_t bytes, bool optional);

/* Gives the cached buffers of one plain device's stream back to the plugin. */
void stream_empty_cache(tn_device *device);

/* For a runtime that its last user has released: frees the cached buffers, and caches no more. Each
 * of them drops a reference to the runtime, so the caller must hold one. The first does so for one
 * stream, and the second for all that the hardware has. */
void stream_close_cache(tn_device *device);
void device_close_cache(tn_device *device);

#endif
