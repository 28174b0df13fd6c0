#include "isolate/proxy/channel.h"
#include "base/error.h"
#include "isolate/proxy/health.h"

#include <errno.h>
#include <linux/futex.h>
#include <poll.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    SPIN_NANOSECONDS = 40 * 1000,  /* about what it costs to sleep and be woken */
    BACKLOG_BYTES = RING_BYTES / 8 /* this much work is urgent */
};

void channel_wake(channel *self)
{
    control *shared = self->helper.shared.control;
    shared->caller_cpu = sched_getcpu();
    shared->state = HELPER_AWAKE;
    syscall(SYS_futex, &shared->state, FUTEX_WAKE, 1, NULL, NULL, 0);
    self->woken_at = self->expected.written;
}

static void publish(channel *self, size_t bytes, bool is_urgent)
{
    control *shared = self->helper.shared.control;
    shared->written = self->expected.written += bytes;
    uint32_t state = shared->state;
    if (state == HELPER_AWAKE) {
        self->woken_at = self->expected.written;
    } else if (is_urgent || state != HELPER_DOZING ||
               self->expected.written - self->woken_at > BACKLOG_BYTES) {
        channel_wake(self);
    }
}

/* The buffer grows only as bytes arrive, whatever length a header claims. */
static bool make_room_to_receive(channel *self)
{
    self->received_bytes -= self->parsed_bytes;
    if (self->received_bytes > 0) {
        memmove(self->received, (char *)self->received + self->parsed_bytes, self->received_bytes);
    }
    self->parsed_bytes = 0;
    if (self->received_bytes < self->received_capacity) {
        return true;
    }
    size_t capacity = 2 * self->received_capacity + WORD;
    uint64_t *grown = realloc(self->received, capacity);
    if (grown) {
        self->received = grown;
        self->received_capacity = capacity;
    }
    return grown;
}

/* Gives whether any bytes came. It does not wait. */
static bool receive(channel *self)
{
    if (!make_room_to_receive(self)) {
        health_lose(self, "could not be heard, for want of host memory,");
        return false;
    }
    ssize_t got = recv(self->helper.socket, (char *)self->received + self->received_bytes,
                       self->received_capacity - self->received_bytes, MSG_DONTWAIT);
    if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR)) {
        health_lose(self, NULL);
    }
    self->received_bytes += got > 0 ? (size_t)got : 0;
    return got > 0;
}

/* Handles the messages that have come, up to a reply, which it gives if `reply` is not NULL. */
static bool take_messages(channel *self, message *reply)
{
    while (!*self->loss) {
        message next;
        size_t bytes = self->received_bytes - self->parsed_bytes;
        parse_result result = bytes ? parse_message(self->received + self->parsed_bytes / WORD,
                                                    bytes, &self->expected, &next)
                                    : PARSE_INCOMPLETE;
        if (result == PARSE_INCOMPLETE) {
            if (!receive(self)) {
                return false;
            }
            continue;
        }
        if (result == PARSE_NONSENSE || (next.kind == MESSAGE_REPLY && !reply)) {
            channel_reject(self);
            return false;
        }
        self->parsed_bytes += next.bytes;
        self->expected.number++;
        self->expected.consumed = next.consumed;
        if (next.kind == MESSAGE_REPLY) {
            *reply = next;
            return true;
        }
        if (next.kind != MESSAGE_PROGRESS && !self->owner->take_notice(self, &next)) {
            channel_reject(self);
        }
        /* A plugin that logs without end must still run out of time. */
        health_check_if_due(self, true);
    }
    return false;
}

static void wait_for_bytes(channel *self)
{
    control *shared = self->helper.shared.control;
    shared->caller_cpu = sched_getcpu();
    if (!changes_within(&shared->messages, self->expected.number, SPIN_NANOSECONDS,
                        &shared->helper_cpu) ||
        self->received_bytes > self->parsed_bytes) {
        poll(&(struct pollfd){.fd = self->helper.socket, .events = POLLIN}, 1, LOOK_MILLISECONDS);
    }
    health_check_if_due(self, true);
}

bool channel_wait(channel *self, message *reply, size_t room)
{
    int cancel_state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    bool is_done = false;
    while (!is_done && !*self->loss) {
        is_done = take_messages(self, reply) ||
                  (!reply && self->expected.written - self->expected.consumed + room <= RING_BYTES);
        if (!is_done && !*self->loss) {
            wait_for_bytes(self);
        }
    }
    pthread_setcancelstate(cancel_state, NULL);
    return !*self->loss;
}

