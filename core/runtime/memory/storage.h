/* Counted references to one buffer on a device. Each storage keeps its runtime alive. */
#ifndef CORE_STORAGE_H
#define CORE_STORAGE_H

#include "base/thread.h"

#include <stdatomic.h>
#include <tenon/status.h>

/* In place of a size class, for storage that the cache does not take. */
enum { STORAGE_EXACT = -1, STORAGE_WRAPPED = -2 };

typedef struct storage {
    atomic_size_t references;
    tn_device *device;
    void *buffer; /* NULL for a phantom's, and where there are no bytes */
    size_t bytes;
    int32_t size_class;
    bool read_only;
    struct storage *next; /* in the cache, or among a kernel's scratch */
    atomic_uint_fast64_t writes;
    tn_deleter deleter;
    void *context;
} storage;

/* At least `bytes`, which is at most PTRDIFF_MAX. NULL on failure. */
storage *storage_new(thread_state *thread, tn_device *device, size_t bytes);

/* A buffer that someone else owns. If this fails, the deleter never runs. */
storage *storage_wrap(tn_device *device, void *buffer, size_t bytes, tn_deleter deleter,
                      void *context);

static inline storage *storage_retain(storage *self)
{
    atomic_fetch_add_explicit(&self->references, 1, memory_order_relaxed);
    return self;
}

/* Takes NULL too. It never changes the thread's last error. */
void storage_release(thread_state *thread, storage *self);

/* Whether the caller holds the only reference. */
static inline bool storage_is_sole(storage *self)
{
    return atomic_load_explicit(&self->references, memory_order_acquire) == 1;
}

/* For whoever changes its bytes after they were first set, or lets a program do so. */
static inline void storage_count_write(storage *self)
{
    atomic_fetch_add_explicit(&self->writes, 1, memory_order_relaxed);
}

/* Frees a list that came out of the device's cache, with its references to the runtime. */
void storage_free_list(storage *list);

#endif
