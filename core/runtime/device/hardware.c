#include "runtime/device/hardware.h"
#include "base/error.h"
#include "base/sized.h"
#include "runtime/loader/plugin_table.h"

#include <stdlib.h>

enum { DLPACK_CPU = 1 };

static tn_status read_streams(tn_stream_backend *ours, const tn_plugin *plugin)
{
    if (!plugin->streams) {
        return TN_OK;
    }
    sized_read(ours, sizeof *ours, plugin->streams);
    if (!ours->create_event || !ours->destroy_event || !ours->record_event || !ours->wait_event ||
        !ours->sync_event || !ours->query_event || !plugin_opens_streams(plugin)) {
        return fail(TN_ERR_PLUGIN,
                    "a plugin with `streams` needs that table's size and its six functions for "
                    "events, and also open_stream, close_stream and sync");
    }
    int pinned = !!ours->allocate_pinned + !!ours->free_pinned + !!ours->upload_pinned +
                 !!ours->download_pinned;
    return pinned % 4 == 0 ? TN_OK
                           : fail(TN_ERR_PLUGIN,
                                  "the plugin has %d of the four functions for "
                                  "pinned memory; it needs all or none",
                                  pinned);
}

hardware *hardware_open(const tn_plugin *plugin, void *instance, int32_t index,
                        const tn_device_desc *desc, tn_precision precision, refcounted *owner)
{
    hardware *self = calloc(1, sizeof *self);
    if (!self) {
        return fail_null(TN_ERR_OUT_OF_MEMORY, "no host memory is left to open a device");
    }
    self->plugin = plugin;
    self->owner = owner;
    self->context = (tn_context){
        .size = sizeof(tn_context), .index = index, .instance = instance, .precision = precision};
    self->desc = *desc;
    if (desc->host_memory && desc->dlpack_type == 0) {
        self->desc.dlpack_type = DLPACK_CPU;
    }
    if (read_streams(&self->streams, plugin) != TN_OK) {
        free(self);
        return NULL;
    }
    uint32_t serial = error_serial();
    tn_status status = plugin->open_device(instance, index, &self->context.device);
    if (status != TN_OK) {
        plugin_failure(status, serial);
        free(self);
        return NULL;
    }
    lock_init(&self->ledger.lock, LOCK_LEDGER, NULL);
    attachments_init(&self->attachments);
    lock_init(&self->declarations_lock, LOCK_DECLARATIONS, NULL);
    lock_init(&self->order_lock, LOCK_ORDER, NULL);
    return self;
}

void hardware_close(hardware *self)
{
    self->plugin->close_device(self->context.instance, self->context.device);
    kernel_table_clear(&self->kernels);
    attachments_destroy(&self->attachments);
    lock_destroy(&self->ledger.lock);
    lock_destroy(&self->declarations_lock);
    lock_destroy(&self->order_lock);
    free(self->lost_reason);
    free(self);
}
