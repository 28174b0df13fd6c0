/* The table of functions that every plugin is given. */
#ifndef CORE_HOST_SERVICES_H
#define CORE_HOST_SERVICES_H

#include <tenon/plugin_services.h>

extern const tn_host host_services;
extern const tn_plugin_services plugin_services;

#endif
