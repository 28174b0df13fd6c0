#include "runtime/memory/allocator.h"
#include "base/platform/system.h"
#include "base/sized.h"
#include "runtime/device/health.h"
#include "runtime/loader/isolation.h"
#include "runtime/memory/sharing.h"

#include <inttypes.h>

/* Before the plugin is asked for more, the cache shrinks to this plus half of the most that was
 * ever in use. So changing shapes cannot make it grow without end. */
#define CACHE_ALLOWANCE ((uint64_t)64 << 20)

/* Once this much has expired, it is worth having the C library return its free pages too. */
#define WORTH_HEAP_TRIM_BYTES ((size_t)1 << 20)

static size_t round_to_grain(size_t bytes)
{
    return (bytes + CLASS_GRAIN - 1) / CLASS_GRAIN * CLASS_GRAIN;
}

/* Returns the bytes that it gave back to the plugin. */
static size_t empty_cache(tn_device *device, bool close)
{
    lock_acquire(&device->hardware->ledger.lock);
    size_t bytes = storage_free_list(sharing_take_all(device, close));
    bytes += storage_free_list(cache_drain(&device->stream->cache, close));
    lock_release(&device->hardware->ledger.lock);
    return bytes;
}

static size_t empty_all_caches(const hardware *on, bool close)
{
    size_t bytes = 0;
    for (tn_device *each = on->first; each; each = each->next_view) {
        bytes += empty_cache(each, close);
    }
    return bytes;
}

static uint64_t cached_bytes(const hardware *on)
{
    uint64_t bytes = 0;
    for (const tn_device *each = on->first; each; each = each->next_view) {
        bytes += cache_bytes(&each->stream->cache) + count_of_bytes(&each->stream->aside_bytes);
    }
    return bytes;
}

static void shrink_cache(tn_device *device, size_t keep)
{
    cache *unused = &device->stream->cache;
    if (count_of_bytes(&unused->bytes) > keep) {
        lock_acquire(&device->hardware->ledger.lock);
        storage_free_list(cache_evict(unused, keep));
        lock_release(&device->hardware->ledger.lock);
    }
}

static COLD void decay_cache(tn_device *device)
{
    lock_acquire(&device->hardware->ledger.lock);
    size_t bytes = storage_free_list(cache_decay(&device->stream->cache));
    lock_release(&device->hardware->ledger.lock);
    if (bytes >= WORTH_HEAP_TRIM_BYTES) {
        system_trim_heap();
    }
}

/* Gives `self` a buffer of `bytes`, if the limit and the plugin have room for that now. */
static tn_status try_to_allocate(storage *self, size_t bytes)
{
    tn_device *device = self->device;
    memory_ledger *ledger = &device->hardware->ledger;
    uint64_t held = ledger_reserve(ledger, bytes);
    if (!held) {
        uint64_t limit = atomic_load(&ledger->limit);
        return fail(TN_ERR_OUT_OF_MEMORY,
                    "%s: its memory_limit is %" PRIu64 " bytes and %" PRIu64
                    " are in use; %sraise the limit",
                    device->name, limit, atomic_load(&ledger->held),
                    bytes <= limit ? "release tensors or " : "");
    }
    tn_allocation request = {.size = sizeof request, .bytes = bytes, .alignment = CLASS_GRAIN};
    void *buffer = NULL;
    uint32_t serial = error_serial();
    tn_status status =
        device->hardware->plugin->allocate(&device->stream->context, &request, &buffer);
    if (status == TN_OK && !buffer) {
        status = fail(TN_ERR_PLUGIN, "the plugin's allocate succeeded with a NULL buffer");
    }
    if (status != TN_OK) {
        ledger_release(ledger, bytes);
        return device_failure(device, status, serial);
    }
    self->buffer = buffer;
    self->entry = (cache_entry){.bytes = bytes, .size_class = (uint32_t)size_class_of(bytes)};
    self->cache = &device->stream->cache;
    ledger_note_allocation(ledger, held, cached_bytes(device->hardware));
    return TN_OK;
}

/* Other threads may go on filling the cache meanwhile, and may have emptied it just before. So the
 * request is refused only if it fails and the cache then has nothing to give, with the ledger's
 * lock held throughout. */
static tn_status allocate_with_room(storage *self, size_t bytes)
{
    tn_device *device = self->device;
    lock_acquire(&device->hardware->ledger.lock);
    tn_status status = try_to_allocate(self, bytes);
    while (status == TN_ERR_OUT_OF_MEMORY && empty_all_caches(device->hardware, false) > 0) {
        status = try_to_allocate(self, bytes);
    }
    lock_release(&device->hardware->ledger.lock);
    return status;
}

/* The plugin is asked for `wanted` bytes, and if it lacks those for the `exact` size. Attachments
 * give way to it unless it is `optional`. */
