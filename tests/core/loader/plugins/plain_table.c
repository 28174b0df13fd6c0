#include "plain_table.h"

#include <stdlib.h>
#include <string.h>

static const tn_host *host;

static tn_status list_one(void *instance, tn_backend *backend)
{
    (void)instance;
    return host->add_device(backend, &(tn_device_desc){sizeof(tn_device_desc), .model = "Plain"});
}

static tn_status take(const tn_context *at, const tn_allocation *request, void **buffer)
{
    (void)at;
    return posix_memalign(buffer, request->alignment, request->bytes) ? TN_ERR_OUT_OF_MEMORY
                                                                      : TN_OK;
}

static void give_back(const tn_context *at, void *buffer, size_t bytes)
{
    (void)at, (void)bytes;
    free(buffer);
}

static tn_status put(const tn_context *at, void *buffer, size_t offset, const void *from,
                     size_t bytes)
{
    (void)at;
    memcpy((char *)buffer + offset, from, bytes);
    return TN_OK;
}

static tn_status get(const tn_context *at, void *buffer, size_t offset, void *to, size_t bytes)
{
    return put(at, to, 0, (char *)buffer + offset, bytes);
}

tn_plugin plain_table(const tn_host *services)
{
    host = services;
    return (tn_plugin){.size = sizeof(tn_plugin),
                       .abi = TN_ABI_VERSION,
                       .list_devices = list_one,
                       .allocate = take,
                       .free = give_back,
                       .upload = put,
                       .download = get};
}
