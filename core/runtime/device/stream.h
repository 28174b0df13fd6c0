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
} stream;

/* NULL on failure. */
stream *stream_open(const hardware *on);

/* Its cache is empty. */
void stream_close(stream *self, const hardware *on);

#endif
