/* Two devices whose memory is not the host's, with the DLPack type of the key `dlpack_type`. The
 * keys `shared_type` and `addresses` set the fields of 1.1. An upload reaches its buffer at once,
 * and is counted as pending until the next sync. */
#include <stdlib.h>
#include <string.h>
#include <tenon/plugin.h>

static const tn_host *host;
static int pending;

static tn_status list_devices(void *instance __attribute__((unused)), tn_backend *backend)
{
    int64_t type = 0, shared_type = 0, addresses = 0;
    tn_status status = host->option_int(backend, "dlpack_type", 0, 100, &type);
    status = status ? status : host->option_int(backend, "shared_type", 0, 100, &shared_type);
    status = status ? status : host->option_int(backend, "addresses", 0, 1, &addresses);
    for (int32_t index = 0; index < 2 && status == TN_OK; index++) {
        tn_device_desc card = {.size = sizeof card,
                               .model = "Card",
                               .dlpack_type = (int32_t)type,
                               .dlpack_id = index,
                               .dlpack_shared_type = (int32_t)shared_type,
                               .device_addresses = addresses};
        status = host->add_device(backend, &card);
    }
    return status;
}

#define ANY_CONTEXT const tn_context *at __attribute__((unused))

static tn_status allocate(ANY_CONTEXT, const tn_allocation *request, void **buffer)
{
    *buffer = malloc(request->bytes);
    return *buffer ? TN_OK : host->fail(TN_ERR_OUT_OF_MEMORY, "malloc failed");
}

static void release(ANY_CONTEXT, void *buffer, size_t bytes __attribute__((unused)))
{
    free(buffer);
}

static tn_status upload(ANY_CONTEXT, void *buffer, size_t offset, const void *from, size_t bytes)
{
    memcpy((char *)buffer + offset, from, bytes);
    pending++;
    return TN_OK;
}

static tn_status download(ANY_CONTEXT, void *buffer, size_t offset, void *to, size_t bytes)
{
    memcpy(to, (char *)buffer + offset, bytes);
    return TN_OK;
}

static tn_status sync_card(ANY_CONTEXT)
{
    pending = 0;
    return TN_OK;
}

static const void *extension(void *instance __attribute__((unused)), const char *name)
{
    return strcmp(name, "card.pending") == 0 ? &pending : NULL;
}

const tn_plugin *tn_plugin_entry(uint32_t host_abi __attribute__((unused)), const tn_host *services)
{
    static const tn_plugin plugin = {.size = sizeof plugin,
                                     .abi = TN_ABI_VERSION,
                                     .list_devices = list_devices,
                                     .allocate = allocate,
                                     .free = release,
                                     .upload = upload,
                                     .download = download,
                                     .sync = sync_card,
                                     .extension = extension};
    host = services;
    return &plugin;
}
