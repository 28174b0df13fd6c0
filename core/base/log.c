#include "base/log.h"
#include "base/lock.h"

#include <stdio.h>
#include <stdlib.h>

static struct {
    lock lock;
    tn_log_fn callback;
    void *context;
} sink;

__attribute__((constructor)) static void make_lock(void)
{
    lock_init(&sink.lock, LOCK_LOG, NULL);
}

void tn_set_log_callback(tn_log_fn callback, void *context)
{
    lock_acquire(&sink.lock);
    sink.callback = callback;
    sink.context = context;
    lock_release(&sink.lock);
}

static const char *level_name(tn_log_level level)
{
    switch (level) {
    case TN_LOG_WARN:
        return "warning";
    case TN_LOG_INFO:
        return "info";
    case TN_LOG_DEBUG:
        return "debug";
    default:
        return "error";
    }
}

void log_vwrite(tn_log_level threshold, tn_log_level level, const char *format, va_list arguments)
{
    char *message = NULL;
    if (level > threshold || vasprintf(&message, format, arguments) < 0) {
        return;
    }
    lock_acquire(&sink.lock);
    if (sink.callback) {
        sink.callback(sink.context, level, message);
    } else {
        fprintf(stderr, "tenon: %s: %s\n", level_name(level), message);
    }
    lock_release(&sink.lock);
    free(message);
}

void log_write(tn_log_level threshold, tn_log_level level, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    log_vwrite(threshold, level, format, arguments);
    va_end(arguments);
}
