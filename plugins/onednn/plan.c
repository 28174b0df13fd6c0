#include "plan.h"

#include <stdlib.h>

typedef struct possession {
    struct possession *next;
    possession_kind kind;
    void *object;
} possession;

static void destroy(possession_kind kind, void *object)
{
    switch (kind) {
    case POSSESSION_BLOCK:
        free(object);
        break;
    case POSSESSION_MEMORY_DESC:
        dnnl_memory_desc_destroy(object);
        break;
    case POSSESSION_PRIMITIVE_DESC:
        dnnl_primitive_desc_destroy(object);
        break;
    case POSSESSION_PRIMITIVE:
        dnnl_primitive_destroy(object);
        break;
    }
}

bool plan_own(plan *self, possession_kind kind, void *object)
{
    possession *entry = malloc(sizeof *entry);
    if (!entry) {
        destroy(kind, object);
        return false;
    }
    *entry = (possession){self->possessions, kind, object};
    self->possessions = entry;
    return true;
}

void plan_free(plan *self)
{
    while (self->possessions) {
        possession *entry = self->possessions;
        self->possessions = entry->next;
        destroy(entry->kind, entry->object);
        free(entry);
    }
    free(self);
}
