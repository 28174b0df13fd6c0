#include "graph/ir/containers.h"

#include <stdlib.h>
#include <string.h>

static void *out_of_memory(void)
{
    return fail_null(TN_ERR_OUT_OF_MEMORY, "no host memory is left for a graph of this size");
}

bool list_grow(void *items, int32_t *capacity, size_t item_size)
{
    void *old = NULL;
    memcpy((void *)&old, items, sizeof old);
    size_t wanted = *capacity ? 2 * (size_t)*capacity : 8;
    void *grown = wanted <= INT32_MAX ? realloc(old, wanted * item_size) : NULL;
    if (!grown) {
        return out_of_memory();
    }
    memcpy(items, (void *)&grown, sizeof grown);
    *capacity = (int32_t)wanted;
    return true;
}

void *array_new(size_t count, size_t item_size)
{
    void *array = calloc(count + 1, item_size);
    return array ? array : out_of_memory();
}

struct hash_slot {
    uint32_t hash;
    int32_t place; /* one more than the entry, and 0 in a free slot */
};

int32_t hash_find(const hash_table *table, uint64_t hash,
                  bool (*matches)(const void *key, int32_t entry), const void *key)
{
    for (uint32_t at = (uint32_t)hash; table->capacity; at++) {
        const struct hash_slot *slot = &table->slots[at & (table->capacity - 1)];
        if (!slot->place || (slot->hash == (uint32_t)hash && matches(key, slot->place - 1))) {
            return slot->place - 1;
        }
    }
    return NOT_FOUND;
}

static void put(hash_table *table, struct hash_slot slot)
{
    uint32_t at = slot.hash;
    while (table->slots[at & (table->capacity - 1)].place) {
        at++;
    }
    table->slots[at & (table->capacity - 1)] = slot;
    table->count++;
}

tn_status hash_add(hash_table *table, uint64_t hash, int32_t entry)
{
    if (table->count >= table->capacity / 2) {
        hash_table larger = {.capacity = table->capacity ? 2 * table->capacity : 16};
        larger.slots = array_new(larger.capacity, sizeof *larger.slots);
        if (!larger.slots) {
            return failed();
        }
        for (uint32_t i = 0; i < table->capacity; i++) {
            if (table->slots[i].place) {
                put(&larger, table->slots[i]);
            }
        }
        free(table->slots);
        *table = larger;
    }
    put(table, (struct hash_slot){(uint32_t)hash, entry + 1});
    return TN_OK;
}
