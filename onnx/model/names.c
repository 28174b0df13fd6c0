/* A sorted array, since a file could choose names that collide in a hash table. */
#include "model/names.h"
#include "base/message.h"

#include <stdlib.h>
#include <string.h>

typedef struct name_entry {
    const char *name;
    int32_t id;
} name_entry;

static int by_name(const void *a, const void *b)
{
    return strcmp(((const name_entry *)a)->name, ((const name_entry *)b)->name);
}

tn_status names_add(name_scope *scope, const char *name, int32_t id)
{
    const name_entry entry = {name, id};
    return list_append(&scope->entries, &entry, sizeof entry) ? TN_OK : failed();
}

tn_status names_seal(name_scope *scope)
{
    name_entry *entries = scope->entries.items;
    if (entries) {
        qsort(entries, scope->entries.count, sizeof *entries, by_name);
    }
    for (size_t i = 1; entries && i < scope->entries.count; i++) {
        if (by_name(&entries[i - 1], &entries[i]) == 0) {
            return malformed("value '%s' is defined twice", shown(entries[i].name).text);
        }
    }
    return TN_OK;
}

bool names_find(const name_scope *scope, const char *name, int32_t *id)
{
    const name_entry wanted = {name, 0};
    for (; scope; scope = scope->outer) {
        const list *entries = &scope->entries;
        const name_entry *entry = entries->items ? bsearch(&wanted, entries->items, entries->count,
                                                           sizeof wanted, by_name)
                                                 : NULL;
        if (entry) {
            *id = entry->id;
            return true;
        }
    }
    return false;
}

void names_free(name_scope *scope)
{
    free(scope->entries.items);
}
