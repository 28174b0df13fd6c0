#include "plugins/gpu/common.h"

#include <stdlib.h>

tn_runtime *open_gpu_runtime(const char *keys)
{
    tn_runtime *runtime =
        sandbox_runtime("[tenon]\nfallback = error\n[backend." BACKEND "]\n%s\n", keys);
    require(runtime);
    return runtime;
}

int run_on_gpu(const struct CMUnitTest *tests, size_t count)
{
    tn_runtime *runtime = sandbox_runtime("[tenon]\nfallback = error\ndevice = " BACKEND);
    const int failures = tn_runtime_set_default(runtime) == TN_OK
                             ? _cmocka_run_group_tests(BACKEND, tests, count, NULL, NULL)
                             : 1;
    tn_runtime_release(runtime);
    return failures;
}

tn_device *must_find(tn_runtime *runtime, const char *spec)
{
    tn_device *device = tn_runtime_device(runtime, spec);
    require(device);
    return device;
}

tn_tensor *counting(tn_device *device, int64_t count)
{
    float *values = malloc((size_t)count * sizeof *values);
    require(values);
    for (int64_t i = 0; i < count; i++) {
        values[i] = (float)i;
    }
    tn_tensor *tensor = tn_from_bytes(values, (size_t)count * sizeof *values, TN_SHAPE(count),
                                      TN_OPTIONS(.device = device, .dtype = TN_F32));
    free(values);
    return tensor;
}

bool holds_counting(const tn_tensor *tensor, float factor)
{
    const int64_t count = tn_tensor_count(tensor);
    float *values = malloc(tn_tensor_bytes(tensor) + 1);
    bool right = values && tn_to_bytes(tensor, values, tn_tensor_bytes(tensor)) == TN_OK;
    for (int64_t i = 0; i < count && right; i++) {
        right = values[i] == factor * (float)i;
    }
    free(values);
    return right;
}

bool adds_correctly(tn_device *device)
{
    tn_tensor *x = counting(device, 100), *sum = tn_add(x, x);
    const bool right = holds_counting(sum, 2);
    tn_release(sum);
    tn_release(x);
    return right;
}
