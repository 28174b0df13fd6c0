#include "isolate/proxy/devices.h"
#include "isolate/proxy/calls.h"
#include "isolate/proxy/memory.h"

#include <stdlib.h>

/* Only the first is kept, since those that follow it may be its consequences. */
static void queue_failure(remote_device *on, const message *notice)
{
    if (notice->status == TN_ERR_DEVICE_LOST && on->device) {
        core->device_mark_lost(on->device, notice->text);
    }
    if (on->queued_status == TN_OK) {
        on->queued_status = notice->status;
        on->queued_text = strdup(notice->text);
    }
}

/* A posted call did not do what its like had done before, so calls wait again. */
static bool take_surprise(remote_device *on, const message *notice)
{
    if (notice->kernel >= on->facts.kernels.count) {
        return false;
    }
    if (notice->kernel >= 0) {
        on->kernels[notice->kernel].always_waits = true;
    }
    on->epoch++;
    if (notice->kind == MESSAGE_FAILED) {
        queue_failure(on, notice);
    } else if (on->device) {
        route_counts *routes = &on->device->hardware->routes;
        routes->composed[notice->op] += notice->composed;
        routes->fallback[notice->op] += notice->fallbacks;
    }
    return true;
}

static bool take_notice(channel *from, const message *notice)
{
    remote_backend *self = (remote_backend *)from;
    if (notice->kind == MESSAGE_LOG) {
        tn_runtime_log(self->backend->runtime, notice->level, "%s", notice->text);
    } else if (notice->kind == MESSAGE_EVENT) {
        core->host_services->services->add_trace_event(self->backend, &notice->event);
    } else if (self->devices[notice->device]) {
        return take_surprise(self->devices[notice->device], notice);
    }
    return true;
}

static void take_loss(channel *from)
{
    const remote_backend *self = (remote_backend *)from;
    for (int32_t i = 0; i < from->expected.device_count; i++) {
        if (self->devices[i] && self->devices[i]->device) {
            core->device_mark_lost(self->devices[i]->device, from->loss);
        }
    }
}

const channel_owner devices_as_owner = {take_notice, take_loss};

static tn_status read_kernels(remote_device *self)
{
    item_list *list = &self->facts.kernels;
    self->listed = calloc((size_t)list->count + 1, sizeof *self->listed);
    self->kernels = calloc((size_t)list->count + 1, sizeof *self->kernels);
    if (!self->listed || !self->kernels) {
        return out_of_memory();
    }
    for (int32_t i = 0; i < list->count; i++) {
        tn_kernel *listed = &self->listed[i];
        *listed = get_kernel(&list->items);
        listed->function = remote_call;
        listed->data = &self->kernels[i];
        self->kernels[i] = (callee){.kind = CALLEE_KERNEL,
                                    .token = (uint64_t)i,
                                    .identity = ++self->last_identity,
                                    .always_waits = traits_of(listed->op)->flags & OP_INDEXES};
    }
    return TN_OK;
}

static tn_status open_there(remote_device *self)
{
    reader reply;
    TRY(channel_call(self->channel, &reply));
    if (!parse_device_facts(&reply, &self->facts)) {
        return channel_reject(self->channel);
    }
    TRY(read_kernels(self));
    self->backend->devices[self->index] = self;
    return TN_OK;
}

static void free_device(remote_device *self)
{
    free(self->listed);
    free(self->kernels);
    free(self->queued_text);
    free(self);
}

tn_status remote_open_device(void *instance, int32_t index, void **device)
{
    remote_device *self = calloc(1, sizeof *self);
    if (!self) {
        return out_of_memory();
    }
    self->backend = instance;
    self->channel = &self->backend->channel;
    self->index = index;
    remote_begin(self, REQUEST_OPEN);
    tn_status status = channel_end(self->channel, open_there(self));
    if (status != TN_OK) {
        free_device(self);
        return status;
    }
    *device = self;
    return TN_OK;
}

/* The helper closes its own when the backend ends. */
void remote_close_device(void *instance, void *device)
{
    remote_backend *backend = instance;
    remote_device *self = device;
    remote_begin(self, REQUEST_NONE);
    spares_free(self);
    backend->devices[self->index] = NULL;
    channel_end(self->channel, TN_OK);
    free_device(self);
}

tn_status remote_list_kernels(const tn_context *at, tn_device *device)
{
    remote_device *self = remote_of(at);
    device->hardware->isolation = &self->backend->hooks;
    device->hardware->helper_maps_files = self->facts.has_host_memory;
    device->hardware->graphs.wanted = self->facts.nodes_want;
    remote_begin(self, REQUEST_NONE);
    self->device = device;
    channel_end(self->channel, TN_OK);
    for (int32_t i = 0; i < self->facts.kernels.count; i++) {
        TRY(core->host_services->add_kernel(device, &self->listed[i]));
    }
    return TN_OK;
}

uint32_t remote_dtype_usage(const tn_context *at, tn_dtype dtype)
{
    return remote_of(at)->facts.usages[dtype];
}

tn_dtype_set remote_node_dtypes(const tn_context *at, tn_op op)
{
    return remote_of(at)->facts.node_dtypes[op];
}

tn_dtype_set remote_node_to_dtypes(const tn_context *at, tn_op op, tn_dtype dtype)
{
    return remote_of(at)->facts.node_to_dtypes[op][dtype];
}

tn_precision remote_node_precision(const tn_context *at, tn_op op, tn_dtype dtype)
{
    return (tn_precision)remote_of(at)->facts.node_precisions[op][dtype];
}
