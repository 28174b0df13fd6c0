#include "compile/arena.h"

#include <stdlib.h>

/* So that a very wide group is still placed in linear time. */
enum { MOST_TRIES = 16 };

/* One for each region. A slot is a stretch of the arena that regions use in turn, and goes by the
 * tenancy of the first of them. */
typedef struct tenancy {
    const step *last_use;
    struct tenancy *slot, *next_free;
    size_t slot_bytes, slot_offset;
} tenancy;

/* The slot that was freed last among those that fit, which is likeliest to be in the processor's
 * cache, or else the largest one. */
static tenancy *take_slot(tenancy **free_slots, size_t bytes)
{
    tenancy **best = free_slots, **link = free_slots;
    for (int tries = 0; *link && tries < MOST_TRIES && (*best)->slot_bytes < bytes; tries++) {
        best = (*link)->slot_bytes > (*best)->slot_bytes ? link : best;
        link = &(*link)->next_free;
    }
    tenancy *slot = *best;
    if (slot) {
        *best = slot->next_free;
    }
    return slot;
}

static tenancy *tenancy_of(tenancy *all, const tensor *used)
{
    return used->region && used->region->kind == REGION_ARENA ? &all[used->region->number] : NULL;
}

static void assign_slots(const step *steps, tenancy *all)
{
    tenancy *free_slots = NULL;
    for (const step *each = steps; each; each = each->next) {
        for (const tensor *used = each->tensors; used < each->tensors + ROLE_COUNT; used++) {
            tenancy *own = tenancy_of(all, used);
            if (own && !own->slot) {
                const size_t bytes = aligned_size(used->region->bytes);
                tenancy *slot = take_slot(&free_slots, bytes);
                own->slot = slot = slot ? slot : own;
                slot->slot_bytes = bytes > slot->slot_bytes ? bytes : slot->slot_bytes;
            }
        }
        for (const tensor *used = each->tensors; used < each->tensors + ROLE_COUNT; used++) {
            tenancy *own = tenancy_of(all, used);
            if (own && own->last_use == each) {
                own->last_use = NULL;
                own->slot->next_free = free_slots;
                free_slots = own->slot;
            }
        }
    }
}

void arena_place(builder *b)
{
    plan *made = b->plan;
    tenancy *all = calloc((size_t)made->region_count + 1, sizeof *all);
    if (!all) {
        builder_check(b, dnnl_out_of_memory);
        return;
    }
    for (const step *each = made->steps; each; each = each->next) {
        for (const tensor *used = each->tensors; used < each->tensors + ROLE_COUNT; used++) {
            tenancy *own = tenancy_of(all, used);
            if (own) {
                own->last_use = each;
            }
        }
    }
    assign_slots(made->steps, all);
    for (tenancy *each = all; each < all + made->region_count; each++) {
        each->slot_offset = made->arena_bytes;
        made->arena_bytes += each->slot_bytes;
    }
    for (region *each = made->regions; each; each = each->next) {
        if (all[each->number].slot) {
            each->place = all[each->number].slot->slot_offset;
        }
    }
    free(all);
}
