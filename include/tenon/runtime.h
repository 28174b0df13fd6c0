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

/* Takes one more reference, for a caller that has only borrowed the runtime, and returns it. A
 * memory cache that the last release has closed stays closed. */
TN_API tn_runtime *tn_runtime_retain(tn_runtime *runtime);

/* Gives up the caller's reference (NULL too). Tensors that remain still work, but without the
 * memory cache, and the last of them closes the devices. */
TN_API void tn_runtime_release(tn_runtime *runtime);

/* The runtime that serves calls which name no device, opened on first use. The pointer is borrowed.
 * It stays valid until this thread replaces the default runtime, or until this thread makes a call
 * that uses a new default which another thread has set. While a sealed runtime is open, no default
 * is opened on first use: that fails until the program sets one. */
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
    int32_t line;  /* 0 unless the source is a file or a text */
    const char *section, *key, *value;
    const char *source; /* a file's path, a variable's name, or words such as "default" */
} tn_config_entry;

/* As tn_runtime_open, with values that override every other source. Each has its size, section, key
 * and value set, and may name its source. Relative paths start at the working directory. One in
 * [device.cpu] also overrides a file's [device.cpu:0], and a bad value that is overridden is no
 * failure. */
TN_API tn_runtime *tn_runtime_open_with(const char *config_path,
                                        const tn_config_entry *const *overrides, int32_t count);

/* All that a program can say about a runtime. A field that is zero asks for what tn_runtime_open
 * does. The runtime keeps none of the pointers. */
typedef struct tn_runtime_options {
    uint32_t size;
    /* It reads no file and no variable that the program has not named: there is no search for a
     * config file or for drop-ins, no compile cache unless its key names a folder, and no "~/". */
    bool sealed;
    const char *config_path;
    /* What a config file would hold, in place of one. Its paths start at the working directory. */
    const char *config_text;
    const tn_config_entry *const *overrides; /* as for tn_runtime_open_with */
    const char *const *drop_in_folders;      /* as for tn_add_drop_in_folder, for this one alone */
    int32_t override_count, drop_in_folder_count;
} tn_runtime_options;

/* As tn_runtime_open. `options` may be NULL. */
TN_API tn_runtime *tn_runtime_open_options(const tn_runtime_options *options);

TN_API bool tn_runtime_is_sealed(const tn_runtime *runtime);

/* Has every runtime that is opened later, sealed or not, read the drop-ins in this folder after the
 * installed ones. The folder must exist, and a relative path starts at the working directory of
 * now. Adding it again changes nothing. */
TN_API TN_MUST_USE tn_status tn_add_drop_in_folder(const char *folder);

struct tn_host;
struct tn_plugin;

/* A plugin that is linked into the program. The archive libtenon-NAME.a defines one of these as
 * `tn_linked_NAME`, and no other symbol. Or else compile a plugin's source with
 * -Dtn_plugin_entry=acme_entry, so that it does not clash with another's, and fill this in. */
typedef struct tn_linked_backend {
    uint32_t size;
    const char *name;
    const struct tn_plugin *(*entry)(uint32_t host_abi, const struct tn_host *host);
    const char *drop_in; /* optional: the text of its drop-in, whose `library` is ignored */
} tn_linked_backend;

/* The CPU backend, in libtenon-cpu.a. */
extern const tn_linked_backend tn_linked_cpu;

/* Gives every runtime that is opened later, sealed or not, the section [backend.NAME], which this
 * plugin serves in place of an installed one of that name. The texts are copied, and the code must
 * stay loaded. Registering it again changes nothing, and another plugin cannot have its name. */
TN_API TN_MUST_USE tn_status tn_register_backend(const tn_linked_backend *backend);

/* The effective config, section by section. */
TN_API int32_t tn_runtime_config_count(const tn_runtime *runtime);
TN_API TN_MUST_USE tn_status tn_runtime_config_entry(const tn_runtime *runtime, int32_t index,
                                                     tn_config_entry *entry);

/* The value of one of those entries, such as that of "tenon" and "device". It is NULL if there is
 * no such entry, which is not a failure. Every key of [tenon] that has a default has an entry. */
TN_API const char *tn_runtime_config_value(const tn_runtime *runtime, const char *section,
                                           const char *key);

TN_END_DECLS
#endif
