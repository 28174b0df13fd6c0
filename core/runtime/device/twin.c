#include "runtime/device/twin.h"
#include "base/error.h"
#include "runtime/device/device.h"
#include "runtime/loader/backend.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static tn_backend *backend_twin(tn_backend *plain, int32_t layer)
{
    _Atomic(tn_backend *) *slot = &plain->twins[layer];
    if (*slot) {
        return *slot;
    }
    size_t name_bytes = strlen(op_layers[layer].name) + strlen(plain->name) + sizeof "()";
    tn_backend *twin = malloc(sizeof *twin + name_bytes);
    if (!twin) {
        return NULL;
    }
    snprintf((char *)(twin + 1), name_bytes, "%s(%s)", op_layers[layer].name, plain->name);
    *twin = (tn_backend){.runtime = plain->runtime,
                         .name = (char *)(twin + 1),
                         .plugin = plain->plugin,
                         .instance = plain->instance,
                         .loader = plain->loader,
                         .plain = plain,
                         .layer = layer};
    if (!atomic_compare_exchange_strong(slot, &(tn_backend *){NULL}, twin)) {
        free(twin);
    }
    return *slot;
}

tn_device *device_twin(tn_device *device, int32_t layer)
{
    tn_device *plain = device->plain;
    _Atomic(tn_device *) *slot = &plain->twins[layer];
    if (*slot) {
        return *slot;
    }
    tn_backend *backend = backend_twin(plain->backend, layer);
    if (!backend) {
        return fail_null(TN_ERR_OUT_OF_MEMORY, "no host memory is left for the %s twin of %s",
                         op_layers[layer].name, plain->name);
    }
    tn_device *twin = device_new(&(tn_device){.flags = layer_bit(layer),
                                              .hardware = plain->hardware,
                                              .stream = plain->stream,
                                              .plain = plain,
                                              .backend = backend,
                                              .runtime = plain->runtime},
                                 backend->name);
    if (!twin) {
        return NULL;
    }
    if (!atomic_compare_exchange_strong(slot, &(tn_device *){NULL}, twin)) {
        free(twin);
    }
    return *slot;
}

void device_free_twins(tn_device *plain)
{
    for (int32_t layer = 0; layer < MAX_LAYERS; layer++) {
        free(plain->twins[layer]);
    }
}

void backend_free_twins(tn_backend *plain)
{
    for (int32_t layer = 0; layer < MAX_LAYERS; layer++) {
        free(plain->twins[layer]);
    }
}
