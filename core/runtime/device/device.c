#include "runtime/device/device.h"
#include "base/error.h"
#include "base/sized.h"
#include "runtime/device/twin.h"
#include "runtime/loader/isolation.h"

#include <stdio.h>
#include <stdlib.h>

tn_device *device_new(const tn_device *fields, const char *backend_name)
{
    size_t name_bytes = strlen(backend_name) + sizeof ":2147483647/2147483647";
    tn_device *device = malloc(sizeof *device + name_bytes);
    if (!device) {
        return fail_null(TN_ERR_OUT_OF_MEMORY, "no host memory is left for a device of backend %s",
                         backend_name);
    }
    char *name = (char *)(device + 1);
    int32_t index = fields->hardware->context.index;
    if (fields->stream->number > 0) {
        snprintf(name, name_bytes, "%s:%d/%d", backend_name, index, fields->stream->number);
    } else {
        snprintf(name, name_bytes, "%s:%d", backend_name, index);
    }
    *device = *fields;
    device->name = name;
    device->plain = fields->plain ? fields->plain : device;
    return device;
}

void hardware_set_flag(hardware *on, unsigned flag, bool is_set)
{
    for (tn_device *each = on->first; each; each = each->next_view) {
        if (is_set) {
            atomic_fetch_or(&each->flags, flag);
        } else {
            atomic_fetch_and(&each->flags, ~flag);
        }
    }
}

const char *tn_device_name(const tn_device *device)
{
    return device ? device->name : null_handle_null(__func__);
}

tn_backend *tn_device_backend(const tn_device *device)
{
    return device ? device->backend : null_handle_null(__func__);
}

tn_status tn_device_describe(const tn_device *device, tn_device_info *info)
{
    if (!device) {
        return null_handle(__func__);
    }
    const tn_device_desc *desc = &device->hardware->desc;
    const isolation *isolated = device->hardware->isolation;
    tn_device_info ours = {.index = device->hardware->context.index,
                           .model = desc->model ? desc->model : "",
                           .uuid = desc->uuid ? desc->uuid : "",
                           .memory_bytes = desc->memory_bytes,
                           .host_memory = desc->host_memory,
                           .dlpack_type = desc->dlpack_type,
                           .dlpack_id = desc->dlpack_id,
                           .helper_process = isolated ? isolated->process : 0,
                           .maps_files = desc->host_memory || device->hardware->helper_maps_files};
    return sized_write(__func__, info, &ours, sizeof ours);
}
