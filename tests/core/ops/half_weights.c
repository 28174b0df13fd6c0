/* f32 inputs beside 16-bit weights, and the schemes with codes: who is given them, and what the
 * core does for a backend that is not. */
#include "graph/programs.h"

#define PLUGIN(name, file) "[backend." name "]\nlibrary = " BUILD_DIR "/tests/lib" file ".so\n"

static tn_device *old, *half;

static int set_up(void **state)
{
    (void)state;
    fixture_open("fallback = allow",
                 "kernels = true\n" PLUGIN("old", "first_abi")
                     PLUGIN("half", "tenon-half") "[device.half]\nprecision = reduced");
    old = tn_runtime_device(runtime, "old");
    half = tn_runtime_device(runtime, "half");
    return !(old && half);
}

static uint64_t fallbacks(const tn_device *device)
{
    return tn_device_route_count(device, TN_OP_NONE, TN_ROUTE_FALLBACK);
}

static tn_tensor *wide(const tn_tensor *x)
{
    return tn_cast(tn_to_device(x, cpu), TN_F32);
}

static tn_tensor *drawn(tn_device *device, tn_dtype dtype, tn_shape shape, uint64_t seed)
{
    return tn_to_device(noise(cpu, dtype, shape, seed), device);
}

TEST(linear_widens_a_weight_for_a_kernel_that_knows_no_mixes)
{
    tn_device *devices[] = {cpu, old, remote};
    for (size_t i = 0; i < 2 * COUNT_OF(devices); i++) {
        tn_device *on = devices[i / 2];
        int64_t rows = i % 2 ? 4200 : 5; /* the longer one is widened in pieces */
        tn_tensor *x = drawn(on, TN_F32, TN_SHAPE(2, 1, 256), 1);
        tn_tensor *weight = drawn(on, TN_BF16, TN_SHAPE(rows, 256), 2);
        tn_tensor *bias = drawn(on, i % 2 ? TN_F32 : TN_BF16, TN_SHAPE(rows), 3);
        tn_tensor *expected = tn_linear(wide(x), wide(weight), wide(bias));
        tn_graph *graph = graph_on(on);
        tn_program *program = program_of(graph, tn_linear(input_like(graph, x), weight, bias));
        assert_close(tn_linear(x, weight, bias), expected, 1e-4);
        assert_close(run_on(program, INPUTS(x)), expected, 1e-4);
        /* The cast of a small weight is folded. */
        assert_int_equal(count_in_listing(program, "cast") > 0, on != cpu && rows > 5);
        assert_int_equal(fallbacks(on), 0);
    }
}

TEST(attention_takes_a_cache_of_halves)
{
    for (tn_device *on = cpu; on; on = on == cpu ? remote : NULL) {
        tn_tensor *q = drawn(on, TN_F32, TN_SHAPE(1, 4, 2, 16), 1);
        tn_tensor *k = drawn(on, TN_BF16, TN_SHAPE(1, 2, 9, 16), 2);
        tn_tensor *v = drawn(on, TN_BF16, TN_SHAPE(1, 2, 9, 16), 3);
        assert_close(tn_attention(q, k, v, TN_NO_TENSOR, TN_NO_SCALAR, false),
                     tn_attention(wide(q), wide(k), wide(v), TN_NO_TENSOR, TN_NO_SCALAR, false),
                     1e-5);
        assert_int_equal(fallbacks(on), 0);
    }
}

TEST(other_mixes_are_refused)
{
    tn_tensor *of[TN_DTYPE_COUNT], *cache[TN_DTYPE_COUNT];
    const tn_dtype dtypes[] = {TN_F64, TN_F32, TN_F16, TN_BF16};
    for (size_t i = 0; i < COUNT_OF(dtypes); i++) {
        of[dtypes[i]] = noise(cpu, dtypes[i], TN_SHAPE(2, 2), 1);
        cache[dtypes[i]] = tn_reshape(of[dtypes[i]], TN_SHAPE(1, 1, 2, 2));
    }
    assert_refused(tn_linear(of[TN_F16], of[TN_F32], TN_NO_TENSOR), TN_ERR_DTYPE_MISMATCH, "f32");
    assert_refused(tn_linear(of[TN_F64], of[TN_F16], TN_NO_TENSOR), TN_ERR_DTYPE_MISMATCH, "f16");
    assert_refused(tn_linear(of[TN_F32], of[TN_F16], tn_sum(of[TN_BF16], TN_AXES(0), false)),
                   TN_ERR_DTYPE_MISMATCH, "bf16");
    assert_refused(tn_matmul(of[TN_F32], of[TN_F16]), TN_ERR_DTYPE_MISMATCH, "f16");
    assert_refused(tn_attention(cache[TN_F32], cache[TN_F16], cache[TN_F32], TN_NO_TENSOR,
                                TN_NO_SCALAR, false),
                   TN_ERR_DTYPE_MISMATCH, "f16");
    assert_refused(tn_attention(cache[TN_F32], cache[TN_F32], cache[TN_F16], TN_NO_TENSOR,
                                TN_NO_SCALAR, false),
                   TN_ERR_DTYPE_MISMATCH, "f16");
}

