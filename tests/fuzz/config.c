/* Any text is either a config or an error with its file and line. No plugin is loaded. */
#include "harness.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    mock_runtime();
    const char *path = file_with(data, size, "", 0);
    tn_runtime *runtime = tn_runtime_open(path);
    if (!runtime) {
        const char *place = strstr(tn_last_error(), path);
        insist(tn_last_status() == TN_ERR_CONFIG && place);
        const char *line = place + strlen(path);
        insist(line[0] == ':' && line[1] >= '1' && line[1] <= '9');
        return 0;
    }
    for (int32_t i = 0; i < tn_runtime_config_count(runtime); i++) {
        tn_config_entry entry = {.size = sizeof entry};
        insist(tn_runtime_config_entry(runtime, i, &entry) == TN_OK);
        insist(*entry.section && *entry.key && !strpbrk(entry.value, "\r\n"));
    }
    tn_runtime_release(runtime);
    return 0;
}
