/* What the config of a device's runtime says. */
#ifndef ONNX_BASE_CONFIG_H
#define ONNX_BASE_CONFIG_H

#include <tenon/tenon.h>

static inline tn_runtime *runtime_of(const tn_device *device)
{
    return tn_backend_runtime(tn_device_backend(device));
}

static inline const char *config_value(const tn_device *device, const char *key)
{
    return tn_runtime_config_value(runtime_of(device), "tenon", key);
}

#endif
