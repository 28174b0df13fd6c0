#undef _FORTIFY_SOURCE /* which would define recv and poll */

#include "lying_helper.h"
#include "honest_replies.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#define EXPORTED __attribute__((visibility("default")))

enum { MOST_LIES = 12, LIE_BYTES = 16, EVERY_TURN = 7 };

typedef enum lie_kind {
    LIE_SMALL_NUMBER,
    LIE_ODD_NUMBER,
    LIE_BYTES_IN_BODY,
    LIE_LENGTH,
    LIE_FAILURE,
    LIE_NOTICE,
    LIE_BYTES_IN_HEADER,
    LIE_DEATH,
    LIE_KIND_COUNT
} lie_kind;

/* It is told in the reply to one request of a kind, or to all of them. */
typedef struct lie {
    request_kind request;
    int turn;
    lie_kind kind;
    size_t place;
    choices details;
} lie;

static struct {
    lie lies[MOST_LIES];
    int lie_count;
    int turns[REQUEST_KIND_COUNT];
    shared_memory shared;
    uint64_t consumed, messages;
    writer sent, body;
    size_t bytes_heard;
    bool has_ended;
} helper;

bool helper_prepare(choices input)
{
    memset(&helper, 0, sizeof helper);
    for (; helper.lie_count < MOST_LIES && input.end - input.at >= LIE_BYTES;) {
        choices own = {input.at, input.at + LIE_BYTES};
        lie *next = &helper.lies[helper.lie_count++];
        next->request = (request_kind)choose(&own, REQUEST_KIND_COUNT);
        next->turn = choose(&own, EVERY_TURN + 1);
        next->kind = (lie_kind)choose(&own, LIE_KIND_COUNT);
        next->place = (size_t)choose(&own, 256);
        next->place += (size_t)choose(&own, 256) << 8;
        next->details = own;
        input.at = own.end;
    }
    return helper.lie_count > 0;
}

void helper_finish(void)
{
    shared_memory_unmap(&helper.shared);
    free(helper.sent.words);
    free(helper.body.words);
}

static void send_message(message_kind kind, const writer *body)
{
    const message_header header = {PROTOCOL_MARK, helper.messages++, helper.consumed, kind,
                                   (uint32_t)body->count};
    helper.shared.control->messages = helper.messages;
    put_bytes(&helper.sent, &header, sizeof header);
    put_bytes(&helper.sent, body->words, body->count * WORD);
}

static void send_notice(choices *input)
{
    writer body = {0};
    message_kind kind = (message_kind)choose(input, MESSAGE_KIND_COUNT);
    if (kind == MESSAGE_EVENT) {
        put_text(&body, "a \"name\"");
        put_text(&body, choose(input, 2) ? "a detail" : NULL);
        put_text(&body, choose(input, 2) ? "a row" : NULL);
    }
    int numbers = kind == MESSAGE_DECLINED ? 5
                  : kind == MESSAGE_FAILED ? 3
                  : kind == MESSAGE_EVENT  ? 2
                                           : kind != MESSAGE_PROGRESS;
    while (numbers-- > 0) {
        put_int(&body, choose(input, 2) ? choose(input, 256) : choose_size(input));
    }
    if (kind == MESSAGE_REPLY || kind == MESSAGE_LOG || kind == MESSAGE_FAILED) {
        put_text(&body, "100%s\n");
    }
    send_message(kind, &body);
    free(body.words);
}

static void overwrite(void *bytes, size_t size, size_t place, choices *input)
{
    for (int left = 1 + choose(input, 10); left > 0; left--) {
        ((uint8_t *)bytes)[place++ % size] = (uint8_t)choose(input, 256);
    }
}

static void tell(const lie *told, writer *body)
{
    choices input = told->details;
    uint64_t *word = &body->words[told->place % body->count];
    switch (told->kind) {
    case LIE_SMALL_NUMBER:
        *word = (uint64_t)choose(&input, 256);
        break;
    case LIE_ODD_NUMBER:
        *word = (uint64_t)choose_size(&input);
        break;
    case LIE_BYTES_IN_BODY:
        overwrite(body->words, body->count * WORD, told->place, &input);
        break;
    case LIE_LENGTH:
        body->count = 1 + told->place % body->count;
        for (int left = choose(&input, 4); left > 0; left--) {
            put_int(body, choose_size(&input));
        }
        break;
    case LIE_FAILURE:
        body->words[0] = (uint64_t)choose(&input, TN_ERR_FORMAT + 1);
        if (body->count > STATUS_WORDS) { /* the step of an outcome, which now is not the end */
            body->words[STATUS_WORDS] -= (uint64_t)choose(&input, 3);
            body->words[body->count - 1] |= (uint64_t)choose(&input, 2);
            body->count = choose(&input, 2) ? body->count : STATUS_WORDS;
        }
        break;
    case LIE_NOTICE:
        send_notice(&input);
        break;
    case LIE_DEATH:
        overwrite(helper.shared.control, sizeof(control), told->place, &input);
        helper.has_ended = true;
        break;
    default:
        break;
    }
}

