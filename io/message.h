/* Failures of libtenon-io. */
#ifndef IO_MESSAGE_H
#define IO_MESSAGE_H

#include <tenon/status.h>

/* Macros, so that the analyser sees that the result is not TN_OK. */
#define fail(status, ...) (tn_set_error(status, __VA_ARGS__), (tn_status)(status))
#define malformed(...) fail(TN_ERR_FORMAT, __VA_ARGS__)
#define out_of_memory() fail(TN_ERR_OUT_OF_MEMORY, "the host has no memory left")

/* The status to return after a callee has recorded a failure. */
static inline tn_status failed(void)
{
    tn_status status = tn_last_status();
    return status != TN_OK ? status : TN_ERR_INVALID_ARGUMENT;
}

/* For a NULL handle: keeps the earlier error, or records one if there is none. */
void note_null_handle(const char *function);

/* Records "cannot ACTION: REASON", from errno. */
void note_system_error(const char *action);
#define system_failure(action) (note_system_error(action), failed())

/* Puts the path, or a name such as a tensor's, before the message of the last failure. */
void blame_path(const char *path);
void blame(const char *kind, const char *name);
void blame_tensor(const char *name);

/* Text from a file, fit for a message: short, and with its control characters escaped. */
typedef struct shown_text {
    char text[256];
} shown_text;

shown_text shown(const char *text);

#endif
