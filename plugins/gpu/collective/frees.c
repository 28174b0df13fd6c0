#include "collective/frees.h"

#include <stdlib.h>

typedef struct gpu_postponed {
    struct gpu_postponed *next;
    void *address;
    bool pinned;
} gpu_postponed;

static atomic_int busy_groups;

void gpu_count_busy_groups(int change)
{
    busy_groups += change;
}

static void free_now(void *address, bool pinned)
{
    (pinned ? gpu_driver_free_pinned : gpu_driver_free)(address);
}

void gpu_free_when_safe(gpu_device *device, void *address, bool pinned)
{
    gpu_postponed *entry = busy_groups > 0 ? malloc(sizeof *entry) : NULL;
    if (!entry) {
        free_now(address, pinned);
        gpu_free_postponed(device, false);
        return;
    }
    *entry = (gpu_postponed){device->postponed, address, pinned};
    while (!atomic_compare_exchange_weak(&device->postponed, &entry->next, entry)) {
    }
}

bool gpu_free_postponed(gpu_device *device, bool must)
{
    if (!device->postponed || (!must && busy_groups > 0)) {
        return false;
    }
    gpu_postponed *entry = atomic_exchange(&device->postponed, NULL);
    const bool any = entry != NULL;
    while (entry) {
        gpu_postponed *next = entry->next;
        free_now(entry->address, entry->pinned);
        free(entry);
        entry = next;
    }
    return any;
}
