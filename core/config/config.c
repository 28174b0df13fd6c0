#include "config/config.h"
#include "base/error.h"
#include "base/log.h"
#include "base/text/spelling.h"
#include "config/paths.h"

#include <string.h>

static int compare_sections(const config_section *a, const config_section *b)
{
    return a->type != b->type ? (int)a->type - (int)b->type : strcmp(a->name, b->name);
}

config_section *config_add_section(config *settings, const config_section *header)
{
    config_section **link = &settings->sections;
    while (*link && compare_sections(*link, header) < 0) {
        link = &(*link)->next;
    }
    if (*link && compare_sections(*link, header) == 0) {
        if (header->origin.rank > (*link)->origin.rank) {
            (*link)->origin = header->origin;
        }
        return *link;
    }
    config_section *section = arena_zeroed(&settings->memory, sizeof *section);
    if (section) {
        *section = *header;
        section->next = *link;
        *link = section;
    }
    return section;
}

static bool is_override(const config_section *section, const char *key)
{
    const config_entry *entry = config_find(section, key);
    return entry && entry->origin.rank == RANK_PROGRAM;
}

/* The first device section of the same backend in which the program sets the key, or NULL. The
 * sections are sorted, so that for the whole backend is met first. */
static const config_section *
overriding_device_section(const config *settings, const config_section *section, const char *key)
{
    for (const config_section *other = settings->sections; other && section->type == SECTION_DEVICE;
         other = other->next) {
        if (other->type == SECTION_DEVICE && is_override(other, key) &&
            strcmp(other->subject->backend, section->subject->backend) == 0) {
            return other;
        }
    }
    return NULL;
}

bool config_may_be_overridden(const config *settings, const config_section *section,
                              const char *key)
{
    return is_override(section, key) || overriding_device_section(settings, section, key) ||
           (section->type == SECTION_DEVICE && is_override(settings->sections, key));
}

tn_status config_append(arena *memory, const char **list, const char *item)
{
    *list = *list ? arena_printf(memory, "%s, %s", *list, item) : item;
    return *list ? TN_OK : failed();
}

tn_status config_store(config *settings, config_section *section, const config_entry *entry)
{
    const config_section *winner = overriding_device_section(settings, section, entry->key);
    if (winner && !winner->subject->which && entry->origin.rank < RANK_PROGRAM) {
        return TN_OK;
    }
    config_entry **link = &section->entries;
    while (*link && strcmp((*link)->key, entry->key) != 0) {
        link = &(*link)->next;
    }
    if (!*link && !(*link = arena_zeroed(&settings->memory, sizeof **link))) {
        return failed();
    }
    if (entry->origin.rank >= (*link)->origin.rank) {
        config_entry *next = (*link)->next;
        memcpy(*link, entry, sizeof *entry);
        (*link)->next = next;
    }
    return TN_OK;
}

config_entry *config_find(const config_section *section, const char *key)
{
    config_entry *entry = section->entries;
    while (entry && !same_word(entry->key, key)) {
        entry = entry->next;
    }
    return entry;
}

int64_t config_number(const config_section *section, const char *key)
{
    const config_entry *entry = config_find(section, key);
    return entry ? entry->number : 0;
}

tn_log_level config_log_level(const config *settings)
{
    return (tn_log_level)(TN_LOG_ERROR + config_number(settings->sections, "log"));
}

config_section *config_find_backend(const config *settings, const char *name)
{
    config_section *section = settings->sections;
    while (section &&
           !(section->type == SECTION_BACKEND && same_word(section->subject->backend, name))) {
        section = section->next;
    }
    return section;
}

tn_status config_check_path(const config *settings, const char *path)
{
    return settings->sealed && path_starts_at_home(path)
               ? fail(TN_ERR_CONFIG,
                      "%.400s: a sealed runtime does not look up '~'; give the whole path", path)
               : TN_OK;
}

void config_blame(const config_origin *origin, const char *key)
{
    if (key && origin->rank != RANK_ENVIRONMENT) {
        error_prefix("%s", key);
    }
    if (origin->line) {
        error_prefix("%s:%d", origin->source, origin->line);
    } else if (origin->rank != RANK_DEFAULT) {
        error_prefix("%s", origin->source);
    }
}

void config_warn(const config *settings, const char *consequence)
{
    log_write(config_log_level(settings), TN_LOG_WARN, "%s (%s)", tn_last_error(), consequence);
}
