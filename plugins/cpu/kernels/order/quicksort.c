/* Quicksort on vectors, down to ranges that fit the sorting network.
 *
 * The network always takes whole vectors. What it picks up beyond its range is already on the right
 * side of every pivot, so sorting that too does no harm and often finishes the next range. */
#include "quicksort.h"

#include <pthread.h>
#include <stdlib.h>

#include "partition.h"

/* Without vector compares and shuffles, a smaller network is faster. */
#define LOG_ROWS (VECTOR_BYTES > 16 ? 4 : 2)
#define NETWORK_BYTES ((int64_t)VECTOR_BYTES << LOG_ROWS)

#define MAX_RANGES 256

typedef struct range {
    char *keys, *temporary;
    int64_t bytes;
} range;

typedef struct sorter {
    bool wide;
    char *first, *end; /* of all that this thread may touch */
    char *sorted;      /* a pending range that ends here or before needs no more work */
} sorter;

/* A network beyond LOG_ROWS is never called, so it is left empty. */
CPU_INLINE void sort_by_network(void *keys, bool wide, int log_rows)
{
    if (log_rows <= LOG_ROWS) {
        wide ? network_sort(true, keys, log_rows) : network_sort(false, keys, log_rows);
    }
}

#define NETWORK_INSTANCE(log_rows)                                                                 \
    static void network_##log_rows(void *keys, bool wide)                                          \
    {                                                                                              \
        sort_by_network(keys, wide, log_rows);                                                     \
    }
NETWORK_INSTANCE(0)
NETWORK_INSTANCE(1)
NETWORK_INSTANCE(2)
NETWORK_INSTANCE(3)
NETWORK_INSTANCE(4)

/* Sorts a short range, and some keys beside it. */
static void finish_range(sorter *s, range r)
{
    static void (*const networks[])(void *keys, bool wide) = {network_0, network_1, network_2,
                                                              network_3, network_4};
    const int log_rows = 63 - __builtin_clzll((uint64_t)(r.bytes - 1) / VECTOR_BYTES * 2 + 1);
    void (*network)(void *keys, bool wide) = networks[log_rows];
    const int64_t bytes = (int64_t)VECTOR_BYTES << log_rows;
    if (s->end - s->first >= bytes) {
        char *start = s->end - r.keys >= bytes ? r.keys : s->end - bytes;
        network(start, s->wide);
        s->sorted = start + bytes;
        return;
    }
    vi32 padded[1 << LOG_ROWS];
    const vi32 largest = s->wide ? (vi32)(INT64_MAX + (vi64){0}) : vi32_splat(INT32_MAX);
    for (int64_t i = 0; i < bytes / VECTOR_BYTES; i++) {
        const int64_t words = cpu_max(0, cpu_min(r.bytes / 4 - i * VF32_LANES, VF32_LANES));
        const vf32 some = vf32_load_first((float *)r.keys + i * VF32_LANES, words, 0);
        padded[i] = vi32_select(vi32_iota() < (int32_t)words, (vi32)some, largest);
    }
    network(padded, s->wide);
    memcpy(r.keys, padded, (size_t)r.bytes);
}

/* The median of the lanes' medians of three vectors, from places that vary with the length. */
CPU_INLINE int64_t choose_pivot(bool wide, range r)
{
    const uint64_t third = (uint64_t)(r.bytes - VECTOR_BYTES) / 8 / 3;
    uint64_t noise = (uint64_t)r.bytes;
    vi32 samples[3];
    for (uint64_t i = 0; i < 3; i++) {
        noise = noise * 0x9e3779b97f4a7c15 + 1;
        const uint64_t place = i * third + ((noise >> 48) * third >> 16);
        samples[i] = (vi32)vf32_load((const float *)(r.keys + place * 8));
    }
    order_lanes(wide, &samples[0], &samples[1]);
    order_lanes(wide, &samples[1], &samples[2]);
    order_lanes(wide, &samples[0], &samples[1]);
    network_0(&samples[1], wide);
    return key_at(&samples[1], (KEY_LANES(wide) - 1) / 2, wide);
}

