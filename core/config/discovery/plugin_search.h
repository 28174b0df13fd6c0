/* Finding the file that each backend's `library` stands for. */
#ifndef CORE_CONFIG_PLUGIN_SEARCH_H
#define CORE_CONFIG_PLUGIN_SEARCH_H

#include "config/config.h"

/* Once all sources are read: sets the `path` of each key `library` to the first place that has the
 * file. If none has, it is the first place, and the section's `also_searched` lists the others.
 * With no place at all it is empty. The name of a linked backend sets the section's `linked`
 * instead. */
tn_status plugin_search_all(config *settings);

/* Whether a value of `library` is NAME or libtenon-NAME.so. */
bool plugin_search_is_named(const char *library, const char *name);

/* The absolute path that a key of a plugin's stands for, which is sought as a `library` with a
 * slash is. NULL after a failure. */
const char *plugin_search_file(const config *settings, arena *memory, const config_entry *entry);

/* The path of libtenon-NAME.so, an engine for collectives, as plugin_search_all would give it. NULL
 * after a failure. */
const char *plugin_search_engine(arena *memory, const config *settings, const char *name);

#endif
