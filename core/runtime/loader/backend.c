/* A loaded backend: opening and closing its devices, and what a program can ask of it. */
#include "base/sized.h"
#include "runtime/device/custom_ops.h"
#include "runtime/device/device.h"
#include "runtime/device/open.h"
#include "runtime/device/twin.h"
#include "runtime/loader/isolation.h"
#include "runtime/loader/loader.h"
#include "runtime/memory/allocator.h"

#include <stdlib.h>

/* The higher rank wins. Within one, a section for one device overrides the section for all of its
 * backend's, and that overrides [tenon]. */
static const config_entry *find_setting(const tn_backend *backend, const device_slot *slot,
                                        const char *key)
{
    const config *settings = &backend->runtime->settings;
    const config_entry *found = config_find(settings->sections, key);
    /* The sections are sorted, so the general one is met first. */
    for (const config_section *section = settings->sections; section; section = section->next) {
        if (section->type == SECTION_DEVICE &&
            strcmp(section->subject->backend, backend->name) == 0 &&
            device_name_matches(section->subject, slot->index, slot->desc.uuid)) {
            const config_entry *entry = config_find(section, key);
            found = entry && (!found || entry->origin.rank >= found->origin.rank) ? entry : found;
        }
    }
    return found;
}

static tn_status refuse_setting(const config_entry *entry)
{
    if (failed() != TN_ERR_OUT_OF_MEMORY) {
        error_set(TN_ERR_CONFIG, "%s", tn_last_error());
    }
    config_blame(&entry->origin, entry->key);
    return failed();
}

static tn_status set_float_dtype(tn_device *device, int64_t number)
{
    return tn_set_default_float_dtype(device, (tn_dtype)number);
}

static tn_status set_int_dtype(tn_device *device, int64_t number)
{
    return tn_set_default_int_dtype(device, (tn_dtype)number);
}

static tn_status set_memory_limit(tn_device *device, int64_t number)
{
    return tn_device_set_memory_limit(device, (uint64_t)number);
}

static tn_status set_attachment_budget(tn_device *device, int64_t number)
{
    return tn_device_set_attachment_budget(device, (uint64_t)number);
}

static tn_status apply_setting(const tn_backend *backend, const device_slot *slot, const char *key,
                               tn_status (*set)(tn_device *device, int64_t number))
{
    const config_entry *entry = find_setting(backend, slot, key);
    if (!entry) {
        return TN_OK;
    }
    tn_status status = entry->problem ? fail(TN_ERR_CONFIG, "%s", entry->problem)
                                      : set(slot->unsettled, entry->number);
    return status == TN_OK ? TN_OK : refuse_setting(entry);
}

/* The plugin's own choice of a default dtype. */
static tn_status apply_default(const device_slot *slot, tn_dtype dtype,
                               tn_status (*set)(tn_device *device, tn_dtype dtype))
{
    if (dtype == TN_DTYPE_NONE || set(slot->unsettled, dtype) == TN_OK) {
        return TN_OK;
    }
    return fail(TN_ERR_PLUGIN, "the plugin states a default dtype that is not valid: %s",
                tn_last_error());
}

static tn_status apply_settings(const tn_backend *backend, const device_slot *slot)
{
    TRY(apply_default(slot, slot->desc.float_dtype, tn_set_default_float_dtype));
    TRY(apply_default(slot, slot->desc.int_dtype, tn_set_default_int_dtype));
    TRY(apply_setting(backend, slot, "float_dtype", set_float_dtype));
    TRY(apply_setting(backend, slot, "int_dtype", set_int_dtype));
    TRY(apply_setting(backend, slot, "attachment_budget", set_attachment_budget));
    return apply_setting(backend, slot, "memory_limit", set_memory_limit);
}

static tn_device *open_locked(tn_backend *backend, device_slot *slot)
{
    if (slot->device || slot->unsettled) {
        return slot->device ? slot->device : slot->unsettled;
    }
    if (slot->is_opening && backend->loader->lock.abandoned) {
        return fail_null(TN_ERR_NO_DEVICE,
                         "another thread was still opening %s:%d when this process forked",
                         backend->name, slot->index);
    }
    if (slot->is_opening) {
        return fail_null(TN_ERR_NO_DEVICE, "%s:%d is needed in order to open itself", backend->name,
                         slot->index);
    }
    const config_entry *precision = find_setting(backend, slot, "precision");
    if (precision->problem) {
        error_set(TN_ERR_CONFIG, "%s", precision->problem);
        refuse_setting(precision);
        return NULL;
    }
    slot->is_opening = true;
    tn_device *device = slot->unsettled =
        device_open(backend, slot->index, &slot->desc, (tn_precision)precision->number,
                    backend->runtime->layers, &backend->runtime->base);
    exit_call_renew(backend);
    if (!device) {
        error_prefix("%s:%d does not open", backend->name, slot->index);
    } else if (apply_settings(backend, slot) != TN_OK) {
        saved_error reason = error_suspend();
        device_close_cache(device);
        device_close(device);
        error_resume(reason, true);
        device = NULL;
    }
    if (device && backend->loader->caches_closed) {
        device_close_cache(device);
    }
    slot->is_opening = false;
    slot->unsettled = NULL;
    slot->device = device;
    return device;
}

