#include "runtime/memory/storage.h"
#include "base/error.h"
#include "runtime/device/device.h"
#include "runtime/runtime.h"

#include <inttypes.h>
#include <stdlib.h>

/* Before the device is asked for more, the cache shrinks to this plus half of the most that was
 * ever in use. So changing shapes cannot make it grow without end. */
#define CACHE_ALLOWANCE ((uint64_t)64 << 20)

static void raise_to(_Atomic uint64_t *highest, uint64_t value)
{
    uint64_t seen = atomic_load(highest);
    while (seen < value && !atomic_compare_exchange_weak(highest, &seen, value)) {
    }
}

/* Counts `bytes` against the limit, and gives the new total or 0. */
static uint64_t reserve(memory_ledger *ledger, uint64_t bytes)
{
    uint64_t limit = atomic_load(&ledger->limit);
    uint64_t held = atomic_load(&ledger->held);
    do {
        if (held + bytes < held || (limit && held + bytes > limit)) {
            return 0;
        }
    } while (!atomic_compare_exchange_weak(&ledger->held, &held, held + bytes));
    return held + bytes;
}

static tn_status allocate(tn_device *device, size_t bytes, void **buffer)
{
    memory_ledger *ledger = &device->ledger;
    uint64_t held = reserve(ledger, bytes);
    if (!held) {
        return fail(TN_ERR_OUT_OF_MEMORY,
                    "%s: its memory_limit is %" PRIu64 " bytes and %" PRIu64
                    " are in use; release tensors or raise the limit",
                    device->name, atomic_load(&ledger->limit), atomic_load(&ledger->held));
    }
    tn_allocation request = {.size = sizeof request, .bytes = bytes, .alignment = CLASS_GRAIN};
    uint32_t serial = error_serial();
    *buffer = NULL;
    tn_status status = device->plugin->allocate(&device->context, &request, buffer);
    if (status == TN_OK && !*buffer) {
        status = fail(TN_ERR_PLUGIN, "the plugin's allocate succeeded with a NULL buffer");
    }
    if (status != TN_OK) {
        atomic_fetch_sub(&ledger->held, bytes);
        return device_failure(device, status, serial);
    }
    uint64_t cached = cache_bytes(&device->cache);
    raise_to(&ledger->peak, held);
    raise_to(&ledger->peak_in_use, held > cached ? held - cached : 0);
    atomic_fetch_add(&ledger->allocations, 1);
    return TN_OK;
}

/* The second try is for the exact size, which may fit where the whole size class does not. */
static tn_status allocate_or_trim(storage *self, size_t bytes)
{
    tn_device *device = self->device;
    saved_error earlier = error_suspend();
    tn_status status = allocate(device, self->bytes, &self->buffer);
    if (status == TN_ERR_OUT_OF_MEMORY) {
        storage_free_list(cache_drain(&device->cache, false));
        size_t exact = (bytes + CLASS_GRAIN - 1) / CLASS_GRAIN * CLASS_GRAIN;
        if (exact != self->bytes) {
            self->bytes = exact;
            self->size_class = STORAGE_EXACT;
        }
        status = allocate(device, self->bytes, &self->buffer);
    }
    error_resume(earlier, status == TN_OK);
    return status;
}

storage *storage_wrap(tn_device *device, void *buffer, size_t bytes, tn_deleter deleter,
                      void *context)
{
    storage *self = aligned_alloc(CACHE_LINE, (sizeof *self + CACHE_LINE - 1) & -CACHE_LINE);
    if (!self) {
        return fail_null(TN_ERR_OUT_OF_MEMORY, "no host memory is left for a tensor's record");
    }
    *self = (storage){.references = 1,
                      .device = device,
                      .buffer = buffer,
                      .bytes = bytes,
                      .size_class = STORAGE_WRAPPED,
                      .deleter = deleter,
                      .context = context};
    runtime_retain(device->runtime);
    return self;
}

static void free_record(storage *self)
{
    tn_runtime *runtime = self->device->runtime;
    free(self);
    runtime_drop(runtime);
}

static NOINLINE storage *storage_from_plugin(tn_device *device, size_t bytes)
{
    if (device_check(device) != TN_OK) {
        return NULL;
    }
    storage *self = storage_wrap(device, NULL, 0, NULL, NULL);
    if (!self || bytes == 0) {
        return self;
    }
    uint64_t allowance = CACHE_ALLOWANCE + atomic_load(&device->ledger.peak_in_use) / 2;
    storage_free_list(cache_evict(&device->cache, allowance));
    self->size_class = size_class_of(bytes);
    self->bytes = size_class_bytes(self->size_class);
    if (allocate_or_trim(self, bytes) != TN_OK) {
        error_prefix("cannot allocate %zu bytes", bytes);
        free_record(self);
        return NULL;
    }
    return self;
}

storage *storage_new(thread_state *thread, tn_device *device, size_t bytes)
{
    if (LIKELY(bytes != 0 && !device_is_lost(device))) {
        storage *reused = cache_take(&device->cache, thread, size_class_of(bytes));
        if (LIKELY(reused)) {
            return reused;
        }
    }
    return storage_from_plugin(device, bytes);
}

NOINLINE void storage_free_list(storage *list)
{
    if (!list) {
        return;
    }
    /* Work may still be queued on these buffers. If it failed, the device's next use says so. */
    saved_error earlier = error_suspend();
    if (list->buffer) {
        device_sync_quietly(list->device);
    }
    for (storage *next = NULL; list; list = next) {
        tn_device *device = list->device;
        next = list->next;
        if (list->size_class != STORAGE_WRAPPED) {
            device->plugin->free(&device->context, list->buffer, list->bytes);
            atomic_fetch_sub(&device->ledger.held, list->bytes);
        } else if (list->deleter) {
            list->deleter(list->context);
        }
        free_record(list);
    }
    error_resume(earlier, true);
}

void storage_release(thread_state *thread, storage *self)
{
    if (!self) {
        return;
    }
    if (!storage_is_sole(self)) {
        if (atomic_fetch_sub_explicit(&self->references, 1, memory_order_acq_rel) != 1) {
            return;
        }
        atomic_store_explicit(&self->references, 1, memory_order_relaxed);
    }
    if (UNLIKELY(self->size_class < 0 || !cache_put(&self->device->cache, thread, self))) {
        self->next = NULL;
        storage_free_list(self);
    }
}
