#include "runtime/memory/sharing.h"
#include "runtime/device/health.h"

#include <stdlib.h>

/* Past these, a stream waits for the oldest storage that it has set aside. It keeps two of any
 * size, which a loop with two buffers needs. */
enum { MOST_ASIDE = 64, ALWAYS_ASIDE = 2 };
#define MOST_ASIDE_BYTES ((size_t)256 << 20)

/* All of this is under the hardware's order_lock. */
typedef struct stream_use {
    struct stream_use *next;
    tn_device *device;
    stream_mark *last;   /* NULL once a later write has waited for it */
    tn_device *follower; /* the stream that last waited for `last`, or NULL */
    uint64_t awaited;    /* the serial of the last write that the stream is behind */
    bool has_unseen_reads;
} stream_use;

typedef struct sharing {
    stream_use *uses;
    stream_mark *write;
} sharing;

static lock *lock_of(const storage *self)
{
    return &self->device->hardware->order_lock;
}

static stream_use *use_of(const sharing *self, const tn_device *device)
{
    stream_use *use = self->uses;
    while (use && use->device != device) {
        use = use->next;
    }
    return use;
}

static bool add_use(sharing *self, tn_device *device)
{
    stream_use *use = malloc(sizeof *use);
    if (use) {
        *use = (stream_use){.next = self->uses, .device = device};
        self->uses = use;
        if (device->stream->shared_count++ == 0) {
            atomic_fetch_or(&device->flags, DEVICE_SHARES);
        }
    }
    return use != NULL;
}

static bool begin(storage *root)
{
    sharing *self = calloc(1, sizeof *self);
    if (!self || !add_use(self, root->device)) {
        free(self);
        return false;
    }
    self->write = mark_now(root->device);
    self->uses->last = mark_retain(self->write);
    storage_divert_release(root);
    atomic_store(&root->sharing, self);
    return true;
}

tn_status sharing_join(storage *self)
{
    storage *root = self->root;
    if (!root->buffer || !hardware_has_streams(self->device->hardware)) {
        return TN_OK;
    }
    lock_acquire(lock_of(self));
    bool joined = (root->sharing || begin(root)) &&
                  (use_of(root->sharing, self->device) || add_use(root->sharing, self->device));
    lock_release(lock_of(self));
    return joined ? TN_OK
                  : fail(TN_ERR_OUT_OF_MEMORY, "no host memory is left to order two streams");
}

/* Two threads may note their work on one stream in either order. */
static void keep_later(stream_mark **kept, stream_mark *mark)
{
    if (!mark || !*kept || (*kept)->serial < mark->serial) {
        mark_release(*kept);
        *kept = mark_retain(mark);
    }
}

static void mark_all_queued(stream_use *use)
{
    mark_release(use->last);
    use->last = mark_now(use->device);
    use->follower = NULL;
}

/* With `outside_writers`, any of the streams may have been given a write that nobody noted. */
static tn_status await_others(const sharing *self, tn_device *waiter, bool outside_writers)
{
    for (stream_use *use = self->uses; use; use = use->next) {
        if (use->device != waiter && (use->has_unseen_reads || outside_writers)) {
            mark_all_queued(use);
        }
        TRY(mark_hold_back(use->last, waiter));
        use->follower = waiter;
    }
    return TN_OK;
}

static tn_status await_write(const sharing *self, tn_device *waiter)
{
    stream_use *use = use_of(self, waiter);
    if (self->write && use->awaited != self->write->serial) {
        TRY(mark_hold_back(self->write, waiter));
        use->awaited = self->write->serial;
    }
    return TN_OK;
}

tn_status sharing_await(const storage *self, bool writes)
{
    if (!storage_is_shared(self)) {
        return TN_OK;
    }
    const sharing *shared = self->root->sharing;
    bool outside_writers = atomic_load(&self->root->writers) > 0;
    lock_acquire(lock_of(self));
    tn_status status = writes || outside_writers
                           ? await_others(shared, self->device, outside_writers)
                           : await_write(shared, self->device);
    lock_release(lock_of(self));
    return status;
}

void sharing_note_unseen_reads(const storage *self)
{
    if (storage_is_shared(self)) {
        lock_acquire(lock_of(self));
        use_of(self->root->sharing, self->device)->has_unseen_reads = true;
        lock_release(lock_of(self));
    }
}

/* For a caller that cannot fail. */
static void follow(const stream_use *use, tn_device *waiter)
{
    saved_error earlier = error_suspend();
    if (mark_hold_back(use->last, waiter) != TN_OK) {
        device_sync_quietly(use->device);
    }
    error_resume(earlier, true);
}

