/* Looking at a runtime's config and at the log. */
#ifndef TESTS_SETTINGS_H
#define TESTS_SETTINGS_H

#include <tenon/tenon.h>

/* An entry of the effective config; its value is NULL if there is none. */
tn_config_entry find_setting(const tn_runtime *runtime, const char *section, const char *key);

/* The record of a backend that must exist. */
tn_backend_record find_record(tn_runtime *runtime, const char *name);

/* Starts an empty log, and gives what has been logged since, a line a message. */
void start_log(void);
const char *logged(void);

#endif
