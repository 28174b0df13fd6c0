#include "config/schema.h"
#include "base/compiler.h"
#include "base/error.h"
#include "base/layer_table.h"
#include "base/precision.h"
#include "base/text/number.h"
#include "config/paths.h"
#include "config/section_header.h"
#include "config/text.h"
#include "config/value.h"

#include <stdio.h>
#include <string.h>

/* Fills in what entry->value means, and gives it its usual spelling. */
typedef tn_status (*value_parser)(config *settings, config_entry *entry);

static tn_status set_value(config_entry *entry, const char *value)
{
    entry->value = value;
    return value ? TN_OK : failed();
}

static tn_status parse_keyword(config_entry *entry, const char *const *keywords)
{
    int32_t index = 0;
    const char *word = same_word(entry->value, "warning") ? "warn" : entry->value;
    tn_status status = value_choice("value", word, keywords, &index);
    entry->number = index;
    return status == TN_OK ? set_value(entry, keywords[index]) : status;
}

static tn_status parse_fallback(config *settings, config_entry *entry)
{
    (void)settings;
    static const char *const keywords[] = {"allow", "warn", "error", NULL};
    return parse_keyword(entry, keywords);
}

static tn_status parse_log(config *settings, config_entry *entry)
{
    (void)settings;
    static const char *const keywords[] = {"error", "warn", "info", "debug", NULL};
    return parse_keyword(entry, keywords);
}

static tn_status parse_precision(config *settings, config_entry *entry)
{
    (void)settings;
    return entry->origin.rank == RANK_DROP_IN
               ? fail(TN_ERR_CONFIG, "a drop-in cannot set it, because it is the user's choice")
               : parse_keyword(entry, precision_names);
}

/* The number is a set of layer_bit. Layers are listed and spelled from the innermost out. */
static tn_status parse_layers(config *settings, config_entry *entry)
{
    const char *names[MAX_LAYERS + 2] = {0};
    unsigned bits[MAX_LAYERS + 1] = {0};
    int32_t count = 0;
    for (int32_t layer = MAX_LAYERS - 1; layer >= 0; layer--) {
        if (op_layers[layer].name && op_layers[layer].chosen_by == CHOSEN_BY_CONFIG) {
            bits[count] = layer_bit(layer);
            names[count++] = op_layers[layer].name;
        }
    }
    names[count] = "none";
    char *rest = arena_copy(&settings->memory, entry->value);
    if (!rest) {
        return failed();
    }
    bool has_none = false;
    for (const char *item = NULL; (item = text_next_item(&rest));) {
        int32_t index = 0;
        if (*item) {
            TRY(value_choice("layer", item, names, &index));
            entry->number |= bits[index];
            has_none |= index == count;
        }
    }
    if (has_none && entry->number) {
        return fail(TN_ERR_CONFIG, "expected either layers or none, got '%.80s'", entry->value);
    }
    const char *list = entry->number ? "" : "none";
    for (int32_t i = 0; i < count && list; i++) {
        if (entry->number & bits[i]) {
            list = arena_printf(&settings->memory, "%s%s%s", list, *list ? ", " : "", names[i]);
        }
    }
    return set_value(entry, list);
}

static tn_status parse_devices(config *settings, config_entry *entry)
{
    entry->devices = device_spec_parse(&settings->memory, entry->value);
    if (!entry->devices) {
        return failed();
    }
    size_t bytes = 1;
    for (const device_name *name = entry->devices; name; name = name->next) {
        bytes += strlen(name->text) + 2;
    }
    char *list = arena_zeroed(&settings->memory, bytes);
    char *end = list;
    for (const device_name *name = entry->devices; name && list; name = name->next) {
        end = stpcpy(stpcpy(end, name->text), name->next ? ", " : "");
    }
    return set_value(entry, list);
}

static tn_status parse_backend(config *settings, config_entry *entry)
{
    char *name = backend_name_check(entry->value) == TN_OK
                     ? arena_copy(&settings->memory, entry->value)
                     : NULL;
    return set_value(entry, name ? text_lower(name) : NULL);
}

