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
    int32_t line;       /* 0 unless the source is a file */
    const char *source; /* an absolute path, a variable's name, or "default" */
} config_origin;

typedef struct config_entry {
    struct config_entry *next;
    const char *key;
    const char *value; /* in its usual spelling, if the core owns the key */
    config_origin origin;
    /* What the value of a key of the core means, by the key's type. */
    int64_t number;
    const char *path;
    const device_name *devices;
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
} config_section;

typedef struct config {
    arena memory;
    const char *path;         /* of the config file, or NULL */
    config_section *sections; /* [tenon] comes first */
} config;

/* Reads every source into a zeroed config. `path` may be NULL. The caller frees `memory`, after a
 * failure too. */
tn_status config_load(config *settings, const char *path, const tn_config_entry *const *overrides,
                      int32_t count);

/* The section of this name, which is added if it is new; NULL for want of memory. */
config_section *config_add_section(config *settings, const config_section *header);

/* Stores a value, unless the key has one of a higher rank. */
tn_status config_store(config *settings, config_section *section, const config_entry *entry);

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
