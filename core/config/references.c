#include "config/references.h"
#include "base/error.h"
#include "config/discovery/install_trees.h"
#include "config/discovery/plugin_search.h"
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
    return library->origin.rank != RANK_DEFAULT || section->linked ||
           access(library->path, F_OK) == 0;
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

/* Says what makes a backend known, after the last failure's message. */
static void advise(const config *settings, const char *name)
{
    tn_status status = failed();
    if (!config_number(settings->sections, "discover")) {
        error_set(status,
                  "%s; 'discover' is false, so no drop-in is read: set 'library' in "
                  "[backend.%.80s]",
                  tn_last_error(), name);
        return;
    }
    if (settings->sealed || install_tree_is_absent()) {
        error_set(status,
                  "%s; %s no installed drop-in: link the plugin in and call tn_register_backend, "
                  "add the folder of its drop-in, or set 'library' in [backend.%.80s]",
                  tn_last_error(),
                  settings->sealed ? "a sealed runtime reads" : "the static library finds", name);
    } else {
        error_set(status,
                  "%s; install a plugin with its drop-in, or set 'library' in [backend.%.80s]",
                  tn_last_error(), name);
    }
    for (const config_folder *folder = settings->drop_in_folders; folder; folder = folder->next) {
        error_set(status, "%s%s%s", tn_last_error(),
                  folder == settings->drop_in_folders ? "; drop-ins were sought in " : ", ",
                  folder->path);
    }
    if (install_tree_count() == 0 && !install_tree_is_absent()) {
        error_set(status, "%s; the folder that libtenon was loaded from cannot be found",
                  tn_last_error());
    }
}

/* Returns whether the name is a typo. */
static bool refuse(const config *settings, const char *name, tn_status status)
{
    char list[400] = "none";
    nearest_word nearest = nearest_backend(settings, name, list, sizeof list);
    suggestion hint = nearest_suggestion(&nearest);
    if (*hint.text) {
        error_set(status, "there is no backend '%.80s'%s", name, hint.text);
    } else {
        error_set(status, "there is no backend '%.80s' (the config has %s)", name, list);
        advise(settings, name);
    }
    return nearest_is_typo(&nearest);
}

void references_refuse(const config *settings, const char *name, tn_status status)
{
    refuse(settings, name, status);
}

void references_refuse_all(const config *settings)
{
    error_set(TN_ERR_NO_DEVICE, "no backend is configured");
    advise(settings, "NAME");
}

static tn_status check_misspelt_library(const config_section *section)
{
    for (const config_entry *entry = section->entries; entry; entry = entry->next) {
        nearest_word nearest = {.word = entry->key};
        nearest_offer(&nearest, "library");
        if (nearest.distance && nearest_is_typo(&nearest)) {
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
    bool is_typo = backend && check_misspelt_library(backend) != TN_OK;
    if (!is_typo) {
        is_typo = refuse(settings, name, TN_ERR_CONFIG);
        error_prefix("[%s]", section->name);
        config_blame(&section->origin, NULL);
    }
    if (is_typo && section->origin.rank != RANK_DROP_IN) {
        return TN_ERR_CONFIG;
    }
    config_warn(settings, "the section has no effect");
    return TN_OK;
}

/* For a key of [tenon] that names a backend. */
static tn_status check_name(const config *settings, const config_entry *entry, const char *name,
                            const char *consequence)
{
    if (config_find_backend(settings, name)) {
        return TN_OK;
    }
    bool is_typo = refuse(settings, name, TN_ERR_CONFIG);
    config_blame(&entry->origin, entry->key);
    if (is_typo) {
        return TN_ERR_CONFIG;
    }
    config_warn(settings, consequence);
    return TN_OK;
}

tn_status references_check(const config *settings)
{
    const config_entry *host = config_find(settings->sections, "host");
    if (host->origin.rank != RANK_DEFAULT && strcmp(host->value, "none") != 0) {
        TRY(check_name(settings, host, host->value, "no op can fall back"));
    }
    const config_entry *isolate = config_find(settings->sections, "isolate");
    for (const device_name *name = isolate->devices; name; name = name->next) {
        TRY(check_name(settings, isolate, name->backend, "that name isolates nothing"));
    }
    tn_status status = TN_OK;
    for (const config_section *section = settings->sections->next; section && status == TN_OK;
         section = section->next) {
        status = check_section(settings, section);
    }
    return status;
}

tn_status references_check_linked(const config *settings, const char *name)
{
    for (const config_section *section = settings->sections; section; section = section->next) {
        if (section->type == SECTION_BACKEND &&
            !plugin_search_is_named(config_find(section, "library")->value, name)) {
            error_set(TN_ERR_CONFIG,
                      "expected [backend.%s], or a section with 'library = %s', got [%s]", name,
                      name, section->name);
            config_blame(&section->origin, NULL);
            return TN_ERR_CONFIG;
        }
    }
    return TN_OK;
}