static tn_status parse_backends(config *settings, config_entry *entry)
{
    if (!*entry->value || same_word(entry->value, "none")) {
        return set_value(entry, "none");
    }
    const char *written = entry->value;
    tn_status status = parse_devices(settings, entry);
    bool valid = status == TN_OK && !value_is_bool(written);
    for (const device_name *name = entry->devices; name && valid; name = name->next) {
        valid = !name->which && strcmp(name->backend, "auto") != 0 &&
                strcmp(name->backend, "none") != 0;
    }
    return valid || status == TN_ERR_OUT_OF_MEMORY
               ? status
               : fail(TN_ERR_CONFIG,
                      "expected either none or the names of whole backends, with commas between "
                      "several, got '%.80s'",
                      written);
}

/* The number counts nanoseconds, and `none` is 0. */
static tn_status parse_seconds(config *settings, config_entry *entry)
{
    (void)settings;
    tn_scalar seconds;
    if (same_word(entry->value, "none")) {
        return set_value(entry, "none");
    }
    if (!scalar_parse(entry->value, &seconds) || seconds.type == TN_SCALAR_BOOL ||
        !(seconds.real >= 1e-3 && seconds.real <= 1e9)) {
        return fail(TN_ERR_CONFIG, "expected none or seconds, from 0.001 to 1e9, got '%.80s'",
                    entry->value);
    }
    entry->number = (int64_t)(seconds.real * 1e9);
    return TN_OK;
}

static tn_status parse_bool(config *settings, config_entry *entry)
{
    (void)settings;
    bool value = false;
    tn_status status = value_bool(entry->value, &value);
    entry->number = value;
    return status == TN_OK ? set_value(entry, value ? "true" : "false") : status;
}

static tn_status parse_priority(config *settings, config_entry *entry)
{
    (void)settings;
    return value_int(entry->value, INT32_MIN, INT32_MAX, &entry->number);
}

static tn_status parse_path(config *settings, config_entry *entry)
{
    if (!*entry->value) {
        return fail(TN_ERR_CONFIG, "expected a path, got nothing");
    }
    TRY(config_check_path(settings, entry->value));
    entry->path = path_resolve(&settings->memory, entry->value, origin_file(&entry->origin));
    return entry->path ? TN_OK : failed();
}

/* `none` has no path, and neither has `auto` for a user without a home. */
static tn_status parse_compile_cache(config *settings, config_entry *entry)
{
    if (same_word(entry->value, "none") ||
        (settings->sealed && entry->origin.rank == RANK_DEFAULT)) {
        return set_value(entry, "none");
    }
    if (value_is_bool(entry->value)) {
        return fail(TN_ERR_CONFIG,
                    "expected auto, none or the path of a folder, got '%s'; a folder of that name "
                    "is written ./%s",
                    entry->value, entry->value);
    }
    if (!same_word(entry->value, "auto")) {
        return parse_path(settings, entry);
    }
    if (settings->sealed) {
        return fail(TN_ERR_CONFIG, "a sealed runtime does not look up the user's folder for "
                                   "'auto'; expected the path of a folder, or none");
    }
    entry->value = "auto";
    return path_of_user(&settings->memory, "XDG_CACHE_HOME", ".cache", "tenon", &entry->path);
}

/* A name gets its path from plugin_search_all. */
static tn_status parse_library(config *settings, config_entry *entry)
{
    return !*entry->value || strchr(entry->value, '/') ? parse_path(settings, entry) : TN_OK;
}

/* The name of an engine, or the path of one's library. */
static tn_status parse_engine(config *settings, config_entry *entry)
{
    if (strchr(entry->value, '/')) {
        return parse_path(settings, entry);
    }
    TRY(engine_name_check(entry->value));
    char *name = arena_copy(&settings->memory, entry->value);
    return set_value(entry, name ? text_lower(name) : NULL);
}

static tn_status parse_dtype(config *settings, config_entry *entry)
{
    (void)settings;
    tn_dtype dtype = TN_DTYPE_NONE;
    tn_kind kind = strcmp(entry->key, "int_dtype") == 0 ? TN_KIND_INT : TN_KIND_FLOAT;
    tn_status status = value_dtype(entry->value, kind, &dtype);
    entry->number = dtype;
    return status == TN_OK ? set_value(entry, tn_dtype_name(dtype)) : status;
}

