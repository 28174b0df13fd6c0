#include "collective/engine.h"
#include "base/log.h"
#include "base/sized.h"
#include "base/text/spelling.h"
#include "config/discovery/plugin_search.h"
#include "runtime/device/health.h"
#include "runtime/loader/host_services.h"
#include "runtime/loader/loader.h"
#include "runtime/loader/plugin_table.h"

#include <stdio.h>

tn_status engine_result(const engine *self, tn_status status, uint32_t serial)
{
    if (status == TN_OK) {
        return TN_OK;
    }
    status =
        self->owner ? device_failure(self->owner, status, serial) : plugin_failure(status, serial);
    error_prefix("engine %s", self->table.name);
    return status;
}

static tn_status copy_table(engine *self, const tn_collective_engine *theirs)
{
    if (!TN_HAS_FIELD(theirs, tn_collective_engine, run) || !theirs->name || !theirs->join ||
        !theirs->leave || !theirs->run) {
        return fail(TN_ERR_PLUGIN, "its tn_collective_engine lacks its size, name, join, leave or "
                                   "run; report this to the plugin's author");
    }
    sized_read(&self->table, sizeof self->table, theirs);
    return TN_OK;
}

static tn_status start(const engine *self, bool needs_id)
{
    if (needs_id && !self->table.make_id) {
        return fail(TN_ERR_UNSUPPORTED_OP,
                    "engine %s has no ids, since it joins the processes that a launcher such as "
                    "mpirun has started",
                    self->table.name);
    }
    uint32_t serial = error_serial();
    return self->table.start ? engine_result(self, self->table.start(engine_context(self)), serial)
                             : TN_OK;
}

static tn_status start_own(engine *self, tn_device *device, bool needs_id)
{
    self->owner = device;
    TRY(named_status(copy_table(self, device->hardware->plugin->collectives), device->name));
    return start(self, needs_id);
}

static tn_status open_library(engine *self, const char *path)
{
    tn_plugin plugin;
    load_progress progress = {.is_engine = true};
    tn_status status = library_open(path, &host_services, &plugin, &progress);
    if (status != TN_OK) {
        return status;
    }
    status = plugin.collectives ? copy_table(self, plugin.collectives)
                                : fail(TN_ERR_PLUGIN, "it has no engine for collectives");
    if (status == TN_OK && !self->table.host_memory) {
        status = fail(TN_ERR_PLUGIN, "its engine %s serves only the devices of its own backend",
                      self->table.name);
    }
    return named_status(status, path);
}

/* `path` is NULL unless the config gave one. */
static tn_status start_library(engine *self, const tn_device *device, const char *name,
                               const char *path, bool needs_id)
{
    const config *settings = &device->runtime->settings;
    arena memory = {0};
    self->owner = NULL;
    tn_status status = TN_OK;
    if (settings->sealed) {
        status =
            fail(TN_ERR_CONFIG, "a sealed runtime loads no engine that is a library of its own");
    } else {
        path = path ? path : plugin_search_engine(&memory, settings, name);
        status = path ? open_library(self, path) : failed();
    }
    arena_free(&memory);
    if (status != TN_OK) {
        error_prefix("engine %s", name);
        return status;
    }
    return start(self, needs_id);
}

static const char *why_no_engine(const tn_device *device)
{
    return device->hardware->isolation ? "is isolated, and so has no engine of its own"
                                       : "has no engine of its own";
}

static tn_status choose_first(engine *self, tn_device *device, bool needs_id)
{
    bool has_own = device->hardware->plugin->collectives;
    char passed_over[1024];
    tn_status status = has_own ? start_own(self, device, needs_id) : TN_ERR_NO_DEVICE;
    if (status == TN_OK || status == TN_ERR_DEVICE_LOST || status == TN_ERR_OUT_OF_MEMORY) {
        return status;
    }
    snprintf(passed_over, sizeof passed_over, "device %s %s%s", device->name,
             has_own ? "cannot use its own engine: " : why_no_engine(device),
             has_own ? tn_last_error() : "");
    tn_status second = start_library(self, device, LAUNCHER_ENGINE, NULL, needs_id);
    if (second != TN_OK) {
        status = has_own ? status : needs_id ? TN_ERR_UNSUPPORTED_OP : second;
        return fail(status, "%s; and %s", passed_over, tn_last_error());
    }
    log_write(runtime_log_level(device->runtime), has_own ? TN_LOG_WARN : TN_LOG_INFO,
              "collectives go through the host, by engine %s, because %s", self->table.name,
              passed_over);
    return TN_OK;
}

static tn_status choose(engine *self, tn_device *device, const char *name, bool needs_id)
{
    const config_entry *entry = config_find(device->runtime->settings.sections, "collectives");
    const char *path = name ? NULL : entry->path;
    name = name ? name : entry->value;
    if (same_word(name, "auto")) {
        return choose_first(self, device, needs_id);
    }
    const tn_collective_engine *own = device->hardware->plugin->collectives;
    bool has_own = own && TN_HAS_FIELD(own, tn_collective_engine, name) && own->name;
    if (has_own && same_word(name, own->name)) {
        return start_own(self, device, needs_id);
    }
    self->table.name = NULL;
    tn_status status = start_library(self, device, name, path, needs_id);
    if (status != TN_OK && !path && !self->table.name) {
        error_set(status, "%s; device %s %s%s", tn_last_error(), device->name,
                  has_own ? "has the engine " : why_no_engine(device), has_own ? own->name : "");
    }
    return status;
}

tn_status engine_choose(engine *self, tn_device *device, const char *name, bool needs_id)
{
    TRY(device_check(device));
    saved_error earlier = error_suspend();
    tn_status status = choose(self, device, name, needs_id);
    error_resume(earlier, status == TN_OK);
    return status;
}

tn_status engine_make_id(const engine *self, tn_communicator_id *id)
{
    uint32_t serial = error_serial();
    *id = (tn_communicator_id){{0}};
    return engine_result(self, self->table.make_id(engine_context(self), id), serial);
}
