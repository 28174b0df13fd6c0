/* Choosing a device: the first of a list that opens, and never one outside it. */
#include "runtime/loader/choice.h"
#include "base/error.h"
#include "base/log.h"
#include "base/text/spelling.h"
#include "config/references.h"
#include "runtime/loader/loader.h"

#include <stdio.h>
#include <string.h>
#include <tenon/device.h>

/* A candidate that did not open. */
typedef struct refusal {
    struct refusal *next;
    tn_status status;
    const char *reason;
    tn_log_level level;
    atomic_bool *logged; /* NULL to log it each time */
} refusal;

typedef struct search {
    tn_runtime *runtime;
    arena memory;
    refusal *refusals, **tail;
    tn_device *device;
    /* The last failure ends the search: another device would hide a mistake in the user's config,
     * or a want of memory that may pass. */
    bool aborted;
} search;

tn_backend *runtime_find_backend(tn_runtime *runtime, const char *name)
{
    for (int32_t i = 0; i < runtime->backend_count; i++) {
        if (same_word(runtime->backends[i].name, name)) {
            return &runtime->backends[i];
        }
    }
    return NULL;
}

static bool is_over(const search *state)
{
    return state->device || state->aborted;
}

/* Notes the last failure. */
static void pass_over(search *state, tn_log_level level, atomic_bool *logged)
{
    tn_status status = failed();
    const char *reason = arena_copy(&state->memory, tn_last_error());
    refusal *entry = reason ? arena_zeroed(&state->memory, sizeof *entry) : NULL;
    if (!entry) {
        state->aborted = true;
        return;
    }
    *entry = (refusal){.status = status, .reason = reason, .level = level, .logged = logged};
    *state->tail = entry;
    state->tail = &entry->next;
}

static void refuse_unknown_device(const tn_backend *backend, const device_name *name)
{
    char list[600] = "";
    for (const device_slot *slot = backend->loader->devices; slot; slot = slot->next) {
        size_t used = strlen(list);
        const char *uuid = slot->desc.uuid;
        snprintf(list + used, sizeof list - used, "%s%s:%d%s%s%s", used ? ", " : "", backend->name,
                 slot->index, *uuid ? " (" : "", uuid, *uuid ? ")" : "");
    }
    error_set(TN_ERR_NO_DEVICE, "there is no device %s; backend %s has %s", name->text,
              backend->name, list);
}

static void try_backend(search *state, tn_backend *backend, const device_name *name)
{
    struct backend_loader *loader = backend->loader;
    tn_status status = backend_load(backend);
    if (status == TN_ERR_OUT_OF_MEMORY || (status == TN_ERR_CONFIG && loader->users_mistake)) {
        state->aborted = true;
        return;
    }
    if (status != TN_OK) {
        pass_over(state, status == TN_ERR_NO_DEVICE ? TN_LOG_INFO : TN_LOG_WARN,
                  &loader->passed_over);
        return;
    }
    bool matched = false;
    for (device_slot *slot = loader->devices; slot && !is_over(state); slot = slot->next) {
        if (!device_name_matches(name, slot->index, slot->desc.uuid)) {
            continue;
        }
        matched = true;
        state->device = backend_open_device(backend, slot);
        state->aborted =
            !state->device && (failed() == TN_ERR_CONFIG || failed() == TN_ERR_OUT_OF_MEMORY);
        if (!is_over(state)) {
            pass_over(state, failed() == TN_ERR_NO_DEVICE ? TN_LOG_INFO : TN_LOG_WARN,
                      &slot->passed_over);
        }
    }
    if (!matched) {
        refuse_unknown_device(backend, name);
        pass_over(state, TN_LOG_WARN, NULL);
    }
}