static tn_status parse_size(config *settings, config_entry *entry)
{
    (void)settings;
    uint64_t bytes = 0;
    tn_status status = value_bytes(entry->value, &bytes);
    entry->number = (int64_t)bytes;
    return status;
}

/* In a limit, both 0 and `none` would mean that there is no limit. Whoever writes 0 here wants the
 * opposite. */
static tn_status parse_cache_limit(config *settings, config_entry *entry)
{
    TRY(parse_size(settings, entry));
    return entry->number || same_word(entry->value, "none")
               ? TN_OK
               : fail(TN_ERR_CONFIG, "expected a size above 0, or none for no limit; to keep no "
                                     "files, set compile_cache to none");
}

/* `none` could mean either no attachments or, as in the other sizes, no limit. */
static tn_status parse_budget(config *settings, config_entry *entry)
{
    return same_word(entry->value, "none")
               ? fail(TN_ERR_CONFIG, "expected a size such as 256MiB, or 0 to keep no packed "
                                     "weights, got 'none'")
               : parse_size(settings, entry);
}

static const char *const section_forms[] = {[SECTION_TENON] = "tenon",
                                            [SECTION_BACKEND] = "backend.NAME",
                                            [SECTION_DEVICE] = "device.NAME"};

typedef struct key_rule {
    section_type section;
    const char *key;
    value_parser parse;
    const char *default_value;
} key_rule;

static const key_rule core_rules[] = {
    {SECTION_TENON, "device", parse_devices, "auto"},
    {SECTION_TENON, "host", parse_backend, "cpu"},
    {SECTION_TENON, "fallback", parse_fallback, "warn"},
    {SECTION_TENON, "precision", parse_precision, "strict"},
    {SECTION_TENON, "log", parse_log, "warn"},
    {SECTION_TENON, "layers", parse_layers, "none"},
    {SECTION_TENON, "isolate", parse_backends, "none"},
    {SECTION_TENON, "isolate_timeout", parse_seconds, "none"},
    {SECTION_TENON, "collectives", parse_engine, "auto"},
    {SECTION_TENON, "collective_timeout", parse_seconds, "300"},
    {SECTION_TENON, "discover", parse_bool, "true"},
    {SECTION_TENON, "compile_cache", parse_compile_cache, "auto"},
    {SECTION_TENON, "compile_cache_limit", parse_cache_limit, "4GiB"},
    {SECTION_BACKEND, "library", parse_library, NULL}, /* the default depends on the name */
    {SECTION_BACKEND, "priority", parse_priority, "0"},
    {SECTION_BACKEND, "enabled", parse_bool, "true"},
    {SECTION_DEVICE, "float_dtype", parse_dtype, NULL},
    {SECTION_DEVICE, "int_dtype", parse_dtype, NULL},
    {SECTION_DEVICE, "precision", parse_precision, NULL},
    {SECTION_DEVICE, "memory_limit", parse_size, NULL},
    {SECTION_DEVICE, "attachment_budget", parse_budget, NULL},
};

enum { MAX_RULES = COUNT_OF(core_rules) + (size_t)MAX_LAYERS * MAX_KEYS_OF_A_LAYER };

/* Fills `rules` with the core's own and then the layers', and returns how many there are. */
static size_t list_rules(key_rule rules[MAX_RULES])
{
    size_t count = COUNT_OF(core_rules);
    memcpy(rules, core_rules, sizeof core_rules);
    for (int32_t layer = MAX_LAYERS - 1; layer >= 0; layer--) {
        const char *const *keys = op_layers[layer].path_keys;
        for (size_t i = 0; i < MAX_KEYS_OF_A_LAYER && keys[i]; i++) {
            rules[count++] = (key_rule){SECTION_TENON, keys[i], parse_path, NULL};
        }
    }
    return count;
}

