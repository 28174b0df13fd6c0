static const tn_host *host;

static tn_status list_devices(void *instance, tn_backend *backend)
{
    (void)instance;
    tn_device_desc device = {.size = sizeof device, .model = "@NAME@ device"};
    return host->add_device(backend, &device);
}

static tn_status allocate(const tn_context *at, const tn_allocation *request, void **buffer)
{
    (void)at;
    *buffer = aligned_alloc(request->alignment, request->bytes);
    return *buffer ? TN_OK : host->fail(TN_ERR_OUT_OF_MEMORY, "the device's memory is full");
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
    memcpy(to, (const char *)buffer + offset, bytes);
    return TN_OK;
}
