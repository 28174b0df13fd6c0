/* A model's first run makes a program. After that a key gets one only when it comes again soon, so
 * shapes that keep changing compile nothing. A full cache gives up only a program that has long
 * been idle, so a cycle of more keys than it holds does not compile over and over. */
#include "run/programs.h"
#include "base/message.h"

#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { IDLE_RUNS = 4 * RECENT_KEYS };

/* fork holds every cache's lock, so that a child never finds one taken. */
static pthread_mutex_t caches_lock = PTHREAD_MUTEX_INITIALIZER;
static program_cache *caches;

static void lock_all(void)
{
    pthread_mutex_lock(&caches_lock);
    for (program_cache *each = caches; each; each = each->next) {
        pthread_mutex_lock(&each->lock);
    }
}

static void unlock_all(void)
{
    for (program_cache *each = caches; each; each = each->next) {
        pthread_mutex_unlock(&each->lock);
    }
    pthread_mutex_unlock(&caches_lock);
}

/* What the parent's other threads were compiling is never finished in the child. */
static void unlock_all_in_child(void)
{
    for (program_cache *each = caches; each; each = each->next) {
        each->is_making = false;
    }
    unlock_all();
}

__attribute__((constructor)) static void hold_caches_across_forks(void)
{
    pthread_atfork(lock_all, unlock_all, unlock_all_in_child);
}

void programs_init(program_cache *cache)
{
    pthread_mutex_lock(&caches_lock);
    *cache = (program_cache){.lock = PTHREAD_MUTEX_INITIALIZER, .next = caches, .link = &caches};
    if (caches) {
        caches->link = &cache->next;
    }
    caches = cache;
    pthread_mutex_unlock(&caches_lock);
}

void kept_program_free(kept_program *entry)
{
    if (entry) {
        tn_program_release(entry->program);
        free(entry->key.words);
        free(entry);
    }
}

void programs_free(program_cache *cache)
{
    pthread_mutex_lock(&caches_lock);
    *cache->link = cache->next;
    if (cache->next) {
        cache->next->link = cache->link;
    }
    pthread_mutex_unlock(&caches_lock);
    for (size_t i = 0; i < cache->kept.count; i++) {
        kept_program_free(((kept_program **)cache->kept.items)[i]);
    }
    free(cache->kept.items);
    pthread_mutex_destroy(&cache->lock);
}

static kept_program *look_up(const program_cache *cache, program_key key)
{
    kept_program **kept = cache->kept.items;
    for (size_t i = 0; i < cache->kept.count; i++) {
        if (kept[i]->key.count == key.count &&
            memcmp(kept[i]->key.words, key.words, key.count * sizeof *key.words) == 0) {
            return kept[i];
        }
    }
    return NULL;
}

static bool has_come_before(program_cache *cache, program_key key)
{
    uint64_t hash = key.words ? XXH64(key.words, key.count * sizeof *key.words, 0) : 0;
    for (uint64_t i = 0; i < RECENT_KEYS && i < cache->misses; i++) {
        if (cache->recent[i] == hash) {
            return true;
        }
    }
    cache->recent[cache->misses++ % RECENT_KEYS] = hash;
    return false;
}

static kept_program *take_idlest(program_cache *cache)
{
    kept_program **kept = cache->kept.items, **idlest = NULL;
    for (size_t i = 0; i < cache->kept.count; i++) {
        if (kept[i]->users == 0 && cache->clock - kept[i]->last_use > IDLE_RUNS &&
            (!idlest || kept[i]->last_use < (*idlest)->last_use)) {
            idlest = &kept[i];
        }
    }
    kept_program *taken = idlest ? *idlest : NULL;
    if (idlest) {
        *idlest = kept[--cache->kept.count];
    }
    return taken;
}

kept_program *programs_find(program_cache *cache, program_key key, int32_t capacity,
                            bool *should_make)
{
    kept_program *evicted = NULL;
    pthread_mutex_lock(&cache->lock);
    bool is_first = cache->clock++ == 0;
    kept_program *entry = look_up(cache, key);
    *should_make = !entry && (has_come_before(cache, key) || is_first) && !cache->is_making;
    if (*should_make && cache->kept.count >= (size_t)capacity) {
        evicted = take_idlest(cache);
        *should_make = evicted != NULL;
    }
    cache->is_making |= *should_make;
    if (entry) {
        entry->users++;
        entry->last_use = cache->clock;
    }
    pthread_mutex_unlock(&cache->lock);
    kept_program_free(evicted);
    return entry;
}

void programs_give_back(program_cache *cache, kept_program *entry)
{
    pthread_mutex_lock(&cache->lock);
    entry->users--;
    pthread_mutex_unlock(&cache->lock);
}

tn_status programs_add(program_cache *cache, kept_program *entry)
{
    pthread_mutex_lock(&cache->lock);
    cache->is_making = false;
    bool added = entry && list_append(&cache->kept, &entry, sizeof(void *));
    if (added) {
        entry->users = 1;
        entry->last_use = cache->clock;
    }
    pthread_mutex_unlock(&cache->lock);
    if (!added) {
        kept_program_free(entry);
    }
    return added ? TN_OK : failed();
}
