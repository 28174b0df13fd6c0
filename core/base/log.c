#include "base/log.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static struct {
    pthread_mutex_t lock;
    tn_log_fn callback;
    void *context;
} sink = {.lock = PTHREAD_MUTEX_INITIALIZER};

void tn_set_log_callback(tn_log_fn callback, void *context)
{
    pthread_mutex_lock(&sink.lock);
    sink.callback = callback;
    sink.context = context;
    pthread_mutex_unlock(&sink.lock);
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
    pthread_mutex_lock(&sink.lock);
    if (sink.callback) {
        sink.callback(sink.context, level, message);
    } else {
        fprintf(stderr, "tenon: %s: %s\n", level_name(level), message);
    }
    pthread_mutex_unlock(&sink.lock);
    free(message);
}

void log_write(tn_log_level threshold, tn_log_level level, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    log_vwrite(threshold, level, format, arguments);
    va_end(arguments);
}
