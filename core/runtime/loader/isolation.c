#include "runtime/loader/isolation.h"
#include "base/error.h"
#include "base/platform/shared_object.h"
#include "config/discovery/install_trees.h"
#include "runtime/loader/loader.h"
#include "runtime/loader/plugin_table.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>
#include <tenon/primitive.h>
#include <unistd.h>

tn_status (*_Atomic isolation_leave_file)(const char *path);

tn_status tn_detach_helpers(const char *path)
{
    if (!path) {
        return fail(TN_ERR_INVALID_ARGUMENT, "%s: expected a path, got NULL", __func__);
    }
    tn_status (*leave_file)(const char *) = isolation_leave_file;
    return leave_file ? leave_file(path) : TN_OK;
}

bool backend_is_isolated(const tn_backend *backend)
{
    const device_name *name = config_find(backend->runtime->settings.sections, "isolate")->devices;
    while (name && strcmp(name->backend, backend->plain->name) != 0) {
        name = name->next;
    }
    return name;
}

/* The proxy is built with this very libtenon, so it is sought beside that alone. */
static isolation_entry *find_proxy(arena *memory, const char **folder)
{
    if (install_tree_count() == 0) {
        return fail_null(TN_ERR_PLUGIN, "cannot find the folder that libtenon was loaded from");
    }
    *folder = install_tree_plugin(memory, 0, "isolate");
    const char *path = *folder ? arena_printf(memory, "%s/libtenon-isolate.so", *folder) : NULL;
    if (!path) {
        return NULL;
    }
    if (access(path, R_OK) != 0) {
        return fail_null(TN_ERR_PLUGIN, "it is isolated, and %s cannot be read: %s", path,
                         strerror(errno));
    }
    void *library = shared_object_load(path, &(const char *){NULL});
    void *entry = library ? dlsym(library, "tenon_isolate") : NULL;
    if (!entry) {
        error_set(TN_ERR_PLUGIN, "it is isolated, and %s does not load: %s", path,
                  library ? "it has no entry point" : tn_last_error());
    }
    return (isolation_entry *)entry;
}

tn_status isolation_load(tn_backend *backend)
{
    struct backend_loader *loader = backend->loader;
    loader->progress.stage = TN_STAGE_CONFIG;
    if (loader->section->linked || install_tree_is_absent()) {
        loader->progress.advice = "take the backend out of 'isolate'";
        loader->users_mistake = true;
        const config_entry *key = config_find(backend->runtime->settings.sections, "isolate");
        error_set(
            TN_ERR_CONFIG, "%s",
            loader->section->linked
                ? "it is linked into the program, so a helper process cannot load it; take it "
                  "out of this list, or set its 'library' to the path of a shared object"
                : "the static library has no helper process; take the backend out of this "
                  "list, or link the program with libtenon.so");
        config_blame(&key->origin, key->key);
        return TN_ERR_CONFIG;
    }
    loader->progress.advice = "install Tenon again, or take the backend out of 'isolate'";
    const char *folder = NULL;
    isolation_entry *entry = find_proxy(&loader->memory, &folder);
    if (!entry) {
        return failed();
    }
    this_thread()->loading = backend;
    tn_status status = entry(backend, &library_internals, folder);
    this_thread()->loading = NULL;
    plugin_fill_defaults(&backend->plugin);
    return status;
}

tn_status isolation_refuse(const tn_backend *backend, const char *what)
{
    return backend_is_isolated(backend)
               ? fail(TN_ERR_UNSUPPORTED_OP,
                      "backend %s is isolated in a process of its own, so it has no %s; copy the "
                      "data, or take the backend out of the key `isolate`",
                      backend->plain->name, what)
               : TN_OK;
}
