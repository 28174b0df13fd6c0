/* Counted references to bytes on a device. A storage is one of three things: a buffer from the
 * plugin (allocator.h), a buffer that someone else owns, or an alias of another storage. Each keeps
 * its runtime alive. */
#ifndef CORE_STORAGE_H
#define CORE_STORAGE_H

#include "runtime/device/device.h"

typedef struct storage {
    cache_entry entry; /* its size; `next` also links a kernel's scratch */
    atomic_size_t references;
    /* Where it goes when it is released. NULL unless it is from the plugin, and also while its
     * release has more to do than that: see storage_divert_release. */
    cache *cache;
    tn_device *device;         /* a plain one */
    void *buffer;              /* NULL for a phantom's, and where there are no bytes */
    struct storage *root;      /* itself, or for an alias the storage that has the buffer */
    _Atomic uint64_t identity; /* 0 until someone asks for it */
    bool read_only;
    int32_t value;             /* of a traced phantom: which of its graph's values it stands for */
    struct recorder *recorder; /* that graph, or NULL */

    /* These count on the root alone, since its aliases have the same bytes. */
    _Atomic uint64_t writes;
    atomic_int writers; /* outside Tenon, who may write at any time */
    bool wrapped;       /* so its buffer may be another name for any other */
    bool lent;          /* its owner is one more such writer, until it is frozen */
    atomic_bool frozen;
    atomic_bool diverted;
    struct declaration *declarations;
    tn_deleter deleter;
    void (*page_out)(void *context, void *start, size_t bytes); /* see tn_buffer_desc */
    void *context;                                              /* for both */
    void (*_Atomic watcher)(struct storage *root);
    struct attachment *attachments;    /* under the lock of its hardware's attachment_set */
    _Atomic(struct sharing *) sharing; /* NULL unless several streams use it */
} storage;

/* A record without a buffer, or NULL. */
storage *storage_new_empty(tn_device *device);

/* A buffer that someone else owns. The caller may then set `deleter`. NULL on failure. */
storage *storage_wrap(tn_device *device, void *buffer, size_t bytes);

/* An alias through which another stream of the same hardware uses the bytes of `parent`, and which
 * keeps them alive. It has an identity of its own, but shares the version, and is read-only if the
 * parent is. NULL on failure. */
storage *storage_for_stream(storage *parent, tn_device *device);

static inline storage *storage_retain(storage *self)
{
    atomic_fetch_add_explicit(&self->references, 1, memory_order_relaxed);
    return self;
}

static inline bool storage_has_one_reference(storage *self)
{
    return atomic_load_explicit(&self->references, memory_order_acquire) == 1;
}

/* Whether the caller's reference is the only way to its bytes. */
static inline bool storage_is_sole(storage *self)
{
    return storage_has_one_reference(self) && storage_has_one_reference(self->root);
}

/* The end of storage_release, for a storage that no shard took. */
void storage_retire(thread_state *thread, storage *self);

/* It never changes the thread's last error. */
static ALWAYS_INLINE void storage_release(thread_state *thread, storage *self)
{
    if (!storage_has_one_reference(self)) {
        if (atomic_fetch_sub_explicit(&self->references, 1, memory_order_acq_rel) != 1) {
            return;
        }
        atomic_store_explicit(&self->references, 1, memory_order_relaxed);
    }
    atomic_store_explicit(&self->identity, 0, memory_order_relaxed);
    if (UNLIKELY(!self->cache || !cache_try_put(self->cache, thread, &self->entry))) {
        storage_retire(thread, self);
    }
}

/* Sends the last release through storage_retire, so that the usual one need not test for this. */
void storage_divert_release(storage *root);

/* Puts a list of storage that nothing refers to in its caches, or frees it. */
void storage_recycle_list(thread_state *thread, cache_entry *list);

/* Gives the buffer of a root that has one reference back to the plugin, past the cache. */
void storage_discard(storage *root);

/* Frees a list of one device's storage that nothing refers to. Returns the bytes that were in it.
 */
size_t storage_free_list(cache_entry *list);

/* A number that is not 0, and that no other storage of this process has had or will have, even if
 * it reuses this one's buffer. */
uint64_t storage_identity(storage *self);

/* A number that grows with every write that Tenon makes or allows. */
static inline uint64_t storage_version(const storage *self)
{
    return atomic_load_explicit(&self->root->writes, memory_order_relaxed);
}

/* Has `watcher` called at each write to a root and at its last release, until it is set to NULL. */
void storage_watch(storage *root, void (*watcher)(storage *root));

static inline bool storage_is_watched(const storage *self)
{
    return atomic_load_explicit(&self->root->watcher, memory_order_relaxed) != NULL;
}

/* For whoever changes its bytes after they were first set. */
void storage_count_write(storage *self);

static inline bool storage_is_frozen(const storage *self)
{
    return atomic_load_explicit(&self->root->frozen, memory_order_relaxed);
}

static inline bool storage_is_read_only(const storage *self)
{
    return self->read_only || storage_is_frozen(self);
}

/* Between these two calls a program has the means to write to it, and the first counts as a write.
 */
void storage_add_writer(storage *self);
void storage_remove_writer(storage *self);

static inline bool storage_has_writers(const storage *self)
{
    const storage *root = self->root;
    return atomic_load(&root->writers) > 0 || (root->lent && !storage_is_frozen(root));
}

/* Whether its identity and its version name its bytes, because every write to them is counted. */
static inline bool storage_contents_known(const storage *self)
{
    return !storage_has_writers(self) && (!self->root->wrapped || storage_is_frozen(self));
}

/* Makes its root read-only for as long as that lives. It has had no storage_add_writer that is
 * still in force. */
void storage_freeze(storage *self);

#endif
