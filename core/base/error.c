#include "base/error.h"

#include <stdio.h>
#include <stdlib.h>

static void forget_at_thread_exit(thread_state *thread)
{
    (void)thread;
    tn_clear_error();
}

static void replace(tn_status status, char *message)
{
    thread_state *thread = this_thread();
    free(thread->error_message);
    thread->error_status = status;
    thread->error_message = message;
    if (message) {
        thread_at_exit(EXIT_ERROR, forget_at_thread_exit);
    }
}

void error_vset(tn_status status, const char *format, va_list arguments)
{
    char *message = NULL;
    if (!format || vasprintf(&message, format, arguments) < 0) {
        message = NULL;
    }
    replace(status, message);
    this_thread()->error_serial++;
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
    if (this_thread()->error_status == TN_OK) {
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
        error_set(this_thread()->error_status, "%s: %s", prefix, tn_last_error());
        free(prefix);
    }
}

saved_error error_suspend(void)
{
    thread_state *thread = this_thread();
    saved_error saved = {.status = thread->error_status, .message = thread->error_message};
    thread->error_status = TN_OK;
    thread->error_message = NULL;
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
    return this_thread()->error_status;
}

const char *tn_last_error(void)
{
    const thread_state *thread = this_thread();
    if (thread->error_message) {
        return thread->error_message;
    }
    return thread->error_status == TN_OK ? "" : "there was no memory left to describe the failure";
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
