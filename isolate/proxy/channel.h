/* The proxy's end of the way to one helper. Any thread may use it, one at a time:
 *
 *     writer *words = channel_begin(self, REQUEST_FREE, device);
 *     put_pointer(words, buffer);
 *     return channel_end(self, channel_post(self, false));
 *
 * Once the helper is lost, every function that gives a status gives TN_ERR_DEVICE_LOST. */
#ifndef ISOLATE_CHANNEL_H
#define ISOLATE_CHANNEL_H

#include "isolate/proxy/process.h"
#include "isolate/proxy/replies.h"

#include <pthread.h>

typedef struct channel channel;

/* Both are called with the channel's lock held. */
typedef struct channel_owner {
    /* Takes a message that is neither a reply nor progress. False if it makes no sense. */
    bool (*take_notice)(channel *self, const message *notice);
    void (*take_loss)(channel *self);
} channel_owner;

struct channel {
    pthread_mutex_t lock;
    const channel_owner *owner;
    const char *name; /* of the backend */
    int64_t timeout;  /* in nanoseconds, or 0 */
    pid_t program;    /* the process that started the helper */
    process helper;
    char loss[640];           /* why the helper is lost, or "" */
    tn_load_stage last_stage; /* that it had come to by then */

    request_header header; /* of the request that is being written */
    writer request;
    expectation expected;
    uint64_t woken_at; /* what had been written when the helper was last known to be awake */

    uint64_t *received;
    size_t received_bytes, parsed_bytes, received_capacity;

    int64_t looked_at;      /* when the helper's health was last checked */
    uint64_t calls_seen;    /* its count of calls then */
    int64_t stuck_for;      /* how long that count has stood still with work to do */
    atomic_bool is_exiting; /* the program is, and so no wait is without a limit */

    atomic_bool has_files;        /* the helper was asked to map one */
    struct channel *next, **link; /* among those of this process */
};

/* `self` starts as zeros, but for its owner, name and timeout. The caller closes it, after a
 * failure too. */
tn_status channel_open(channel *self, const char *program);

/* Has the helper release its runtime, and reaps it. */
void channel_close(channel *self);

/* Calls `visit` for each open channel of the process, up to a failure. */
tn_status channels_visit(tn_status (*visit)(channel *each, void *context), void *context);

/* Takes the lock, and starts a request. */
writer *channel_begin(channel *self, request_kind kind, int32_t device);

/* Starts another request for a caller that has the lock. */
writer *channel_next(channel *self, request_kind kind, int32_t device);

/* Gives up the lock, and returns `status`. */
tn_status channel_end(channel *self, tn_status status);

/* Sends the request, which gets no reply. Unless it is urgent it may wait for a millisecond. */
tn_status channel_post(channel *self, bool is_urgent);

/* Sends the request and waits. A failure of the helper's becomes this thread's last error. `reply`
 * lasts until the next request is sent, and has failed if there was none. */
tn_status channel_call(channel *self, reader *reply);

/* The same for a request whose reply is only a status. */
tn_status channel_call_for_status(channel *self);

/* Sends the request with `bytes` more, at most PIECE_BYTES. With `from` it copies them and posts
 * the request. Without, the helper fills them, the caller calls channel_await, and they are at
 * `*place` until two more such requests have been sent. */
tn_status channel_send_with(channel *self, const void *from, size_t bytes, const void **place);

/* Waits for the reply to the oldest request that has none yet. It must be only a status. */
tn_status channel_await(channel *self);

/* Gives up on a helper whose reply made no sense, unless it is lost already. */
tn_status channel_reject(channel *self);

/* For a program that is exiting. It takes the lock, or gives false if another thread keeps that or
 * the helper is another process's. */
bool channel_begin_exit(channel *self);

#endif
