/* The log, for libraries that stand on the public API. */
#include "base/log.h"
#include "runtime/runtime.h"

void tn_runtime_log(const tn_runtime *runtime, tn_log_level level, const char *format, ...)
{
    if (!format || level <= TN_LOG_NONE) {
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    log_vwrite(runtime ? runtime_log_level(runtime) : TN_LOG_WARN, level, format, arguments);
    va_end(arguments);
}
