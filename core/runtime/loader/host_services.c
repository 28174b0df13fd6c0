/* What a plugin can ask of the host. Its arguments are checked, since the plugin may be wrong. */
#include "runtime/loader/host_services.h"
#include "base/log.h"
#include "base/sized.h"
#include "base/text/spelling.h"
#include "runtime/device/contents.h"
#include "runtime/device/custom_ops.h"
#include "runtime/device/kernels.h"
#include "runtime/loader/loader.h"

#include <stdio.h>
#include <stdlib.h>

TN_PRINTF(3) static void host_log(tn_backend *backend, tn_log_level level, const char *format, ...)
{
    if (!backend || !format || level > backend->runtime->log_level) {
        return;
    }
    char *message = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&message, format, arguments);
    va_end(arguments);
    if (length >= 0) {
        log_write(backend->runtime->log_level, level, "%s: %s", backend->name, message);
        free(message);
    }
}

static tn_status copy_device(struct backend_loader *loader, const tn_device_desc *theirs)
{
    int32_t index = loader->device_count;
    if (!theirs || !TN_HAS_FIELD(theirs, tn_device_desc, model) || !theirs->model ||
        theirs->size % sizeof(int32_t) != 0) {
        return fail(TN_ERR_PLUGIN, "its device %d lacks a size or a model", index);
    }
    if (index == MAX_DEVICES) {
        return fail(TN_ERR_PLUGIN, "it lists more than %d devices", MAX_DEVICES);
    }
    device_slot *slot = arena_zeroed(&loader->memory, sizeof *slot);
    if (!slot) {
        return failed();
    }
    tn_device_desc *desc = &slot->desc;
    sized_read(desc, sizeof *desc, theirs);
    const char *uuid = TN_HAS_FIELD(theirs, tn_device_desc, uuid) && desc->uuid ? desc->uuid : "";
    desc->size = sizeof *desc;
    desc->model = arena_copy(&loader->memory, desc->model);
    desc->uuid = arena_copy(&loader->memory, uuid);
    if (!desc->model || !desc->uuid) {
        return failed();
    }
    device_slot **link = &loader->devices;
    while (*link) {
        link = &(*link)->next;
    }
    slot->index = loader->device_count++;
    *link = slot;
    return TN_OK;
}

/* Keeps a refusal on record, so that loading fails even if the plugin goes on. */
static tn_status remember_refusal(struct backend_loader *loader, tn_status status)
{
    if (status == TN_ERR_PLUGIN && !loader->refusal) {
        loader->refusal = arena_copy(&loader->memory, tn_last_error());
    }
    if (status != TN_OK && !loader->refusal) {
        loader->status = TN_ERR_OUT_OF_MEMORY;
    }
    return status;
}

static tn_status add_op(tn_backend *backend, const tn_custom_op *op)
{
    if (!backend_is_loading(backend)) {
        return fail(TN_ERR_PLUGIN, "the plugin called add_op outside create and list_devices");
    }
    tn_status status = custom_op_add(backend, op, true);
    if (status == TN_ERR_INVALID_ARGUMENT) {
        status = fail(TN_ERR_PLUGIN, "%s", tn_last_error());
    }
    return remember_refusal(backend->loader, status);
}

static tn_status add_device(tn_backend *backend, const tn_device_desc *device)
{
    if (!backend_is_loading(backend) || backend->loader->progress.stage != TN_STAGE_LIST) {
        return fail(TN_ERR_PLUGIN, "the plugin called add_device outside list_devices");
    }
    return remember_refusal(backend->loader, copy_device(backend->loader, device));
}

const tn_host host_services = {
    .size = sizeof host_services,
    .fail = tn_set_error,
    .log = host_log,
    .option = option,
    .option_bool = option_bool,
    .option_int = option_int,
    .option_choice = option_choice,
    .reject_option = reject_option,
    .add_device = add_device,
    .add_kernel = device_add_kernel,
    .scratch = device_scratch,
    .add_op = add_op,
    .graphs = &graph_services,
    .contents = &contents_services,
    .services = &plugin_services,
};
