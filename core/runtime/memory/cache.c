#include "runtime/memory/cache.h"

#include <sched.h>

enum { SHARD_BYTES = 1 << 20 };

int32_t size_class_of(size_t bytes)
{
    size_t last = bytes - 1;
    if (last < (size_t)8 * CLASS_GRAIN) {
        return (int32_t)(last / CLASS_GRAIN);
    }
    int shift = 60 - __builtin_clzll(last);
    return 8 * (shift - 6) + (int32_t)(last >> shift);
}

size_t size_class_bytes(int32_t size_class)
{
    if (size_class < 8) {
        return (size_t)(size_class + 1) * CLASS_GRAIN;
    }
    return (size_t)(size_class % 8 + 9) << (size_class / 8 + 5);
}

static storage *pop(storage **list, atomic_size_t *bytes)
{
    storage *first = *list;
    if (first) {
        *list = first->next;
        atomic_store_explicit(bytes,
                              atomic_load_explicit(bytes, memory_order_relaxed) - first->bytes,
                              memory_order_relaxed);
    }
    return first;
}

static void push(storage **list, atomic_size_t *bytes, storage *item)
{
    item->next = *list;
    *list = item;
    atomic_store_explicit(bytes, atomic_load_explicit(bytes, memory_order_relaxed) + item->bytes,
                          memory_order_relaxed);
}

static bool try_claim(cache_shard *shard)
{
    return !atomic_exchange_explicit(&shard->taken, true, memory_order_acquire);
}

static void claim(cache_shard *shard)
{
    while (!try_claim(shard)) {
        sched_yield();
    }
}

static void unclaim(cache_shard *shard)
{
    atomic_store_explicit(&shard->taken, false, memory_order_release);
}

static cache_shard *own_shard(cache *self, thread_state *thread)
{
    static atomic_uint threads;
    if (UNLIKELY(thread->shard == 0)) {
        thread->shard = atomic_fetch_add(&threads, 1) % SHARD_COUNT + 1;
    }
    return &self->shards[thread->shard - 1];
}

static NOINLINE storage *pool_take(cache *self, int32_t size_class)
{
    lock_acquire(&self->lock);
    storage *found = pop(&self->lists[size_class], &self->bytes);
    lock_release(&self->lock);
    return found;
}

static NOINLINE bool pool_put(cache *self, storage *unused)
{
    lock_acquire(&self->lock);
    bool open = !self->closed;
    if (open) {
        self->last_used[unused->size_class] = ++self->clock;
        push(&self->lists[unused->size_class], &self->bytes, unused);
    }
    lock_release(&self->lock);
    return open;
}

storage *cache_take(cache *self, thread_state *thread, int32_t size_class)
{
    cache_shard *shard = own_shard(self, thread);
    if (LIKELY(size_class < SMALL_CLASS_COUNT && try_claim(shard))) {
        storage *found = pop(&shard->lists[size_class], &shard->bytes);
        unclaim(shard);
        if (LIKELY(found)) {
            return found;
        }
    }
    return pool_take(self, size_class);
}

bool cache_put(cache *self, thread_state *thread, storage *unused)
{
    cache_shard *shard = own_shard(self, thread);
    if (LIKELY(unused->size_class < SMALL_CLASS_COUNT && try_claim(shard))) {
        bool fits = !shard->closed &&
                    atomic_load_explicit(&shard->bytes, memory_order_relaxed) < SHARD_BYTES;
        if (LIKELY(fits)) {
            push(&shard->lists[unused->size_class], &shard->bytes, unused);
        }
        unclaim(shard);
        if (LIKELY(fits)) {
            return true;
        }
    }
    return pool_put(self, unused);
}

size_t cache_bytes(cache *self)
{
    size_t bytes = atomic_load_explicit(&self->bytes, memory_order_relaxed);
    for (int i = 0; i < SHARD_COUNT; i++) {
        bytes += atomic_load_explicit(&self->shards[i].bytes, memory_order_relaxed);
    }
    return bytes;
}

static void move_all(storage **lists, int32_t count, atomic_size_t *bytes, storage **out)
{
    for (int32_t size_class = 0; size_class < count; size_class++) {
        for (storage *item = NULL; (item = pop(&lists[size_class], bytes));) {
            item->next = *out;
            *out = item;
        }
    }
}

storage *cache_drain(cache *self, bool close)
{
    storage *all = NULL;
    for (cache_shard *shard = self->shards; shard < self->shards + SHARD_COUNT; shard++) {
        claim(shard);
        shard->closed |= close;
        move_all(shard->lists, SMALL_CLASS_COUNT, &shard->bytes, &all);
        unclaim(shard);
    }
    lock_acquire(&self->lock);
    self->closed |= close;
    move_all(self->lists, CLASS_COUNT, &self->bytes, &all);
    lock_release(&self->lock);
    return all;
}

static int32_t stalest_class(const cache *self)
{
    int32_t stalest = 0;
    for (int32_t size_class = 1; size_class < CLASS_COUNT; size_class++) {
        if (self->lists[size_class] &&
            (!self->lists[stalest] || self->last_used[size_class] < self->last_used[stalest])) {
            stalest = size_class;
        }
    }
    return stalest;
}

storage *cache_evict(cache *self, size_t keep)
{
    storage *evicted = NULL;
    lock_acquire(&self->lock);
    while (self->bytes > keep) {
        storage **list = &self->lists[stalest_class(self)];
        for (storage *item = NULL; self->bytes > keep && (item = pop(list, &self->bytes));) {
            item->next = evicted;
            evicted = item;
        }
    }
    lock_release(&self->lock);
    return evicted;
}

/* No other thread may be inside a shard during a fork. */
static void hold_shards_over_fork(lock *held, fork_moment moment)
{
    cache *self = (cache *)((char *)held - offsetof(cache, lock));
    for (cache_shard *shard = self->shards; shard < self->shards + SHARD_COUNT; shard++) {
        (moment == BEFORE_FORK ? claim : unclaim)(shard);
    }
}

void cache_init(cache *self)
{
    lock_init(&self->lock, LOCK_CACHE, hold_shards_over_fork);
}

void cache_destroy(cache *self)
{
    lock_destroy(&self->lock);
}
