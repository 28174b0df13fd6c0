#include "runtime/loader/options.h"
#include "base/log.h"
#include "base/sized.h"
#include "base/text/spelling.h"
#include "config/discovery/plugin_search.h"
#include "config/value.h"
#include "runtime/loader/loader.h"

#include <inttypes.h>
#include <stdio.h>

static plugin_key **link_of(struct backend_loader *loader, const char *name)
{
    plugin_key **link = &loader->keys;
    while (*link && !same_word((*link)->name, name)) {
        link = &(*link)->next;
    }
    return link;
}

plugin_key *plugin_key_find(const tn_backend *backend, const char *name)
{
    return *link_of(backend->loader, name);
}

/* The record is only for display, so a want of memory leaves a gap in it and is no failure. */
static void keep_text(tn_backend *backend, const char **field, const char *text)
{
    saved_error earlier = error_suspend();
    *field = text ? arena_copy(&backend->loader->memory, text) : *field;
    error_resume(earlier, true);
}

/* The key's record, which is made if it is new. NULL unless the plugin is loading. */
static plugin_key *record_of(tn_backend *backend, const char *name)
{
    if (!name || !backend_is_loading(backend)) {
        return NULL;
    }
    struct backend_loader *loader = backend->loader;
    plugin_key **link = link_of(loader, name);
    if (!*link) {
        saved_error earlier = error_suspend();
        plugin_key *added = arena_zeroed(&loader->memory, sizeof *added);
        if (added && (added->name = arena_copy(&loader->memory, name))) {
            *link = added;
            loader->key_count++;
        }
        error_resume(earlier, true);
    }
    return *link;
}

/* Notes what a key accepts. Gives its record if the default should be taken from the plugin's
 * variable. A plugin that has seen already that the key is set need not have initialised that. */
static plugin_key *note_type(tn_backend *backend, const char *name, const char *accepts)
{
    plugin_key *record = record_of(backend, name);
    if (record && !record->accepts) {
        keep_text(backend, &record->accepts, accepts);
    }
    return record && !record->default_value && !record->was_seen_set ? record : NULL;
}

static const config_entry *mark_as_read(tn_backend *backend, const char *key)
{
    config_entry *entry = backend && key ? config_find(backend->loader->section, key) : NULL;
    if (entry) {
        entry->was_read = true;
    }
    return entry;
}

static const config_entry *read_option(tn_backend *backend, const char *key)
{
    const config_entry *entry = mark_as_read(backend, key);
    plugin_key *record = record_of(backend, key);
    if (record && entry) {
        record->was_seen_set = true;
    }
    return entry;
}

static tn_status blame_option(tn_backend *backend, const config_entry *entry, tn_status status)
{
    if (status != TN_OK) {
        config_blame(&entry->origin, entry->key);
        if (backend_is_loading(backend)) {
            backend->loader->users_mistake = entry->origin.rank > RANK_DROP_IN;
        }
    }
    return status;
}

static tn_status refuse_null(const char *service)
{
    return fail(TN_ERR_PLUGIN, "the plugin passed NULL to %s", service);
}

const char *option(tn_backend *backend, const char *key)
{
    const config_entry *entry = read_option(backend, key);
    return entry ? entry->value : NULL;
}

tn_status option_bool(tn_backend *backend, const char *key, bool *value)
{
    if (!value) {
        return refuse_null(__func__);
    }
    plugin_key *record = note_type(backend, key, "true or false");
    if (record) {
        record->default_value = *(const unsigned char *)value ? "true" : "false";
    }
    const config_entry *entry = read_option(backend, key);
    return entry ? blame_option(backend, entry, value_bool(entry->value, value)) : TN_OK;
}

/* A value out of range is how a plugin tells that the key is absent, and so is no default. */
tn_status option_int(tn_backend *backend, const char *key, int64_t min, int64_t max, int64_t *value)
{
    if (!value) {
        return refuse_null(__func__);
    }
    char text[64];
    snprintf(text, sizeof text, "%" PRId64 " to %" PRId64, min, max);
    plugin_key *record = note_type(backend, key, text);
    if (record && *value >= min && *value <= max) {
        snprintf(text, sizeof text, "%" PRId64, *value);
        keep_text(backend, &record->default_value, text);
    }
    const config_entry *entry = read_option(backend, key);
    return entry ? blame_option(backend, entry, value_int(entry->value, min, max, value)) : TN_OK;
}

