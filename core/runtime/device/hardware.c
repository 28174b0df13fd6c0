#include "runtime/device/hardware.h"
#include "base/error.h"
#include "runtime/loader/plugin_table.h"

#include <stdlib.h>

enum { DLPACK_CPU = 1 };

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
    return self;
}

void hardware_close(hardware *self)
{
    self->plugin->close_device(self->context.instance, self->context.device);
    kernel_table_clear(&self->kernels);
    attachments_destroy(&self->attachments);
    lock_destroy(&self->ledger.lock);
    lock_destroy(&self->declarations_lock);
    free(self->lost_reason);
    free(self);
}
