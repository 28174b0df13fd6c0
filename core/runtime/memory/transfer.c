#include "runtime/memory/transfer.h"
#include "base/error.h"
#include "runtime/device/health.h"

#include <stdlib.h>

tn_status transfer_upload(device_address to, const void *from, size_t bytes)
{
    tn_device *device = to.device;
    TRY(device_check(device));
    const tn_context *at = &device->stream->context;
    return bytes ? PLUGIN_CALL(device, device->hardware->plugin->upload(at, to.buffer, to.offset,
                                                                        from, bytes))
                 : TN_OK;
}

tn_status transfer_download(void *to, device_address from, size_t bytes)
{
    tn_device *device = from.device;
    TRY(device_check(device));
    const tn_context *at = &device->stream->context;
    return bytes ? PLUGIN_CALL(device, device->hardware->plugin->download(at, from.buffer,
                                                                          from.offset, to, bytes))
                 : TN_OK;
}

void *staging_new(size_t bytes)
{
    bytes = bytes < STAGING_BYTES ? bytes : STAGING_BYTES;
    void *staging = malloc(bytes ? bytes : 1);
    return staging ? staging
                   : fail_null(TN_ERR_OUT_OF_MEMORY, "no host memory is left to stage %zu bytes",
                               bytes);
}

static tn_status copy_staged(device_address to, device_address from, size_t bytes)
{
    void *staging = staging_new(bytes);
    tn_status status = staging ? TN_OK : failed();
    while (bytes > 0 && status == TN_OK) {
        size_t chunk = bytes < STAGING_BYTES ? bytes : STAGING_BYTES;
        status = transfer_download(staging, from, chunk);
        if (status == TN_OK) {
            status = transfer_upload(to, staging, chunk);
        }
        from.offset += chunk;
        to.offset += chunk;
        bytes -= chunk;
    }
    free(staging);
    return status;
}

tn_status transfer_copy(device_address to, device_address from, size_t bytes)
{
    TRY(device_check(from.device));
    TRY(device_check(to.device));
    if (bytes == 0) {
        return TN_OK;
    }
    if (to.device->backend == from.device->backend) {
        uint32_t serial = error_serial();
        tn_status status = to.device->hardware->plugin->copy(
            &to.device->stream->context, to.buffer, to.offset, &from.device->stream->context,
            from.buffer, from.offset, bytes);
        if (status != TN_DECLINED) {
            return status == TN_OK ? TN_OK : device_failure(to.device, status, serial);
        }
    }
    if (device_has_host_memory(from.device)) {
        TRY(tn_device_sync(from.device));
        return transfer_upload(to, (char *)from.buffer + from.offset, bytes);
    }
    if (device_has_host_memory(to.device)) {
        TRY(tn_device_sync(to.device)); /* earlier work may still use the buffer */
        return transfer_download((char *)to.buffer + to.offset, from, bytes);
    }
    return copy_staged(to, from, bytes);
}
