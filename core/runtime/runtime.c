#include "base/compiler.h"
#include "base/sized.h"
#include "base/switches.h"
#include "config/references.h"
#include "runtime/device/custom_ops.h"
#include "runtime/loader/choice.h"
#include "runtime/loader/isolation.h"
#include "runtime/loader/loader.h"

#include <stdlib.h>

static atomic_int sealed_count;

static int by_priority_then_name(const void *left, const void *right)
{
    const tn_backend *a = left;
    const tn_backend *b = right;
    if (a->loader->priority != b->loader->priority) {
        return a->loader->priority > b->loader->priority ? -1 : 1;
    }
    return strcmp(a->name, b->name);
}

static tn_status add_backends(tn_runtime *runtime)
{
    config *settings = &runtime->settings;
    size_t count = 0;
    for (const config_section *section = settings->sections; section; section = section->next) {
        count += section->type == SECTION_BACKEND;
    }
    runtime->backends = arena_zeroed(&settings->memory, count * sizeof(tn_backend));
    if (!runtime->backends) {
        return failed();
    }
    for (const config_section *section = settings->sections; section; section = section->next) {
        if (section->type != SECTION_BACKEND) {
            continue;
        }
        if (backend_init(&runtime->backends[runtime->backend_count], runtime, section) != TN_OK) {
            return failed();
        }
        runtime->backend_count++;
    }
    qsort(runtime->backends, count, sizeof(tn_backend), by_priority_then_name);
    for (size_t i = 0; i < count; i++) {
        runtime->backends[i].plain = &runtime->backends[i];
    }
    return TN_OK;
}

tn_status runtime_start(tn_runtime *runtime)
{
    runtime->internals = &library_internals;
    runtime->open_library = library_open;
    const config_section *section = runtime->settings.sections;
    runtime->log_level = config_log_level(&runtime->settings);
    runtime->fallback = (fallback_policy)config_number(section, "fallback");
    runtime->layers = (uint32_t)config_number(section, "layers");
    for (int32_t layer = 0; layer < MAX_LAYERS; layer++) {
        if ((runtime->layers & layer_bit(layer)) && op_layers[layer].take_event) {
            runtime->event_layer = &op_layers[layer];
        }
    }
    return add_backends(runtime);
}

static void destroy(refcounted *base)
{
    tn_runtime *runtime = (tn_runtime *)base;
    saved_error earlier = error_suspend();
    for (int32_t i = 0; i < runtime->backend_count; i++) {
        backend_close(&runtime->backends[i]);
    }
    /* These come last, since a plugin may add events while it closes. */
    for (size_t i = 0; i < COUNT_OF(runtime->layer_states); i++) {
        if (runtime->layer_states[i]) {
            runtime->layer_states[i]->destroy(runtime->layer_states[i]);
        }
    }
    custom_ops_free(&runtime->defined_ops);
    arena_free(&runtime->settings.memory);
    free(runtime);
    error_resume(earlier, true);
}

tn_runtime *tn_runtime_open(const char *config_path)
{
    return tn_runtime_open_with(config_path, NULL, 0);
}

tn_runtime *tn_runtime_open_with(const char *config_path, const tn_config_entry *const *overrides,
                                 int32_t count)
{
    return tn_runtime_open_options(&(tn_runtime_options){.size = sizeof(tn_runtime_options),
                                                         .config_path = config_path,
                                                         .overrides = overrides,
                                                         .override_count = count > 0 ? count : 0});
}

static tn_status read_options(const tn_runtime_options *given, tn_runtime_options *options)
{
    if (!given) {
        return TN_OK;
    }
    /* Options that are cut short must not open a runtime that was meant to be sealed. */
    if (!TN_HAS_FIELD(given, tn_runtime_options, drop_in_folder_count)) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "expected options with their size set, as in {.size = sizeof options}");
    }
    sized_read(options, sizeof *options, given);
    if (options->override_count < 0 || options->drop_in_folder_count < 0) {
        return fail(TN_ERR_INVALID_ARGUMENT, "expected counts of 0 or more, got %d and %d",
                    options->override_count, options->drop_in_folder_count);
    }
    return TN_OK;
}

tn_runtime *tn_runtime_open_options(const tn_runtime_options *options)
{
    tn_runtime_options ours = {0};
    if (read_options(options, &ours) != TN_OK) {
        error_prefix("%s", __func__);
        return NULL;
    }
    tn_runtime *runtime = calloc(1, sizeof *runtime);
    if (!runtime) {
        return fail_null(TN_ERR_OUT_OF_MEMORY, "the host has no memory left for a runtime");
    }
    saved_error earlier = error_suspend();
    bool opened =
        config_load(&runtime->settings, &ours) == TN_OK && runtime_start(runtime) == TN_OK;
    error_resume(earlier, opened);
    if (!opened) {
        destroy(&runtime->base);
        return NULL;
    }
    if (!ours.sealed) {
        switches_read();
    }
    runtime->base.destroy = destroy;
    runtime_add_user(runtime);
    return runtime;
}

