/* Finding the file that each backend's `library` stands for. */
#ifndef CORE_CONFIG_PLUGIN_SEARCH_H
#define CORE_CONFIG_PLUGIN_SEARCH_H

#include "config/config.h"

/* Once all sources are read: sets the `path` of each key `library` to the first place that has the
 * file. If none has, it is the first place, and the section's `also_searched` lists the others. */
tn_status plugin_search_all(config *settings);

/* The absolute path that a key of a plugin's stands for, which is sought as a `library` with a
 * slash is. NULL after a failure. */
const char *plugin_search_file(arena *memory, const config_entry *entry);

#endif
