#include "runtime/memory/storage.h"
#include "base/error.h"
#include "runtime/device/health.h"
#include "runtime/memory/sharing.h"

#include <stdlib.h>

storage *storage_new_empty(tn_device *device)
{
    storage *self = aligned_alloc(CACHE_LINE, (sizeof *self + CACHE_LINE - 1) & -CACHE_LINE);
    if (!self) {
        return fail_null(TN_ERR_OUT_OF_MEMORY, "no host memory is left for a tensor's record");
    }
    *self = (storage){.references = 1, .device = device, .root = self};
    refcount_retain(device->hardware->owner);
    return self;
}

storage *storage_wrap(tn_device *device, void *buffer, size_t bytes)
{
    storage *self = storage_new_empty(device);
    if (self) {
        self->buffer = buffer;
        self->entry.bytes = bytes;
        self->wrapped = true;
    }
    return self;
}

storage *storage_for_stream(storage *parent, tn_device *device)
{
    storage *self = storage_new_empty(parent->device);
    if (!self) {
        return NULL;
    }
    self->root = storage_retain(parent->root);
    self->buffer = parent->buffer;
    self->entry.bytes = parent->entry.bytes;
    self->read_only = parent->read_only;
    self->device = device;
    if (sharing_join(self) != TN_OK) {
        storage_release(this_thread(), self);
        return NULL;
    }
    return self;
}

static void free_record(storage *self)
{
    refcounted *owner = self->device->hardware->owner;
    free(self);
    refcount_release(owner);
}

/* Runs the deleter, and frees the record. A deleter may release a tensor on other lent memory, and
 * such a chain can have any length. So past a depth the deleters take turns, and nest no further.
 */
static void give_back(storage *self)
{
    enum { MOST_NESTED = 16 };
    thread_state *thread = this_thread();
    self->entry.next = thread->unreturned;
    thread->unreturned = &self->entry;
    if (thread->deleters == MOST_NESTED) {
        return;
    }
    thread->deleters++;
    while (thread->unreturned) {
        storage *next = (storage *)thread->unreturned;
        thread->unreturned = next->entry.next;
        next->deleter(next->context);
        free_record(next);
    }
    thread->deleters--;
}

NOINLINE size_t storage_free_list(cache_entry *list)
{
    if (!list) {
        return 0;
    }
    /* Work may still be queued on these buffers. If it failed, the device's next use says so. */
    tn_device *device = ((storage *)list)->device;
    saved_error earlier = error_suspend();
    if (((storage *)list)->buffer) {
        device_sync_quietly(device);
    }
    size_t total = 0;
    for (cache_entry *next = NULL; list; list = next) {
        storage *self = (storage *)list;
        next = list->next;
        total += list->bytes;
        /* What an isolated device has wrapped is a mapping of its helper's. */
        if (self->cache || (self->buffer && device->hardware->isolation)) {
            device->hardware->plugin->free(&device->stream->context, self->buffer, list->bytes);
        }
        if (self->cache) {
            ledger_release(&device->hardware->ledger, list->bytes);
        } else if (self->deleter) {
            give_back(self);
            continue;
        }
        free_record(self);
    }
    error_resume(earlier, true);
    return total;
}

void storage_divert_release(storage *root)
{
    if (!atomic_exchange(&root->diverted, true)) {
        root->cache = NULL;
    }
}

static void tell_watcher(storage *root)
{
    void (*watcher)(storage *) = atomic_load(&root->watcher);
    if (watcher) {
        watcher(root);
    }
}

/* Makes it an ordinary storage again, which may be reused. */
static COLD void end_diversion(storage *root)
{
    tell_watcher(root);
    root->frozen = root->diverted = false;
    root->cache = root->buffer && !root->wrapped ? &root->device->stream->cache : NULL;
}

static void recycle(thread_state *thread, storage *root)
{
    if (!root->cache || !cache_put(root->cache, thread, &root->entry)) {
        root->entry.next = NULL;
        storage_free_list(&root->entry);
    }
}

NOINLINE void storage_recycle_list(thread_state *thread, cache_entry *list)
{
    for (cache_entry *next = NULL; list; list = next) {
        next = list->next;
        recycle(thread, (storage *)list);
    }
}

NOINLINE void storage_retire(thread_state *thread, storage *self)
{
    storage *root = self->root;
    if (root != self) {
        free_record(self);
        storage_release(thread, root);
        return;
    }
    if (atomic_load_explicit(&self->diverted, memory_order_relaxed)) {
        end_diversion(self);
        if (self->sharing) {
            storage_recycle_list(thread, sharing_end(self));
            return;
        }
    }
    recycle(thread, self);
}

void storage_discard(storage *root)
{
    end_diversion(root);
    root->entry.next = NULL;
    storage_free_list(&root->entry);
}

uint64_t storage_identity(storage *self)
{
    if (atomic_load(&self->identity) == 0) {
        atomic_compare_exchange_strong(&self->identity, &(uint64_t){0}, thread_unique_number());
    }
    return atomic_load(&self->identity);
}

void storage_watch(storage *root, void (*watcher)(storage *root))
{
    storage_divert_release(root);
    atomic_store(&root->watcher, watcher);
}

void storage_count_write(storage *self)
{
    atomic_fetch_add_explicit(&self->root->writes, 1, memory_order_relaxed);
    tell_watcher(self->root);
}

void storage_add_writer(storage *self)
{
    atomic_fetch_add(&self->root->writers, 1);
    storage_count_write(self);
}

void storage_remove_writer(storage *self)
{
    atomic_fetch_sub(&self->root->writers, 1);
}

void storage_freeze(storage *self)
{
    storage_divert_release(self->root);
    atomic_store(&self->root->frozen, true);
}
