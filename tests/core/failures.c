/* Each host allocation, and each call into a plugin, fails once in the middle of every kind of
 * work. */
#include "core/remote/fixture.h"
#include "support/scarcity.h"

#include <stdlib.h>

static tn_tensor *input;

static tn_tensor *kernels_and_compositions(void)
{
    tn_tensor *product = tn_matmul(tn_transpose(input, 0, 1), tn_add(input, input));
    return tn_cast(tn_softmax(tn_cast(product, TN_BF16), 0), TN_F32);
}

static tn_tensor *fallbacks_and_copies(void)
{
    tn_tensor *indices = NULL;
    tn_tensor *values = tn_topk(tn_flip(input, TN_ALL_AXES), 2, 1, true, &indices);
    tn_tensor *joined = tn_concat(INPUTS(values, tn_gather(input, tn_cast(indices, TN_U8), 1)), 1);
    tn_tensor *moved =
        tn_to_device(tn_transpose(joined, 0, 1), tn_runtime_device(runtime, "remote:1"));
    tn_host_buffer *buffer =
        tn_to_host_buffer(tn_pad(moved, TN_LIST(1, 0), TN_LIST(0, 1), TN_INT(2)));
    tn_tensor *back = tn_from_host_buffer(buffer, TN_SHAPE(15), cpu);
    tn_host_buffer_release(back ? NULL : buffer);
    char *text = tn_to_string(back);
    free(text);
    return text ? back : NULL;
}

static tn_tensor *quantized_and_custom(void)
{
    tn_tensor *weight = tn_transpose(tn_quantize(input, TN_SCHEME_MXFP6, 2), 0, 1);
    tn_tensor *row =
        tn_reshape(tn_add(tn_matmul(input, weight), tn_slice(weight, 0, 0, 1, 1)), TN_SHAPE(4));
    return by_name("remote.twice", INPUTS(row), "factor=2");
}

static tn_tensor *backward(void)
{
    tn_tensor *x = tn_require_grad(tn_to_device(input, tn_device_autodiff(remote)));
    tn_tensor *y =
        tn_to_device(tn_mul(tn_sin(x), tn_rms_norm(x, TN_NO_TENSOR, 1)), tn_device_autodiff(cpu));
    return gradient_of(tn_mean(tn_linear(y, y, TN_NO_TENSOR), TN_ALL_AXES, false), x);
}

static tn_tensor *(*const works[])(void) = {kernels_and_compositions, fallbacks_and_copies,
                                            quantized_and_custom, backward};

static void start(const char *tenon_lines)
{
    fixture_open(tenon_lines, "kernels = true\ncopy = true\n[backend.cpu]\nthreads = 1");
    input = counting(remote, TN_F32, TN_SHAPE(2, 3));
}

static uint64_t in_use(tn_device *device)
{
    tn_memory_stats stats = {.size = sizeof stats};
    assert_ok(tn_device_memory_stats(device, &stats));
    return stats.in_use;
}

/* Plans failure number `count`, runs the work, and tells whether that failure came. */
typedef bool trial(tn_tensor *(*work)(void), long count, tn_tensor **result);

static long run_trials(tn_tensor *(*work)(void), trial *attempt, tn_status expected_status)
{
    tn_tensor *expected = work();
    uint64_t before = in_use(remote) + in_use(cpu);
    long refusals = 0;
    for (long count = 0, failed = true; failed; count++) {
        tn_scope *scope = tn_scope_begin();
        tn_tensor *result = NULL;
        assert_ok(tn_device_trim(remote));
        assert_ok(tn_device_trim(cpu));
        tn_clear_error();
        failed = attempt(work, count, &result);
        if (!result) {
            require(failed && tn_last_status() == expected_status);
            refusals++;
        }
        assert_same(result ? result : work(), expected);
        assert_ok(tn_scope_end(scope));
        assert_int_equal(in_use(remote) + in_use(cpu), before);
    }
    return refusals;
}

static bool with_scarce_memory(tn_tensor *(*work)(void), long count, tn_tensor **result)
{
    fail_allocation_after(count);
    *result = work();
    return allocation_failed();
}

static bool with_a_failing_plugin(tn_tensor *(*work)(void), long count, tn_tensor **result)
{
    seen->failure = TN_ERR_IO;
    seen->countdown = count + 1;
    *result = work();
    return atomic_exchange(&seen->countdown, 0) == 0;
}

TEST(a_failed_allocation_is_an_error_that_leaks_nothing)
{
    for (size_t i = 0; i < COUNT_OF(works); i++) {
        start("fallback = allow");
        assert_true(run_trials(works[i], with_scarce_memory, TN_ERR_OUT_OF_MEMORY) > 5);
    }
}

TEST(so_it_is_under_the_layers)
{
    setenv("TENON_LAYERS", "trace, verify", 1);
    start("fallback = allow\ntrace_file = trace.json");
    unsetenv("TENON_LAYERS");
    assert_true(run_trials(quantized_and_custom, with_scarce_memory, TN_ERR_OUT_OF_MEMORY) > 5);
}

TEST(a_failed_plugin_call_is_an_error_that_leaks_nothing)
{
    for (size_t i = 0; i < COUNT_OF(works); i++) {
        start("fallback = allow");
        assert_true(run_trials(works[i], with_a_failing_plugin, TN_ERR_IO) > 5);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_failed_allocation_is_an_error_that_leaks_nothing),
        FIXTURE_TEST(so_it_is_under_the_layers),
        FIXTURE_TEST(a_failed_plugin_call_is_an_error_that_leaks_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