static COLD storage *allocate_from_plugin(tn_device *device, size_t wanted, size_t exact,
                                          bool optional)
{
    storage *self = storage_new_empty(device);
    if (!self) {
        return NULL;
    }
    memory_ledger *ledger = &device->hardware->ledger;
    shrink_cache(device, CACHE_ALLOWANCE + atomic_load(&ledger->peak_in_use) / 2);
    saved_error earlier = error_suspend();
    tn_status status = ledger->limit ? TN_ERR_OUT_OF_MEMORY : try_to_allocate(self, wanted);
    if (status == TN_ERR_OUT_OF_MEMORY) {
        status = allocate_with_room(self, exact);
    }
    attachment_set *attached = &device->hardware->attachments;
    if (status == TN_ERR_OUT_OF_MEMORY && !optional && attachments_begin_shortage(attached)) {
        status = allocate_with_room(self, exact);
        attachments_end_shortage(attached);
    }
    error_resume(earlier, status == TN_OK || optional);
    if (status != TN_OK) {
        storage_release(this_thread(), self);
        return NULL;
    }
    return self;
}

NOINLINE storage *storage_allocate(thread_state *thread, tn_device *device, size_t bytes)
{
    if (UNLIKELY(bytes == 0 || device_is_lost(device))) {
        return device_check(device) == TN_OK ? storage_new_empty(device) : NULL;
    }
    /* Under a limit nothing is rounded up to its class, since the excess would count against it. */
    size_t exact = round_to_grain(bytes);
    size_t wanted = device->hardware->ledger.limit ? exact : size_class_bytes(size_class_of(bytes));
    bool decay_is_due = false;
    storage *self = (storage *)cache_take(&device->stream->cache, thread, wanted, &decay_is_due);
    if (UNLIKELY(decay_is_due)) {
        decay_cache(device);
    }
    if (UNLIKELY(!self) && count_of_bytes(&device->stream->aside_bytes) > 0) {
        storage_recycle_list(thread, sharing_take_finished(device));
        self = (storage *)cache_take(&device->stream->cache, thread, wanted, &decay_is_due);
    }
    if (UNLIKELY(!self) && device_check(device) == TN_OK) {
        self = allocate_from_plugin(device, wanted, exact, false);
        if (!self) {
            error_prefix("cannot allocate %zu bytes", bytes);
        }
    }
    return self;
}

storage *storage_new_optional(tn_device *device, size_t bytes)
{
    size_t exact = round_to_grain(bytes);
    bool decay_is_due = false;
    cache_entry *reused = cache_take(&device->stream->cache, this_thread(), exact, &decay_is_due);
    if (decay_is_due) {
        decay_cache(device->plain);
    }
    return reused ? (storage *)reused : allocate_from_plugin(device->plain, exact, exact, true);
}

storage *storage_new_uncached(tn_device *device, size_t bytes, bool optional)
{
    size_t exact = round_to_grain(bytes);
    return device_check(device) == TN_OK ? allocate_from_plugin(device, exact, exact, optional)
                                         : NULL;
}

void stream_empty_cache(tn_device *device)
{
    empty_cache(device, false);
}

void stream_close_cache(tn_device *device)
{
    empty_cache(device, true);
}

void device_close_cache(tn_device *device)
{
    empty_all_caches(device->hardware, true);
}

tn_status tn_device_trim(tn_device *device)
{
    if (!device) {
        return null_handle(__func__);
    }
    attachments_trim(&device->hardware->attachments);
    empty_all_caches(device->hardware, false);
    if (device->hardware->isolation) {
        device->hardware->isolation->trim(device->plain);
    }
    system_trim_heap();
    return TN_OK;
}

static void share_limits(tn_device *device)
{
    if (device->hardware->isolation) {
        device->hardware->isolation->send_limits(device->plain);
    }
}

tn_status tn_device_set_memory_limit(tn_device *device, uint64_t bytes)
{
    if (!device) {
        return null_handle(__func__);
    }
    memory_ledger *ledger = &device->hardware->ledger;
    atomic_store(&ledger->limit, bytes);
    share_limits(device);
    return bytes && atomic_load(&ledger->held) > bytes ? tn_device_trim(device) : TN_OK;
}

tn_status tn_device_set_attachment_budget(tn_device *device, uint64_t bytes)
{
    if (!device) {
        return null_handle(__func__);
    }
    attachments_set_budget(&device->hardware->attachments, bytes);
    share_limits(device);
    return TN_OK;
}

tn_status tn_device_memory_stats(tn_device *device, tn_memory_stats *stats)
{
    if (!device) {
        return null_handle(__func__);
    }
    const memory_ledger *ledger = &device->hardware->ledger;
    uint64_t attached = atomic_load(&device->hardware->attachments.bytes);
    uint64_t cached = cached_bytes(device->hardware) + attached;
    uint64_t held = atomic_load(&ledger->held);
    cached = cached < held ? cached : held; /* other threads move both meanwhile */
    tn_memory_stats ours = {.in_use = held - cached,
                            .cached = cached,
                            .peak = atomic_load(&ledger->peak),
                            .limit = atomic_load(&ledger->limit),
                            .allocations = atomic_load(&ledger->allocations),
                            .attached = attached < cached ? attached : cached};
    if (device->hardware->isolation) {
        device->hardware->isolation->add_stats(device->plain, &ours);
    }
    return sized_write(__func__, stats, &ours, sizeof ours);
}
