#include "commands.h"
#include "config_probe.h"
#include "frame/escape.h"
#include "frame/output.h"

#include <stdlib.h>
#include <string.h>

/* The quotes that a value needs in order to be read back as it is. */
static const char *quotes_for(const char *value)
{
    size_t length = strlen(value);
    if (length && !strpbrk(value, ";#") && !strchr(" \"'", *value) && value[length - 1] != ' ') {
        return "";
    }
    return strchr(value, '"') ? "'" : "\"";
}

static void add_row(json_t *table, const tn_config_entry *entry)
{
    char line[16] = "";
    if (entry->line) {
        snprintf(line, sizeof line, ":%d", entry->line);
    }
    char *text = format_text("%s = %s%s%s", entry->key, quotes_for(entry->value), entry->value,
                             quotes_for(entry->value));
    char *safe = escape_text(text);
    table_row(table, "%s\t; %s%s", safe, entry->source, line);
    free(safe);
    free(text);
}

static json_t *describe(const tn_config_entry *entry)
{
    return json_pack("{s:o, s:o, s:o, s:o, s:o}", "section", json_text(entry->section), "key",
                     json_text(entry->key), "value", json_text(entry->value), "source",
                     json_text(entry->source), "line",
                     entry->line ? json_integer(entry->line) : json_null());
}

/* As "; threads = 4" and "; default; 1 to 8; how many it starts". */
static void add_key_row(json_t *table, const json_t *key)
{
    const char *default_value = json_field(key, "default");
    const char *accepts = json_field(key, "accepts");
    const char *summary = json_field(key, "summary");
    char *left =
        format_text("; %s =%s%s", json_field(key, "key"), *default_value ? " " : "", default_value);
    char *right = format_text("%s%s%s%s%s%s", *default_value ? "default" : "no default is stated",
                              json_is_null(json_object_get(key, "value")) ? "" : ", overridden",
                              *accepts ? "; " : "", accepts, *summary ? "; " : "", summary);
    char *safe[] = {escape_text(left), escape_text(right)};
    table_row(table, "%s\t; %s", safe[0], safe[1]);
    free(safe[0]);
    free(safe[1]);
    free(left);
    free(right);
}

/* They are comments, so that the output stays a config with the same values. */
static void add_plugin_rows(json_t *table, const json_t *plugins, const char *section)
{
    for (size_t i = 0; i < json_array_size(plugins); i++) {
        const json_t *plugin = json_array_get(plugins, i);
        const json_t *keys = json_object_get(plugin, "keys");
        if (strcmp(json_field(plugin, "section"), section) != 0) {
            continue;
        }
        for (size_t k = 0; k < json_array_size(keys); k++) {
            add_key_row(table, json_array_get(keys, k));
        }
        if (*json_field(plugin, "problem")) {
            char *safe = escape_text(json_field(plugin, "problem"));
            table_row(table, "; the plugin may have other keys, but did not load: %s", safe);
            free(safe);
        }
    }
}

static int print_config(const arguments *given, tn_runtime *runtime, json_t *plugins)
{
    json_t *rows = json_array();
    const char *section = "";
    int32_t count = tn_runtime_config_count(runtime);
    for (int32_t i = 0; i < count; i++) {
        tn_config_entry entry = {.size = sizeof entry};
        if (tn_runtime_config_entry(runtime, i, &entry) != TN_OK) {
            json_decref(rows);
            return report_tenon_error();
        }
        if (given->json) {
            json_array_append_new(rows, describe(&entry));
            continue;
        }
        if (strcmp(section, entry.section) != 0) {
            add_plugin_rows(rows, plugins, section);
            if (*section) {
                json_array_append_new(rows, json_array());
            }
            section = entry.section;
            table_row(rows, "[%s]", section);
        }
        add_row(rows, &entry);
    }
    if (given->json) {
        print_json(json_pack("{s:o, s:O}", "entries", rows, "plugins", plugins));
    } else {
        add_plugin_rows(rows, plugins, section);
        print_table(rows);
    }
    return EXIT_SUCCESS;
}

static int run(const arguments *given)
{
    double timeout = 5;
    if (!flag_seconds(given, "--timeout", &timeout)) {
        return EXIT_USAGE;
    }
    tn_runtime *runtime = open_runtime(given);
    if (!runtime) {
        return report_tenon_error();
    }
    json_t *plugins =
        flag_value(given, "--no-plugins") ? json_array() : probe_plugin_keys(runtime, timeout);
    int status = print_config(given, runtime, plugins);
    json_decref(plugins);
    tn_runtime_release(runtime);
    return status;
}

static const flag flags[] = {
    {"--no-plugins", NULL, NULL, "load no plugin, and so leave out their keys and defaults"},
    {"--timeout", NULL, "SECONDS", "the time after which a plugin counts as hung (5)"},
    {0},
};

const command config_command = {
    .name = "config",
    .summary = "print the effective config, and where each value came from",
    .details =
        "Later sources override earlier ones, key by key: the drop-ins, one config file, the\n"
        "TENON_ variables, and --device. Each plugin's own keys and their defaults follow as\n"
        "comments. For those it is loaded in a process of its own, and no device is opened.",
    .flags = flags,
    .run = run,
};
