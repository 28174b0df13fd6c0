#include "provider/options.h"

#include "base/arena.h"

#include <string.h>

/* ONNX Runtime puts a provider's options among the session's, under its name in lower case. */
static const char prefix[] = "ep.tenonexecutionprovider.";

/* "precision" is a key of [tenon], and "backend.cpu.threads" one of [backend.cpu]. */
static const tn_config_entry *override_of(arena *memory, const char *option, const char *value)
{
    const char *dot = strrchr(option, '.');
    const char *section = dot ? arena_printf(memory, "%.*s", (int)(dot - option), option) : "tenon";
    tn_config_entry *entry = ARENA_NEW(memory, tn_config_entry, 1);
    if (!section || !entry) {
        return NULL;
    }
    *entry = (tn_config_entry){.size = sizeof *entry,
                               .section = section,
                               .key = dot ? dot + 1 : option,
                               .value = value,
                               .source = "the options of " PROVIDER_NAME};
    return entry;
}

static tn_runtime *open_with(const OrtApi *api, const OrtKeyValuePairs *pairs, arena *memory)
{
    const char *const *keys = NULL, *const *values = NULL;
    size_t count = 0;
    api->GetKeyValuePairs(pairs, &keys, &values, &count);
    const tn_config_entry **overrides = ARENA_NEW(memory, const tn_config_entry *, count);
    if (!overrides) {
        return NULL;
    }
    const char *path = NULL;
    int32_t used = 0;
    for (size_t i = 0; i < count; i++) {
        if (strncmp(keys[i], prefix, strlen(prefix)) != 0) {
            continue;
        }
        const char *option = keys[i] + strlen(prefix);
        if (strcmp(option, "config") == 0) {
            path = values[i];
            continue;
        }
        overrides[used] = override_of(memory, option, values[i]);
        if (!overrides[used++]) {
            return NULL;
        }
    }
    return tn_runtime_open_with(path, overrides, used);
}

tn_runtime *open_session_runtime(const OrtApi *api, const OrtSessionOptions *options)
{
    OrtKeyValuePairs *pairs = NULL;
    if (ASK(api, GetSessionOptionsConfigEntries, options, &pairs) != TN_OK) {
        return NULL;
    }
    arena memory = {0};
    tn_runtime *runtime = open_with(api, pairs, &memory);
    arena_free(&memory);
    api->ReleaseKeyValuePairs(pairs);
    return runtime;
}