static tn_status refuse_key(const config_section *section, const char *key)
{
    key_rule rules[MAX_RULES];
    size_t rule_count = list_rules(rules);
    const char *keys[MAX_RULES + 1] = {0};
    size_t count = 0;
    for (size_t i = 0; i < rule_count; i++) {
        if (rules[i].section == section->type) {
            keys[count++] = rules[i].key;
        } else if (strcmp(rules[i].key, key) == 0) {
            return fail(TN_ERR_CONFIG, "the key '%s' belongs in [%s], not in [%s]", key,
                        section_forms[rules[i].section], section->name);
        }
    }
    int32_t unused = 0;
    return value_choice("key", key, keys, &unused);
}

/* A bad value is no failure where the program overrides it. Whether that is so for a device may be
 * known only when the device opens. */
static tn_status refuse_value(config *settings, const config_section *section, config_entry *entry)
{
    if (entry->origin.rank == RANK_PROGRAM || failed() == TN_ERR_OUT_OF_MEMORY ||
        !config_may_be_overridden(settings, section, entry->key)) {
        config_blame(&entry->origin, entry->key);
        return failed();
    }
    entry->problem = arena_copy(&settings->memory, tn_last_error());
    return entry->problem ? TN_OK : failed();
}

tn_status schema_set(config *settings, config_section *section, const char *key, const char *value,
                     config_origin origin)
{
    config_entry entry = {.key = key, .value = value, .origin = origin};
    key_rule rules[MAX_RULES];
    size_t rule_count = list_rules(rules);
    for (size_t i = 0; i < rule_count; i++) {
        if (rules[i].section == section->type && strcmp(rules[i].key, key) == 0) {
            if (rules[i].parse(settings, &entry) != TN_OK) {
                TRY(refuse_value(settings, section, &entry));
            }
            entry.was_read = true;
        }
    }
    if (!entry.was_read && section->type != SECTION_BACKEND) {
        refuse_key(section, key);
        config_blame(&origin, NULL);
        return failed();
    }
    return config_store(settings, section, &entry);
}

static tn_status set_defaults(config *settings, config_section *section)
{
    config_origin origin = {.rank = RANK_DEFAULT, .source = "default"};
    tn_status status = TN_OK;
    if (section->type == SECTION_BACKEND) {
        char *file = arena_printf(&settings->memory, "libtenon-%s.so", section->subject->backend);
        status = file ? schema_set(settings, section, "library", file, origin) : failed();
    }
    for (size_t i = 0; i < COUNT_OF(core_rules) && status == TN_OK; i++) {
        const key_rule *rule = &core_rules[i];
        if (rule->section == section->type && rule->default_value) {
            status = schema_set(settings, section, rule->key, rule->default_value, origin);
        }
    }
    return status;
}

static tn_status check_drop_in_section(const config *settings, const config_section *section)
{
    if (section->type == SECTION_TENON) {
        return fail(TN_ERR_CONFIG, "a drop-in holds only [backend.NAME] sections, and those of "
                                   "their devices, not [tenon]");
    }
    const char *name = section->subject->backend;
    const config_section *backend = config_find_backend(settings, name);
    if (section->type == SECTION_DEVICE &&
        (!backend || backend->drop_in != section->origin.source)) {
        return fail(TN_ERR_CONFIG,
                    "a drop-in holds only the devices of its own backends, and this one has [%s] "
                    "without [backend.%s]",
                    section->name, name);
    }
    return TN_OK;
}

config_section *schema_section(config *settings, char *header, config_origin origin)
{
    config_section parsed = {.origin = origin};
    tn_status status = section_header_parse(&settings->memory, header, &parsed);
    if (status == TN_OK && origin.rank == RANK_DROP_IN) {
        status = check_drop_in_section(settings, &parsed);
    }
    if (status != TN_OK) {
        config_blame(&origin, NULL);
        return NULL;
    }
    config_section *section = config_add_section(settings, &parsed);
    if (section && origin.rank == RANK_DROP_IN) {
        section->drop_in = origin.source;
    }
    return section && (section->entries || set_defaults(settings, section) == TN_OK) ? section
                                                                                     : NULL;
}
