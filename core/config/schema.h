/* The sections and keys that the core owns. A failure names its file and line. */
#ifndef CORE_CONFIG_SCHEMA_H
#define CORE_CONFIG_SCHEMA_H

#include "config/config.h"

/* Checks a header in lower case, and gives its section, with the defaults set. */
config_section *schema_section(config *settings, char *header, config_origin origin);

/* Checks a key in lower case and its value, and stores them. Both must last as long as the config.
 */
tn_status schema_set(config *settings, config_section *section, const char *key, const char *value,
                     config_origin origin);

#endif
