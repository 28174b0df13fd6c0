/* The memory of a host buffer that a device can reach by itself. */
#ifndef CORE_PINNED_H
#define CORE_PINNED_H

#include "runtime/stream/marks.h"

/* It is the context of its buffer's deleter, and keeps the runtime alive. */
typedef struct pinned_memory {
    tn_device *device; /* the one that allocated it */
    tn_pinned memory;
    size_t bytes;           /* as requested of the plugin */
    stream_mark *last_copy; /* each copy is behind the one before */
} pinned_memory;

/* Waits for the copies. It takes NULL too. */
tn_status pinned_wait(pinned_memory *self);

#endif
