/* A program that uses HIP itself. */
#include <hip/hip_runtime_api.h>

#include "plugins/gpu/common.h"

TEST(the_callers_current_device_is_as_it_was)
{
    for (int own = 0; own < 2; own++) {
        require(hipSetDevice(own) == hipSuccess);
        tn_runtime *runtime = open_gpu_runtime("");
        require(adds_correctly(must_find(runtime, "hip:0")) &&
                adds_correctly(must_find(runtime, "hip:1")));
        tn_runtime_release(runtime);
        int now = -1;
        require(hipGetDevice(&now) == hipSuccess && now == own);
    }
}

TEST(a_primitive_gives_the_stream_and_the_address)
{
    tn_runtime *runtime = open_gpu_runtime("");
    tn_tensor *x = counting(must_find(runtime, "hip:1"), 8);
    tn_primitive *sum = tn_into_primitive(tn_add(x, x), tn_tensor_backend(x), TN_BRIDGE_FLOAT);
    tn_primitive_info info = {.size = sizeof info};
    float *pinned = NULL;
    assert_ok(tn_primitive_describe(sum, &info));
    require(!hipSetDevice(1) && !hipHostMalloc((void **)&pinned, 32, 0));
    require(!hipMemcpyAsync(pinned, info.buffer, 32, hipMemcpyDeviceToHost, info.stream));
    require(!hipStreamSynchronize(info.stream) && pinned[7] == 14 && !hipHostFree(pinned));
    tn_primitive_release(sum);
    tn_release(x);
    tn_runtime_release(runtime);
}

TEST(an_event_that_is_not_reached_leaves_no_error_for_the_caller)
{
    tn_runtime *runtime = open_gpu_runtime("");
    tn_tensor *x = counting(must_find(runtime, "hip"), 8);
    tn_stream_event *event = tn_stream_event_record(tn_tensor_device(x));
    bool reached = true;
    assert_ok(tn_stream_event_query(event, &reached));
    require(!reached && hipGetLastError() == hipSuccess);
    tn_stream_event_release(event);
    tn_release(x);
    tn_runtime_release(runtime);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_callers_current_device_is_as_it_was),
        cmocka_unit_test(a_primitive_gives_the_stream_and_the_address),
        cmocka_unit_test(an_event_that_is_not_reached_leaves_no_error_for_the_caller),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
