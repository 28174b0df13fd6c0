/* One queue of work on a piece of hardware. It has a cache of its own, because a released buffer
 * may be reused at once only by work that is queued behind its last use. */
#ifndef CORE_STREAM_H
#define CORE_STREAM_H

#include "runtime/device/hardware.h"
#include "runtime/memory/cache.h"

/* A failure of queued work that was met by a caller who could not report it. */
typedef struct queued_failure {
    tn_status status;
    char message[];
} queued_failure;

typedef struct stream {
    cache cache;
    tn_context context; /* for every call of the plugin */
    _Atomic(queued_failure *) unreported;
    int32_t number;          /* 0 for the hardware's first */
    atomic_bool is_released; /* by the program, so that it may be given out again */

    /* These are under the hardware's order_lock: see marks.h and memory/sharing.h. */
    struct stream_mark *spare_marks;
    int64_t shared_count;
    cache_entry *aside; /* released storage that other streams may still use, the oldest first */
    int32_t aside_count;
    atomic_size_t aside_bytes;
    bool sets_none_aside;
} stream;

/* The hardware's first stream, or the one after `last`. On hardware without streams, that has a
 * cache of its own but the same queue. NULL on failure. */
stream *stream_open(const hardware *on, const stream *last);

/* Its cache is empty. */
void stream_close(stream *self, const hardware *on);

#endif
