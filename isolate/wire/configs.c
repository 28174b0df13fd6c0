#include "isolate/wire/configs.h"

static void put_origin(writer *to, const config_origin *origin)
{
    put_int(to, origin->rank);
    put_int(to, origin->line);
    put_text(to, origin->source);
}

static void get_origin(reader *from, config_origin *origin)
{
    origin->rank = (source_rank)get_int32(from);
    origin->line = get_int32(from);
    origin->source = get_optional_text(from);
}

static void put_entries(writer *to, const config_entry *entry)
{
    for (; entry; entry = entry->next) {
        put_word(to, true);
        put_text(to, entry->key);
        put_text(to, entry->value);
        put_origin(to, &entry->origin);
        put_int(to, entry->number);
        put_text(to, entry->path);
        put_text(to, entry->problem);
        put_word(to, entry->was_read);
    }
    put_word(to, false);
}

static bool get_entries(reader *from, arena *memory, config_entry **link)
{
    for (; get_bool(from); link = &(*link)->next) {
        config_entry *entry = *link = core->arena_zeroed(memory, sizeof *entry);
        if (!entry) {
            return false;
        }
        entry->key = get_text(from);
        entry->value = get_text(from);
        get_origin(from, &entry->origin);
        entry->number = (int64_t)get_word(from);
        entry->path = get_optional_text(from);
        entry->problem = get_optional_text(from);
        entry->was_read = get_bool(from);
    }
    return true;
}

void put_config(writer *to, const config *settings)
{
    put_text(to, settings->path);
    put_word(to, settings->sealed);
    for (const config_section *section = settings->sections; section; section = section->next) {
        const device_name *subject = section->subject ? section->subject : &(device_name){0};
        put_word(to, true);
        put_int(to, section->type);
        put_text(to, section->name);
        put_text(to, subject->text);
        put_text(to, subject->backend);
        put_text(to, subject->which);
        put_origin(to, &section->origin);
        put_text(to, section->drop_in);
        put_text(to, section->also_searched);
        put_word(to, section->linked != NULL);
        put_entries(to, section->entries);
    }
    put_word(to, false);
}

static const tn_plugin *refuse_linked(uint32_t host_abi, const tn_host *host)
{
    (void)host_abi;
    (host->fail)(TN_ERR_PLUGIN,
                 "it is linked into the program, so the helper process of an isolated "
                 "backend cannot fall back on it");
    return NULL;
}

bool get_config(reader *from, config *settings)
{
    static const tn_linked_backend out_of_reach = {.name = "", .entry = refuse_linked};
    settings->path = get_optional_text(from);
    settings->sealed = get_bool(from);
    for (config_section **link = &settings->sections; get_bool(from); link = &(*link)->next) {
        config_section *section = *link = core->arena_zeroed(&settings->memory, sizeof *section);
        device_name *subject = core->arena_zeroed(&settings->memory, sizeof *subject);
        if (!section || !subject) {
            return false;
        }
        section->type = (section_type)get_int32(from);
        section->name = get_text(from);
        subject->text = get_optional_text(from);
        subject->backend = get_optional_text(from);
        subject->which = get_optional_text(from);
        section->subject = subject->text ? subject : NULL;
        get_origin(from, &section->origin);
        section->drop_in = get_optional_text(from);
        section->also_searched = get_optional_text(from);
        section->linked = get_bool(from) ? &out_of_reach : NULL;
        if (!get_entries(from, &settings->memory, &section->entries)) {
            return false;
        }
    }
    return true;
}