static bool is_due(const lie *each, request_kind kind)
{
    return each->request == kind && (each->turn == EVERY_TURN || each->turn == helper.turns[kind]);
}

static void answer(const request_header *request)
{
    request_kind kind = (request_kind)request->kind;
    writer_reset(&helper.body);
    put_honest_reply(&helper.body, kind,
                     (reader){.words = (const uint64_t *)(request + 1),
                              .left = (request->bytes - sizeof *request) / WORD});
    for (int i = 0; i < helper.lie_count; i++) {
        if (is_due(&helper.lies[i], kind)) {
            tell(&helper.lies[i], &helper.body);
        }
    }
    size_t start = helper.sent.count;
    if (request->is_awaited && !helper.has_ended) {
        send_message(MESSAGE_REPLY, &helper.body);
    }
    for (int i = 0; i < helper.lie_count && helper.sent.count > start; i++) {
        lie told = helper.lies[i];
        if (is_due(&told, kind) && told.kind == LIE_BYTES_IN_HEADER) {
            overwrite(helper.sent.words + start, sizeof(message_header), told.place, &told.details);
        }
    }
    helper.turns[kind]++;
}

/* It serves nothing until the proxy waits, so that no run depends on the time. */
static void serve_requests(void)
{
    size_t before = helper.sent.count;
    while (!helper.has_ended && helper.consumed < helper.shared.control->written) {
        const request_header *request = ring_at(&helper.shared, helper.consumed);
        insist(request->seal == request_seal(helper.consumed, request->bytes));
        helper.consumed += request->bytes;
        helper.shared.control->request = request->kind;
        helper.shared.control->calls++;
        helper.has_ended = request->kind == REQUEST_RELEASE;
        helper.shared.control->ending = helper.has_ended ? ENDED_BY_EXIT : 0;
        answer(request);
    }
    /* The proxy would wait for ever for the rest of a message whose length was a lie. */
    helper.has_ended |= helper.sent.count == before;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

EXPORTED int posix_spawn_file_actions_adddup2(posix_spawn_file_actions_t *actions, int from, int to)
{
    (void)actions;
    if (to == MEMORY_DESCRIPTOR) {
        shared_memory_unmap(&helper.shared);
        insist(shared_memory_map(&helper.shared, from));
        helper.consumed = helper.messages = helper.bytes_heard = helper.sent.count = 0;
        helper.has_ended = false;
    }
    return 0;
}

/* The id 0 stands for a process that has gone, so the proxy never signals or reaps one. */
EXPORTED int posix_spawn(pid_t *id, const char *program, const posix_spawn_file_actions_t *actions,
                         const posix_spawnattr_t *attributes, char *const words[],
                         char *const variables[])
{
    (void)program, (void)actions, (void)attributes, (void)words, (void)variables;
    *id = 0;
    return 0;
}

EXPORTED int poll(struct pollfd *files, nfds_t count, int milliseconds)
{
    (void)files, (void)count;
    if (milliseconds != 0 && helper.bytes_heard == helper.sent.count * WORD) {
        serve_requests();
    }
    return 1;
}

EXPORTED ssize_t recv(int socket, void *to, size_t room, int flags)
{
    (void)socket, (void)flags;
    size_t bytes = helper.sent.count * WORD - helper.bytes_heard;
    if (bytes == 0) {
        helper.shared.control->helper_cpu = sched_getcpu(); /* so the proxy does not spin */
        errno = EAGAIN;
        return helper.has_ended ? 0 : -1;
    }
    bytes = bytes < room ? bytes : room;
    memcpy(to, (const char *)helper.sent.words + helper.bytes_heard, bytes);
    helper.bytes_heard += bytes;
    return (ssize_t)bytes;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
