/* Counted references to an object that any thread may hold. */
#ifndef CORE_REFCOUNT_H
#define CORE_REFCOUNT_H

#include <stdatomic.h>
#include <stdbool.h>

/* The first member of such an object. */
typedef struct refcounted {
    atomic_size_t references;
    void (*destroy)(struct refcounted *self);
} refcounted;

static inline void refcount_retain(refcounted *self)
{
    atomic_fetch_add_explicit(&self->references, 1, memory_order_relaxed);
}

/* Gives up a reference. If it was the last, the caller destroys the object. */
static inline bool refcount_drop(refcounted *self)
{
    return atomic_fetch_sub_explicit(&self->references, 1, memory_order_acq_rel) == 1;
}

/* Gives up a reference, and destroys the object with the last. Takes NULL too. */
static inline void refcount_release(refcounted *self)
{
    if (self && refcount_drop(self)) {
        self->destroy(self);
    }
}

#endif
