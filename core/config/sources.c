/* Finds and reads the sources of the config. The program's overrides are read first, since they
 * excuse bad values elsewhere. The drop-ins are last, since the others settle `discover` and `log`.
 * Ranks, and not this order, decide which value wins. */
#include "base/compiler.h"
#include "base/layer_table.h"
#include "base/log.h"
#include "base/platform/environment.h"
#include "base/sized.h"
#include "config/discovery/drop_ins.h"
#include "config/discovery/plugin_search.h"
#include "config/discovery/registry.h"
#include "config/paths.h"
#include "config/references.h"
#include "config/schema.h"
#include "config/text.h"

#include <errno.h>
#include <sys/stat.h>

static bool may_exist(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 || (errno != ENOENT && errno != ENOTDIR && errno != EACCES);
}

static tn_status find_file(config *settings, const char *given)
{
    if (given) {
        if (!*given) {
            return fail(TN_ERR_CONFIG, "expected the path of a config file, got an empty string");
        }
        TRY(config_check_path(settings, given));
        settings->path = path_resolve(&settings->memory, given, NULL);
        return settings->path ? TN_OK : failed();
    }
    const char *path = NULL;
    TRY(path_of_user(&settings->memory, "XDG_CONFIG_HOME", ".config", "tenon/tenon.ini", &path));
    settings->path = path && may_exist(path) ? path : NULL;
    if (!settings->path && may_exist("/etc/tenon/tenon.ini")) {
        settings->path = "/etc/tenon/tenon.ini";
    }
    return TN_OK;
}

static tn_status read_config_file(reading *state)
{
    const char *given = state->options->config_path, *text = state->options->config_text;
    if (given && text) {
        return fail(TN_ERR_INVALID_ARGUMENT, "expected config_path or config_text, got both");
    }
    if (text) {
        return reading_add_file(state, "config text", text, RANK_FILE);
    }
    if (!given && state->settings->sealed) {
        return TN_OK;
    }
    const char *variable = given ? NULL : environment_value("TENON_CONFIG");
    tn_status status = find_file(state->settings, given ? given : variable);
    if (status == TN_OK && state->settings->path) {
        status = reading_add_file(state, state->settings->path, NULL, RANK_FILE);
    }
    if (status != TN_OK && variable) {
        error_prefix("TENON_CONFIG");
    }
    return status;
}

static tn_status read_environment(config *settings)
{
    static const char *const variables[][2] = {{"TENON_COLLECTIVES", "collectives"},
                                               {"TENON_COLLECTIVE_TIMEOUT", "collective_timeout"},
                                               {"TENON_COMPILE_CACHE", "compile_cache"},
                                               {"TENON_DEVICE", "device"},
                                               {"TENON_FALLBACK", "fallback"},
                                               {"TENON_LAYERS", "layers"},
                                               {"TENON_LOG", "log"},
                                               {"TENON_PRECISION", "precision"}};
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *value = environment_value(variables[i][0]);
        if (!value) {
            continue;
        }
        char *copy = arena_copy(&settings->memory, value);
        config_origin origin = {.rank = RANK_ENVIRONMENT, .source = variables[i][0]};
        if (!copy || schema_set(settings, settings->sections, variables[i][1], text_trim(copy),
                                origin) != TN_OK) {
            return failed();
        }
    }
    return TN_OK;
}

static tn_status read_override(config *settings, const tn_config_entry *given)
{
    tn_config_entry entry = {0};
    if (given) {
        sized_read(&entry, sizeof entry, given);
    }
    if (!entry.section || !entry.key || !entry.value) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "expected an override with its size, section, key and value set");
    }
    arena *memory = &settings->memory;
    char *header = arena_copy(memory, entry.section);
    char *key = arena_copy(memory, entry.key);
    const char *value = arena_copy(memory, entry.value);
    config_origin origin = {.rank = RANK_PROGRAM,
                            .source = arena_copy(memory, entry.source ? entry.source : "program")};
    if (!header || !key || !value || !origin.source) {
        return failed();
    }
    config_section *section = schema_section(settings, text_lower(header), origin);
    return section ? schema_set(settings, section, text_lower(key), value, origin) : failed();
}

static tn_status read_overrides(config *settings, const tn_config_entry *const *overrides,
                                int32_t count)
{
    tn_status status = TN_OK;
    for (int32_t i = 0; i < count && status == TN_OK; i++) {
        status = read_override(settings, overrides ? overrides[i] : NULL);
    }
    return status;
}

static tn_status begin(config *settings)
{
    char header[] = "tenon";
    return schema_section(settings, header, (config_origin){.source = "default"}) ? TN_OK
                                                                                  : failed();
}

tn_status config_check_linked(const tn_linked_backend *backend)
{
    config settings = {.sealed = true};
    reading state = {.settings = &settings, .is_strict = true};
    tn_status status = begin(&settings) == TN_OK ? drop_ins_read_linked(&state, backend) : failed();
    if (status == TN_OK && *backend->drop_in) {
        status = references_check_linked(&settings, backend->name);
    }
    arena_free(&settings.memory);
    return status;
}

static tn_status read_sources(reading *state)
{
    config *settings = state->settings;
    TRY(begin(settings));
    TRY(read_overrides(settings, state->options->overrides, state->options->override_count));
    TRY(read_config_file(state));
    TRY(settings->sealed ? TN_OK : read_environment(settings));
    TRY(config_number(settings->sections, "discover") ? drop_ins_read(state) : TN_OK);
    for (const registered *linked = registered_backends(); linked; linked = linked->next) {
        TRY(drop_ins_read_linked(state, &linked->backend));
    }
    return TN_OK;
}

/* A layer that would choose a file by itself must be told one. */
static tn_status check_sealed_layers(const config *settings)
{
    const config_entry *chosen = config_find(settings->sections, "layers");
    for (int32_t i = 0; i < MAX_LAYERS; i++) {
        const op_layer *layer = &op_layers[i];
        if ((chosen->number & layer_bit(i)) && layer->has_default_file &&
            !config_find(settings->sections, layer->path_keys[0])) {
            error_set(TN_ERR_CONFIG,
                      "a sealed runtime writes only files that are named, so '%s' needs the key %s",
                      layer->name, layer->path_keys[0]);
            config_blame(&chosen->origin, chosen->key);
            return TN_ERR_CONFIG;
        }
    }
    return TN_OK;
}

tn_status config_load(config *settings, const tn_runtime_options *options)
{
    reading state = {.settings = settings, .options = options};
    settings->sealed = options->sealed;
    TRY(read_sources(&state));
    TRY(settings->sealed ? check_sealed_layers(settings) : TN_OK);
    tn_log_level level = config_log_level(settings);
    log_write(level, TN_LOG_DEBUG, "the config file is %s",
              settings->path ? settings->path : "absent");
    for (const repeat *again = state.repeats; again; again = again->next) {
        log_write(level, TN_LOG_WARN, "%s:%d: '%s' was already set on line %d (the later counts)",
                  again->origin.source, again->origin.line, again->key, again->earlier_line);
    }
    TRY(plugin_search_all(settings));
    return references_check(settings);
}
