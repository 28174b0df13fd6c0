/* This thread's last failure. */
#ifndef CORE_ERROR_H
#define CORE_ERROR_H

#include "base/thread.h"

#include <stdarg.h>
#include <tenon/status.h>

void error_set(tn_status status, const char *format, ...) TN_PRINTF(2) __attribute__((cold));
void error_vset(tn_status status, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

/* Record a failure, and give its status (which is evaluated twice) or NULL. They are macros so that
 * the analyser sees the result. */
#define fail(status, ...) (error_set(status, __VA_ARGS__), (tn_status)(status))
#define fail_null(status, ...) (error_set(status, __VA_ARGS__), NULL)

/* Returns a callee's failure, where there is nothing to clean up. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        tn_status tried = (call);                                                                  \
        if (__builtin_expect(tried != TN_OK, 0)) {                                                 \
            return tried;                                                                          \
        }                                                                                          \
    } while (0)

/* The status to return after a callee has recorded a failure. Never TN_OK. */
static inline tn_status failed(void)
{
    tn_status status = tn_last_status();
    return status != TN_OK ? status : TN_ERR_INVALID_ARGUMENT;
}

/* For a call that was given a NULL handle: keeps the earlier error, or records one if there is
 * none. */
void error_null_handle(const char *function) __attribute__((cold));
#define null_handle(function) (error_null_handle(function), failed())
#define null_handle_null(function) (error_null_handle(function), NULL)

/* Puts "TEXT: " before the message of the last failure. */
void error_prefix(const char *format, ...) TN_PRINTF(1) __attribute__((cold));

/* Each returns its first argument, and if that is a failure puts `name` before the message. */
static inline tn_status named_status(tn_status status, const char *name)
{
    if (status != TN_OK) {
        error_prefix("%s", name);
    }
    return status;
}

static inline void *named_result(void *result, const char *name)
{
    if (!result) {
        error_prefix("%s", name);
    }
    return result;
}

/* How many failures this thread has recorded. It tells whether a plugin explained its status. */
static inline uint32_t error_serial(void)
{
    return this_thread()->error_serial;
}

/* For a failure that is recovered from, and so must not replace the caller's last error:
 * error_suspend sets that error aside, and error_resume brings it back if `restore`, or else
 * forgets it. */
typedef struct saved_error {
    tn_status status;
    char *message;
} saved_error;

saved_error error_suspend(void);
void error_resume(saved_error saved, bool restore);

#endif
