#include "support/settings.h"
#include "support/expect.h"

#include <stdio.h>
#include <string.h>

static char log_text[1 << 15];

tn_config_entry find_setting(const tn_runtime *runtime, const char *section, const char *key)
{
    require(runtime);
    for (int32_t i = 0; i < tn_runtime_config_count(runtime); i++) {
        tn_config_entry entry = {.size = sizeof entry};
        assert_ok(tn_runtime_config_entry(runtime, i, &entry));
        if (strcmp(entry.section, section) == 0 && strcmp(entry.key, key) == 0) {
            return entry;
        }
    }
    return (tn_config_entry){0};
}

tn_backend_record find_record(tn_runtime *runtime, const char *name)
{
    require(runtime);
    for (int32_t i = 0;; i++) {
        tn_backend_record record = {.size = sizeof record};
        assert_ok(tn_runtime_backend_record(runtime, i, &record));
        if (strcmp(record.name, name) == 0) {
            return record;
        }
    }
}

static void append(void *context, tn_log_level level, const char *message)
{
    (void)context, (void)level;
    size_t used = strlen(log_text);
    snprintf(log_text + used, sizeof log_text - used, "%s\n", message);
}

void start_log(void)
{
    tn_set_log_callback(append, NULL);
    log_text[0] = '\0';
}

const char *logged(void)
{
    return log_text;
}
