#include "base/error.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

/* The message is on the heap, since static thread-local space is scarce for a library that a
 * binding loads with dlopen. It is NULL if there was no memory for it. */
static _Thread_local struct {
    tn_status status;
    uint32_t serial;
    char *message;
} last;

static pthread_key_t exit_key;
static bool has_exit_key;

static void forget_at_thread_exit(void *unused)
{
    (void)unused;
    tn_clear_error();
}

static void create_exit_key(void)
{
    has_exit_key = pthread_key_create(&exit_key, forget_at_thread_exit) == 0;
}

static void replace(tn_status status, char *message)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    free(last.message);
    last.status = status;
    last.message = message;
    if (message && pthread_once(&once, create_exit_key) == 0 && has_exit_key) {
        pthread_setspecific(exit_key, &last);
    }
}

void error_vset(tn_status status, const char *format, va_list arguments)
{
    char *message = NULL;
    if (!format || vasprintf(&message, format, arguments) < 0) {
        message = NULL;
    }
    replace(status, message);
    last.serial++;
}

void error_set(tn_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    error_vset(status, format, arguments);
    va_end(arguments);
}

tn_status tn_set_error(tn_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    error_vset(status, format, arguments);
    va_end(arguments);
    return status;
}

void error_null_handle(const char *function)
{
    if (last.status == TN_OK) {
        error_set(TN_ERR_INVALID_ARGUMENT, "%s: expected a handle, got NULL", function);
    }
}

void error_prefix(const char *format, ...)
{
    char *prefix = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&prefix, format, arguments);
    va_end(arguments);
    if (length >= 0) {
        error_set(last.status, "%s: %s", prefix, tn_last_error());
        free(prefix);
    }
}

uint32_t error_serial(void)
{
    return last.serial;
}

saved_error error_suspend(void)
{
    saved_error saved = {.status = last.status, .message = last.message};
    last.status = TN_OK;
    last.message = NULL;
    return saved;
}

void error_resume(saved_error saved, bool restore)
{
    if (restore) {
        replace(saved.status, saved.message);
    } else {
        free(saved.message);
    }
}

tn_status tn_last_status(void)
{
    return last.status;
}

const char *tn_last_error(void)
{
    if (last.message) {
        return last.message;
    }
    return last.status == TN_OK ? "" : "there was no memory left to describe the failure";
}

void tn_clear_error(void)
{
    replace(TN_OK, NULL);
}

const char *tn_status_name(tn_status status)
{
    switch (status) {
#define NAME_CASE(name, number)                                                                    \
    case name:                                                                                     \
        return #name;
        TN_STATUS_TABLE(NAME_CASE)
#undef NAME_CASE
    }
    return "TN_ERR_UNKNOWN";
}
