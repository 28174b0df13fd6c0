#include "runtime/device/device.h"
#include "base/dtype.h"
#include "base/sized.h"
#include "runtime/device/twin.h"
#include "runtime/loader/plugin_table.h"
#include "runtime/runtime.h"

#include <stdio.h>
#include <stdlib.h>

enum { DLPACK_CPU = 1, ALL_USAGES = TN_USAGE_STORAGE | TN_USAGE_ARITHMETIC | TN_USAGE_ACCELERATED };

static void read_usages(tn_device *device)
{
    for (tn_dtype dtype = 1; dtype_is_plain(dtype); dtype++) {
        uint32_t usage = device->plugin->dtype_usage(&device->context, dtype);
        device->usages[dtype] = usage == USAGE_AS_HOST ? usage : usage & ALL_USAGES;
        device->stored |= usage & TN_USAGE_STORAGE ? TN_DTYPE_BIT(dtype) : 0;
    }
}

static tn_status read_kernels(tn_device *device)
{
    uint32_t serial = error_serial();
    device->kernels.open = true;
    tn_status status = device->plugin->list_kernels(&device->context, device);
    device->kernels.open = false;
    status = device->kernels.defect != TN_OK ? device->kernels.defect : status;
    return status == TN_OK ? TN_OK : plugin_failure(status, serial);
}

static tn_status start(tn_device *device)
{
    const tn_plugin *plugin = device->plugin;
    tn_context *at = &device->context;
    uint32_t serial = error_serial();
    tn_status status = plugin->open_device(at->instance, at->index, &at->device);
    if (status != TN_OK) {
        return plugin_failure(status, serial);
    }
    status = plugin->open_stream(at->device, &at->stream);
    if (status != TN_OK) {
        status = plugin_failure(status, serial);
    } else if ((status = read_kernels(device)) != TN_OK) {
        plugin->close_stream(at->device, at->stream);
    }
    if (status != TN_OK) {
        plugin->close_device(at->instance, at->device);
        return status;
    }
    read_usages(device);
    return TN_OK;
}

static void free_device(tn_device *device)
{
    kernel_table_clear(&device->kernels);
    device_forget_failures(device);
    device_free_twins(device);
    free(device->name);
    free(device);
}

tn_device *device_open(tn_backend *backend, int32_t index, const tn_device_desc *desc)
{
    char *name = NULL;
    tn_device *device = aligned_alloc(_Alignof(tn_device), sizeof *device);
    if (!device || asprintf(&name, "%s:%d", backend->name, index) < 0) {
        free(device);
        return fail_null(TN_ERR_OUT_OF_MEMORY, "no host memory is left to open a device");
    }
    memset(device, 0, sizeof *device);
    device->flags = runtime_layers(backend->runtime);
    device->plain = device;
    device->context =
        (tn_context){.size = sizeof(tn_context), .index = index, .instance = backend->instance};
    device->plugin = &backend->plugin;
    device->backend = backend;
    device->runtime = backend->runtime;
    device->name = name;
    device->desc = *desc;
    if (desc->host_memory && desc->dlpack_type == 0) {
        device->desc.dlpack_type = DLPACK_CPU;
    }
    if (start(device) != TN_OK) {
        free_device(device);
        return NULL;
    }
    cache_init(&device->cache);
    return device;
}

void device_close(tn_device *device)
{
    const tn_context *at = &device->context;
    device->plugin->close_stream(at->device, at->stream);
    device->plugin->close_device(at->instance, at->device);
    cache_destroy(&device->cache);
    free_device(device);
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
    const tn_device_desc *desc = &device->plain->desc;
    tn_device_info ours = {.index = device->plain->context.index,
                           .model = desc->model ? desc->model : "",
                           .uuid = desc->uuid ? desc->uuid : "",
                           .memory_bytes = desc->memory_bytes,
                           .host_memory = desc->host_memory,
                           .dlpack_type = desc->dlpack_type,
                           .dlpack_id = desc->dlpack_id};
    return sized_write(__func__, info, &ours, sizeof ours);
}

/* Where no host backend says more: any bytes can be stored, and kernels are arithmetic. */
static uint32_t usage_from_kernels(const tn_device *device, tn_dtype dtype)
{
    for (tn_op op = 1; op < TN_OP_COUNT && dtype_in(dtype, TN_DTYPES_ORDERED); op++) {
        if (op != TN_OP_ASSIGN && op != TN_OP_CAST && device->kernels.first[op][dtype]) {
            return TN_USAGE_STORAGE | TN_USAGE_ARITHMETIC;
        }
    }
    return TN_USAGE_STORAGE;
}

uint32_t tn_device_dtype_usage(tn_device *device, tn_dtype dtype)
{
    if (!device) {
        error_null_handle(__func__);
        return TN_USAGE_NONE;
    }
    device = device->plain;
    if (dtype == TN_QFLOAT) { /* its values are stored as bytes */
        return dtype_in(TN_U8, device->stored) ? TN_USAGE_STORAGE : TN_USAGE_NONE;
    }
    if (!dtype_is_plain(dtype)) {
        return TN_USAGE_NONE;
    }
    if (device->usages[dtype] == USAGE_AS_HOST) {
        saved_error earlier = error_suspend();
        tn_device *host = runtime_host_device(device->runtime);
        error_resume(earlier, true);
        device = host ? host : device;
    }
    return device->usages[dtype] == USAGE_AS_HOST ? usage_from_kernels(device, dtype)
                                                  : device->usages[dtype];
}

tn_status device_check_storage(const tn_device *device, tn_dtype dtype)
{
    TRY(dtype_check_plain(dtype));
    if (!dtype_in(dtype, device->plain->stored)) {
        return fail(TN_ERR_UNSUPPORTED_DTYPE,
                    "device %s cannot store dtype %s; use another dtype or device", device->name,
                    tn_dtype_name(dtype));
    }
    return TN_OK;
}
