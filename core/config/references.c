#include "config/references.h"
#include "base/error.h"
#include "config/text.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* False for a section that only has keys for a plugin which is not installed. */
static bool is_real_backend(const config_section *section)
{
    if (section->type != SECTION_BACKEND) {
        return false;
    }
    const config_entry *library = config_find(section, "library");
    return library->origin.rank != RANK_DEFAULT || access(library->path, F_OK) == 0;
}

static nearest_word nearest_backend(const config *settings, const char *name, char *list,
                                    size_t capacity)
{
    nearest_word nearest = {.word = name};
    size_t used = 0;
    for (const config_section *section = settings->sections; section; section = section->next) {
        if (is_real_backend(section)) {
            const char *candidate = section->subject->backend;
            nearest_offer(&nearest, candidate);
            snprintf(list + used, capacity - used, "%s%s", used ? ", " : "", candidate);
            used += strlen(list + used);
        }
    }
    return nearest;
}

/* Returns whether the name is a slip. */
static bool refuse(const config *settings, const char *name, tn_status status)
{
    char list[400] = "none";
    nearest_word nearest = nearest_backend(settings, name, list, sizeof list);
    if (text_is_slip(&nearest)) {
        error_set(status, "there is no backend '%.80s'; did you mean '%s'?", name, nearest.best);
        return true;
    }
    error_set(status,
              "there is no backend '%.80s' (the config has %s); install its plugin, or set "
              "'library' in [backend.%.80s]",
              name, list, name);
    return false;
}

void references_refuse(const config *settings, const char *name, tn_status status)
{
    refuse(settings, name, status);
}

static tn_status check_misspelt_library(const config_section *section)
{
    for (const config_entry *entry = section->entries; entry; entry = entry->next) {
        nearest_word nearest = {.word = entry->key};
        nearest_offer(&nearest, "library");
        if (nearest.distance && text_is_slip(&nearest)) {
            error_set(TN_ERR_CONFIG, "unknown key '%s'; did you mean 'library'?", entry->key);
            config_blame(&entry->origin, NULL);
            return TN_ERR_CONFIG;
        }
    }
    return TN_OK;
}

static tn_status check_section(const config *settings, const config_section *section)
{
    const char *name = section->subject->backend;
    const config_section *backend = config_find_backend(settings, name);
    if (backend &&
        (section != backend || !config_number(backend, "enabled") || is_real_backend(backend))) {
        return TN_OK;
    }
    bool slip = backend && check_misspelt_library(backend) != TN_OK;
    if (!slip) {
        slip = refuse(settings, name, TN_ERR_CONFIG);
        error_prefix("[%s]", section->name);
        config_blame(&section->origin, NULL);
    }
    if (slip && section->origin.rank != RANK_DROP_IN) {
        return TN_ERR_CONFIG;
    }
    config_warn(settings, "the section has no effect");
    return TN_OK;
}

tn_status references_check(const config *settings)
{
    const config_entry *host = config_find(settings->sections, "host");
    if (host->origin.rank != RANK_DEFAULT && !config_find_backend(settings, host->value) &&
        strcmp(host->value, "none") != 0) {
        bool slip = refuse(settings, host->value, TN_ERR_CONFIG);
        config_blame(&host->origin, host->key);
        if (slip) {
            return TN_ERR_CONFIG;
        }
        config_warn(settings, "no op can fall back");
    }
    tn_status status = TN_OK;
    for (const config_section *section = settings->sections->next; section && status == TN_OK;
         section = section->next) {
        status = check_section(settings, section);
    }
    return status;
}
