/* Takes a backend from its section to its list of devices, and keeps the record of that. */
#include "runtime/loader/loader.h"
#include "base/error.h"
#include "base/log.h"
#include "config/text.h"
#include "runtime/device/custom_ops.h"
#include "runtime/loader/host_services.h"
#include "runtime/loader/isolation.h"
#include "runtime/loader/plugin_table.h"

#include <string.h>

bool backend_is_loading(const tn_backend *backend)
{
    return backend && this_thread()->loading == backend;
}

tn_status backend_init(tn_backend *backend, tn_runtime *runtime, const config_section *section)
{
    struct backend_loader *loader = arena_zeroed(&runtime->settings.memory, sizeof *loader);
    if (!loader) {
        return failed();
    }
    loader->section = section;
    loader->library = config_find(section, "library")->path;
    loader->priority = (int32_t)config_number(section, "priority");
    const char *cache = runtime_path_setting(runtime, "compile_cache");
    if (cache && !(loader->cache_folder =
                       arena_printf(&runtime->settings.memory, "%s/%s", cache, section->name))) {
        return failed();
    }
    *backend =
        (tn_backend){.runtime = runtime, .name = section->subject->backend, .loader = loader};
    const config_entry *enabled = config_find(section, "enabled");
    if (enabled->number) {
        loader->state = TN_BACKEND_UNLOADED;
        lock_init(&loader->lock, LOCK_BACKEND, NULL);
        return TN_OK;
    }
    loader->state = TN_BACKEND_DISABLED;
    loader->status = TN_ERR_NO_DEVICE;
    loader->progress = (load_progress){.stage = TN_STAGE_CONFIG, .advice = "set 'enabled = true'"};
    arena *memory = &runtime->settings.memory;
    const config_origin *origin = &enabled->origin;
    loader->reason =
        origin->line ? arena_printf(memory, "it is disabled at %s:%d", origin->source, origin->line)
                     : arena_printf(memory, "it is disabled by %s", origin->source);
    if (!loader->reason) {
        return failed();
    }
    lock_init(&loader->lock, LOCK_BACKEND, NULL);
    return TN_OK;
}

/* What drivers give for a device that has no id: all zeros, or XX, with or without a prefix. */
static bool is_placeholder(const char *uuid)
{
    const char *id = strncmp(uuid, "GPU-", 4) == 0 ? uuid + 4 : uuid;
    const size_t zeros = strspn(id, "0-");
    return same_word(id, "XX") || (zeros >= 16 && !id[zeros]);
}

/* A UUID that does not tell a device from all others is dropped, so that it chooses none. */
static void drop_false_uuids(const tn_backend *backend)
{
    for (device_slot *slot = backend->loader->devices; slot; slot = slot->next) {
        const char *uuid = slot->desc.uuid;
        bool is_false = is_placeholder(uuid);
        for (device_slot *later = slot->next; later && *uuid; later = later->next) {
            if (same_word(uuid, later->desc.uuid)) {
                later->desc.uuid = "";
                is_false = true;
            }
        }
        if (is_false) {
            log_write(backend->runtime->log_level, TN_LOG_INFO,
                      "%s: the UUID %s does not identify one device, so it is ignored",
                      backend->name, uuid);
            slot->desc.uuid = "";
        }
    }
}

static tn_status list_devices(tn_backend *backend)
{
    struct backend_loader *loader = backend->loader;
    loader->progress.stage = TN_STAGE_LIST;
    uint32_t serial = error_serial();
    tn_status status = backend->plugin.list_devices(backend->instance, backend);
    if (loader->status == TN_ERR_OUT_OF_MEMORY) {
        return fail(TN_ERR_OUT_OF_MEMORY, "the host has no memory left to list its devices");
    }
    if (loader->refusal) {
        return fail(TN_ERR_PLUGIN, "%s", loader->refusal);
    }
    if (status != TN_OK) {
        return plugin_failure(status, serial);
    }
    drop_false_uuids(backend);
    return loader->device_count ? TN_OK : fail(TN_ERR_NO_DEVICE, "it lists no device");
}

static tn_status start_instance(tn_backend *backend)
{
    struct backend_loader *loader = backend->loader;
    const char *description = backend->plugin.description;
    loader->description = arena_copy(&loader->memory, description ? description : "");
    if (!loader->description) {
        return failed();
    }
    loader->progress.stage = TN_STAGE_CREATE;
    uint32_t serial = error_serial();
    tn_status status = backend->plugin.create(backend, &backend->instance);
    if (status != TN_OK) {
        return plugin_failure(status, serial);
    }
    status = list_devices(backend);
    if (status != TN_OK) {
        saved_error reason = error_suspend();
        backend->plugin.destroy(backend->instance);
        error_resume(reason, true);
    }
    return status;
}

