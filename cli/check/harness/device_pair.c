#include "check/harness/device_pair.h"

#include "device_facts.h"
#include "routes.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum { NAME_SIZE = 128, MOST_SETTINGS = 8 };

static tn_config_entry setting(const char *section, const char *key, const char *value)
{
    return (tn_config_entry){.size = sizeof(tn_config_entry),
                             .section = section,
                             .key = key,
                             .value = value,
                             .source = "tenon check"};
}

/* Names the backend of a plugin file, whose path has a slash. libtenon-NAME.so is checked as the
 * backend NAME, so that it gets the options that the config has for it. */
static void name_library(const char *path, const char *host, char *name, size_t size)
{
    const char *file = strrchr(path, '/') + 1, *prefix = "libtenon-";
    size_t length = 0;
    if (strncmp(file, prefix, strlen(prefix)) == 0) {
        for (file += strlen(prefix); length + 1 < size; file++) {
            if (!isalnum((unsigned char)*file) && *file != '_' && *file != '-') {
                break;
            }
            name[length++] = (char)tolower((unsigned char)*file);
        }
    }
    name[length] = '\0';
    if (!isalpha((unsigned char)name[0]) || strcmp(name, host) == 0 || strcmp(name, "auto") == 0) {
        snprintf(name, size, "candidate");
    }
}

/* Whether the config isolates a backend that has this file as its library, under any name. */
static bool is_isolated_library(tn_runtime *plain, const char *library)
{
    char list[1024], item[NAME_SIZE];
    snprintf(list, sizeof list, " %s,", tn_runtime_config_value(plain, "tenon", "isolate"));
    struct stat wanted, found;
    for (int32_t i = 0; stat(library, &wanted) == 0 && i < tn_runtime_backend_count(plain); i++) {
        tn_backend_record record = backend_record(plain, i);
        snprintf(item, sizeof item, " %s,", record.name);
        if (strstr(list, item) && stat(record.library, &found) == 0 &&
            found.st_dev == wanted.st_dev && found.st_ino == wanted.st_ino) {
            return true;
        }
    }
    return false;
}

static tn_status open_device(device_pair *pair, tn_runtime *plain)
{
    const arguments *given = pair->given;
    const char *library = pair->library, *host = tn_runtime_config_value(plain, "tenon", "host");
    char name[NAME_SIZE / 2] = "", section[NAME_SIZE];
    if (library) {
        name_library(library, host, name, sizeof name);
    }
    snprintf(section, sizeof section, "backend.%s", name);
    /* The suite counts fallbacks itself, so a warning for each would only be noise. */
    const tn_config_entry settings[] = {
        setting("tenon", "compile_cache", "none"),
        setting("tenon", "fallback", pair->forbids_fallback ? "error" : "allow"),
        setting(section, "library", library),
        setting(section, "enabled", "true"),
        setting("tenon", "isolate", name),
    };
    int32_t count = !library ? 2 : is_isolated_library(plain, library) ? 5 : 4;
    /* Thousands of cases would push the user's models out of the usual compile cache. */
    int32_t skipped = strcmp(tn_runtime_config_value(plain, "tenon", "compile_cache"), "auto") != 0;
    pair->runtime = open_runtime_with(given, settings + skipped, count - skipped);
    pair->device = tn_runtime_device(pair->runtime, library && !given->device ? name : NULL);
    if (!pair->device) {
        return tn_last_status();
    }
    if (library && strcmp(tn_backend_name(tn_device_backend(pair->device)), name) != 0) {
        return tn_set_error(TN_ERR_INVALID_ARGUMENT,
                            "%s is not a device of %s; write --device %s:INDEX, or leave it out",
                            tn_device_name(pair->device), library, name);
    }
    return TN_OK;
}

/* Opens a runtime that is not for the device under test, with up to MOST_SETTINGS overrides. It
 * warns of nothing. It knows the library too, or it would take a section for that as a mistake. */
static tn_runtime *open_quietly(const device_pair *pair, const char *host,
                                const tn_config_entry *settings, int count)
{
    tn_config_entry all[MOST_SETTINGS + 2] = {setting("tenon", "log", "error")};
    int total = 1;
    char name[NAME_SIZE / 2], section[NAME_SIZE];
    if (pair->library) {
        name_library(pair->library, host, name, sizeof name);
        snprintf(section, sizeof section, "backend.%s", name);
        all[total++] = setting(section, "library", pair->library);
    }
    for (int i = 0; i < count; i++) {
        all[total++] = settings[i];
    }
    return open_runtime_with(&(arguments){.config = pair->given->config}, all, total);
}

static tn_status open_reference(device_pair *pair, const char *host)
{
    char section[NAME_SIZE];
    snprintf(section, sizeof section, "backend.%s", host);
    /* Another host backend than the CPU plugin may not know the last two keys, and would warn. */
    const tn_config_entry settings[] = {
        setting("tenon", "layers", "none"),  setting("tenon", "precision", "strict"),
        setting("tenon", "isolate", "none"), setting(section, "threads", "1"),
        setting(section, "isa", "baseline"),
    };
    if (tn_runtime_backend(pair->runtime, host)) {
        pair->reference_runtime =
            open_quietly(pair, host, settings, sizeof settings / sizeof *settings);
        pair->reference = tn_runtime_device(pair->reference_runtime, host);
    }
    return pair->reference ? TN_OK
                           : tn_set_error(tn_last_status(),
                                          "the suite compares with the host backend, %s, which did "
                                          "not open: %s",
                                          host, tn_last_error());
}

tn_status device_pair_open(device_pair *pair, const arguments *given, const char *library)
{
    *pair = (device_pair){.given = given, .library = library};
    tn_runtime *plain = open_quietly(pair, "", NULL, 0);
    if (!plain) {
        return tn_last_status();
    }
    const char *host = tn_runtime_config_value(plain, "tenon", "host");
    pair->forbids_fallback =
        strcasecmp(tn_runtime_config_value(plain, "tenon", "fallback"), "error") == 0;
    tn_status status = open_device(pair, plain);
    if (status == TN_OK) {
        status = open_reference(pair, host);
    }
    tn_runtime_release(plain);
    return status;
}

tn_status device_pair_reopen(device_pair *again, const device_pair *pair)
{
    *again = *pair;
    return open_device(again, pair->runtime);
}

void device_pair_close(device_pair *pair)
{
    tn_runtime_release(pair->runtime);
    tn_runtime_release(pair->reference_runtime);
    *pair = (device_pair){0};
}
