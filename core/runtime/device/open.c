#include "runtime/device/open.h"
#include "base/error.h"
#include "runtime/device/dtypes.h"
#include "runtime/device/twin.h"
#include "runtime/loader/backend.h"
#include "runtime/loader/plugin_table.h"
#include "runtime/stream/marks.h"
#include "runtime/stream/views.h"

#include <stdlib.h>

static tn_status read_kernels(tn_device *device)
{
    kernel_table *kernels = &device->hardware->kernels;
    uint32_t serial = error_serial();
    kernels->allowed = device->hardware->context.precision;
    kernels->open = true;
    tn_status status = device->hardware->plugin->list_kernels(&device->stream->context, device);
    kernels->open = false;
    status = kernels->defect != TN_OK ? kernels->defect : status;
    return status == TN_OK ? TN_OK : plugin_failure(status, serial);
}

static tn_status read_graphs(tn_device *device)
{
    hardware *on = device->hardware;
    TRY(graph_backend_read(&on->graphs, on->plugin, &device->stream->context));
    dtypes_read(device);
    return graph_kernels_add(device);
}

tn_device *device_open(tn_backend *backend, int32_t index, const tn_device_desc *desc,
                       tn_precision precision, unsigned layers, refcounted *owner)
{
    tn_device fields = {.flags = layers, .backend = backend, .runtime = backend->runtime};
    fields.hardware =
        hardware_open(&backend->plugin, backend->instance, index, desc, precision, owner);
    if (!fields.hardware) {
        return NULL;
    }
    fields.stream = stream_open(fields.hardware, NULL);
    tn_device *device = fields.stream ? device_new(&fields, backend->name) : NULL;
    fields.hardware->first = device;
    if (device && read_kernels(device) == TN_OK && read_graphs(device) == TN_OK) {
        dtypes_settle(device);
        return device;
    }
    if (device) {
        graph_kernels_close(device);
    }
    if (fields.stream) {
        stream_close(fields.stream, fields.hardware);
    }
    hardware_close(fields.hardware);
    free(device);
    return NULL;
}

void device_close(tn_device *device)
{
    graph_kernels_close(device);
    device_close_views(device);
    marks_free_spare(device);
    stream_close(device->stream, device->hardware);
    hardware_close(device->hardware);
    device_free_twins(device);
    free(device);
}
