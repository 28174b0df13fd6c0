#include "in_place.h"

#include <tenon/tenon.h>

/* A helper process needs the file itself. */
static bool can_map(const tn_device_info *device, const source *file)
{
    return device->host_memory || (device->maps_files && file->descriptor >= 0 && !file->snapshot);
}

bool can_use_in_place(const source *file, size_t offset, tn_dtype dtype, const tn_device *device)
{
    tn_device_info info = {.size = sizeof info};
    return file->mapping && offset % tn_dtype_bytes(dtype, 1) == 0 &&
           tn_device_describe(device, &info) == TN_OK && can_map(&info, file) &&
           tn_device_held_dtype(device, dtype) == dtype;
}

tn_tensor *frozen(tn_tensor *tensor)
{
    if (tensor && tn_freeze(tensor) != TN_OK) {
        tn_release(tensor);
        return NULL;
    }
    return tensor;
}

tn_tensor *tensor_on_buffer(const tn_buffer_desc *buffer, tn_device *device)
{
    tn_primitive *primitive = tn_primitive_wrap(device, buffer);
    if (!primitive) {
        if (buffer->deleter) {
            buffer->deleter(buffer->context);
        }
        return NULL;
    }
    tn_tensor *tensor =
        tn_from_primitive(primitive, tn_device_backend(device), tn_dtype_kind(buffer->dtype));
    if (!tensor) {
        tn_primitive_release(primitive);
    }
    return frozen(tensor);
}

tn_tensor *tensor_in_file(source *file, size_t offset, size_t bytes, tn_shape shape, tn_dtype dtype,
                          tn_device *device)
{
    tn_buffer_desc buffer = {.size = sizeof buffer,
                             .dtype = dtype,
                             .buffer = file->mapping + offset,
                             .bytes = bytes,
                             .shape = shape,
                             .read_only = true,
                             .deleter = source_release,
                             .context = file,
                             .page_out = source_page_out,
                             .file = &file->descriptor,
                             .file_offset = offset};
    source_retain(file);
    return tensor_on_buffer(&buffer, device);
}
