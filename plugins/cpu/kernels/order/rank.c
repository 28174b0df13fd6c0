/* A key's leading bits and its index make one 64-bit word, so a plain sort of the words is stable.
 * Where a key has more bits than fit, the words that tie are sorted again by the next bits. */
#include "rank.h"

#include <string.h>

#include "kernels/copy/copy.h"
#include "quicksort.h"

/* Elements that are encoded and sifted at a time. */
#define CHUNK ((int64_t)256)

typedef struct ranking {
    cpu_pool *pool;
    const void *keys;
    bool wide;
    uint64_t least;
    int index_bits;
    void *temporary;
} ranking;

static int bit_length(uint64_t value)
{
    return value == 0 ? 0 : 64 - __builtin_clzll(value);
}

/* Sorts indices whose keys, less the least, differ only in their low `bits`. */
static void sort_by_bits(const ranking *r, int64_t *indices, int64_t count, int bits)
{
    const uint64_t index_mask = ((uint64_t)1 << r->index_bits) - 1, least = r->least;
    const void *keys = r->keys;
    const bool wide = r->wide;
    for (int64_t i = 0; i < count; i++) {
        const uint64_t leading = ((uint64_t)key_at(keys, indices[i], wide) - least) << (64 - bits);
        indices[i] |= (int64_t)(leading & ~index_mask) ^ INT64_MIN;
    }
    keys_sort(r->pool, indices, r->temporary, count, true);
    const int left = bits - (64 - r->index_bits);
    for (int64_t first = 0, end; left > 0 && first < count; first = end) {
        const int64_t word = indices[first];
        for (end = first; end < count && (uint64_t)(indices[end] ^ word) <= index_mask; end++) {
            indices[end] &= (int64_t)index_mask;
        }
        if (end - first > 1) {
            sort_by_bits(r, indices + first, end - first, left);
        }
    }
    for (int64_t i = 0; left <= 0 && i < count; i++) {
        indices[i] &= (int64_t)index_mask;
    }
}

static void rank_keys(cpu_pool *pool, int64_t *indices, const void *keys, int64_t count, bool wide,
                      void *temporary)
{
    int64_t least = wide ? INT64_MAX : INT32_MIN, most = wide ? INT64_MIN : INT32_MAX;
    for (int64_t i = 0; wide && i < count; i++) {
        least = cpu_min(least, key_at(keys, i, true));
        most = cpu_max(most, key_at(keys, i, true));
    }
    for (int64_t i = 0; i < count; i++) {
        indices[i] = i;
    }
    if (most > least) {
        const ranking r = {pool,     keys, wide, (uint64_t)least, bit_length((uint64_t)count - 1),
                           temporary};
        sort_by_bits(&r, indices, count, bit_length((uint64_t)most - (uint64_t)least));
    }
}

/* The elements that may still be among the best k, with equals in their own order. */
typedef struct shortlist {
    int64_t k, count;
    int64_t *keys, *indices, *order, *temporary;
} shortlist;

/* How long a shortlist may grow before it is cut, and the room that this takes. */
static int64_t shortlist_limit(int64_t k)
{
    return 2 * k + 16;
}

static int64_t shortlist_room(int64_t k)
{
    return shortlist_limit(k) + 16;
}

static void reorder(const shortlist *list, int64_t *values)
{
    for (int64_t i = 0; i < list->k; i++) {
        list->temporary[i] = values[list->order[i]];
    }
    memcpy(values, list->temporary, (size_t)list->k * sizeof *values);
}

static void keep_best(shortlist *list)
{
    rank_keys(NULL, list->order, list->keys, list->count, true, list->temporary);
    reorder(list, list->keys);
    reorder(list, list->indices);
    list->count = list->k;
}

CPU_INLINE bool any_below(bool wide, const void *keys, int64_t first, int64_t bar)
{
    int32_t found = 0;
#pragma GCC unroll 1
    for (int64_t i = first; i < first + 16; i++) {
        found |= wide ? key_at(keys, i, true) < bar : ((const int32_t *)keys)[i] < (int32_t)bar;
    }
    return found != 0;
}

/* After the first cut, only an element that beats the kth best so far joins the list. */
CPU_INLINE void sift(bool wide, shortlist *list, const char *elements, int64_t stride,
                     int64_t count, ordering by)
{
    const int64_t size = cpu_dtype_size(by.dtype);
    int64_t keys[CHUNK] = {0}, dense[CHUNK];
    bool has_bar = false;
    for (int64_t first = 0; first < count; first += CHUNK) {
        const int64_t length = cpu_min(CHUNK, count - first);
        const void *chunk = elements + first * stride * size;
        if (stride != 1) {
            cpu_copy_strided(dense, 1, chunk, stride, length, size);
            chunk = dense;
        }
        keys_encode(keys, chunk, length, by);
        for (int64_t group = 0; group < length; group += 16) {
            const int64_t bar = has_bar ? list->keys[list->k - 1] : 0;
            if (has_bar && !any_below(wide, keys, group, bar)) {
                continue;
            }
            int64_t listed = list->count;
            for (int64_t i = group; i < cpu_min(group + 16, length); i++) {
                list->keys[listed] = key_at(keys, i, wide);
                list->indices[listed] = first + i;
                listed += !has_bar || key_at(keys, i, wide) < bar;
            }
            list->count = listed;
            if (listed >= shortlist_limit(list->k)) {
                keep_best(list);
                has_bar = true;
            }
        }
    }
}

int64_t rank_scratch_bytes(int64_t count, int64_t k)
{
    const int64_t words = rank_sifts(count, k) ? 4 * shortlist_room(k) : (2 + (k < count)) * count;
    return cpu_ceil_div(words, 8) * 64;
}

void rank_best(cpu_pool *pool, int64_t *indices, int64_t k, const void *elements, int64_t stride,
               int64_t count, ordering by, char *scratch)
{
    const bool wide = keys_are_wide(by.dtype);
    int64_t *words = (int64_t *)scratch, *best;
    if (rank_sifts(count, k)) {
        const int64_t room = shortlist_room(k);
        shortlist list = {k, 0, words, words + room, words + 2 * room, words + 3 * room};
        wide ? sift(true, &list, elements, stride, count, by)
             : sift(false, &list, elements, stride, count, by);
        keep_best(&list);
        best = list.indices;
    } else {
        best = k < count ? words + 2 * count : indices;
        keys_encode(words, elements, count, by);
        rank_keys(pool, best, words, count, wide, words + count);
    }
    if (best != indices) {
        memcpy(indices, best, (size_t)k * sizeof *indices);
    }
}
