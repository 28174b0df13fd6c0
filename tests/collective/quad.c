/* A backend of four devices without kernels, whose own engine works on their buffers. */
#include "engine.h"

#include <stdlib.h>
#include <string.h>

static tn_status list_four(void *instance, tn_backend *backend)
{
    const tn_device_desc card = {.size = sizeof card, .model = "Quad"};
    tn_status status = TN_OK;
    (void)instance;
    for (int i = 0; i < 4 && status == TN_OK; i++) {
        status = host->add_device(backend, &card);
    }
    return status;
}

static tn_status take(const tn_context *at, const tn_allocation *wanted, void **memory)
{
    (void)at;
    return (*memory = calloc(1, wanted->bytes)) ? TN_OK
                                                : host->fail(TN_ERR_OUT_OF_MEMORY, "it is full");
}

static void give_back(const tn_context *at, void *memory, size_t length)
{
    (void)at, (void)length;
    free(memory);
}

static tn_status put(const tn_context *at, void *memory, size_t start, const void *data,
                     size_t length)
{
    (void)at;
    memmove((char *)memory + start, data, length);
    return TN_OK;
}

static tn_status get(const tn_context *at, void *memory, size_t start, void *data, size_t length)
{
    return put(at, data, 0, (char *)memory + start, length);
}

const tn_plugin *tn_plugin_entry(uint32_t host_abi, const tn_host *services)
{
    static const tn_plugin plugin = {.size = sizeof plugin,
                                     .abi = TN_ABI_VERSION,
                                     .collectives = &threads_engine,
                                     .list_devices = list_four,
                                     .allocate = take,
                                     .free = give_back,
                                     .upload = put,
                                     .download = get};
    (void)host_abi;
    host = services;
    return &plugin;
}
