/* Asking the plugins for their keys, where a crash or a hang does no harm. */
#ifndef CLI_CONFIG_PROBE_H
#define CLI_CONFIG_PROBE_H

#include <jansson.h>
#include <tenon/tenon.h>

/* A new array, with an object for each backend that is enabled: `section`, `problem` (why its list
 * may be incomplete, or null) and `keys`, each with `key`, `value`, `default`, `accepts` and
 * `summary`. The runtime must have loaded no plugin, and loads none. */
json_t *probe_plugin_keys(tn_runtime *runtime, double timeout);

#endif
