/* One lasting copy of each distinct value of tn_options. Copies are only ever added, so the table
 * needs no lock. */
#include "base/error.h"
#include "base/sized.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <tenon/options.h>

enum { BUCKETS = 127 };

typedef struct interned {
    struct interned *next;
    tn_options options;
} interned;

static interned *_Atomic buckets[BUCKETS];

static const tn_options *find(const interned *copy, const tn_options *wanted)
{
    for (; copy; copy = copy->next) {
        const tn_options *known = &copy->options;
        if (known->device == wanted->device && known->device_given == wanted->device_given &&
            known->dtype == wanted->dtype && known->kind == wanted->kind) {
            return known;
        }
    }
    return NULL;
}

const tn_options *tn_options_intern(const tn_options *options)
{
    /* NULL would mean the defaults. These make the call that gets them fail. */
    static const tn_options without_size = {0};
    static const tn_options after_failure = {.size = sizeof after_failure, .device_given = true};
    if (!options || options->size < sizeof options->size) {
        return options ? &without_size : NULL;
    }
    tn_options wanted;
    sized_read(&wanted, sizeof wanted, options);
    wanted.size = sizeof wanted;
    interned *_Atomic *bucket = &buckets[((uintptr_t)wanted.device + wanted.dtype) % BUCKETS];
    interned *first = *bucket;
    const tn_options *known = find(first, &wanted);
    if (known) {
        return known;
    }
    interned *copy = malloc(sizeof *copy);
    if (!copy) {
        error_set(TN_ERR_OUT_OF_MEMORY, "%s: the host has no memory left", __func__);
        return &after_failure;
    }
    /* Threads that race may each add the same value, which does no harm. */
    *copy = (interned){.next = first, .options = wanted};
    while (!atomic_compare_exchange_weak(bucket, &copy->next, copy)) {
    }
    return &copy->options;
}
