using tenon::host;

struct memory {
    static tn_status list_devices(void * /* instance */, tn_backend *backend)
    {
        const tn_device_desc device = {.size = sizeof device, .model = "@NAME@ device"};
        return host->add_device(backend, &device);
    }

    static tn_status allocate(const tn_context * /* at */, const tn_allocation *request,
                              void **buffer)
    {
        *buffer = std::aligned_alloc(request->alignment, request->bytes);
        return *buffer ? TN_OK : host->fail(TN_ERR_OUT_OF_MEMORY, "the device's memory is full");
    }

    static void free(const tn_context * /* at */, void *buffer, size_t /* bytes */)
    {
        std::free(buffer);
    }

    static tn_status upload(const tn_context * /* at */, void *buffer, size_t offset,
                            const void *from, size_t bytes)
    {
        std::memcpy(static_cast<char *>(buffer) + offset, from, bytes);
        return TN_OK;
    }

    static tn_status download(const tn_context * /* at */, void *buffer, size_t offset, void *to,
                              size_t bytes)
    {
        std::memcpy(to, static_cast<const char *>(buffer) + offset, bytes);
        return TN_OK;
    }
};

std::span<float> floats(const tn_operand *operand)
{
    return {static_cast<float *>(tn_operand_data(operand)), static_cast<size_t>(operand->count)};
}
