/* Taking requests from the ring, and sending messages to the proxy. */
#ifndef HELPER_INBOX_H
#define HELPER_INBOX_H

#include "isolate/wire/protocol.h"

#include <tenon/status.h>

/* A request that is being served. */
typedef struct task {
    request_header header;
    reader words; /* they last until the next request is taken */
    writer *reply;
    int32_t kernel; /* the one to blame if it fails, or -1 */
} task;

/* Waits for the next one. If the ring is damaged, the helper ends. */
void inbox_take(task *out);

/* Ends it with a status whose reason is the last error: replies, or tells of a failure. */
void inbox_finish(task *done, tn_status status);

/* Any thread may send a message. This frees its words. */
void send_message(message_kind kind, writer *words);

/* Ends the helper in a way that the proxy takes for nonsense. */
_Noreturn void give_up(void);

/* Says that a call begins, and of what. `label` has LABEL_BYTES. */
void note_call(const char *label);

#endif