/* Leaves two shorter ranges to sort. When the pivot is the largest key, its equals are in place. */
CPU_INLINE void split_as(bool wide, range r, range *low, range *high)
{
    const int64_t size = key_size(wide), count = r.bytes / size, pivot = choose_pivot(wide, r);
    const int64_t bytes = partition(wide, r.keys, r.temporary, count, pivot) * size;
    *low = (range){r.keys, r.temporary, bytes};
    *high = (range){r.keys + bytes, r.temporary + bytes, r.bytes - bytes};
    if (high->bytes == 0) {
        const bool is_least = pivot == (wide ? INT64_MIN : INT32_MIN);
        low->bytes = is_least ? 0 : partition(wide, r.keys, r.temporary, count, pivot - 1) * size;
    }
}

static void split(bool wide, range r, range *low, range *high)
{
    wide ? split_as(true, r, low, high) : split_as(false, r, low, high);
}

static int compare_narrow(const void *a, const void *b)
{
    return (key_at(a, 0, false) > key_at(b, 0, false)) -
           (key_at(a, 0, false) < key_at(b, 0, false));
}

static int compare_wide(const void *a, const void *b)
{
    return (key_at(a, 0, true) > key_at(b, 0, true)) - (key_at(a, 0, true) < key_at(b, 0, true));
}

/* `splits` bounds the depth, and so the time on keys that defeat the choice of pivots. */
static void sort_range(sorter *s, range r, int splits)
{
    while (r.bytes > NETWORK_BYTES) {
        if (splits-- == 0) {
            const size_t size = (size_t)key_size(s->wide);
            qsort(r.keys, (size_t)r.bytes / size, size, s->wide ? compare_wide : compare_narrow);
            return;
        }
        range low, high;
        split(s->wide, r, &low, &high);
        s->sorted = r.keys;
        sort_range(s, low, splits);
        high.temporary = r.temporary; /* which is still in the cache */
        r = high;
    }
    if (r.bytes > 0 && r.keys + r.bytes > s->sorted) {
        finish_range(s, r);
    }
}

static void sort_alone(range r, bool wide)
{
    sorter s = {wide, r.keys, r.keys + r.bytes, r.keys};
    sort_range(&s, r, 2 * (64 - __builtin_clzll((uint64_t)r.bytes | 1)));
}

typedef struct shared_sort {
    bool wide;
    int64_t count, enough_bytes;
    range ranges[MAX_RANGES];
} shared_sort;

static void split_ranges(void *context, int64_t begin, int64_t end, int32_t worker CPU_UNUSED)
{
    shared_sort *job = context;
    for (range *r = job->ranges + begin; r < job->ranges + end; r++) {
        r[job->count] = (range){r->keys, r->temporary, 0};
        if (r->bytes > job->enough_bytes) {
            split(job->wide, *r, r, r + job->count);
        }
    }
}

static void sort_ranges(void *context, int64_t begin, int64_t end, int32_t worker CPU_UNUSED)
{
    const shared_sort *job = context;
    for (int64_t i = begin; i < end; i++) {
        sort_alone(job->ranges[i], job->wide);
    }
}

void keys_sort(cpu_pool *pool, void *keys, void *temporary, int64_t count, bool wide)
{
    /* In a child that was forked meanwhile, glibc starts the function again. */
    static pthread_once_t prepared = PTHREAD_ONCE_INIT;
    pthread_once(&prepared, prepare_partitions);
    const range all = {keys, temporary, count * key_size(wide)};
    if (!pool || count < PARALLEL_SORT_KEYS) {
        sort_alone(all, wide);
        return;
    }
    shared_sort job = {wide, .count = 1, .enough_bytes = PARALLEL_SORT_KEYS, .ranges = {all}};
    for (; job.count < cpu_min(MAX_RANGES, 16 * (int64_t)cpu_pool_threads(pool)); job.count *= 2) {
        cpu_parallel_for(pool, job.count, 1, split_ranges, &job);
    }
    cpu_parallel_for(pool, job.count, 1, sort_ranges, &job);
}
