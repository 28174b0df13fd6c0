/* The two functions by which ONNX Runtime loads the library, and the factory that they make. */
#include "provider/provider.h"

#include <stdlib.h>
#include <string.h>

TN_API OrtStatus *CreateEpFactories(const char *registered_name, const OrtApiBase *base,
                                    const OrtLogger *logger, OrtEpFactory **factories,
                                    size_t capacity, size_t *count);
TN_API OrtStatus *ReleaseEpFactory(OrtEpFactory *factory);

typedef struct provider_factory {
    OrtEpFactory factory; /* first, so that its address is this struct's */
    const OrtApi *api;
    long release;
} provider_factory;

static const char *get_name(const OrtEpFactory *factory)
{
    (void)factory;
    return PROVIDER_NAME;
}

static const char *get_vendor(const OrtEpFactory *factory)
{
    (void)factory;
    return "Tenon";
}

static uint32_t get_vendor_id(const OrtEpFactory *factory)
{
    (void)factory;
    return 0;
}

static const char *get_version(const OrtEpFactory *factory)
{
    (void)factory;
    return tn_version();
}

/* Tensors come and go in the host's memory, wherever Tenon computes. */
static OrtStatus *get_supported_devices(OrtEpFactory *factory,
                                        const OrtHardwareDevice *const *devices, size_t count,
                                        OrtEpDevice **results, size_t capacity, size_t *used)
{
    const OrtApi *api = ((const provider_factory *)factory)->api;
    *used = 0;
    for (size_t i = 0; i < count && capacity > 0; i++) {
        if (api->HardwareDevice_Type(devices[i]) == OrtHardwareDeviceType_CPU) {
            OrtStatus *status =
                api->GetEpApi()->CreateEpDevice(factory, devices[i], NULL, NULL, &results[0]);
            *used = status ? 0 : 1;
            return status;
        }
    }
    return NULL;
}

static OrtStatus *create_provider(OrtEpFactory *factory, const OrtHardwareDevice *const *devices,
                                  const OrtKeyValuePairs *const *metadata, size_t count,
                                  const OrtSessionOptions *options, const OrtLogger *logger,
                                  OrtEp **result)
{
    (void)devices;
    (void)metadata;
    (void)count;
    (void)logger;
    const provider_factory *self = (const provider_factory *)factory;
    *result = NULL;
    return to_ort_status(self->api, provider_create(self->api, self->release, options, result));
}

static void release_provider(OrtEpFactory *factory, OrtEp *ep)
{
    (void)factory;
    provider_release(ep);
}

/* ONNX Runtime's own allocator and copies serve, and it has no stream to wait for. */
static OrtStatus *create_allocator(OrtEpFactory *factory, const OrtMemoryInfo *memory,
                                   const OrtKeyValuePairs *options, OrtAllocator **allocator)
{
    (void)factory;
    (void)memory;
    (void)options;
    *allocator = NULL;
    return NULL;
}

static OrtStatus *create_data_transfer(OrtEpFactory *factory, OrtDataTransferImpl **transfer)
{
    (void)factory;
    *transfer = NULL;
    return NULL;
}

static bool is_stream_aware(const OrtEpFactory *factory)
{
    (void)factory;
    return false;
}

/* The middle number of "1.23.2". */
static long release_of(const char *version)
{
    const char *dot = strchr(version, '.');
    return dot ? strtol(dot + 1, NULL, 10) : 0;
}

OrtStatus *CreateEpFactories(const char *registered_name, const OrtApiBase *base,
                             const OrtLogger *logger, OrtEpFactory **factories, size_t capacity,
                             size_t *count)
{
    (void)registered_name;
    (void)logger;
    const OrtApi *api = base->GetApi(PROVIDER_API_VERSION);
    if (!api) {
        /* An older one passes other arguments from the third on. Its first API has statuses. */
        return to_ort_status(base->GetApi(1),
                             unsupported("ONNX Runtime %s; 1.%d is the oldest",
                                         base->GetVersionString(), PROVIDER_API_VERSION));
    }
    *count = 0;
    if (capacity == 0) {
        return to_ort_status(api, fail(TN_ERR_INVALID_ARGUMENT, "expected room for one factory"));
    }
    provider_factory *self = malloc(sizeof *self);
    if (!self) {
        return to_ort_status(api, out_of_memory());
    }
    *self = (provider_factory){.factory = {.ort_version_supported = PROVIDER_API_VERSION,
                                           .GetName = get_name,
                                           .GetVendor = get_vendor,
                                           .GetVendorId = get_vendor_id,
                                           .GetVersion = get_version,
                                           .GetSupportedDevices = get_supported_devices,
                                           .CreateEp = create_provider,
                                           .ReleaseEp = release_provider,
                                           .CreateAllocator = create_allocator,
                                           .CreateDataTransfer = create_data_transfer,
                                           .IsStreamAware = is_stream_aware},
                               .api = api,
                               .release = release_of(base->GetVersionString())};
    factories[(*count)++] = &self->factory;
    return NULL;
}

OrtStatus *ReleaseEpFactory(OrtEpFactory *factory)
{
    free(factory);
    return NULL;
}
