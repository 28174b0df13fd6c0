/* The log. Each runtime filters by its `log` key, and what passes goes to stderr or a callback. */
#ifndef TENON_LOG_H
#define TENON_LOG_H

#include <tenon/base.h>

TN_BEGIN_DECLS

typedef enum tn_log_level {
    TN_LOG_NONE = 0,
    TN_LOG_ERROR = 1,
    TN_LOG_WARN = 2,
    TN_LOG_INFO = 3,
    TN_LOG_DEBUG = 4
} tn_log_level;

/* Receives one message, without a line end, on any thread. It must not call Tenon. */
typedef void (*tn_log_fn)(void *context, tn_log_level level, const char *message);

/* Sends the whole process's log to `callback`, or to stderr again if that is NULL. The earlier
 * callback is no longer running when this returns. */
TN_API void tn_set_log_callback(tn_log_fn callback, void *context);

TN_END_DECLS
#endif
