#include "isolate/helper/inbox.h"
#include "isolate/helper/process.h"

#include <errno.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    SPIN_NANOSECONDS = 50 * 1000, /* bridges the gap between two ops, even from an interpreter */
    DOZE_NANOSECONDS = 1000 * 1000,
    DOZES = 100
};

static uint64_t taken, available; /* places in the ring */
static _Atomic uint64_t consumed, reported;
static void *assembled; /* the latest request, if it came in pieces */
static writer reply_words;

static pthread_mutex_t send_lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t sent;

/* It waits for the proxy to end it, which then has the true reason. */
static _Noreturn void fall_silent(void)
{
    for (;;) {
        pause();
    }
}

static void send_bytes(const char *bytes, size_t count)
{
    while (count > 0) {
        ssize_t done = send(SOCKET_DESCRIPTOR, bytes, count, MSG_NOSIGNAL);
        if (done < 0 && errno == EAGAIN) { /* the plugin has changed the socket's flags */
            poll(&(struct pollfd){.fd = SOCKET_DESCRIPTOR, .events = POLLOUT}, 1, -1);
        } else if (done < 0 && errno != EINTR) {
            fall_silent();
        }
        bytes += done > 0 ? done : 0;
        count -= done > 0 ? (size_t)done : 0;
    }
}

void give_up(void)
{
    send_bytes("?", 1);
    fall_silent();
}

/* The header and a short body go in one call, so that the proxy is woken once. */
static void send_words(message_kind kind, const writer *first, const writer *second)
{
    enum { HEADER_WORDS = sizeof(message_header) / WORD, SHORT_WORDS = 64 };
    size_t count = first->count + second->count;
    uint64_t packet[HEADER_WORDS + SHORT_WORDS];
    pthread_mutex_lock(&send_lock);
    reported = consumed;
    const message_header header = {PROTOCOL_MARK, sent++, reported, kind, (uint32_t)count};
    memcpy(packet, &header, sizeof header);
    size_t filled = HEADER_WORDS;
    for (int part = 0; part < 2; part++) {
        const writer *body = part ? second : first;
        if (count > SHORT_WORDS) {
            send_bytes((const char *)packet, filled * WORD);
            send_bytes((const char *)body->words, body->count * WORD);
            filled = 0;
        } else if (body->count > 0) {
            memcpy(packet + filled, body->words, body->count * WORD);
            filled += body->count;
        }
    }
    send_bytes((const char *)packet, filled * WORD);
    shared.control->messages = sent;
    pthread_mutex_unlock(&send_lock);
}

void send_message(message_kind kind, writer *words)
{
    if (!words->failed) {
        send_words(kind, words, &(writer){0});
    }
    free(words->words);
}

static void report_progress(void)
{
    atomic_store_explicit(&consumed, taken, memory_order_relaxed);
    if (taken - reported >= PIECE_BYTES) {
        send_message(MESSAGE_PROGRESS, &(writer){0});
    }
}

/* The proxy writes its place and then reads the state, and this does the reverse. */
static void sleep_as(helper_state state)
{
    control *at = shared.control;
    at->state = state;
    if (at->written == taken) {
        const struct timespec doze = {.tv_nsec = DOZE_NANOSECONDS};
        syscall(SYS_futex, &at->state, FUTEX_WAIT, state, state == HELPER_DOZING ? &doze : NULL,
                NULL, 0);
    }
}

static void wait_for_bytes(void)
{
    control *at = shared.control;
    if (taken == available &&
        !changes_within(&at->written, taken, SPIN_NANOSECONDS, &at->caller_cpu)) {
        for (int32_t dozes = 0; at->written == taken; dozes += dozes < DOZES) {
            sleep_as(dozes < DOZES ? HELPER_DOZING : HELPER_ASLEEP);
        }
    }
    if (taken == available) {
        available = at->written;
        int cpu = sched_getcpu();
        if (at->state != HELPER_AWAKE || at->helper_cpu != cpu) {
            at->state = HELPER_AWAKE;
            at->helper_cpu = cpu;
        }
    }
    if (available - taken > RING_BYTES) {
        give_up();
    }
}

static void count_call(void)
{
    _Atomic uint64_t *calls = &shared.control->calls;
    atomic_store_explicit(calls, atomic_load_explicit(calls, memory_order_relaxed) + 1,
                          memory_order_relaxed);
}

void note_call(const char *label)
{
    memcpy(shared.control->op, label, LABEL_BYTES);
    count_call();
}

/* Without memory for it, the request is passed over and has no words. */
static const uint64_t *assemble(size_t bytes)
{
    assembled = malloc(bytes);
    for (size_t done = 0; done < bytes;) {
        wait_for_bytes();
        size_t piece = available - taken < bytes - done ? available - taken : bytes - done;
        if (assembled) {
            memcpy((char *)assembled + done, ring_at(&shared, taken), piece);
        }
        done += piece;
        taken += piece;
        count_call();
        report_progress();
    }
    return assembled;
}

void inbox_take(task *out)
{
    wait_for_bytes();
    const uint64_t *words = ring_at(&shared, taken);
    request_header *header = &out->header;
    memcpy(header, words, sizeof *header);
    bool is_whole = header->bytes <= MOST_WHOLE_BYTES;
    if (header->seal != request_seal(taken, header->bytes) || header->bytes < sizeof *header ||
        header->kind >= REQUEST_KIND_COUNT || (is_whole && header->bytes > available - taken)) {
        give_up();
    }
    taken += is_whole ? header->bytes : 0;
    words = is_whole ? words : assemble(header->bytes);
    out->words = words ? (reader){.words = words + sizeof *header / WORD,
                                  .left = (header->bytes - sizeof *header) / WORD}
                       : (reader){.failed = true};
    writer_reset(&reply_words);
    out->reply = &reply_words;
    out->kernel = -1;
    atomic_store_explicit(&shared.control->request, header->kind, memory_order_relaxed);
}

/* It allocates nothing, since the failure may be for want of memory. */
static writer outcome_words(tn_status status)
{
    enum { MOST_TEXT = 16 << 10 };
    static char text[MOST_TEXT];
    static uint64_t words[2 + MOST_TEXT / WORD];
    writer outcome = {.words = words, .capacity = sizeof words / WORD};
    put_int(&outcome, status);
    if (status > TN_DECLINED) {
        snprintf(text, sizeof text, "%s", tn_last_error());
    }
    put_text(&outcome, status > TN_DECLINED ? text : "");
    return outcome;
}

static void send_reply(task *done, tn_status status)
{
    if (done->reply->failed) {
        status = tn_set_error(TN_ERR_OUT_OF_MEMORY, "the helper has no memory left to reply");
        writer_reset(done->reply);
    }
    writer outcome = outcome_words(status);
    consumed = taken;
    send_words(MESSAGE_REPLY, &outcome, done->reply);
}

void inbox_finish(task *done, tn_status status)
{
    atomic_store_explicit(&shared.control->request, REQUEST_NONE, memory_order_relaxed);
    count_call();
    if (done->header.is_awaited) {
        send_reply(done, status);
    } else if (status > TN_DECLINED) {
        uint64_t words[2];
        writer place = {.words = words, .capacity = 2}, outcome = outcome_words(status);
        put_int(&place, done->header.device);
        put_int(&place, done->kernel);
        send_words(MESSAGE_FAILED, &place, &outcome);
    }
    free(assembled);
    assembled = NULL;
    report_progress();
}
