/* Failures in the proxy, in the helper process and in the plugin that it runs. */
#include "programs.h"

#include <stdlib.h>
#include <tenon/io.h>

/* The helper of a sealed runtime would get no variables, and so no plan. */
#define ISOLATED .is_unsealed = true, .is_isolated = true
#define NO_CACHE "compile_cache = none\n"

static const char *weights;

static bool starts(tn_runtime *runtime, tn_device *device)
{
    if (!(device = tn_runtime_device(runtime, "quad"))) {
        return false;
    }
    tn_tensor *x = sample(device, TN_SHAPE(2), 1);
    bool done = keep(0, x);
    tn_release(x);
    return done;
}

static bool uses_a_file(tn_runtime *runtime, tn_device *device)
{
    (void)runtime;
    tn_file *file = tn_file_open(weights);
    tn_tensor *weight = NULL;
    tn_memory_stats stats = {.size = sizeof stats};
    bool done =
        file && RETRIED(weight = tn_file_tensor(file, "out", TN_OPTIONS(.device = device))) &&
        RETRIED(keep(0, weight)) && RETRIED(tn_device_memory_stats(device, &stats) == TN_OK) &&
        RETRIED(tn_device_set_memory_limit(device, 1 << 20) == TN_OK) &&
        RETRIED(tn_device_trim(device) == TN_OK);
    tn_release(weight);
    tn_file_close(file);
    return done;
}

TEST(starting_the_helper)
{
    sweep("starting", NO_CACHE "isolate = quad\n" FAULTY("quad"), NULL, starts, ISOLATED,
          .reaches = "create list_devices open_device ");
}

TEST(kernels)
{
    sweep("eager", NO_CACHE "isolate = cpu\n" FAULTY_CPU, "cpu", eager_ops, ISOLATED,
          .reaches = "allocate kernel ");
}

TEST(groups)
{
    sweep("groups", NO_CACHE "isolate = npu\nfallback = allow\n" FAULTY_CPU FAULTY_NPU, "npu",
          small_program, ISOLATED, .keeps_runtime = true,
          .reaches = "upload download claim compile run_group ");
}

TEST(device_graphs)
{
    sweep("captured", NO_CACHE "isolate = capturing\n" FAULTY("capturing") "threads = 1",
          "capturing", small_program, ISOLATED, .keeps_runtime = true,
          .reaches = "kernel capture replay ");
}

TEST(mapped_files)
{
    tn_runtime *runtime = sandbox_runtime("[tenon]\ndiscover = false\n[backend.quad]\nlibrary = %s",
                                          BUILD_DIR "/tests/libtenon-quad.so");
    tn_tensor *weight = sample(tn_runtime_device(runtime, "quad"), TN_SHAPE(64, 64), 1);
    assert_ok(tn_save(weights = sandbox_path("weight.safetensors"), weight));
    tn_release(weight);
    tn_runtime_release(runtime);
    sweep("a mapped file", NO_CACHE "isolate = cpu\n" FAULTY_CPU, "cpu", uses_a_file, ISOLATED,
          .reaches = "");
}

/* An argument is a pattern for the tests that are to run. */
int main(int count, char **words)
{
    cmocka_set_test_filter(count > 1 ? words[1] : "*");
    /* Both are for the helpers. The sanitizer would rather be the first library to load. */
    setenv("LD_PRELOAD", BUILD_DIR "/tests/libscarce-helper.so", 1);
    setenv("ASAN_OPTIONS", "verify_asan_link_order=0", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(starting_the_helper),
        cmocka_unit_test(kernels),
        cmocka_unit_test(groups),
        cmocka_unit_test(device_graphs),
        cmocka_unit_test(mapped_files),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
