/* The effective config: every source merged and checked. It does not change once it is loaded. */
#ifndef CORE_CONFIG_H
#define CORE_CONFIG_H

#include "config/device_spec.h"

#include <tenon/log.h>
#include <tenon/runtime.h>

/* A value replaces one of the same or a lower rank. */
typedef enum source_rank {
    RANK_DEFAULT,
    RANK_DROP_IN,
    RANK_FILE,
    RANK_ENVIRONMENT,
    RANK_PROGRAM
} source_rank;

typedef struct config_origin {
    source_rank rank;
    int32_t line;       /* 0 unless the source is a file or a text */
    const char *source; /* an absolute path, a variable's name, or words such as "default" */
} config_origin;

/* The file that a value stands in, or NULL. */
static inline const char *origin_file(const config_origin *origin)
{
    return origin->line && *origin->source == '/' ? origin->source : NULL;
}

typedef struct config_entry {
    struct config_entry *next;
    const char *key;
    const char *value; /* in its usual spelling, if the core owns the key */
    config_origin origin;
    /* What the value of a key of the core means, by the key's type. */
    int64_t number;
    const char *path;
    const device_name *devices;
    /* Why the value is invalid, where that matters only if no override takes its place. */
    const char *problem;
    _Atomic bool was_read; /* by the core or by the plugin */
} config_entry;

typedef enum section_type { SECTION_TENON, SECTION_BACKEND, SECTION_DEVICE } section_type;

typedef struct config_section {
    struct config_section *next;
    section_type type;
    const char *name;           /* "backend.cpu" */
    const device_name *subject; /* what follows the dot */
    config_origin origin;       /* of its header of the highest rank */
    config_entry *entries;
    const char *drop_in;             /* the last that has this section, or NULL */
    const char *also_searched;       /* the other places that lack a backend's library, or NULL */
    const tn_linked_backend *linked; /* what its `library` names, if that is no file */
} config_section;

typedef struct config_folder {
    struct config_folder *next;
    const char *path;
    bool must_exist;
} config_folder;

typedef struct config {
    arena memory;
    const char *path;               /* of the config file, or NULL */
    config_section *sections;       /* [tenon] comes first */
    config_folder *drop_in_folders; /* in the order of reading; none unless `discover` is true */
    bool sealed;
} config;

/* Reads every source into a zeroed config. The caller frees `memory`, after a failure too. */
tn_status config_load(config *settings, const tn_runtime_options *options);

/* Fails for whatever in its drop-in would draw a warning from config_load. */
tn_status config_check_linked(const tn_linked_backend *backend);

/* Fails if the path starts at the user's home, which a sealed runtime does not look up. */
tn_status config_check_path(const config *settings, const char *path);

/* The section of this name, which is added if it is new; NULL for want of memory. */
config_section *config_add_section(config *settings, const config_section *header);

/* Stores a value, unless one of a higher rank takes its place. */
tn_status config_store(config *settings, config_section *section, const config_entry *entry);

/* Whether the program overrides a key in this section, or in a device section that may apply to
 * the same device. */
bool config_may_be_overridden(const config *settings, const config_section *section,
                              const char *key);

/* Adds an item to a list with commas, which starts as NULL. */
tn_status config_append(arena *memory, const char **list, const char *item);

/* NULL if the key has no value. */
config_entry *config_find(const config_section *section, const char *key);

/* The number of a key that has a default. */
int64_t config_number(const config_section *section, const char *key);

tn_log_level config_log_level(const config *settings);

/* The [backend.NAME] section, or NULL. */
config_section *config_find_backend(const config *settings, const char *name);

/* Puts "FILE:LINE: KEY: " or "VARIABLE: " before the last failure's message. `key` may be NULL. */
void config_blame(const config_origin *origin, const char *key);

/* Logs the last failure as a warning, followed by what becomes of it. */
void config_warn(const config *settings, const char *consequence);

#endif
