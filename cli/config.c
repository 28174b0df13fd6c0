#include "commands.h"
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

static int print_config(const arguments *given, tn_runtime *runtime)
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
            if (*section) {
                json_array_append_new(rows, json_array());
            }
            section = entry.section;
            table_row(rows, "[%s]", section);
        }
        add_row(rows, &entry);
    }
    given->json ? print_json(json_pack("{s:o}", "entries", rows)) : print_table(rows);
    return EXIT_SUCCESS;
}

static int run(const arguments *given)
{
    return with_runtime(given, print_config);
}

const command config_command = {
    .name = "config",
    .summary = "print the effective config, and where each value came from",
    .details =
        "Later sources override earlier ones, key by key: the drop-ins, one config file, the\n"
        "TENON_ variables, and --device. No plugin is loaded.",
    .run = run,
};
