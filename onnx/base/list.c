#include "base/list.h"
#include "base/message.h"

#include <stdlib.h>
#include <string.h>

bool list_append(list *to, const void *item, size_t size)
{
    if (to->count == to->capacity) {
        size_t capacity = to->capacity + to->capacity / 2 + 16;
        void *grown = reallocarray(to->items, capacity, size);
        if (!grown) {
            (void)out_of_memory();
            return false;
        }
        to->items = grown;
        to->capacity = capacity;
    }
    memcpy((char *)to->items + to->count++ * size, item, size);
    return true;
}
