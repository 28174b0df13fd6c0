/* A mark is a moment in one stream, which other streams and the host can wait for. It is one of the
 * plugin's events, and those are used again. Only hardware with streams has any. */
#ifndef CORE_MARKS_H
#define CORE_MARKS_H

#include "runtime/device/device.h"

typedef struct stream_mark {
    atomic_int references;
    tn_device *device; /* a plain one */
    uint64_t serial;   /* a later mark of the same hardware has a larger one */
    void *event;
    struct stream_mark *next; /* among its stream's spare ones */
} stream_mark;

/* The end of what is now queued on a plain device. If the plugin cannot record that, the device is
 * synced instead, and the result is NULL. The thread's last error stays as it was. */
stream_mark *mark_now(tn_device *device);

/* The rest take NULL too, as a moment that has passed. A mark does not keep its runtime alive. */
stream_mark *mark_retain(stream_mark *self);
void mark_release(stream_mark *self);

/* Holds back the later work of a plain device of the same hardware. */
tn_status mark_hold_back(const stream_mark *self, tn_device *waiter);

/* Blocks the calling thread. */
tn_status mark_sync(const stream_mark *self);

/* False too if the plugin cannot tell. The thread's last error stays as it was. */
bool mark_is_reached(const stream_mark *self);

/* For a stream that is about to close, and whose marks were all released. */
void marks_free_spare(tn_device *device);

#endif
