/* Threads run one model at once, with shapes that make it compile and give up programs. */
#include "support/expect.h"

#include <pthread.h>
#include <stdlib.h>
#include <tenon/onnx.h>
#include <tenon/tenon.h>

enum { THREADS = 4, ROUNDS = 150, LONGEST = 8 };

/* y = Add(x, x), in opset 21. */
static const char doubling[] = "\x08\x0a\x3a\x1a"
                               "\x0a\x0e\x0a\x01x\x0a\x01x\x12\x01y\x22\x03"
                               "Add"
                               "\x5a\x03\x0a\x01x\x62\x03\x0a\x01y"
                               "\x42\x02\x10\x15";

static bool doubles(tn_onnx_model *model, int64_t length)
{
    tn_tensor *x = tn_full(TN_SHAPE(length), TN_INT(length), TN_OPTIONS(.dtype = TN_F32));
    const tn_named_tensor input = {"x", x};
    tn_tensor *y = NULL;
    float values[LONGEST];
    bool right = tn_onnx_run(model, &input, 1, &y, 1, NULL) == TN_OK &&
                 tn_to_bytes(y, values, (size_t)length * sizeof *values) == TN_OK &&
                 values[length - 1] == (float)(2 * length);
    tn_release(y);
    tn_release(x);
    return right;
}

/* Returns the model if every result was right. */
static void *run_repeatedly(void *model)
{
    bool right = true;
    for (int round = 0; round < ROUNDS && right; round++) {
        right = doubles(model, 1 + round * LONGEST / ROUNDS);
    }
    return right ? model : NULL;
}

TEST(threads_share_a_model)
{
    const tn_onnx_options options = {sizeof options, .max_programs = 2};
    tn_device *cpu = tn_runtime_device(tn_runtime_default(), "cpu");
    tn_onnx_model *model = tn_onnx_open_bytes(doubling, sizeof doubling - 1, cpu, &options);
    require(model);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        require(pthread_create(&threads[i], NULL, run_repeatedly, model) == 0);
    }
    for (int i = 0; i < THREADS; i++) {
        void *result = NULL;
        pthread_join(threads[i], &result);
        assert_ptr_equal(result, model);
    }
    tn_onnx_info info = {.size = sizeof info};
    assert_ok(tn_onnx_describe(model, &info));
    assert_int_equal(info.program_runs + info.eager_runs, THREADS * ROUNDS);
    assert_true(info.programs_compiled >= 2);
    tn_onnx_close(model);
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
    const struct CMUnitTest tests[] = {cmocka_unit_test(threads_share_a_model),
                                       cmocka_unit_test(a_call_without_what_it_needs_is_refused)};
    setenv("TENON_DEVICE", "cpu", 1);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
