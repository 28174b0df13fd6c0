/* What a program can read and steer of a device's memory. */
#include "base/sized.h"
#include "runtime/device/device.h"

tn_status tn_device_memory_stats(tn_device *device, tn_memory_stats *stats)
{
    if (!device) {
        return null_handle(__func__);
    }
    const memory_ledger *ledger = &device->plain->ledger;
    uint64_t cached = cache_bytes(&device->plain->cache);
    uint64_t held = atomic_load(&ledger->held);
    cached = cached < held ? cached : held; /* other threads move both meanwhile */
    tn_memory_stats ours = {.in_use = held - cached,
                            .cached = cached,
                            .peak = atomic_load(&ledger->peak),
                            .limit = atomic_load(&ledger->limit),
                            .allocations = atomic_load(&ledger->allocations)};
    return sized_write(__func__, stats, &ours, sizeof ours);
}

tn_status tn_device_set_memory_limit(tn_device *device, uint64_t bytes)
{
    if (!device) {
        return null_handle(__func__);
    }
    memory_ledger *ledger = &device->plain->ledger;
    atomic_store(&ledger->limit, bytes);
    return bytes && atomic_load(&ledger->held) > bytes ? tn_device_trim(device) : TN_OK;
}

tn_status tn_device_trim(tn_device *device)
{
    if (!device) {
        return null_handle(__func__);
    }
    storage_free_list(cache_drain(&device->plain->cache, false));
    return TN_OK;
}

void device_close_cache(tn_device *device)
{
    storage_free_list(cache_drain(&device->cache, true));
}
