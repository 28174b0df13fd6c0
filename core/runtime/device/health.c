#include "runtime/device/health.h"
#include "base/error.h"
#include "runtime/loader/plugin_table.h"

#include <stdlib.h>
#include <string.h>

static hardware no_hardware;

tn_device released_device = {
    .flags = DEVICE_RELEASED, .hardware = &no_hardware, .plain = &released_device, .name = "none"};

void device_mark_lost(tn_device *device, const char *reason)
{
    char *copy = strdup(reason);
    if (!atomic_compare_exchange_strong(&device->hardware->lost_reason, &(char *){NULL}, copy)) {
        free(copy);
    }
    hardware_set_flag(device->hardware, DEVICE_LOST, true);
}

tn_status device_failure(tn_device *device, tn_status status, uint32_t serial)
{
    status = plugin_failure(status, serial);
    if (status == TN_ERR_DEVICE_LOST) {
        device_mark_lost(device, tn_last_error());
    }
    /* A kernel passes on the failure of its scratch, which names the device already. */
    if (!strstr(tn_last_error(), device->name)) {
        error_prefix("%s", device->name);
    }
    return status;
}

static COLD tn_status report(tn_device *device)
{
    TRY(device_check_not_released(device));
    if (device_is_lost(device)) {
        const char *reason = atomic_load(&device->hardware->lost_reason);
        return fail(TN_ERR_DEVICE_LOST, "device %s was lost earlier (%s); open a new runtime",
                    device->name, reason ? reason : "no reason was kept");
    }
    atomic_fetch_and(&device->flags, ~(unsigned)DEVICE_FAILED);
    queued_failure *queued = atomic_exchange(&device->stream->unreported, NULL);
    tn_status status = queued ? queued->status : TN_OK;
    if (queued) {
        error_set(status, "earlier work failed: %s", queued->message);
    }
    free(queued);
    return status;
}

tn_status device_check(tn_device *device)
{
    return UNLIKELY(device_flags(device) & (DEVICE_LOST | DEVICE_FAILED | DEVICE_RELEASED))
               ? report(device)
               : TN_OK;
}

static tn_status sync_stream(tn_device *device)
{
    return PLUGIN_CALL(device, device->hardware->plugin->sync(&device->stream->context));
}

tn_status tn_device_sync(tn_device *device)
{
    if (!device) {
        return null_handle(__func__);
    }
    TRY(device_check(device->plain));
    return sync_stream(device->plain);
}

void device_keep_failure(tn_device *device, tn_status status)
{
    size_t bytes = strlen(tn_last_error()) + 1;
    queued_failure *queued = status == TN_OK ? NULL : malloc(sizeof *queued + bytes);
    if (queued) {
        queued->status = status;
        memcpy(queued->message, tn_last_error(), bytes);
        free(atomic_exchange(&device->stream->unreported, queued));
        atomic_fetch_or(&device->flags, DEVICE_FAILED);
    }
}

void device_sync_quietly(tn_device *device)
{
    saved_error earlier = error_suspend();
    device_keep_failure(device, device_is_lost(device) ? TN_OK : sync_stream(device));
    error_resume(earlier, true);
}