bool tn_runtime_is_sealed(const tn_runtime *runtime)
{
    if (!runtime) {
        error_null_handle(__func__);
        return false;
    }
    return runtime->settings.sealed;
}

bool runtime_any_is_sealed(void)
{
    return sealed_count > 0;
}

void runtime_add_user(tn_runtime *runtime)
{
    if (atomic_fetch_add(&runtime->users, 1) == 0) {
        refcount_retain(&runtime->base);
        sealed_count += runtime->settings.sealed;
    }
}

tn_runtime *tn_runtime_retain(tn_runtime *runtime)
{
    if (!runtime) {
        return null_handle_null(__func__);
    }
    runtime_add_user(runtime);
    return runtime;
}

void tn_runtime_release(tn_runtime *runtime)
{
    if (!runtime || atomic_fetch_sub(&runtime->users, 1) != 1) {
        return;
    }
    sealed_count -= runtime->settings.sealed;
    saved_error earlier = error_suspend();
    for (int32_t i = 0; i < runtime->backend_count; i++) {
        backend_close_caches(&runtime->backends[i]);
    }
    error_resume(earlier, true);
    refcount_release(&runtime->base);
}

tn_log_level runtime_log_level(const tn_runtime *runtime)
{
    return runtime->log_level;
}

fallback_policy runtime_fallback(const tn_runtime *runtime)
{
    return runtime->fallback;
}

layer_state *runtime_layer_state(tn_runtime *runtime, int32_t layer,
                                 layer_state *(*create)(tn_runtime *runtime))
{
    _Atomic(layer_state *) *slot = &runtime->layer_states[layer];
    layer_state *made = *slot ? NULL : create(runtime);
    if (made && !atomic_compare_exchange_strong(slot, &(layer_state *){NULL}, made)) {
        made->destroy(made);
    }
    return *slot;
}

const char *runtime_path_setting(const tn_runtime *runtime, const char *key)
{
    const config_entry *entry = config_find(runtime->settings.sections, key);
    return entry ? entry->path : NULL;
}

const char *runtime_config_path(const tn_runtime *runtime)
{
    return runtime->settings.path;
}

tn_backend *tn_runtime_backend(tn_runtime *runtime, const char *name)
{
    if (!runtime) {
        return null_handle_null(__func__);
    }
    if (!name) {
        return fail_null(TN_ERR_INVALID_ARGUMENT, "%s: expected a name, got NULL", __func__);
    }
    tn_backend *backend = runtime_find_backend(runtime, name);
    if (!backend) {
        references_refuse(&runtime->settings, name, TN_ERR_CONFIG);
        return NULL;
    }
    return backend_load(backend) == TN_OK ? backend : NULL;
}

int32_t tn_runtime_backend_count(const tn_runtime *runtime)
{
    if (!runtime) {
        error_null_handle(__func__);
        return 0;
    }
    return runtime->backend_count;
}

/* Fills `found` with entry number `index`. Returns the number of entries before it, or of all. */
static int32_t walk_entries(const tn_runtime *runtime, int32_t index, tn_config_entry *found)
{
    int32_t count = 0;
    for (const config_section *section = runtime->settings.sections; section;
         section = section->next) {
        for (const config_entry *entry = section->entries; entry; entry = entry->next, count++) {
            if (count == index) {
                *found = (tn_config_entry){.line = entry->origin.line,
                                           .section = section->name,
                                           .key = entry->key,
                                           .value = entry->value,
                                           .source = entry->origin.source};
                return count;
            }
        }
    }
    return count;
}

int32_t tn_runtime_config_count(const tn_runtime *runtime)
{
    if (!runtime) {
        error_null_handle(__func__);
        return 0;
    }
    tn_config_entry unused;
    return walk_entries(runtime, -1, &unused);
}

const char *tn_runtime_config_value(const tn_runtime *runtime, const char *section, const char *key)
{
    if (!runtime) {
        return null_handle_null(__func__);
    }
    if (!section || !key) {
        return fail_null(TN_ERR_INVALID_ARGUMENT, "%s: expected a section and a key, got NULL",
                         __func__);
    }
    const config_section *found = runtime->settings.sections;
    while (found && strcmp(found->name, section) != 0) {
        found = found->next;
    }
    const config_entry *entry = found ? config_find(found, key) : NULL;
    return entry ? entry->value : NULL;
}

tn_status tn_runtime_config_entry(const tn_runtime *runtime, int32_t index, tn_config_entry *entry)
{
    if (!runtime) {
        return null_handle(__func__);
    }
    tn_config_entry ours = {0};
    int32_t count = walk_entries(runtime, index, &ours);
    if (!ours.key) {
        return fail(TN_ERR_INDEX, "%s: expected an index below %d, got %d", __func__, count, index);
    }
    return sized_write(__func__, entry, &ours, sizeof ours);
}