tn_device *backend_open_device(tn_backend *backend, device_slot *slot)
{
    tn_device *device = slot->device;
    if (!device) {
        saved_error earlier = error_suspend();
        lock_acquire(&backend->loader->lock);
        device = open_locked(backend, slot);
        lock_release(&backend->loader->lock);
        error_resume(earlier, device != NULL);
    }
    return device;
}

void backend_close_caches(tn_backend *backend)
{
    struct backend_loader *loader = backend->loader;
    lock_acquire(&loader->lock);
    for (device_slot *slot = loader->devices; slot && !loader->caches_closed; slot = slot->next) {
        if (slot->device) {
            device_close_cache(slot->device);
        }
    }
    loader->caches_closed = true;
    lock_release(&loader->lock);
}

void backend_close(tn_backend *backend)
{
    struct backend_loader *loader = backend->loader;
    exit_call_remove(backend);
    for (device_slot *slot = loader->devices; slot; slot = slot->next) {
        if (slot->device) {
            device_close(slot->device);
        }
    }
    if (loader->state == TN_BACKEND_READY) {
        backend->plugin.destroy(backend->instance);
    }
    custom_ops_free(&backend->custom_ops);
    backend_free_twins(backend);
    lock_destroy(&loader->lock);
    arena_free(&loader->memory);
}

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

tn_status tn_runtime_backend_record(tn_runtime *runtime, int32_t index, tn_backend_record *record)
{
    if (!runtime) {
        return null_handle(__func__);
    }
    if (index < 0 || index >= runtime->backend_count) {
        return fail(TN_ERR_INDEX, "%s: expected an index below %d, got %d", __func__,
                    runtime->backend_count, index);
    }
    const tn_backend *backend = &runtime->backends[index];
    const struct backend_loader *loader = backend->loader;
    tn_backend_record ours = {.state = loader->state,
                              .stage = TN_STAGE_CONFIG,
                              .priority = loader->priority,
                              .name = backend->name,
                              .library = loader->library};
    if (ours.state != TN_BACKEND_UNLOADED) {
        ours.stage = loader->progress.stage;
        ours.abi = loader->progress.abi;
        ours.description = loader->description;
        ours.reason = loader->reason;
        ours.advice = loader->progress.advice;
        ours.key_count = loader->key_count;
    }
    ours.description = or_empty(ours.description);
    ours.reason = or_empty(ours.reason);
    ours.advice = or_empty(ours.advice);
    return sized_write(__func__, record, &ours, sizeof ours);
}

const char *tn_runtime_drop_in_folder(const tn_runtime *runtime, int32_t index)
{
    if (!runtime) {
        return null_handle_null(__func__);
    }
    const config_folder *folder = runtime->settings.drop_in_folders;
    for (; folder && index > 0; index--) {
        folder = folder->next;
    }
    return folder && index == 0 ? folder->path : NULL;
}

const char *tn_backend_name(const tn_backend *backend)
{
    return backend ? backend->name : null_handle_null(__func__);
}

tn_runtime *tn_backend_runtime(const tn_backend *backend)
{
    return backend ? backend->runtime : null_handle_null(__func__);
}

int32_t tn_backend_device_count(const tn_backend *backend)
{
    if (!backend) {
        error_null_handle(__func__);
        return 0;
    }
    return backend->loader->device_count;
}

tn_device *tn_backend_device(tn_backend *backend, int32_t index)
{
    if (!backend) {
        return null_handle_null(__func__);
    }
    for (device_slot *slot = backend->loader->devices; slot; slot = slot->next) {
        if (slot->index == index) {
            tn_device *device = backend_open_device(backend->plain, slot);
            return device && backend != backend->plain ? device_twin(device, backend->layer)
                                                       : device;
        }
    }
    return fail_null(TN_ERR_NO_DEVICE, "there is no device %s:%d; the indices are 0 to %d",
                     backend->name, index, backend->loader->device_count - 1);
}

const void *tn_backend_extension(tn_backend *backend, const char *name)
{
    if (!backend) {
        return null_handle_null(__func__);
    }
    if (!name) {
        return fail_null(TN_ERR_INVALID_ARGUMENT, "%s: expected a name, got NULL", __func__);
    }
    if (named_status(isolation_refuse(backend, "extensions"), __func__) != TN_OK) {
        return NULL;
    }
    const void *extension = backend->plugin.extension(backend->instance, name);
    return extension ? extension
                     : fail_null(TN_ERR_UNSUPPORTED_OP, "backend %s has no extension '%s'",
                                 backend->name, name);
}
