#include "plain.h"

#include <stdlib.h>
#include <string.h>

#define MEMORY_BYTES ((uint64_t)64 << 30)

const tn_host *host;

enum { KERNELS_ALL, KERNELS_BASIC };

/* An instance is the value of its key `kernels`. */
static tn_status create(tn_backend *backend, void **instance)
{
    static int32_t values[] = {KERNELS_ALL, KERNELS_BASIC};
    int32_t chosen = KERNELS_ALL;
    TRY(host->option_choice(backend, "kernels", (const char *[]){"all", "basic", NULL}, &chosen));
    *instance = &values[chosen];
    return TN_OK;
}

static tn_status list_devices(void *instance, tn_backend *backend)
{
    (void)instance;
    const tn_device_desc device = {.size = sizeof device, .model = "Plain loops"};
    TRY(host->add_device(backend, &device));
    return host->add_device(backend, &device);
}

static tn_status list_kernels(const tn_context *at, tn_device *device)
{
    return plain_list_kernels(device, *(const int32_t *)at->instance == KERNELS_BASIC, NULL);
}

static tn_status allocate(const tn_context *at, const tn_allocation *request, void **buffer)
{
    (void)at;
    bool fits = request->bytes <= MEMORY_BYTES;
    *buffer = fits ? aligned_alloc(request->alignment, request->bytes) : NULL;
    return *buffer ? TN_OK : host->fail(TN_ERR_OUT_OF_MEMORY, "the heap is full");
}

static void release(const tn_context *at, void *buffer, size_t bytes)
{
    (void)at, (void)bytes;
    free(buffer);
}

static tn_status upload(const tn_context *at, void *buffer, size_t offset, const void *from,
                        size_t bytes)
{
    (void)at;
    memcpy((char *)buffer + offset, from, bytes);
    return TN_OK;
}

static tn_status download(const tn_context *at, void *buffer, size_t offset, void *to, size_t bytes)
{
    (void)at;
    memcpy(to, (char *)buffer + offset, bytes);
    return TN_OK;
}

static tn_status copy(const tn_context *to, void *to_buffer, size_t to_offset,
                      const tn_context *from, void *from_buffer, size_t from_offset, size_t bytes)
{
    (void)from;
    return upload(to, to_buffer, to_offset, (char *)from_buffer + from_offset, bytes);
}

const tn_plugin plain_plugin = {
    .size = sizeof plain_plugin,
    .abi = TN_ABI_MAKE(1, 0),
    .description = "plain loops",
    .create = create,
    .list_devices = list_devices,
    .list_kernels = list_kernels,
    .allocate = allocate,
    .free = release,
    .upload = upload,
    .download = download,
    .copy = copy,
};
