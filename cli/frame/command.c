#include "frame/command.h"
#include "frame/output.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

const char *flag_value(const arguments *given, const char *name)
{
    for (int i = given->flag_count - 1; i >= 0; i--) {
        if (strcmp(given->flags[i].flag->name, name) == 0) {
            return given->flags[i].value;
        }
    }
    return NULL;
}

bool flag_count(const arguments *given, const char *name, uint64_t min, uint64_t max,
                uint64_t *value)
{
    const char *text = flag_value(given, name);
    if (!text) {
        return true;
    }
    char *end = NULL;
    errno = 0;
    uint64_t number = strtoumax(text, &end, 10);
    if (*text < '0' || *text > '9' || *end || errno || number < min || number > max) {
        usage_error(given, "%s: expected a whole number from %" PRIu64 " to %" PRIu64 ", got '%s'",
                    name, min, max, text);
        return false;
    }
    *value = number;
    return true;
}

bool flag_seconds(const arguments *given, const char *name, double *value)
{
    const char *text = flag_value(given, name);
    if (!text) {
        return true;
    }
    char *end = NULL;
    double number = strtod(text, &end);
    if (*end || !(number > 0 && number <= 1e6)) {
        usage_error(given, "%s: expected seconds, above 0 and at most 1000000, got '%s'", name,
                    text);
        return false;
    }
    *value = number;
    return true;
}

int usage_error(const arguments *given, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    vreport(format, values);
    va_end(values);
    fprintf(stderr, "Try 'tenon %s%s--help'.\n", given->command ? given->command->name : "",
            given->command ? " " : "");
    return EXIT_USAGE;
}

static tn_config_entry flag_as_setting(const char *name, const char *value)
{
    return (tn_config_entry){.size = sizeof(tn_config_entry),
                             .section = "tenon",
                             .key = name + strlen("--"),
                             .value = value,
                             .source = name};
}

tn_runtime *open_runtime_with(const arguments *given, const tn_config_entry *overrides, int count)
{
    enum { FLAGS = 2 };
    const tn_config_entry flags[FLAGS] = {flag_as_setting("--device", given->device),
                                          flag_as_setting("--precision", given->precision)};
    const tn_config_entry **all = must(calloc((size_t)count + FLAGS, sizeof(void *)));
    int total = 0;
    for (int i = 0; i < FLAGS; i++) {
        if (flags[i].value) {
            all[total++] = &flags[i];
        }
    }
    for (int i = 0; i < count; i++) {
        all[total++] = &overrides[i];
    }
    tn_runtime *runtime = tn_runtime_open_with(given->config, all, total);
    free(all);
    return runtime;
}

tn_runtime *open_runtime(const arguments *given)
{
    return open_runtime_with(given, NULL, 0);
}

int with_runtime(const arguments *given, int (*work)(const arguments *given, tn_runtime *runtime))
{
    tn_runtime *runtime = open_runtime(given);
    int status = runtime ? work(given, runtime) : report_tenon_error();
    tn_runtime_release(runtime);
    return status;
}
