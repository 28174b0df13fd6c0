/* A device's unused storage, kept by size class for the next request. It calls no plugin. */
#ifndef CORE_CACHE_H
#define CORE_CACHE_H

#include "base/compiler.h"
#include "base/lock.h"
#include "runtime/memory/storage.h"

/* Classes go up in steps of 64 bytes to 512, and from there in eighths of a power of two. */
enum {
    CLASS_GRAIN = 64,
    CLASS_COUNT = 8 * 55,
    SMALL_CLASS_COUNT = 8 * 7, /* up to 32 KiB */
    SHARD_COUNT = 32
};

/* `bytes` is from 1 to PTRDIFF_MAX. */
int32_t size_class_of(size_t bytes);
size_t size_class_bytes(int32_t size_class);

/* Small storage goes to its thread's shard. A thread that finds the shard taken goes on to the
 * shared pool, so a tiny op never waits. */
typedef struct cache_shard {
    _Alignas(CACHE_LINE) atomic_bool taken;
    bool closed;
    atomic_size_t bytes;
    storage *lists[SMALL_CLASS_COUNT];
} cache_shard;

typedef struct cache {
    cache_shard shards[SHARD_COUNT];
    lock lock; /* of the shared pool, which is the rest */
    bool closed;
    atomic_size_t bytes;
    storage *lists[CLASS_COUNT];
    uint64_t clock, last_used[CLASS_COUNT];
} cache;

/* `self` starts as zeros, and is empty when it is destroyed. */
void cache_init(cache *self);
void cache_destroy(cache *self);

/* NULL if there is none of that class. */
storage *cache_take(cache *self, thread_state *thread, int32_t size_class);

/* False once the cache is closed. */
bool cache_put(cache *self, thread_state *thread, storage *unused);

size_t cache_bytes(cache *self);

/* Each takes storage out as a list: everything, or the classes of the pool that were unused for
 * longest, until it holds at most `keep` bytes. */
storage *cache_drain(cache *self, bool close);
storage *cache_evict(cache *self, size_t keep);

#endif