TEST(each_gradient_has_the_dtype_of_its_operand)
{
    tn_device *twin = tn_device_autodiff(cpu);
    tn_tensor *x = tn_require_grad(drawn(twin, TN_F32, TN_SHAPE(1, 8), 1));
    tn_tensor *weight = tn_require_grad(drawn(twin, TN_F16, TN_SHAPE(1, 8), 2));
    tn_tensor *loss = tn_sum(tn_linear(x, weight, TN_NO_TENSOR), TN_ALL_AXES, false);
    assert_same(gradient_of(loss, x), wide(tn_detach(weight)));
    assert_same(gradient_of(loss, weight), tn_cast(tn_detach(x), TN_F16));
}

/* The weight would be rounded again. */
TEST(a_program_folds_no_factor_into_a_half_weight)
{
    tn_tensor *x = noise(cpu, TN_F32, TN_SHAPE(3, 8), 1),
              *factors = noise(cpu, TN_F32, TN_SHAPE(4), 2);
    tn_tensor *weight = noise(cpu, TN_BF16, TN_SHAPE(4, 8), 3),
              *bias = noise(cpu, TN_BF16, TN_SHAPE(4), 4);
    tn_graph *graph = graph_on(cpu);
    tn_tensor *y = tn_mul(tn_add(tn_linear(input_like(graph, x), weight, bias), factors), factors);
    assert_close(run_on(program_of(graph, y), INPUTS(x)),
                 tn_mul(tn_add(tn_linear(x, wide(weight), wide(bias)), factors), factors), 1e-5);
}

TEST(f32_that_is_held_as_f16_takes_f16_weights_too)
{
    tn_tensor *x = drawn(half, TN_F32, TN_SHAPE(2, 8), 1),
              *weight = drawn(half, TN_F16, TN_SHAPE(3, 8), 2);
    assert_close(tn_to_device(tn_linear(x, weight, TN_NO_TENSOR), cpu),
                 tn_linear(wide(x), wide(weight), TN_NO_TENSOR), 1e-2);
    assert_refused(tn_linear(weight, x, TN_NO_TENSOR), TN_ERR_DTYPE_MISMATCH, "f32");
}

static tn_tensor *through_scheme(const tn_tensor *x, const tn_tensor *matrix, tn_scheme scheme)
{
    tn_tensor *weight = tn_quantize(matrix, scheme, 32);
    return tn_linear(tn_matmul(tn_linear(x, weight, TN_NO_TENSOR), weight),
                     tn_dequantize(weight, TN_F32), TN_NO_TENSOR);
}

TEST(a_kernel_for_the_first_abi_sees_no_new_scheme)
{
    tn_tensor *x = drawn(old, TN_F32, TN_SHAPE(2, 64), 1),
              *matrix = drawn(old, TN_F32, TN_SHAPE(3, 64), 2);
    for (tn_scheme scheme = TN_SCHEME_CENTERED; scheme < TN_SCHEME_COUNT; scheme++) {
        tn_tensor *expected = through_scheme(wide(x), wide(matrix), scheme);
        tn_graph *graph = graph_on(old);
        tn_program *program =
            program_of(graph, through_scheme(x, input_like(graph, matrix), scheme));
        assert_close(through_scheme(x, matrix, scheme), expected, 1e-4);
        assert_close(run_on(program, INPUTS(matrix)), expected, 1e-4);
    }
    assert_refused(tn_quantize(matrix, TN_SCHEME_Q4, 32), TN_ERR_PLUGIN, "a released scheme");
}

#define OWN_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, programs_tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        OWN_TEST(linear_widens_a_weight_for_a_kernel_that_knows_no_mixes),
        OWN_TEST(attention_takes_a_cache_of_halves),
        OWN_TEST(other_mixes_are_refused),
        OWN_TEST(each_gradient_has_the_dtype_of_its_operand),
        OWN_TEST(a_program_folds_no_factor_into_a_half_weight),
        OWN_TEST(f32_that_is_held_as_f16_takes_f16_weights_too),
        OWN_TEST(a_kernel_for_the_first_abi_sees_no_new_scheme),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
