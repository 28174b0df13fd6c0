/* A private folder for one test program, removed at exit. Before main runs, the variables that
 * steer Tenon's config are cleared and the XDG config and cache folders are moved here, so that the
 * user's own settings change no result. */
#ifndef TESTS_SANDBOX_H
#define TESTS_SANDBOX_H

#include <tenon/tenon.h>

/* The full path of `name` in the sandbox, whose parent folders now exist. It lasts until exit. */
const char *sandbox_path(const char *name);

/* Writes a file there, and returns its path. */
const char *sandbox_write(const char *name, const void *data, size_t bytes);
const char *sandbox_printf(const char *name, const char *format, ...) TN_PRINTF(2);

/* Opens a runtime on a config with this text; NULL if Tenon refuses it. */
tn_runtime *sandbox_runtime(const char *format, ...) TN_PRINTF(1);

#endif
