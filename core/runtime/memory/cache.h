/* A stream's unused buffers, kept by size for the next request. It calls no plugin: what it gives
 * up comes out as a list, which the caller frees.
 *
 * Small buffers go to a shard of the releasing thread's, and the rest to a pool with a lock. A
 * thread that finds its shard taken goes on to the pool, so a tiny op never waits for a shard. */
#ifndef CORE_CACHE_H
#define CORE_CACHE_H

#include "base/compiler.h"
#include "base/lock.h"

/* Size classes go up in steps of 64 bytes to 512, and from there in eighths of a power of two. */
enum {
    CLASS_GRAIN = 64,
    TINY_BYTES = 8 * CLASS_GRAIN,
    CLASS_COUNT = 8 * 55,
    SMALL_CLASS_COUNT = 8 * 7, /* up to 32 KiB */
    SHARD_COUNT = 32
};

/* The class of a size from 1 to PTRDIFF_MAX, and the largest size in a class. */
int32_t size_class_of(size_t bytes);
size_t size_class_bytes(int32_t size_class);

/* What the cache knows of a buffer. */
typedef struct cache_entry {
    struct cache_entry *next;
    size_t bytes; /* a multiple of CLASS_GRAIN */
    uint32_t size_class;
    int64_t idle_since; /* in the pool: when the period began in which it came there */
} cache_entry;

typedef struct cache_shard {
    _Alignas(CACHE_LINE) atomic_bool taken;
    int32_t countdown; /* requests until the shard reports to the pool, which drives the decay */
    atomic_size_t bytes;
    size_t capacity; /* 0 once the cache is closed */
    cache_entry *lists[SMALL_CLASS_COUNT];
    int32_t interval; /* what `countdown` started from */
    int64_t reported_at;
} cache_shard;

/* Times are in nanoseconds. */
typedef struct pool_class {
    cache_entry *list; /* the latest first */
    uint64_t last_used;
    int64_t expired_idle_since; /* of the entry that expired last, or 0 */
    int64_t patience;           /* how long an entry must be idle before it may expire */
} pool_class;

typedef struct cache {
    cache_shard shards[SHARD_COUNT];
    lock lock; /* of the pool, which is the rest */
    bool closed;
    atomic_size_t bytes;
    _Atomic uint64_t requests; /* in this period */
    _Atomic int64_t period_began;
    int64_t shards_swept;
    uint64_t puts;
    pool_class classes[CLASS_COUNT];
} cache;

/* `self` starts as zeros, and is empty when it is destroyed. */
void cache_init(cache *self);
void cache_destroy(cache *self);

/* An entry of exactly `bytes`, or NULL. Sets `*decay_is_due` if the caller should now call
 * cache_decay. */
cache_entry *cache_take(cache *self, thread_state *thread, size_t bytes, bool *decay_is_due);

/* Puts an entry in the pool. False once the cache is closed. */
bool cache_put(cache *self, thread_state *thread, cache_entry *unused);

size_t cache_bytes(cache *self);

/* Takes out everything, all at one moment. */
cache_entry *cache_drain(cache *self, bool close);

/* Takes out the classes of the pool that were unused for longest, until at most `keep` bytes stay.
 */
cache_entry *cache_evict(cache *self, size_t keep);

/* Ends the period, and takes out what no request wanted during the whole of it. */
cache_entry *cache_decay(cache *self);

/* The rest is the usual way to take and to put, for a tiny op to inline. If either fails,
 * the caller goes on to cache_take or cache_put. */

static inline cache_shard *shard_of(cache *self, const thread_state *thread)
{
    return (cache_shard *)((char *)self->shards + thread->shard_offset);
}

static inline bool shard_try_claim(cache_shard *shard)
{
    return !atomic_exchange_explicit(&shard->taken, true, memory_order_acquire);
}

static inline void shard_unclaim(cache_shard *shard)
{
    atomic_store_explicit(&shard->taken, false, memory_order_release);
}

static inline size_t count_of_bytes(const atomic_size_t *counter)
{
    return atomic_load_explicit(counter, memory_order_relaxed);
}

/* Only the holder of a shard or of the pool changes its count, so that needs no atomic addition. */
static inline void set_count_of_bytes(atomic_size_t *counter, size_t bytes)
{
    atomic_store_explicit(counter, bytes, memory_order_relaxed);
}

/* `bytes` is any size, which is rounded up to the grain. */
static ALWAYS_INLINE cache_entry *cache_try_take(cache *self, const thread_state *thread,
                                                 size_t bytes)
{
    cache_shard *shard = shard_of(self, thread);
    if (UNLIKELY(bytes - 1 >= TINY_BYTES || !shard_try_claim(shard))) {
        return NULL;
    }
    cache_entry **list = &shard->lists[(bytes - 1) / CLASS_GRAIN];
    cache_entry *found = *list;
    if (UNLIKELY(!found || --shard->countdown < 0)) {
        shard_unclaim(shard);
        return NULL;
    }
    *list = found->next;
    set_count_of_bytes(&shard->bytes, count_of_bytes(&shard->bytes) - found->bytes);
    shard_unclaim(shard);
    return found;
}

static ALWAYS_INLINE bool cache_try_put(cache *self, const thread_state *thread,
                                        cache_entry *unused)
{
    cache_shard *shard = shard_of(self, thread);
    uint32_t size_class = unused->size_class;
    if (UNLIKELY(size_class >= SMALL_CLASS_COUNT || !shard_try_claim(shard))) {
        return false;
    }
    size_t bytes = count_of_bytes(&shard->bytes);
    if (UNLIKELY(bytes >= shard->capacity)) {
        shard_unclaim(shard);
        return false;
    }
    unused->next = shard->lists[size_class];
    shard->lists[size_class] = unused;
    set_count_of_bytes(&shard->bytes, bytes + unused->bytes);
    shard_unclaim(shard);
    return true;
}

#endif
