/* Growing lists, and a hash table of places in such a list. Each starts as zeros. */
#ifndef GRAPH_CONTAINERS_H
#define GRAPH_CONTAINERS_H

#include "base/error.h"

/* The owner calls free on `items`. */
#define LIST(type)                                                                                 \
    struct {                                                                                       \
        type *items;                                                                               \
        int32_t count, capacity;                                                                   \
    }

/* Appends an item, or fails for want of memory. It evaluates `list` several times. */
#define LIST_PUSH(list, ...)                                                                       \
    ((list).count < (list).capacity ||                                                             \
             list_grow((void *)&(list).items, &(list).capacity, sizeof(__typeof__(*(list).items))) \
         ? ((list).items[(list).count] = (__VA_ARGS__), (list).count++, TN_OK)                     \
         : TN_ERR_OUT_OF_MEMORY)

/* For LIST_PUSH. `items` is the address of the list's pointer. */
bool list_grow(void *items, int32_t *capacity, size_t item_size);

/* `count` items of zeros, or NULL with an error. The caller frees it. */
void *array_new(size_t count, size_t item_size);

enum { NOT_FOUND = -1 };

/* The owner calls free on `slots`. */
typedef struct hash_table {
    struct hash_slot *slots;
    uint32_t capacity, count;
} hash_table;

/* The entry that was added with this hash and for which `matches` is true, or NOT_FOUND. */
int32_t hash_find(const hash_table *table, uint64_t hash,
                  bool (*matches)(const void *key, int32_t entry), const void *key);

tn_status hash_add(hash_table *table, uint64_t hash, int32_t entry);

/* The hash of what `hash` stands for, and then `word`. */
static inline uint64_t hash_mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15) + 1;
    return hash ^ hash >> 32;
}

#endif
