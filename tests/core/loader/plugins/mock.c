/* A plugin whose keys say how it behaves: `devices` (a count), `fault`, `stuck` (the index of a
 * device that does not open), `loud` and `model`. */
#include "mock.h"
#include "plain_table.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const tn_host *host;
static tn_plugin plain;
static mock_counts counts;

enum { NONE, NO_DRIVER, SILENT, BAD_STATUS, NAMELESS, EARLY, ENDLESS, CRASH, FORGET };

typedef struct mock {
    int64_t devices, stuck;
    int32_t fault;
    const char *model;
    const char *uuids; /* with spaces between them */
} mock;

static tn_status read_options(tn_backend *backend, mock *self)
{
    static const char *const faults[] = {"none",  "no_driver", "silent", "bad_status", "nameless",
                                         "early", "endless",   "crash",  "forget",     NULL};
    bool loud = false;
    if (host->option_int(backend, "devices", 0, 8, &self->devices) != TN_OK ||
        host->option_int(backend, "stuck", 0, 8, &self->stuck) != TN_OK ||
        host->option_choice(backend, "fault", faults, &self->fault) != TN_OK ||
        host->option_bool(backend, "loud", &loud) != TN_OK) {
        return TN_ERR_CONFIG;
    }
    self->uuids = host->option(backend, "uuids");
    self->model = host->option(backend, "model");
    if (self->model && !*self->model) {
        return host->reject_option(backend, "model", "a model has at least %d letter", 1);
    }
    host->log(backend, loud ? TN_LOG_WARN : TN_LOG_INFO, "hello %d", 42);
    return TN_OK;
}

static tn_status create(tn_backend *backend, void **instance)
{
    mock self = {.devices = 1, .stuck = -1};
    tn_status status = read_options(backend, &self);
    if (status == TN_OK && self.fault == EARLY) {
        status = plain.list_devices(NULL, backend);
    }
    if (status != TN_OK || !(*instance = malloc(sizeof self))) {
        return status != TN_OK ? status : TN_ERR_OUT_OF_MEMORY;
    }
    *(mock *)*instance = self;
    counts.creations++;
    counts.instances++;
    return TN_OK;
}

static void destroy(void *instance)
{
    counts.instances--;
    free(instance);
}

static tn_status list_devices(void *instance, tn_backend *backend)
{
    const mock *self = instance;
    if (self->fault == NO_DRIVER) {
        return host->fail(TN_ERR_NO_DEVICE, "the mock driver is not installed");
    }
    if (self->fault == SILENT || self->fault == BAD_STATUS) {
        return self->fault == SILENT ? TN_ERR_IO : (tn_status)-77;
    }
    const char *given = self->uuids;
    for (int i = 0; i < (self->fault == ENDLESS ? 1025 : self->devices); i++) {
        char uuid[48];
        int length = 0;
        if (given && sscanf(given, "%47s%n", uuid, &length) == 1) {
            given += length;
        } else {
            snprintf(uuid, sizeof uuid, "GPU-Ab-%d", i);
        }
        const char *name = self->model ? self->model : "Mock";
        /* The status is ignored, as a careless plugin would. */
        host->add_device(backend, &(tn_device_desc){.size = sizeof(tn_device_desc),
                                                    .model = self->fault == NAMELESS ? NULL : name,
                                                    .uuid = uuid});
    }
    return TN_OK;
}

static tn_status open_device(void *instance, int32_t index, void **device)
{
    const mock *self = instance;
    if (self->fault == CRASH) {
        abort();
    }
    if (index == self->stuck) {
        return host->fail(TN_ERR_NO_DEVICE, "another process has it");
    }
    *device = instance;
    counts.devices++;
    return TN_OK;
}

static void close_device(void *instance, void *device)
{
    (void)instance, (void)device;
    counts.devices--;
}

static tn_status allocate(const tn_context *at, const tn_allocation *request, void **buffer)
{
    tn_status status = plain.allocate(at, request, buffer);
    counts.buffers += status == TN_OK;
    return status;
}

static void release(const tn_context *at, void *buffer, size_t bytes)
{
    counts.buffers--;
    plain.free(at, buffer, bytes);
}

static tn_status download(const tn_context *at, void *buffer, size_t offset, void *to, size_t bytes)
{
    return ((mock *)at->instance)->fault == FORGET ? TN_OK
                                                   : plain.download(at, buffer, offset, to, bytes);
}

static const void *extension(void *instance, const char *name)
{
    (void)instance;
    return strcmp(name, "mock.counts") == 0 ? &counts : NULL;
}

const tn_plugin *tn_plugin_entry(uint32_t host_abi, const tn_host *services)
{
    (void)host_abi;
    static tn_plugin table;
    host = services;
    table = plain = plain_table(services);
    table.description = "Mock 1.0";
    table.create = create;
    table.destroy = destroy;
    table.list_devices = list_devices;
    table.open_device = open_device;
    table.close_device = close_device;
    table.allocate = allocate;
    table.free = release;
    table.download = download;
    table.extension = extension;
    counts.entries++;
    return &table;
}
