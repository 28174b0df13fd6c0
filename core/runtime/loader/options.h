/* The keys that a plugin reads from its section, and the record of them. */
#ifndef CORE_OPTIONS_OF_PLUGIN_H
#define CORE_OPTIONS_OF_PLUGIN_H

#include <tenon/plugin.h>

/* A key that the plugin asked for while it loaded. Each text but the name may be NULL. */
typedef struct plugin_key {
    struct plugin_key *next;
    const char *name, *default_value, *accepts, *summary;
    const char *path;  /* what its value stands for, if it is set and was read as a path */
    bool was_seen_set; /* the plugin has been given its value */
} plugin_key;

/* NULL if the plugin did not ask for it. */
plugin_key *plugin_key_find(const tn_backend *backend, const char *name);

/* Warns of each key in the section that nobody has read. A plugin that failed to load may not have
 * come to all of its keys, so then it warns only of misspelt ones. */
void options_warn_of_unread(const tn_backend *backend, bool has_loaded);

/* The services of these names. */
const char *option(tn_backend *backend, const char *key);
tn_status option_bool(tn_backend *backend, const char *key, bool *value);
tn_status option_int(tn_backend *backend, const char *key, int64_t min, int64_t max,
                     int64_t *value);
tn_status option_choice(tn_backend *backend, const char *key, const char *const *choices,
                        int32_t *value);
tn_status option_path(tn_backend *backend, const char *key, const char **path);
tn_status reject_option(tn_backend *backend, const char *key, const char *format, ...) TN_PRINTF(3);
void describe_option(tn_backend *backend, const char *key, const char *default_value,
                     const char *summary);

#endif