static tn_status load(tn_backend *backend)
{
    struct backend_loader *loader = backend->loader;
    if (loader->lock.abandoned) {
        loader->progress.advice = "fork before the backend starts to load, or after it has";
        return fail(TN_ERR_PLUGIN, "another thread was still loading it when this process forked");
    }
    if (backend_is_isolated(backend)) {
        return isolation_load(backend);
    }
    const tn_linked_backend *linked = loader->section->linked;
    tn_status status =
        linked ? library_open_linked(linked, &host_services, &backend->plugin, &loader->progress)
               : backend->runtime->open_library(loader->library, &host_services, &backend->plugin,
                                                &loader->progress);
    if (status != TN_OK && loader->progress.stage == TN_STAGE_FIND) {
        const config_entry *library = config_find(loader->section, "library");
        if (loader->section->also_searched) {
            error_set(status, "%s (also tried %s)", tn_last_error(),
                      loader->section->also_searched);
        }
        config_blame(library->origin.line ? &library->origin : &loader->section->origin, NULL);
    }
    if (status != TN_OK) {
        return status;
    }
    this_thread()->loading = backend;
    status = start_instance(backend);
    this_thread()->loading = NULL;
    if (status == TN_ERR_CONFIG) {
        loader->progress.advice = "correct that key";
    } else if (status != TN_OK && status != TN_ERR_NO_DEVICE) {
        loader->progress.advice = "see the plugin's documentation, or report this to its author";
        error_prefix("%s", loader->library);
    }
    return status;
}

static void warn_of_unmatched_sections(const tn_backend *backend)
{
    const config *settings = &backend->runtime->settings;
    for (const config_section *section = settings->sections; section; section = section->next) {
        if (section->type != SECTION_DEVICE ||
            strcmp(section->subject->backend, backend->name) != 0) {
            continue;
        }
        const device_slot *slot = backend->loader->devices;
        while (slot && !device_name_matches(section->subject, slot->index, slot->desc.uuid)) {
            slot = slot->next;
        }
        if (!slot) {
            error_set(TN_ERR_CONFIG, "there is no device %s", section->subject->text);
            config_blame(&section->origin, NULL);
            config_warn(settings, "the section has no effect");
        }
    }
}

/* Leaves the backend unloaded if memory ran out, so that a later call tries again. */
static void load_and_record(tn_backend *backend)
{
    struct backend_loader *loader = backend->loader;
    tn_status status = load(backend);
    if (status == TN_OK) {
        loader->progress.stage = TN_STAGE_DONE;
        loader->progress.advice = NULL;
        log_write(backend->runtime->log_level, TN_LOG_DEBUG, "backend %s is loaded from %s",
                  backend->name, loader->library);
        if (!backend_is_isolated(backend)) { /* else its helper has */
            options_warn_of_unread(backend, true);
            warn_of_unmatched_sections(backend);
        }
        exit_call_add(backend);
        loader->state = TN_BACKEND_READY;
        return;
    }
    backend->instance = NULL;
    loader->devices = NULL;
    loader->device_count = 0;
    loader->refusal = NULL;
    loader->status = TN_OK;
    bool is_final = status != TN_ERR_OUT_OF_MEMORY &&
                    (loader->reason = arena_copy(&loader->memory, tn_last_error()));
    if (is_final && status == TN_ERR_NO_DEVICE) {
        custom_ops_drop_kernels(backend);
    } else {
        custom_ops_free(&backend->custom_ops);
    }
    if (!is_final) {
        return;
    }
    if (!backend_is_isolated(backend)) {
        options_warn_of_unread(backend, false);
    }
    if (status == TN_ERR_NO_DEVICE) {
        loader->progress.advice = "if this machine has that hardware, install or update its driver";
    }
    bool is_kept = status == TN_ERR_NO_DEVICE || status == TN_ERR_CONFIG ||
                   (status == TN_ERR_DEVICE_LOST && backend_is_isolated(backend));
    loader->status = is_kept ? status : TN_ERR_PLUGIN;
    loader->state = status == TN_ERR_NO_DEVICE ? TN_BACKEND_NO_DEVICE : TN_BACKEND_BROKEN;
}

tn_status backend_load(tn_backend *backend)
{
    struct backend_loader *loader = backend->loader;
    if (loader->state == TN_BACKEND_UNLOADED) {
        saved_error earlier = error_suspend();
        lock_acquire(&loader->lock);
        if (loader->state == TN_BACKEND_UNLOADED) {
            load_and_record(backend);
        }
        bool out_of_memory = loader->state == TN_BACKEND_UNLOADED;
        lock_release(&loader->lock);
        error_resume(earlier, !out_of_memory);
        if (out_of_memory) {
            error_prefix("backend %s", backend->name);
            return TN_ERR_OUT_OF_MEMORY;
        }
    }
    if (loader->state == TN_BACKEND_READY) {
        return TN_OK;
    }
    if (loader->state == TN_BACKEND_BROKEN && loader->status == TN_ERR_PLUGIN) {
        return fail(TN_ERR_PLUGIN, "backend %s: %s; %s", backend->name, loader->reason,
                    loader->progress.advice);
    }
    error_set(loader->status, "backend %s: %s", backend->name, loader->reason);
    return failed();
}