tn_status option_choice(tn_backend *backend, const char *key, const char *const *choices,
                        int32_t *value)
{
    if (!choices || !value) {
        return refuse_null(__func__);
    }
    plugin_key *record = note_type(backend, key, value_list_choices(choices).text);
    for (int32_t i = 0; record && choices[i]; i++) {
        keep_text(backend, &record->default_value, i == *value ? choices[i] : NULL);
    }
    const config_entry *entry = read_option(backend, key);
    return entry ? blame_option(backend, entry, value_choice("value", entry->value, choices, value))
                 : TN_OK;
}

tn_status option_path(tn_backend *backend, const char *key, const char **path)
{
    if (!path) {
        return refuse_null(__func__);
    }
    if (!backend_is_loading(backend)) {
        return fail(TN_ERR_PLUGIN, "the plugin called option_path outside create and list_devices");
    }
    plugin_key *record = note_type(backend, key, "a path");
    if (record) {
        keep_text(backend, &record->default_value, *path);
    }
    const config_entry *entry = read_option(backend, key);
    if (!entry) {
        return TN_OK;
    }
    const char *found =
        plugin_search_file(&backend->runtime->settings, &backend->loader->memory, entry);
    if (!found) {
        return blame_option(backend, entry, failed());
    }
    record = plugin_key_find(backend, key);
    if (!record) {
        return fail(TN_ERR_OUT_OF_MEMORY, "no host memory is left for the key %s", key);
    }
    *path = record->path = found;
    return TN_OK;
}

tn_status reject_option(tn_backend *backend, const char *key, const char *format, ...)
{
    const config_entry *entry = read_option(backend, key);
    va_list arguments;
    va_start(arguments, format);
    error_vset(TN_ERR_CONFIG, format, arguments);
    va_end(arguments);
    if (entry) {
        error_prefix("cannot use '%s'", entry->value);
        return blame_option(backend, entry, TN_ERR_CONFIG);
    }
    if (backend && key) {
        config_blame(&backend->loader->section->origin, key);
    }
    return TN_ERR_CONFIG;
}

void describe_option(tn_backend *backend, const char *key, const char *default_value,
                     const char *summary)
{
    plugin_key *record = record_of(backend, key);
    if (record) {
        mark_as_read(backend, key);
        keep_text(backend, &record->default_value, default_value);
        keep_text(backend, &record->summary, summary);
    }
}

static suggestion suggest_key(const struct backend_loader *loader, const char *written)
{
    nearest_word nearest = {.word = written};
    for (const plugin_key *key = loader->keys; key; key = key->next) {
        if (!config_find(loader->section, key->name)) {
            nearest_offer(&nearest, key->name);
        }
    }
    for (const config_entry *other = loader->section->entries; other; other = other->next) {
        if (other->was_read) {
            nearest_offer(&nearest, other->key);
        }
    }
    return nearest_suggestion(&nearest);
}

void options_warn_of_unread(const tn_backend *backend, bool has_loaded)
{
    const struct backend_loader *loader = backend->loader;
    saved_error earlier = error_suspend();
    for (const config_entry *entry = loader->section->entries; entry; entry = entry->next) {
        if (entry->was_read) {
            continue;
        }
        suggestion hint = suggest_key(loader, entry->key);
        if (has_loaded || (loader->keys && *hint.text)) {
            error_set(TN_ERR_CONFIG, "backend %s does not use the key '%s'%s", backend->name,
                      entry->key, hint.text);
            config_blame(&entry->origin, NULL);
            log_write(backend->runtime->log_level, TN_LOG_WARN, "%s", tn_last_error());
        }
    }
    error_resume(earlier, true);
}

tn_status tn_runtime_backend_key(tn_runtime *runtime, int32_t backend_index, int32_t index,
                                 tn_backend_key *key)
{
    tn_backend_record record = {.size = sizeof record};
    TRY(tn_runtime_backend_record(runtime, backend_index, &record));
    if (index < 0 || index >= record.key_count) {
        return fail(TN_ERR_INDEX, "%s: expected an index below %d, got %d", __func__,
                    record.key_count, index);
    }
    const struct backend_loader *loader = runtime->backends[backend_index].loader;
    const plugin_key *found = loader->keys;
    for (; index > 0; index--) {
        found = found->next;
    }
    const config_entry *entry = config_find(loader->section, found->name);
    const tn_backend_key ours = {.name = found->name,
                                 .value = entry ? entry->value : NULL,
                                 .default_value = found->default_value,
                                 .accepts = found->accepts,
                                 .summary = found->summary};
    return sized_write(__func__, key, &ours, sizeof ours);
}
