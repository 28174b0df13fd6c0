/* The autodiff twin of a device and of its backend: another name for the same memory and kernels.
 * Each is made on first use, and goes with its plain one. */
#include "base/error.h"
#include "runtime/device/device.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static tn_backend *twin_backend(tn_backend *plain)
{
    if (plain->twin) {
        return plain->twin;
    }
    size_t name_bytes = strlen(plain->name) + sizeof "autodiff()";
    tn_backend *twin = malloc(sizeof *twin + name_bytes);
    if (!twin) {
        return NULL;
    }
    snprintf((char *)(twin + 1), name_bytes, "autodiff(%s)", plain->name);
    *twin = (tn_backend){.runtime = plain->runtime,
                         .name = (char *)(twin + 1),
                         .plugin = plain->plugin,
                         .instance = plain->instance,
                         .loader = plain->loader,
                         .plain = plain};
    if (!atomic_compare_exchange_strong(&plain->twin, &(tn_backend *){NULL}, twin)) {
        free(twin);
    }
    return plain->twin;
}

void device_free_twin(tn_device *twin)
{
    if (twin) {
        free(twin->name);
        free(twin);
    }
}

tn_device *tn_device_autodiff(tn_device *device)
{
    if (!device) {
        return null_handle_null(__func__);
    }
    tn_device *plain = device->plain;
    if (plain->twin) {
        return plain->twin;
    }
    tn_backend *backend = twin_backend(plain->backend);
    tn_device *twin = backend ? aligned_alloc(_Alignof(tn_device), sizeof *twin) : NULL;
    char *name = NULL;
    if (!twin || asprintf(&name, "%s:%d", backend->name, plain->context.index) < 0) {
        free(twin);
        return fail_null(TN_ERR_OUT_OF_MEMORY, "no host memory is left for an autodiff device");
    }
    memset(twin, 0, sizeof *twin);
    twin->detours = DETOUR_AUTODIFF;
    twin->plain = plain;
    twin->backend = backend;
    twin->runtime = plain->runtime;
    twin->name = name;
    if (!atomic_compare_exchange_strong(&plain->twin, &(tn_device *){NULL}, twin)) {
        device_free_twin(twin);
    }
    return plain->twin;
}

tn_device *tn_device_plain(tn_device *device)
{
    return device ? device->plain : null_handle_null(__func__);
}
