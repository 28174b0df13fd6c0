#include "tensor/mismatch.h"
#include "base/error.h"
#include "runtime/device/health.h"
#include "runtime/loader/backend.h"
#include "runtime/runtime.h"
#include "tensor/handle.h"

#include <string.h>

tn_bridge_kind bridge_kind_of(tn_dtype dtype)
{
    switch (tn_dtype_kind(dtype)) {
    case TN_KIND_FLOAT:
        return dtype == TN_QFLOAT ? TN_BRIDGE_QFLOAT : TN_BRIDGE_FLOAT;
    case TN_KIND_INT:
        return TN_BRIDGE_INT;
    case TN_KIND_BOOL:
        return TN_BRIDGE_BOOL;
    default:
        return TN_BRIDGE_NONE;
    }
}

static const char *config_of(const tn_backend *backend)
{
    const char *path = runtime_config_path(backend->runtime);
    return path ? path : "no config file";
}

tn_status backend_expect(const tn_backend *expected, const tn_backend *got)
{
    if (expected == got) {
        return TN_OK;
    }
    if (strcmp(expected->name, got->name) == 0) {
        return fail(TN_ERR_BACKEND_MISMATCH,
                    "expected backend %s, got %s of another runtime (expected runtime %p, from %s, "
                    "got runtime %p, from %s); move the tensor with tn_to_device",
                    expected->name, got->name, (void *)expected->runtime, config_of(expected),
                    (void *)got->runtime, config_of(got));
    }
    bool twins = expected->plain == got->plain;
    const char *target = expected == expected->plain ? "plain" : op_layers[expected->layer].name;
    return fail(TN_ERR_BACKEND_MISMATCH,
                "expected backend %s, got %s; move the tensor with tn_to_device%s%s",
                expected->name, got->name, twins ? " and tn_device_" : "", twins ? target : "");
}

tn_status device_expect(const tn_device *expected, const tn_device *got)
{
    if (expected == got) {
        return TN_OK;
    }
    TRY(device_check_not_released(expected));
    TRY(device_check_not_released(got));
    TRY(backend_expect(expected->backend, got->backend));
    return fail(TN_ERR_DEVICE_MISMATCH,
                "expected device %s, got %s; move the tensor with tn_to_device", expected->name,
                got->name);
}

tn_status operand_expect(const tn_device *expected, const tn_tensor *operand)
{
    const tn_backend *got = operand->device->backend;
    if (operand->history && expected == expected->plain) {
        return fail(TN_ERR_BACKEND_MISMATCH,
                    "expected backend %s, got %s; that tensor is tracked, so move the others to "
                    "its device, with tn_to_device and tn_device_%s",
                    expected->backend->name, got->name, op_layers[got->layer].name);
    }
    return device_expect(expected, operand->device);
}
