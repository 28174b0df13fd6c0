/* Noticing that a helper has ended, is stuck or has damaged the shared memory, and giving it up.
 * The caller has the channel's lock. */
#ifndef ISOLATE_HEALTH_H
#define ISOLATE_HEALTH_H

#include "isolate/proxy/channel.h"

/* How often a proxy that is in use looks at its helper. */
enum { LOOK_MILLISECONDS = 20 };

/* It takes a few nanoseconds. */
bool health_is_due(const channel *self);

/* `is_waiting` says that the caller has been waiting since the last check. */
void health_check_if_due(channel *self, bool is_waiting);

/* If it is not, the helper is lost. */
bool health_memory_is_whole(channel *self);

/* Ends the helper, unless it is lost already. `what` it did completes "the helper process ...", and
 * is NULL if it seems to have ended by itself. */
void health_lose(channel *self, const char *what);

/* These two are the channel's. The second waits for a reply, or with NULL for room in the ring, and
 * gives false if the helper is lost. */
void channel_wake(channel *self);
bool channel_wait(channel *self, message *reply, size_t room);

#endif
