#include "config/reading.h"
#include "base/error.h"
#include "config/ini_file.h"
#include "config/schema.h"

#include <string.h>

tn_status reading_tolerate(const reading *state, source_rank rank, const char *consequence)
{
    if (rank != RANK_DROP_IN || state->is_strict || failed() == TN_ERR_OUT_OF_MEMORY) {
        return failed();
    }
    config_warn(state->settings, consequence);
    return TN_OK;
}

static tn_status apply_pair(reading *state, config_section *section, const ini_item *item,
                            config_origin origin)
{
    const config_entry *earlier = config_find(section, item->name);
    if (earlier && earlier->origin.source == origin.source) {
        repeat *again = arena_zeroed(&state->settings->memory, sizeof *again);
        if (!again) {
            return failed();
        }
        *again = (repeat){state->repeats, item->name, origin, earlier->origin.line};
        state->repeats = again;
    }
    return schema_set(state->settings, section, item->name, item->value, origin);
}

/* Moves the [device.*] sections to the end, since whether a drop-in may hold one depends on its
 * [backend.*] sections. */
static void put_devices_last(ini_item **items)
{
    ini_item *devices = NULL, **devices_end = &devices;
    bool in_device = false;
    while (*items) {
        ini_item *item = *items;
        in_device = item->value ? in_device : strncmp(item->name, "device", strlen("device")) == 0;
        if (in_device) {
            *items = item->next;
            item->next = NULL;
            *devices_end = item;
            devices_end = &item->next;
        } else {
            items = &item->next;
        }
    }
    *items = devices;
}

tn_status reading_add_file(reading *state, const char *path, const char *text, source_rank rank)
{
    config *settings = state->settings;
    ini_item *items = NULL;
    if (ini_file_read(&settings->memory, path, text, &items) != TN_OK) {
        return reading_tolerate(state, rank, "the drop-in is skipped");
    }
    if (items && items->value) {
        error_set(TN_ERR_CONFIG, "%s:%d: expected a section such as [%s] above the key '%s'", path,
                  items->line, rank == RANK_DROP_IN ? "backend.NAME" : "tenon", items->name);
        return reading_tolerate(state, rank, "the drop-in is skipped");
    }
    if (rank == RANK_DROP_IN) {
        put_devices_last(&items);
    }
    config_section *section = NULL;
    tn_status status = TN_OK;
    for (const ini_item *item = items; item && status == TN_OK; item = item->next) {
        config_origin origin = {.rank = rank, .line = item->line, .source = path};
        if (!item->value) {
            section = schema_section(settings, item->name, origin);
            status = section ? TN_OK : reading_tolerate(state, rank, "the section is skipped");
        } else if (section && apply_pair(state, section, item, origin) != TN_OK) {
            status = reading_tolerate(state, rank, "the key is skipped");
        }
    }
    return status;
}
