/* A runtime is one reading of the config, with the backends and devices that it names.
 *
 * Any thread may use any of them. Backend and device pointers, and the strings that describe them,
 * are borrowed from the runtime. Every tensor keeps its runtime alive.
 */
#ifndef TENON_RUNTIME_H
#define TENON_RUNTIME_H

#include <tenon/log.h>
#include <tenon/status.h>

TN_BEGIN_DECLS

/* Reads the drop-ins, one config file and the environment, and loads no plugin yet. With NULL, the
 * file is searched for, and need not exist. The caller releases the result. */
TN_API tn_runtime *tn_runtime_open(const char *config_path);

/* Gives up the caller's reference (NULL too). Tensors that remain still work, but without the
 * memory cache, and the last of them closes the devices. */
TN_API void tn_runtime_release(tn_runtime *runtime);

/* The runtime that serves calls which name no device, opened on first use. The pointer is borrowed.
 * It stays valid until this thread replaces the default runtime, or until this thread makes a call
 * that uses a new default which another thread has set. */
TN_API tn_runtime *tn_runtime_default(void);

/* Makes `runtime` the default, with a reference of its own, and gives up the earlier default. */
TN_API TN_MUST_USE tn_status tn_runtime_set_default(tn_runtime *runtime);

/* The backend of a [backend.NAME] section, loaded if it was not yet. */
TN_API tn_backend *tn_runtime_backend(tn_runtime *runtime, const char *name);

/* The first device that opens in a list such as "cuda:1" or "cuda, cpu". "auto" gives the best
 * device, and NULL gives the config's choice. A device outside the list is never chosen. */
TN_API tn_device *tn_runtime_device(tn_runtime *runtime, const char *spec);

/* Writes one message to the log, if the runtime's `log` key lets that level through. With a NULL
 * runtime, errors and warnings pass. */
TN_API void tn_runtime_log(const tn_runtime *runtime, tn_log_level level, const char *format, ...)
    TN_PRINTF(3);

/* One value of the effective config. */
typedef struct tn_config_entry {
    uint32_t size; /* set by the caller */
    int32_t line;  /* 0 unless the source is a file */
    const char *section, *key, *value;
    const char *source; /* a file's path, an environment variable's name, or "default" */
} tn_config_entry;

/* As tn_runtime_open, with values that override every other source. Each has its size, section, key
 * and value set, and may name its source. Relative paths start at the working directory. One in
 * [device.cpu] also overrides a file's [device.cpu:0], and a bad value that is overridden is no
 * failure. */
TN_API tn_runtime *tn_runtime_open_with(const char *config_path,
                                        const tn_config_entry *const *overrides, int32_t count);

/* The effective config, section by section. */
TN_API int32_t tn_runtime_config_count(const tn_runtime *runtime);
TN_API TN_MUST_USE tn_status tn_runtime_config_entry(const tn_runtime *runtime, int32_t index,
                                                     tn_config_entry *entry);

TN_END_DECLS
#endif
