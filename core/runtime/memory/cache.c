/* The cache decays in periods. A period ends after so many requests or so much time, and an entry
 * that lay in the pool for a whole period expires. A loop that is longer than a period would lose
 * its buffers in every round. So if a size is missed soon after it expired, its class becomes
 * patient enough for twice that interval. */
#include "runtime/memory/cache.h"
#include "base/clock.h"

#include <sched.h>

#define SECOND INT64_C(1000000000)
#define PERIOD_TIME (5 * SECOND)
#define REPORT_TIME (SECOND / 4)
#define LONGEST_LOOP (60 * SECOND)

enum {
    SHARD_BYTES = 1 << 20,
    PERIOD_REQUESTS = 1 << 15,
    WORTH_DECAY_BYTES = 1 << 20, /* for less than this in the pool, only time ends a period */
    MOST_REQUESTS_PER_REPORT = 256
};

int32_t size_class_of(size_t bytes)
{
    size_t last = bytes - 1;
    if (last < TINY_BYTES) {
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

/* Takes out what `link` points to, if anything. */
static cache_entry *unlink_entry(cache_entry **link, atomic_size_t *total)
{
    cache_entry *entry = *link;
    if (entry) {
        *link = entry->next;
        set_count_of_bytes(total, count_of_bytes(total) - entry->bytes);
    }
    return entry;
}

/* The entries of a class differ in size only where memory has been short. */
static cache_entry *unlink_size(cache_entry **link, atomic_size_t *total, size_t bytes)
{
    while (*link && (*link)->bytes != bytes) {
        link = &(*link)->next;
    }
    return unlink_entry(link, total);
}

/* Moves entries from `link` on to `out`, until there are none or `total` is at most `keep`. */
static void move_out(cache_entry **link, atomic_size_t *total, size_t keep, cache_entry **out)
{
    while (*link && count_of_bytes(total) > keep) {
        cache_entry *entry = unlink_entry(link, total);
        entry->next = *out;
        *out = entry;
    }
}

static void claim_shards(cache *self)
{
    for (cache_shard *shard = self->shards; shard < self->shards + SHARD_COUNT; shard++) {
        while (!shard_try_claim(shard)) {
            sched_yield();
        }
    }
}

static void unclaim_shards(cache *self)
{
    for (cache_shard *shard = self->shards; shard < self->shards + SHARD_COUNT; shard++) {
        shard_unclaim(shard);
    }
}

/* A thread shares the first shard until it comes here, which is soon if that is in demand. */
static void choose_shard(thread_state *thread)
{
    static atomic_uint threads;
    if (UNLIKELY(!thread->has_shard)) {
        thread->has_shard = true;
        thread->shard_offset = atomic_fetch_add(&threads, 1) % SHARD_COUNT * sizeof(cache_shard);
    }
}

static void pool_add(cache *self, cache_entry *unused)
{
    pool_class *its = &self->classes[unused->size_class];
    its->last_used = ++self->puts;
    unused->idle_since = self->period_began;
    unused->next = its->list;
    its->list = unused;
    set_count_of_bytes(&self->bytes, count_of_bytes(&self->bytes) + unused->bytes);
}

static cache_entry *pool_take(cache *self, int32_t size_class, size_t bytes)
{
    pool_class *its = &self->classes[size_class];
    lock_acquire(&self->lock);
    cache_entry *found = unlink_size(&its->list, &self->bytes, bytes);
    if (!found && its->expired_idle_since) {
        int64_t interval = clock_ns() - its->expired_idle_since;
        its->patience = interval < LONGEST_LOOP ? 2 * interval : 0;
        its->expired_idle_since = 0;
    }
    lock_release(&self->lock);
    return found;
}

static bool has_had_its_requests(cache *self)
{
    return self->requests >= PERIOD_REQUESTS && count_of_bytes(&self->bytes) >= WORTH_DECAY_BYTES;
}

/* Whether these requests end the period. */
static bool count_requests(cache *self, uint64_t count, int64_t now)
{
    atomic_fetch_add_explicit(&self->requests, count, memory_order_relaxed);
    return has_had_its_requests(self) || now - self->period_began >= PERIOD_TIME;
}

/* A busy shard reports ever more rarely, which spares it the clock. A quiet one reports at every
 * request, so that a period ends on time. It gives the requests since the last report. */
static uint64_t shard_report(cache_shard *shard, int64_t now)
{
    int32_t requests = shard->interval + 1;
    int32_t longer =
        requests < MOST_REQUESTS_PER_REPORT / 2 ? 2 * requests : MOST_REQUESTS_PER_REPORT;
    shard->countdown = shard->interval = now - shard->reported_at < REPORT_TIME ? longer : 0;
    shard->reported_at = now;
    return (uint64_t)requests;
}

/* The release of a large buffer may be the end of a burst, so the next request reports. */
static void shard_report_soon(cache_shard *shard)
{
    if (shard_try_claim(shard)) {
        shard->interval -= shard->countdown > 0 ? shard->countdown : 0;
        shard->countdown = 0;
        shard_unclaim(shard);
    }
}

cache_entry *cache_take(cache *self, thread_state *thread, size_t bytes, bool *decay_is_due)
{
    int32_t size_class = size_class_of(bytes);
    cache_entry *found = NULL;
    choose_shard(thread);
    cache_shard *shard = shard_of(self, thread);
    if (size_class < SMALL_CLASS_COUNT && shard_try_claim(shard)) {
        found = unlink_size(&shard->lists[size_class], &shard->bytes, bytes);
        int64_t now = --shard->countdown < 0 ? clock_ns() : 0;
        *decay_is_due = now && count_requests(self, shard_report(shard, now), now);
        shard_unclaim(shard);
    } else {
        *decay_is_due = count_requests(self, 1, clock_ns());
    }
    return found ? found : pool_take(self, size_class, bytes);
}

bool cache_put(cache *self, thread_state *thread, cache_entry *unused)
{
    choose_shard(thread);
    if (unused->size_class >= SMALL_CLASS_COUNT) {
        shard_report_soon(shard_of(self, thread));
    }
    lock_acquire(&self->lock);
    bool open = !self->closed;
    if (open) {
        pool_add(self, unused);
    }
    lock_release(&self->lock);
    return open;
}

size_t cache_bytes(cache *self)
{
    size_t bytes = count_of_bytes(&self->bytes);
    for (int i = 0; i < SHARD_COUNT; i++) {
        bytes += count_of_bytes(&self->shards[i].bytes);
    }
    return bytes;
}

/* The caller holds the pool's lock, and so finds every entry there afterwards. */
static void sweep_shards_into_pool(cache *self)
{
    claim_shards(self);
    for (cache_shard *shard = self->shards; shard < self->shards + SHARD_COUNT; shard++) {
        shard->capacity = self->closed ? 0 : SHARD_BYTES;
        for (cache_entry **list = shard->lists; count_of_bytes(&shard->bytes) > 0; list++) {
            while (*list) {
                pool_add(self, unlink_entry(list, &shard->bytes));
            }
        }
    }
    unclaim_shards(self);
}

cache_entry *cache_drain(cache *self, bool close)
{
    cache_entry *all = NULL;
    lock_acquire(&self->lock);
    self->closed |= close;
    sweep_shards_into_pool(self);
    for (pool_class *each = self->classes; each < self->classes + CLASS_COUNT; each++) {
        move_out(&each->list, &self->bytes, 0, &all);
        each->expired_idle_since = each->patience = 0;
    }
    lock_release(&self->lock);
    return all;
}

static pool_class *stalest_class(cache *self)
{
    pool_class *stalest = self->classes;
    for (pool_class *each = self->classes; each < self->classes + CLASS_COUNT; each++) {
        if (each->list && (!stalest->list || each->last_used < stalest->last_used)) {
            stalest = each;
        }
    }
    return stalest;
}

cache_entry *cache_evict(cache *self, size_t keep)
{
    cache_entry *evicted = NULL;
    lock_acquire(&self->lock);
    while (count_of_bytes(&self->bytes) > keep) {
        move_out(&stalest_class(self)->list, &self->bytes, keep, &evicted);
    }
    lock_release(&self->lock);
    return evicted;
}

static void expire_class(cache *self, pool_class *its, int64_t now, cache_entry **expired)
{
    cache_entry **link = &its->list;
    while (*link && ((*link)->idle_since == self->period_began ||
                     now - (*link)->idle_since < its->patience)) {
        link = &(*link)->next;
    }
    if (*link) {
        its->expired_idle_since = (*link)->idle_since;
        move_out(link, &self->bytes, 0, expired);
    }
}

cache_entry *cache_decay(cache *self)
{
    cache_entry *expired = NULL;
    lock_acquire(&self->lock);
    int64_t now = clock_ns();
    /* Another thread may have ended the period meanwhile. */
    if (has_had_its_requests(self) || now - self->period_began >= PERIOD_TIME) {
        for (pool_class *each = self->classes; each < self->classes + CLASS_COUNT; each++) {
            expire_class(self, each, now, &expired);
        }
        self->requests = 0;
        self->period_began = now;
        /* What a thread still uses goes back to its shard, and the rest expires in time. */
        if (now - self->shards_swept >= PERIOD_TIME) {
            self->shards_swept = now;
            sweep_shards_into_pool(self);
        }
    }
    lock_release(&self->lock);
    return expired;
}

/* No other thread may be inside a shard during a fork. */
static void hold_shards_over_fork(lock *held, fork_moment moment)
{
    cache *self = (cache *)((char *)held - offsetof(cache, lock));
    if (moment == BEFORE_FORK) {
        claim_shards(self);
    } else {
        unclaim_shards(self);
    }
}

void cache_init(cache *self)
{
    for (int i = 0; i < SHARD_COUNT; i++) {
        self->shards[i].capacity = SHARD_BYTES;
    }
    self->period_began = self->shards_swept = clock_ns();
    lock_init(&self->lock, LOCK_CACHE, hold_shards_over_fork);
}

void cache_destroy(cache *self)
{
    lock_destroy(&self->lock);
}