static void try_name(search *state, const device_name *name)
{
    tn_runtime *runtime = state->runtime;
    if (strcmp(name->backend, "auto") == 0) {
        for (int32_t i = 0; i < runtime->backend_count && !is_over(state); i++) {
            try_backend(state, &runtime->backends[i], name);
        }
        return;
    }
    tn_backend *backend = runtime_find_backend(runtime, name->backend);
    if (backend) {
        try_backend(state, backend, name);
    } else {
        references_refuse(&runtime->settings, name->backend, TN_ERR_NO_DEVICE);
        pass_over(state, TN_LOG_WARN, NULL);
    }
}

static void log_refusals(const search *state)
{
    for (const refusal *entry = state->refusals; entry; entry = entry->next) {
        if (!entry->logged || !atomic_exchange(entry->logged, true)) {
            log_write(state->runtime->log_level, entry->level, "%s (using %s instead)",
                      entry->reason, tn_device_name(state->device));
        }
    }
}

static void report_refusals(const search *state)
{
    const refusal *first = state->refusals;
    if (!first) {
        references_refuse_all(&state->runtime->settings);
    } else if (!first->next) {
        error_set(first->status, "%s", first->reason);
    } else {
        error_set(TN_ERR_NO_DEVICE, "no device opens:");
        for (const refusal *entry = first; entry; entry = entry->next) {
            error_set(TN_ERR_NO_DEVICE, "%s\n  %s", tn_last_error(), entry->reason);
        }
    }
}

/* `setting` is the key that gave the names, or NULL. */
static tn_device *choose(tn_runtime *runtime, const device_name *names, const config_entry *setting)
{
    saved_error earlier = error_suspend();
    search state = {.runtime = runtime, .tail = &state.refusals};
    for (const device_name *name = names; name && !is_over(&state); name = name->next) {
        try_name(&state, name);
    }
    if (state.device) {
        log_refusals(&state);
    } else if (!state.aborted) {
        report_refusals(&state);
        if (setting && setting->origin.rank != RANK_DEFAULT) {
            config_blame(&setting->origin, setting->key);
        }
    }
    arena_free(&state.memory);
    error_resume(earlier, state.device != NULL);
    return state.device;
}

/* Threads that race all get the device of the first to finish. */
static tn_device *settle(_Atomic(tn_device *) *choice, tn_device *device)
{
    tn_device *earlier = NULL;
    return device && !atomic_compare_exchange_strong(choice, &earlier, device) ? earlier : device;
}

static tn_device *chosen_device(tn_runtime *runtime)
{
    tn_device *device = runtime->chosen;
    if (!device) {
        const config_entry *setting = config_find(runtime->settings.sections, "device");
        device = settle(&runtime->chosen, choose(runtime, setting->devices, setting));
        if (device) {
            log_write(runtime->log_level, TN_LOG_INFO, "the device is %s", tn_device_name(device));
        }
    }
    return device;
}

tn_device *tn_runtime_device(tn_runtime *runtime, const char *spec)
{
    if (!runtime) {
        return null_handle_null(__func__);
    }
    if (!spec) {
        return chosen_device(runtime);
    }
    arena memory = {0};
    const device_name *names = device_spec_parse(&memory, spec);
    tn_device *device = names ? choose(runtime, names, NULL) : NULL;
    arena_free(&memory);
    return device;
}

tn_device *runtime_host_device(tn_runtime *runtime)
{
    tn_device *device = runtime->host;
    if (device) {
        return device;
    }
    const config_entry *setting = config_find(runtime->settings.sections, "host");
    if (strcmp(setting->value, "none") == 0) {
        error_set(TN_ERR_NO_DEVICE, "the config has none");
        config_blame(&setting->origin, setting->key);
        return NULL;
    }
    device_name name = {.text = setting->value, .backend = setting->value, .which = "0"};
    device = choose(runtime, &name, setting);
    /* A device that is still getting its settings may yet be closed again. */
    if (device && runtime_find_backend(runtime, name.backend)->loader->devices->device) {
        runtime->host = device;
    }
    return device;
}