/* The end of a write stands for every use so far. Other threads may have used other elements since
 * the write awaited them, so its end moves behind those uses too. */
static void take_over_uses(sharing *self, tn_device *writer, work_end *end)
{
    bool has_moved = false;
    for (stream_use *use = self->uses; use; use = use->next) {
        if (use->device != writer && use->last) {
            if (use->follower != writer) {
                follow(use, writer);
                has_moved = true;
            }
            keep_later(&use->last, NULL);
        }
    }
    if (has_moved) {
        mark_release(end->mark);
        end->mark = mark_now(writer);
    }
    keep_later(&self->write, end->mark);
}

void sharing_note(const storage *self, bool writes, work_end *end)
{
    if (!storage_is_shared(self)) {
        return;
    }
    if (storage_is_read_only(self->root) && !writes) {
        sharing_note_unseen_reads(self); /* only its release will ask, so no op pays for a mark */
        return;
    }
    if (!end->is_marked) {
        *end = (work_end){true, mark_now(self->device)};
    }
    sharing *shared = self->root->sharing;
    lock_acquire(lock_of(self));
    if (writes) {
        take_over_uses(shared, self->device, end);
    }
    stream_use *own = use_of(shared, self->device);
    keep_later(&own->last, end->mark);
    own->follower = NULL;
    lock_release(lock_of(self));
}

/* Leaves a released root as one that only its own stream has used, and puts it on a list. */
static void make_private(storage *root, bool must_wait, cache_entry **list)
{
    sharing *self = atomic_exchange(&root->sharing, NULL);
    for (stream_use *use = self->uses, *next = NULL; use; use = next) {
        next = use->next;
        if (must_wait) {
            follow(use, root->device);
        }
        mark_release(use->last);
        free(use);
    }
    mark_release(self->write);
    free(self);
    root->entry.next = *list;
    *list = &root->entry;
}

static void take_aside(stream *from, cache_entry **link, bool must_wait, cache_entry **list)
{
    storage *root = (storage *)*link;
    *link = root->entry.next;
    from->aside_count--;
    atomic_fetch_sub(&from->aside_bytes, root->entry.bytes);
    make_private(root, must_wait, list);
}

static void set_aside(storage *root, cache_entry **list)
{
    stream *own = root->device->stream;
    cache_entry **end = &own->aside;
    while (*end) {
        end = &(*end)->next;
    }
    root->entry.next = NULL;
    *end = &root->entry;
    own->aside_count++;
    atomic_fetch_add(&own->aside_bytes, root->entry.bytes);
    while (own->aside_count > MOST_ASIDE ||
           (own->aside_count > ALWAYS_ASIDE && own->aside_bytes > MOST_ASIDE_BYTES)) {
        take_aside(own, &own->aside, true, list);
    }
}

cache_entry *sharing_end(storage *root)
{
    cache_entry *list = NULL;
    bool others_may_use = false;
    lock *held = lock_of(root);
    lock_acquire(held);
    for (stream_use *use = root->sharing->uses; use; use = use->next) {
        if (--use->device->stream->shared_count == 0) {
            atomic_fetch_and(&use->device->flags, ~(unsigned)DEVICE_SHARES);
        }
        if (use->device != root->device && use->has_unseen_reads) {
            mark_all_queued(use);
        }
        others_may_use |= use->device != root->device && use->last;
    }
    if (others_may_use && root->cache && !root->device->stream->sets_none_aside) {
        set_aside(root, &list);
    } else {
        make_private(root, true, &list);
    }
    lock_release(held);
    return list;
}

static bool others_have_finished(const storage *root)
{
    for (const stream_use *use = root->sharing->uses; use; use = use->next) {
        if (use->device != root->device && !mark_is_reached(use->last)) {
            return false;
        }
    }
    return true;
}

cache_entry *sharing_take_finished(tn_device *device)
{
    cache_entry *list = NULL;
    lock_acquire(&device->hardware->order_lock);
    for (cache_entry **link = &device->stream->aside; *link;) {
        if (others_have_finished((storage *)*link)) {
            take_aside(device->stream, link, false, &list);
        } else {
            link = &(*link)->next;
        }
    }
    lock_release(&device->hardware->order_lock);
    return list;
}

cache_entry *sharing_take_all(tn_device *device, bool close)
{
    cache_entry *list = NULL;
    stream *own = device->stream;
    lock_acquire(&device->hardware->order_lock);
    own->sets_none_aside |= close;
    while (own->aside) {
        take_aside(own, &own->aside, true, &list);
    }
    lock_release(&device->hardware->order_lock);
    return list;
}
