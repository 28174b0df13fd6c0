/* A program that uses CUDA itself. */
#include <cuda.h>

#include "plugins/gpu/common.h"

static CUcontext current(void)
{
    CUcontext context = NULL;
    require(cuCtxGetCurrent(&context) == CUDA_SUCCESS);
    return context;
}

TEST(the_callers_context_is_as_it_was)
{
    tn_runtime *runtime = open_gpu_runtime("");
    require(adds_correctly(must_find(runtime, "cuda:0")));
    assert_null(current());

    CUdevice device = 0;
    CUcontext own = NULL;
    require(!cuDeviceGet(&device, 1) && !cuDevicePrimaryCtxRetain(&own, device) &&
            !cuCtxPushCurrent(own));
    require(adds_correctly(must_find(runtime, "cuda:0")));
    assert_ptr_equal(current(), own);
    require(adds_correctly(must_find(runtime, "cuda:1")));
    tn_runtime_release(runtime);
    assert_ptr_equal(current(), own);
    assert_int_equal(sim_live_contexts(), 1);
    require(!cuCtxPopCurrent(&own) && !cuDevicePrimaryCtxRelease(device));
}

TEST(a_primitive_gives_the_context_the_stream_and_the_address)
{
    tn_runtime *runtime = open_gpu_runtime("");
    tn_scope *scope = tn_scope_begin();
    tn_tensor *x = counting(must_find(runtime, "cuda:1"), 8), *sum = tn_add(x, x);
    tn_primitive_info info = {.size = sizeof info};
    assert_ok(tn_primitive_describe(tn_into_primitive(sum, tn_tensor_backend(x), TN_BRIDGE_FLOAT),
                                    &info));

    CUcontext popped = NULL;
    float *pinned = NULL;
    require(!cuCtxPushCurrent(info.native_device) && !cuMemHostAlloc((void **)&pinned, 32, 0));
    require(!cuMemcpyDtoHAsync(pinned, (CUdeviceptr)info.buffer, 32, info.stream));
    require(!cuStreamSynchronize(info.stream) && pinned[7] == 14);
    require(!cuMemFreeHost(pinned) && !cuCtxPopCurrent(&popped));
    tn_scope_end(scope);
    tn_runtime_release(runtime);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_callers_context_is_as_it_was),
        cmocka_unit_test(a_primitive_gives_the_context_the_stream_and_the_address),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
