/* Writing to the log. */
#ifndef CORE_LOG_H
#define CORE_LOG_H

#include <stdarg.h>
#include <tenon/log.h>

/* Each writes one message, unless `level` is more detailed than `threshold`. */
void log_write(tn_log_level threshold, tn_log_level level, const char *format, ...) TN_PRINTF(3);
void log_vwrite(tn_log_level threshold, tn_log_level level, const char *format, va_list arguments)
    __attribute__((format(printf, 3, 0)));

#endif
