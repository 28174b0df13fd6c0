/* The backends that a config refers to by name. */
#ifndef CORE_CONFIG_REFERENCES_H
#define CORE_CONFIG_REFERENCES_H

#include "config/config.h"

/* Records that no backend has this name, with those that exist and the nearest of them. */
void references_refuse(const config *settings, const char *name, tn_status status);

/* Records that there is no backend at all, with the folders that were searched for one. */
void references_refuse_all(const config *settings);

/* One config may serve machines with different plugins, so a name that no backend has is an error
 * only if it is clearly a typo for one that exists. Else it draws a warning. */
tn_status references_check(const config *settings);

/* For a config that holds only one linked backend's drop-in. It fails if that has a section which
 * the backend does not serve, as it has when the backend is registered under another name. */
tn_status references_check_linked(const config *settings, const char *name);

#endif