static tn_status report_loss(const channel *self)
{
    return tn_set_error(TN_ERR_DEVICE_LOST, "%s", self->loss);
}

/* NULL if the helper is lost. */
static char *reserve(channel *self, size_t bytes)
{
    if (!*self->loss && self->expected.written - self->expected.consumed + bytes > RING_BYTES) {
        channel_wake(self);
        channel_wait(self, NULL, bytes);
    }
    return *self->loss ? NULL : ring_at(&self->helper.shared, self->expected.written);
}

/* A program that never waits must still hear of its helper. */
static void look_if_due(channel *self)
{
    if (!*self->loss && health_is_due(self)) {
        int cancel_state = 0;
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
        take_messages(self, NULL);
        health_check_if_due(self, false);
        pthread_setcancelstate(cancel_state, NULL);
    }
}

static tn_status seal_request(channel *self, size_t more_bytes, bool is_awaited)
{
    if (self->request.failed) {
        return tn_set_error(TN_ERR_OUT_OF_MEMORY, "no host memory is left to call the helper");
    }
    self->header.bytes = (self->request.count + words_for(more_bytes)) * WORD;
    self->header.seal = request_seal(self->expected.written, self->header.bytes);
    self->header.is_awaited = is_awaited;
    memcpy(self->request.words, &self->header, sizeof self->header);
    return TN_OK;
}

static tn_status send_request(channel *self, bool is_awaited, bool is_urgent)
{
    TRY(seal_request(self, 0, is_awaited));
    const char *from = (const char *)self->request.words;
    size_t most = self->header.bytes > MOST_WHOLE_BYTES ? PIECE_BYTES : MOST_WHOLE_BYTES;
    for (size_t left = self->header.bytes; left > 0;) {
        size_t bytes = left < most ? left : most;
        char *to = reserve(self, bytes);
        if (!to) {
            return report_loss(self);
        }
        memcpy(to, from, bytes);
        publish(self, bytes, is_urgent);
        from += bytes;
        left -= bytes;
    }
    return TN_OK;
}

tn_status channel_send_with(channel *self, const void *from, size_t bytes, const void **place)
{
    TRY(seal_request(self, bytes, !from));
    char *to = reserve(self, self->header.bytes);
    if (!to) {
        return report_loss(self);
    }
    memcpy(to, self->request.words, self->request.count * WORD);
    to += self->request.count * WORD;
    if (from) {
        memcpy(to, from, bytes);
    } else {
        *place = to;
    }
    publish(self, self->header.bytes, !from);
    return TN_OK;
}

tn_status channel_post(channel *self, bool is_urgent)
{
    return send_request(self, false, is_urgent);
}

static tn_status await_reply(channel *self, reader *rest)
{
    message reply = {0};
    if (!channel_wait(self, &reply, 0) || !health_memory_is_whole(self)) {
        return report_loss(self);
    }
    *rest = reply.rest;
    return reply.status == TN_OK || reply.status == TN_DECLINED
               ? reply.status
               : tn_set_error(reply.status, "%s", reply.text);
}

tn_status channel_call(channel *self, reader *reply)
{
    reader_fail(reply);
    TRY(send_request(self, true, true));
    return await_reply(self, reply);
}

tn_status channel_await(channel *self)
{
    reader rest = {.failed = true};
    tn_status status = await_reply(self, &rest);
    return reader_is_done(&rest) ? status : channel_reject(self);
}

tn_status channel_call_for_status(channel *self)
{
    TRY(send_request(self, true, true));
    return channel_await(self);
}

tn_status channel_reject(channel *self)
{
    health_lose(self, "sent nonsense");
    return report_loss(self);
}

writer *channel_next(channel *self, request_kind kind, int32_t device)
{
    self->header = (request_header){.kind = (uint16_t)kind, .device = device};
    writer_reset(&self->request);
    for (size_t i = 0; i < sizeof self->header / WORD; i++) {
        put_word(&self->request, 0);
    }
    return &self->request;
}

writer *channel_begin(channel *self, request_kind kind, int32_t device)
{
    pthread_mutex_lock(&self->lock);
    look_if_due(self);
    return channel_next(self, kind, device);
}

tn_status channel_end(channel *self, tn_status status)
{
    pthread_mutex_unlock(&self->lock);
    return status;
}
