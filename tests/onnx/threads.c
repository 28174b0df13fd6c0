/* Threads run one model at once. */
#include "support/threads.h"
#include "dense_model.h"
#include "support/expect.h"
#include "support/sandbox.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { THREADS = 4, ROUNDS = 300 };

/* y = Add(x, x), in opset 21. */
static const char doubling[] = "\x08\x0a\x3a\x1a"
                               "\x0a\x0e\x0a\x01x\x0a\x01x\x12\x01y\x22\x03"
                               "Add"
                               "\x5a\x03\x0a\x01x\x62\x03\x0a\x01y"
                               "\x42\x02\x10\x15";

static tn_runtime *runtime;
static tn_device *device;
static atomic_long next_run;

static void open_runtime(const char *name)
{
    runtime = sandbox_runtime("[backend.cpu]\nthreads = 2\n"
                              "[backend.lazy]\nlibrary = " BUILD_DIR "/tests/liblazy.so\n");
    device = tn_runtime_device(runtime, name);
    next_run = 0;
    require(device);
}

/* Two sets of shapes are in use at a time. The first thread also describes and trims. */
static bool run_changing_shapes(int number, void *model)
{
    bool right = true;
    for (int round = 0; round < ROUNDS && right; round++) {
        const long run = next_run++;
        tn_onnx_info info = {.size = sizeof info};
        right = dense_model_is_right(model, device, run / 150 + run % 2, run) &&
                (number > 0 || tn_onnx_describe(model, &info) == TN_OK) &&
                (number > 0 || round % 32 > 0 || tn_device_trim(device) == TN_OK);
    }
    return right;
}

TEST(a_model_gives_up_programs_while_threads_run_others)
{
    open_runtime("cpu");
    tn_onnx_model *model = dense_model_open(device, 2);
    assert_on_threads(THREADS, run_changing_shapes, model);
    const tn_onnx_info info = model_info(model);
    assert_int_equal(info.program_runs + info.eager_runs, THREADS * ROUNDS);

    /* How many were compiled so far depends on how the threads met, but there is room again. */
    for (int run = 0; run < 200; run++) {
        require(dense_model_is_right(model, device, 1000, run));
    }
    assert_true(model_info(model).programs_compiled > info.programs_compiled);
    tn_onnx_close(model);
    tn_runtime_release(runtime);
}

static bool run_a_few_times(int number, void *model)
{
    bool right = true;
    for (int run = 0; run < 4 && right; run++) {
        right = dense_model_is_right(model, device, 6 + number % 2, run);
    }
    return right;
}

TEST(first_runs_race_even_after_the_runtime_is_released)
{
    for (int round = 0; round < 10; round++) {
        open_runtime("cpu");
        device = round % 3 == 0 ? tn_device_new_stream(device) : device;
        tn_onnx_model *model = dense_model_open(device, round % 5 == 4 ? TN_ONNX_NO_PROGRAMS : 0);
        tn_runtime_release(runtime);
        assert_on_threads(THREADS, run_a_few_times, model);
        assert_int_equal(model_info(model).programs_compiled > 0, round % 5 != 4);
        tn_onnx_close(model);
    }
}

/* The input comes from the thread's own stream, and the result goes back there. */
static bool double_across_streams(int number, void *model)
{
    tn_device *own = tn_device_new_stream(device);
    bool right = own;
    for (int round = 0; round < ROUNDS / 4 && right; round++) {
        tn_scope *scope = tn_scope_begin();
        const int64_t length = 1 + round / 16;
        const int value = 1000 * number + round;
        tn_tensor *x =
            tn_full(TN_SHAPE(length), TN_INT(value), TN_OPTIONS(.device = own, .dtype = TN_F32));
        const tn_named_tensor input = {"x", tn_to_device(tn_add(x, x), device)};
        tn_tensor *y = NULL;
        float values[ROUNDS];
        right = tn_onnx_run(model, &input, 1, &y, 1, NULL) == TN_OK &&
                tn_to_bytes(tn_to_device(y, own), values, tn_tensor_bytes(y)) == TN_OK &&
                values[length - 1] == (float)(4 * value);
        right &= tn_scope_end(scope) == TN_OK;
    }
    tn_device_release_stream(own);
    return right;
}

TEST(threads_with_streams_of_their_own_feed_a_model_on_a_further_stream)
{
    open_runtime("lazy");
    device = tn_device_new_stream(device);
    tn_onnx_model *model = tn_onnx_open_bytes(doubling, sizeof doubling - 1, device, NULL);
    require(model);
    assert_on_threads(THREADS, double_across_streams, model);
    assert_true(model_info(model).programs_compiled > 0);
    tn_onnx_close(model);
    tn_runtime_release(runtime);
}

TEST(a_call_without_what_it_needs_is_refused)
{
    tn_device *cpu = tn_runtime_device(tn_runtime_default(), "cpu");
    tn_onnx_model *model = tn_onnx_open_bytes(doubling, sizeof doubling - 1, cpu, NULL);
    tn_tensor *y = NULL;
    assert_int_not_equal(tn_onnx_run(NULL, NULL, 0, &y, 1, NULL), TN_OK);
    assert_int_equal(tn_onnx_run(model, NULL, 0, &y, 0, NULL), TN_ERR_INVALID_ARGUMENT);
    assert_int_equal(tn_onnx_run(model, NULL, 1, &y, 1, NULL), TN_ERR_INVALID_ARGUMENT);
    assert_null(tn_onnx_open(NULL, cpu, NULL));
    tn_onnx_port port = {.size = sizeof port};
    assert_int_equal(tn_onnx_input_at(model, 1, &port), TN_ERR_INDEX);
    tn_onnx_close(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_model_gives_up_programs_while_threads_run_others),
        cmocka_unit_test(first_runs_race_even_after_the_runtime_is_released),
        cmocka_unit_test(threads_with_streams_of_their_own_feed_a_model_on_a_further_stream),
        cmocka_unit_test(a_call_without_what_it_needs_is_refused),
    };
    setenv("TENON_DEVICE", "cpu", 1);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
