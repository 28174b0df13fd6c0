#include "cpu_device.h"

#include <stdio.h>

#include "support/sandbox.h"

#ifdef __aarch64__
const char *const cpu_isas[] = {"baseline", "neon-dot"};
#else
const char *const cpu_isas[] = {"baseline", "avx2", "avx512"};
#endif

tn_device *open_cpu(const char *format, ...)
{
    static tn_runtime *runtime;
    char keys[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(keys, sizeof keys, format, arguments);
    va_end(arguments);
    tn_runtime_release(runtime);
    runtime = sandbox_runtime("[backend.cpu]\n%s\n", keys);
    return tn_runtime_device(runtime, "cpu");
}

const char *model_of(const tn_device *device)
{
    tn_device_info info = {.size = sizeof info};
    assert_ok(tn_device_describe(device, &info));
    return info.model;
}

tn_tensor *run_op(const char *name, const tn_tensor *a, const tn_tensor *b, const char *attribute)
{
    const tn_invocation call = {
        .size = sizeof call,
        .name = name,
        .inputs = (const tn_tensor *[]){a, b},
        .input_count = b ? 2 : 1,
        .attributes = &attribute,
        .attribute_count = attribute ? 1 : 0,
    };
    tn_tensor *result = NULL;
    assert_ok(tn_invoke(&call, &result, 1));
    return result;
}
