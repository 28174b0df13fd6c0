/* Threads share one program on each kind of device that runs programs in a way of its own. */
#include "graph/programs.h"
#include "support/emulator.h"
#include "support/threads.h"

#include <stdlib.h>

enum { THREADS = 4, RUNS = 12, COUNT = 8 };

#define NPU_SECTION                                                                                \
    "[backend.npu]\nlibrary = " BUILD_DIR "/tests/libtenon-npu.so\n"                               \
    "dtypes = all\nlaunch_us = 0\ncompile_us = 0\n"

static tn_device *device;

/* The last element is 2 * COUNT * x + 1. The NPU falls back for the sort and the running sum. */
static tn_program *program_on(const char *name)
{
    device = tn_runtime_device(runtime, name);
    tn_graph *graph = graph_on(device);
    tn_tensor *x = tn_graph_input(graph, TN_SHAPE(COUNT), TN_F32);
    tn_tensor *sums = tn_cumsum(tn_sort(tn_relu(tn_add(x, x)), 0, false), 0);
    return program_of(graph, tn_abs(tn_add_scalar(sums, TN_INT(1))));
}

static bool run_and_describe(int number, void *program)
{
    bool right = true;
    for (int run = 0; run < RUNS && right; run++) {
        tn_scope *scope = tn_scope_begin();
        const int x = 100 * number + run;
        const tn_tensor *input = tn_full(TN_SHAPE(COUNT), TN_INT(x), ON(device, TN_F32));
        float y[COUNT];
        char *text = tn_program_to_string(program);
        right = text && tn_to_bytes(run_on(program, INPUTS(input)), y, sizeof y) == TN_OK &&
                y[COUNT - 1] == (float)(2 * COUNT * x + 1) &&
                (run != 3 * number || tn_device_trim(device) == TN_OK);
        free(text);
        right &= tn_scope_end(scope) == TN_OK;
    }
    return right;
}

TEST(with_steps_that_fall_back)
{
    fixture_open("compile_cache = none\nfallback = allow", NPU_SECTION);
    tn_program *program = program_on("npu");
    assert_on_threads(THREADS, run_and_describe, program);
    assert_int_equal(info_of(program).host_nodes, 2);
}

TEST(under_the_layers)
{
    fixture_open("compile_cache = none\nfallback = allow\nlayers = trace, verify\n"
                 "trace_file = run.json\nverify_folder = evidence",
                 NPU_SECTION);
    assert_on_threads(THREADS, run_and_describe, program_on("npu"));
    assert_string_equal(logged(), "");
}

TEST(as_a_device_graph)
{
    fixture_open("", "[backend.capturing]\nlibrary = " BUILD_DIR "/tests/libtenon-capturing.so");
    tn_program *program = program_on("capturing");
    assert_on_threads(THREADS, run_and_describe, program);
    assert_true(info_of(program).device_graph_runs > 0);
}

TEST(in_a_helper_process)
{
    skip_if_emulated("under qemu a program cannot start another one for Arm");
    fixture_open("compile_cache = none\nfallback = allow\nisolate = npu", NPU_SECTION);
    assert_on_threads(THREADS, run_and_describe, program_on("npu"));
}

#define PROGRAM_TEST(name) cmocka_unit_test_teardown(name, programs_tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        PROGRAM_TEST(with_steps_that_fall_back),
        PROGRAM_TEST(under_the_layers),
        PROGRAM_TEST(as_a_device_graph),
        PROGRAM_TEST(in_a_helper_process),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
