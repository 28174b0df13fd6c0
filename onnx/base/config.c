#include "base/config.h"

#include <string.h>

const char *config_value(const tn_device *device, const char *key)
{
    tn_runtime *runtime = runtime_of(device);
    for (int32_t i = 0; i < tn_runtime_config_count(runtime); i++) {
        tn_config_entry entry = {.size = sizeof entry};
        if (tn_runtime_config_entry(runtime, i, &entry) == TN_OK &&
            strcmp(entry.section, "tenon") == 0 && strcmp(entry.key, key) == 0) {
            return entry.value;
        }
    }
    return "";
}
