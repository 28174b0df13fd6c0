#include "planted.h"

#include <string.h>

static const bug none = {"none"};
static const bug *planted = &none;

static const bug *find_bug(const char *name)
{
    const bug *const tables[] = {elementwise_bugs, image_bugs,   line_bugs,
                                 memory_bugs,      product_bugs, state_bugs};
    for (size_t i = 0; i < sizeof tables / sizeof(void *); i++) {
        for (const bug *row = tables[i]; row->name; row++) {
            if (strcmp(row->name, name) == 0) {
                return row;
            }
        }
    }
    return NULL;
}

static tn_status list_devices(void *instance, tn_backend *backend)
{
    (void)instance;
    const char *name = host->option(backend, "bug");
    planted = name ? find_bug(name) : &none;
    if (!planted) {
        return host->reject_option(backend, "bug", "there is no such bug");
    }
    const tn_device_desc device = {
        .size = sizeof device, .model = "Planted", .host_memory = planted->host_memory};
    TRY(host->add_device(backend, &device));
    return host->add_device(backend, &device);
}

static tn_status list_kernels(const tn_context *at, tn_device *device)
{
    (void)at;
    const tn_kernel kernel = {.size = sizeof kernel,
                              .op = planted->op,
                              .dtypes = planted->dtypes ? planted->dtypes : F32,
                              .to_dtypes = planted->to_dtypes,
                              .flags = planted->flags,
                              .function = planted->kernel};
    TRY(planted->kernel ? host->add_kernel(device, &kernel) : TN_OK);
    return plain_list_kernels(device, false, NULL);
}

static tn_status open_device(void *instance, int32_t index, void **device)
{
    (void)instance, (void)index, (void)device;
    if (planted->at_open) {
        planted->at_open();
    }
    return TN_OK;
}

static void close_device(void *instance, void *device)
{
    (void)instance, (void)device;
    if (planted->at_close) {
        planted->at_close();
    }
}

#define CHOSEN(slot) (planted->memory.slot ? planted->memory.slot : plain_plugin.slot)

static tn_status allocate(const tn_context *at, const tn_allocation *request, void **buffer)
{
    return CHOSEN(allocate)(at, request, buffer);
}

static void release(const tn_context *at, void *buffer, size_t bytes)
{
    CHOSEN(free)(at, buffer, bytes);
}

static tn_status upload(const tn_context *at, void *buffer, size_t offset, const void *from,
                        size_t bytes)
{
    return CHOSEN(upload)(at, buffer, offset, from, bytes);
}

static tn_status download(const tn_context *at, void *buffer, size_t offset, void *to, size_t bytes)
{
    return CHOSEN(download)(at, buffer, offset, to, bytes);
}

static tn_status copy(const tn_context *to, void *to_buffer, size_t to_offset,
                      const tn_context *from, void *from_buffer, size_t from_offset, size_t bytes)
{
    return CHOSEN(copy)(to, to_buffer, to_offset, from, from_buffer, from_offset, bytes);
}

static tn_status sync_stream(const tn_context *at)
{
    return planted->memory.sync ? planted->memory.sync(at) : TN_OK;
}

const tn_plugin *tn_plugin_entry(uint32_t host_abi, const tn_host *services)
{
    (void)host_abi;
    static const tn_plugin plugin = {
        .size = sizeof plugin,
        .abi = TN_ABI_VERSION,
        .list_devices = list_devices,
        .list_kernels = list_kernels,
        .open_device = open_device,
        .close_device = close_device,
        .allocate = allocate,
        .free = release,
        .upload = upload,
        .download = download,
        .copy = copy,
        .sync = sync_stream,
    };
    host = services;
    return &plugin;
}
