/* Calling a plugin without caring which of its optional slots are filled. */
#ifndef CORE_PLUGIN_TABLE_H
#define CORE_PLUGIN_TABLE_H

#include <tenon/plugin.h>

/* Gives each optional slot that is NULL its default. */
void plugin_fill_defaults(tn_plugin *plugin);

/* Whether open_stream, close_stream and sync are the plugin's own. */
bool plugin_opens_streams(const tn_plugin *plugin);

/* What the default `dtype_usage` answers: the device has what the host backend has. */
#define USAGE_AS_HOST UINT32_MAX

/* Makes the failure of a plugin's function this thread's last error, and returns its status.
 * `serial` is error_serial() from before the call: a plugin that gave no reason gets a general one,
 * and a status that is no error code becomes TN_ERR_PLUGIN. */
tn_status plugin_failure(tn_status status, uint32_t serial);

#endif
