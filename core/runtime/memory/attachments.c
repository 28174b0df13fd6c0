#include "runtime/memory/attachments.h"
#include "runtime/memory/storage.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#define DEFAULT_BUDGET ((uint64_t)256 << 20)

enum {
    MAX_NOTES = 256, /* on one storage */
    FIRST_PAUSE = 16,
    LONGEST_PAUSE = 1 << 16,
    /* A pin lasts for one call. The wait is bounded in case that call is waiting for the waiter. */
    WAIT_NANOSECONDS = 100 * 1000,
    MOST_WAITS = 100 * 1000
};

/* One that has neither data nor a pin is a note that eager code has asked for it once. */
struct attachment {
    attachment *next, **link; /* in the set */
    attachment *sibling;      /* the next one of the same source */
    storage *source;          /* a root, or NULL once it is dropped */
    storage *data;
    const void *queue; /* the plugin's stream that fills it, and that alone may read it */
    int32_t pins;
    bool in_budget;
    uint64_t version;
    tn_operand view;
    size_t bytes, key_bytes;
    char key[];
};

/* The rest of this file holds the set's lock wherever it touches an attachment. */

static void destroy(attachment_set *set, attachment *self)
{
    *self->link = self->next;
    if (self->next) {
        self->next->link = self->link;
    }
    set->eager_bytes -= self->in_budget ? self->bytes : 0;
    if (self->data) {
        atomic_fetch_sub(&set->bytes, self->data->entry.bytes);
        storage_release(this_thread(), self->data);
    }
    free(self);
}

static void part_from_source(attachment *self)
{
    if (self->source) {
        attachment **link = &self->source->attachments;
        while (*link != self) {
            link = &(*link)->sibling;
        }
        *link = self->sibling;
        self->source = NULL;
    }
}

static void drop(attachment_set *set, attachment *self)
{
    part_from_source(self);
    if (self->pins == 0) {
        destroy(set, self);
    }
}

static void drop_all(attachment_set *set, bool only_in_budget)
{
    for (attachment *each = set->first, *next = NULL; each; each = next) {
        next = each->next;
        if (each->in_budget || !only_in_budget) {
            drop(set, each);
        }
    }
}

static void drop_those_of(storage *root)
{
    attachment_set *set = &root->device->hardware->attachments;
    lock_acquire(&set->lock);
    for (attachment *each = root->attachments, *next = NULL; each; each = next) {
        next = each->sibling;
        drop(set, each);
    }
    storage_watch(root, NULL);
    lock_release(&set->lock);
}

/* The calls of the parent's other threads never end in the child. */
static void forget_other_threads(lock *held, fork_moment moment)
{
    attachment_set *set = (attachment_set *)held;
    if (moment != AFTER_FORK_IN_CHILD || this_thread()->pinned_attachments > 0) {
        return;
    }
    set->pins = set->shortages = 0;
    for (attachment *each = set->first; each; each = each->next) {
        each->pins = 0;
    }
}

void attachments_init(attachment_set *self)
{
    self->budget = DEFAULT_BUDGET;
    lock_init(&self->lock, LOCK_ATTACHMENTS, forget_other_threads);
}

void attachments_destroy(attachment_set *self)
{
    drop_all(self, false);
    lock_destroy(&self->lock);
}

static bool views_are_equal(const tn_operand *a, const tn_operand *b)
{
    bool equal = a->offset == b->offset && a->dtype == b->dtype && a->rank == b->rank;
    for (int32_t axis = 0; equal && axis < a->rank; axis++) {
        equal = a->dims[axis] == b->dims[axis] &&
                (a->dims[axis] == 1 || a->strides[axis] == b->strides[axis]);
    }
    return equal;
}

static const void *queue_of(const storage *source)
{
    return source->device->stream->context.stream;
}

static attachment *find(const storage *source, const tn_attachment *wanted)
{
    const storage *root = source->root;
    for (attachment *each = root->attachments; each; each = each->sibling) {
        if (each->queue == queue_of(source) && each->version == storage_version(root) &&
            each->bytes == wanted->bytes && each->key_bytes == wanted->key_bytes &&
            views_are_equal(&each->view, wanted->source) &&
            (!each->key_bytes || memcmp(each->key, wanted->key, each->key_bytes) == 0)) {
            return each;
        }
    }
    return NULL;
}

/* A window that slides over one storage leaves a note at each place. */
static void forget_old_notes(attachment_set *set, const storage *root)
{
    int32_t notes = 0;
    for (attachment *each = root->attachments, *next = NULL; each; each = next) {
        next = each->sibling;
        if (!each->data && each->pins == 0 && ++notes >= MAX_NOTES) {
            drop(set, each);
        }
    }
}

