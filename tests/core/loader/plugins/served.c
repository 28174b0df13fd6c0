/* A plugin that uses every service, and tells what it got: in its device's model, by its extension,
 * and at the end of its life on stdout. */
#include "plain_table.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tenon/plugin_services.h>
#include <unistd.h>

static const tn_host *host;

typedef struct served {
    tn_backend *backend;
    const char *firmware, *label;
    bool absent, slow_exit;
    int64_t lanes;
} served;

static void say(const char *what, const char *label)
{
    dprintf(STDOUT_FILENO, "%s%s\n", what, label);
}

/* A C++ static's destructor is registered in just this way. */
static void end_early_static(void)
{
    say("early static", "");
}

static void end_late_static(void)
{
    say("late static", "");
}

static void mark(const served *self, const char *name)
{
    host->services->add_trace_event(
        self->backend, &(tn_trace_event){.size = sizeof(tn_trace_event), .name = name});
}

static tn_status create(tn_backend *backend, void **instance)
{
    served read = {.backend = backend, .firmware = "/default.bin", .lanes = 4};
    int64_t unset = -1;
    int32_t mode = 1;
    host->services->describe_option(backend, "lanes", NULL, "how many\nlanes");
    host->services->describe_option(backend, "later", "whatever fits", NULL);
    read.label = host->option(backend, "label");
    if (host->services->option_path(backend, "firmware", &read.firmware) != TN_OK ||
        host->option_int(backend, "lanes", 1, 8, &read.lanes) != TN_OK ||
        host->option_int(backend, "spare", 0, 9, &unset) != TN_OK ||
        host->option_int(backend, "spare", 0, 9, &unset) != TN_OK ||
        host->option_choice(backend, "mode", (const char *[]){"fast", "safe", NULL}, &mode) ||
        host->option_bool(backend, "slow_exit", &read.slow_exit) != TN_OK ||
        host->option_bool(backend, "absent", &read.absent) != TN_OK) {
        return TN_ERR_CONFIG;
    }
    if (!(*instance = malloc(sizeof read))) {
        return TN_ERR_OUT_OF_MEMORY;
    }
    *(served *)*instance = read;
    mark(&read, "create");
    return read.label && atexit(end_early_static) != 0 ? TN_ERR_OUT_OF_MEMORY : TN_OK;
}

static tn_status list_devices(void *instance, tn_backend *backend)
{
    const served *self = instance;
    tn_device_desc device = {.size = sizeof device, .model = self->firmware};
    return self->absent ? host->fail(TN_ERR_NO_DEVICE, "no card is plugged in")
                        : host->add_device(backend, &device);
}

static void *mark_from_own_thread(void *instance)
{
    mark(instance, "own thread");
    return NULL;
}

static tn_status open_device(void *instance, int32_t index, void **device)
{
    const served *self = instance;
    pthread_t thread = 0;
    (void)index, (void)device;
    if (pthread_create(&thread, NULL, mark_from_own_thread, instance) != 0 ||
        pthread_join(thread, NULL) != 0 || (self->label && atexit(end_late_static) != 0)) {
        return TN_ERR_OUT_OF_MEMORY;
    }
    return TN_OK;
}

static void at_exit(void *instance)
{
    const served *self = instance;
    if (self->slow_exit) {
        say("exit begins ", self->label);
        close(STDIN_FILENO); /* a sign for the program's other thread */
        usleep(200000);
    }
    mark(self, "exit");
    if (self->label) {
        say("exit ", self->label);
    }
}

static void destroy(void *instance)
{
    served *self = instance;
    mark(self, "destroy");
    if (self->label) {
        say("destroy ", self->label);
    }
    free(self);
}

static const void *extension(void *instance, const char *name)
{
    (void)instance;
    return strcmp(name, "served.services") == 0 ? host->services : NULL;
}

const tn_plugin *tn_plugin_entry(uint32_t host_abi, const tn_host *services)
{
    static tn_plugin plugin;
    (void)host_abi;
    host = services;
    plugin = plain_table(services);
    plugin.create = create;
    plugin.list_devices = list_devices;
    plugin.open_device = open_device;
    plugin.at_exit = at_exit;
    plugin.destroy = destroy;
    plugin.extension = extension;
    return &plugin;
}