static attachment *add_note(attachment_set *set, storage *source, const tn_attachment *wanted)
{
    storage *root = source->root;
    forget_old_notes(set, root);
    attachment *self = malloc(sizeof *self + wanted->key_bytes);
    if (!self) {
        return NULL;
    }
    *self = (attachment){.next = set->first,
                         .link = &set->first,
                         .sibling = root->attachments,
                         .source = root,
                         .queue = queue_of(source),
                         .version = storage_version(root),
                         .view = *wanted->source,
                         .bytes = wanted->bytes,
                         .key_bytes = wanted->key_bytes};
    if (self->key_bytes) {
        memcpy(self->key, wanted->key, self->key_bytes);
    }
    if (self->next) {
        self->next->link = &self->next;
    }
    set->first = root->attachments = self;
    set->ever_used = true;
    storage_watch(root, drop_those_of);
    return self;
}

static bool has_room(const attachment_set *set, const tn_device *device, size_t bytes, bool eager)
{
    const memory_ledger *ledger = &device->hardware->ledger;
    uint64_t limit = atomic_load(&ledger->limit);
    return (!eager || set->eager_bytes + bytes <= set->budget) &&
           (!limit ||
            atomic_load(&ledger->held) + bytes <= limit + cache_bytes(&device->stream->cache));
}

static void begin_pause(attachment_set *set)
{
    int32_t longer = set->last_pause ? 4 * set->last_pause : FIRST_PAUSE;
    set->pause = set->last_pause = longer < LONGEST_PAUSE ? longer : LONGEST_PAUSE;
}

/* What the caller is to make now, given the note that there may be of it. NULL for nothing. */
static attachment *admit(attachment_set *set, storage *source, attachment *note,
                         const tn_attachment *wanted, bool eager)
{
    if (!wanted->fill || set->shortages > 0 || (note && note->pins > 0) ||
        !has_room(set, source->device, wanted->bytes, eager)) {
        return NULL;
    }
    if (set->pause > 0) {
        set->pause--;
        return NULL;
    }
    attachment *self = note ? note : add_note(set, source, wanted);
    if (!self || (eager && !note)) {
        return NULL;
    }
    if (eager && !self->in_budget) {
        self->in_budget = true;
        set->eager_bytes += self->bytes;
    }
    return self;
}

attachment *attachment_pin(attachment_set *set, storage *source, const tn_attachment *wanted,
                           bool eager)
{
    if (!wanted->fill && !storage_is_watched(source)) {
        return NULL;
    }
    lock_acquire(&set->lock);
    attachment *self = find(source, wanted);
    if (!self || !self->data) {
        self = admit(set, source, self, wanted, eager);
    }
    if (self) {
        self->pins++;
        set->pins++;
        this_thread()->pinned_attachments++;
    }
    lock_release(&set->lock);
    return self;
}

void attachment_unpin(attachment_set *set, attachment *self)
{
    lock_acquire(&set->lock);
    self->pins--;
    set->pins--;
    this_thread()->pinned_attachments--;
    if (!self->data) {
        begin_pause(set);
    }
    if (!self->source || !self->data) {
        drop(set, self);
    }
    lock_release(&set->lock);
}

storage *attachment_data(const attachment *self)
{
    return self->data;
}

void attachment_complete(attachment_set *set, attachment *self, storage *data)
{
    lock_acquire(&set->lock);
    self->data = data;
    atomic_fetch_add(&set->bytes, data->entry.bytes);
    lock_release(&set->lock);
}

void attachments_trim(attachment_set *self)
{
    lock_acquire(&self->lock);
    drop_all(self, false);
    self->pause = self->last_pause = 0;
    lock_release(&self->lock);
}

void attachments_set_budget(attachment_set *self, uint64_t bytes)
{
    lock_acquire(&self->lock);
    self->budget = bytes;
    if (self->eager_bytes > bytes) {
        drop_all(self, true);
    }
    lock_release(&self->lock);
}

static void wait_for_pins(attachment_set *self)
{
    for (int32_t waits = 0; self->pins > 0 && waits < MOST_WAITS; waits++) {
        lock_release(&self->lock);
        nanosleep(&(struct timespec){.tv_nsec = WAIT_NANOSECONDS}, NULL);
        lock_acquire(&self->lock);
    }
}

bool attachments_begin_shortage(attachment_set *self)
{
    lock_acquire(&self->lock);
    bool ever_used = self->ever_used;
    self->shortages += ever_used;
    if (atomic_load(&self->bytes) > 0) {
        begin_pause(self);
    }
    drop_all(self, false);
    if (this_thread()->pinned_attachments == 0) {
        wait_for_pins(self);
    }
    lock_release(&self->lock);
    return ever_used;
}

void attachments_end_shortage(attachment_set *self)
{
    lock_acquire(&self->lock);
    self->shortages--;
    lock_release(&self->lock);
}
