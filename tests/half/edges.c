/* f32 that is held as f16 or bf16: where its elements come in and go out, and what it refuses. */
#include "graph/programs.h"

#include <math.h>
#include <stdlib.h>
#include <tenon/dlpack.h>

#define SECTION(name, keys)                                                                        \
    "[backend." name "]\nlibrary = " BUILD_DIR "/tests/libtenon-half.so\n" keys "\n"
#define REDUCED(name) "[device." name "]\nprecision = reduced\n"

static tn_device *half, *brain, *strict;

static int set_up(void **state)
{
    (void)state;
    fixture_open("fallback = allow",
                 SECTION("half", "host_memory = true") REDUCED("half")
                     SECTION("brain", "dtype = bf16") REDUCED("brain") SECTION("strict", ""));
    half = tn_runtime_device(runtime, "half");
    brain = tn_runtime_device(runtime, "brain");
    strict = tn_runtime_device(runtime, "strict");
    return !(half && brain && strict);
}

static tn_tensor *floats(tn_device *device, const float *values, int64_t count)
{
    return tn_from_bytes(values, (size_t)count * sizeof *values, TN_SHAPE(count),
                         ON(device, TN_F32));
}

TEST(every_magnitude_rounds_as_a_cast_does)
{
    enum { COUNT = 1 << 19 };
    uint32_t *bits = calloc(COUNT, sizeof *bits);
    require(bits);
    for (uint32_t i = 0; i < COUNT; i++) { /* each tie, and the numbers beside some */
        bits[i] = ((i >> 1 << 12) + (i & 1 ? (i >> 1) % 3 : 1) + 0x30000000 - 1) ^ (i >> 4 << 31);
    }
    tn_tensor *exact = tn_clip(floats(cpu, (float *)bits, COUNT), TN_INT(-65504), TN_INT(65504));
    free(bits);
    assert_same(tn_to_device(exact, half), tn_cast(tn_cast(exact, TN_F16), TN_F32));
    assert_same(tn_to_device(exact, brain), tn_cast(tn_cast(exact, TN_BF16), TN_F32));
    assert_same(tn_to_device(tn_to_device(exact, half), brain),
                tn_cast(tn_cast(tn_cast(exact, TN_F16), TN_BF16), TN_F32));
}

TEST(what_is_too_large_stays_finite_with_one_warning)
{
    start_log();
    tn_tensor *x = floats(half, (const float[]){-1e9F, 65520, INFINITY, 1}, 4);
    tn_tensor *mask = tn_full(TN_SHAPE(1), TN_FLOAT(-1e9), ON(half, TN_F32));
    const char *warning = strstr(logged(), "values beyond 65504 are cut");
    require(warning && !strstr(warning + 1, "values beyond"));
    assert_values(x, -65504, 65504, INFINITY, 1);
    assert_values(tn_pad(mask, TN_AXES(1), TN_AXES(0), TN_FLOAT(3e38)), 65504, -65504);
    assert_values(tn_full(TN_SHAPE(1), TN_FLOAT(1e9), ON(half, TN_F16)), INFINITY);
    assert_values(tn_isnan(floats(half, (const float[]){NAN}, 1)), 1);
}

TEST(it_takes_half_of_the_memory_and_shows_f32)
{
    tn_tensor *x = tn_ones(TN_SHAPE(1 << 20), ON(half, TN_F32));
    tn_memory_stats stats = {.size = sizeof stats};
    assert_ok(tn_device_memory_stats(half, &stats));
    assert_int_equal(stats.in_use, 2 << 20);
    assert_int_equal(tn_tensor_bytes(x), 4 << 20);
    const tn_tensor *others[] = {tn_zeros_like(x),
                                 tn_detach(x),
                                 tn_flip(x, TN_ALL_AXES),
                                 tn_zeros(TN_SHAPE(1), TN_OPTIONS(.device = half)),
                                 tn_phantom(TN_SHAPE(1), ON(half, TN_F32)),
                                 tn_to_device(tn_phantom(TN_SHAPE(1), ON(cpu, TN_F32)), half),
                                 tn_cast(tn_cast(x, TN_F16), TN_F32)};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        assert_int_equal(tn_tensor_dtype(others[i]), TN_F32);
    }
    assert_int_equal(tn_tensor_dtype(tn_cast(x, TN_F16)), TN_F16);
    assert_int_equal(tn_device_held_dtype(half, TN_F32), TN_F16);
    assert_int_equal(tn_device_route_precision(half, TN_OP_EXP, TN_F32), TN_PRECISION_REDUCED);
    assert_int_equal(tn_device_route_precision(strict, TN_OP_EXP, TN_F16), TN_PRECISION_STRICT);
    assert_int_equal(tn_device_route_precision(strict, TN_OP_ROPE, TN_F16), TN_PRECISION_REDUCED);
}

TEST(host_buffers_and_views_are_f32)
{
    tn_tensor *x = tn_zeros(TN_SHAPE(4), ON(half, TN_F32));
    assert_ok(tn_assign_bytes(tn_slice(x, 0, 3, 0, -2), (const float[]){1.5F, 0.25F}, 8));
    char *text = tn_to_string(x);
    assert_string_equal(text, "[0.   0.25 0.   1.5 ]");
    free(text);
    tn_host_buffer *buffer = tn_into_host_buffer(x);
    require(tn_host_buffer_data(buffer, TN_F32));
    assert_values(tn_from_host_view(tn_host_buffer_view(buffer), TN_SHAPE(4), brain), 0, 0.25, 0,
                  1.5);
    assert_values(tn_from_host_buffer(buffer, TN_SHAPE(4), half), 0, 0.25, 0, 1.5);
}

TEST(its_memory_is_not_shared)
{
    float value = 1;
    const char *why = "holds f32 as f16";
    tn_tensor *x = floats(half, &value, 1);
    const tn_buffer_desc desc = {
        .size = sizeof desc, .dtype = TN_F32, .buffer = &value, .bytes = 4, .shape = TN_SHAPE(1)};
    assert_refused(tn_to_dlpack(x), TN_ERR_UNSUPPORTED_DTYPE, why);
    assert_refused(tn_tensor_host_view(x).data, TN_ERR_UNSUPPORTED_DTYPE, why);
    assert_refused(tn_into_primitive(x, tn_device_backend(half), TN_BRIDGE_FLOAT),
                   TN_ERR_UNSUPPORTED_DTYPE, why);
    assert_refused(tn_primitive_wrap(half, &desc), TN_ERR_UNSUPPORTED_DTYPE, why);
    require(tn_tensor_host_view(tn_cast(x, TN_F16)).data);
}

TEST(it_does_not_mix_with_f16)
{
    tn_tensor *x = tn_ones(TN_SHAPE(2), ON(half, TN_F32)), *y = tn_cast(x, TN_F16);
    assert_refused(tn_add(x, y), TN_ERR_DTYPE_MISMATCH, "expected dtype f32, got f16");
    assert_fails(tn_assign(y, x), TN_ERR_DTYPE_MISMATCH, "expected dtype f16, got f32");
    const tn_op_call call = {
        .size = sizeof call, .op = TN_OP_NEG, .inputs = (const tn_tensor *[]){x}, .input_count = 1};
    assert_fails(tn_op_run_into(&call, &y, 1), TN_ERR_DTYPE_MISMATCH, "to be f32, got f16");
    assert_ok(tn_op_run_into(&call, &x, 1));
    assert_values(x, -1, -1);
    tn_output_type type = {.size = sizeof type};
    assert_ok(tn_op_infer(&call, (tn_output_type *[]){&type}, 1));
    assert_int_equal(type.dtype, TN_F32);

    tn_graph *graph = graph_on(half);
    tn_tensor *local = tn_graph_local(graph, input_like(graph, x));
    tn_program *program = program_of(graph, tn_add(local, tn_ones_like(local)));
    assert_refused(run_on(program, INPUTS(y)), TN_ERR_DTYPE_MISMATCH, "expected f32 [2]");
    assert_fails(tn_program_run_into(program, INPUTS(x), &y, 1), TN_ERR_DTYPE_MISMATCH, "got f16");
    assert_same(run_on(program, INPUTS(x)), tn_zeros(TN_SHAPE(2), ON(cpu, TN_F32)));
}

TEST(a_gradient_has_the_dtype_of_its_leaf_on_any_device)
{
    tn_device *devices[] = {cpu, half, brain};
    for (size_t i = 0; i < 9; i++) {
        tn_tensor *leaf =
            tn_require_grad(vector_of(tn_device_autodiff(devices[i / 3]), TN_F32, VALUES(1, 3)));
        tn_tensor *moved = tn_to_device(leaf, tn_device_autodiff(devices[i % 3]));
        assert_same(gradient_of(tn_sum(tn_square(moved), TN_ALL_AXES, false), leaf),
                    vector_of(cpu, TN_F32, VALUES(2, 6)));
    }
    tn_tensor *leaf = tn_require_grad(tn_ones(TN_SHAPE(1), ON(tn_device_autodiff(half), TN_F16)));
    assert_same(gradient_of(tn_square(tn_cast(leaf, TN_F32)), leaf),
                vector_of(cpu, TN_F16, VALUES(2)));
}

TEST(a_quantized_tensor_keeps_its_scales_in_f32)
{
    tn_tensor *weight = tn_quantize(
        tn_mul_scalar(noise(cpu, TN_F32, TN_SHAPE(4, 64), 1), TN_FLOAT(1e-4)), TN_SCHEME_Q8, 32);
    tn_tensor *there = tn_to_device(weight, half);
    assert_same(tn_quantized_scales(there), tn_quantized_scales(weight));
    tn_quantization format = {.size = sizeof format};
    assert_ok(tn_tensor_quantization(there, &format));
    tn_tensor *scales = tn_ones(TN_SHAPE(4, 2), ON(half, TN_F32));
    tn_tensor *joined =
        tn_from_quantized(tn_quantized_values(there), scales, TN_SHAPE(4, 64), &format);
    assert_same(tn_dequantize(joined, TN_F32), tn_cast(tn_quantized_values(weight), TN_F32));
}

TEST(below_reduced_f32_is_refused_and_the_key_is_named)
{
    assert_refused(tn_ones(TN_SHAPE(1), ON(strict, TN_F32)), TN_ERR_UNSUPPORTED_DTYPE,
                   "set precision = reduced");
    assert_refused(tn_to_device(tn_ones(TN_SHAPE(1), ON(cpu, TN_F32)), strict),
                   TN_ERR_UNSUPPORTED_DTYPE, "set precision = reduced");
    assert_refused(tn_ones(TN_SHAPE(1), ON(half, TN_F64)), TN_ERR_UNSUPPORTED_DTYPE,
                   "cannot store dtype f64");
    assert_int_equal(tn_device_held_dtype(strict, TN_F32), TN_DTYPE_NONE);
    assert_int_equal(tn_device_held_dtype(strict, TN_I64), TN_I64);
    assert_int_equal(tn_device_dtype_usage(strict, TN_I64), TN_USAGE_NONE);
}

static tn_status any_input(const tn_call *call, tn_output_type *const *outputs)
{
    (void)call, (void)outputs;
    return TN_OK;
}

static tn_status f32_input(const tn_call *call, tn_output_type *const *outputs)
{
    (void)outputs;
    return call->inputs[0]->dtype == TN_F32 ? TN_OK
                                            : tn_set_error(TN_ERR_DTYPE_MISMATCH, "not f32");
}

static tn_status triple(const tn_call *call)
{
    const float *x = tn_operand_data(call->inputs[0]);
    float *y = tn_operand_data(call->outputs[0]);
    for (int64_t i = 0; i < call->outputs[0]->count; i++) {
        y[i] = 3 * x[i];
    }
    return TN_OK;
}

TEST(a_custom_op_of_the_host_gets_true_f32)
{
    const tn_custom_op op = {.size = sizeof op,
                             .name = "my.triple",
                             .input_count = 1,
                             .output_count = 1,
                             .dtypes = TN_DTYPE_BIT(TN_F32),
                             .infer = f32_input,
                             .function = triple};
    assert_ok(tn_register_op(tn_device_backend(cpu), &op));
    assert_int_equal(tn_device_custom_route(half, "my.triple", TN_F32, NULL), TN_ROUTE_FALLBACK);
    tn_tensor *x = vector_of(half, TN_F32, VALUES(1, 2.5));
    assert_values(tn_add(by_name("my.triple", INPUTS(x), ""), x), 4, 10);
    tn_graph *graph = graph_on(half);
    tn_program *program =
        program_of(graph, tn_neg(by_name("my.triple", INPUTS(input_like(graph, x)), "")));
    assert_same(run_on(program, INPUTS(x)), vector_of(cpu, TN_F32, VALUES(-3, -7.5)));
}

TEST(a_composed_custom_op_stays_f32)
{
    const tn_custom_op op = {.size = sizeof op,
                             .name = "my.twice",
                             .input_count = 1,
                             .output_count = 1,
                             .composition = "x -> x + cast(cast(x, dtype=f32), dtype=dtype(x))"};
    assert_ok(tn_define_op(runtime, &op));
    tn_tensor *leaf = tn_require_grad(vector_of(tn_device_autodiff(half), TN_F32, VALUES(1.5)));
    tn_tensor *twice = by_name("my.twice", INPUTS(leaf), "");
    assert_same(twice, vector_of(cpu, TN_F32, VALUES(3)));
    assert_same(gradient_of(twice, leaf), vector_of(cpu, TN_F32, VALUES(2)));
    assert_same(by_name("my.twice", INPUTS(tn_to_device(leaf, half)), ""), twice);
    assert_int_equal(tn_device_custom_route(half, "my.twice", TN_F32, NULL), TN_ROUTE_COMPOSED);
}

TEST(a_backends_own_op_is_given_only_what_it_stores)
{
    const tn_custom_op op = {.size = sizeof op,
                             .name = "my.pick",
                             .input_count = 2,
                             .output_count = 1,
                             .dtypes = TN_DTYPES_HALF,
                             .infer = any_input,
                             .function = triple};
    assert_ok(tn_register_op(tn_device_backend(strict), &op));
    tn_tensor *x = vector_of(strict, TN_F16, VALUES(1));
    assert_refused(by_name("my.pick", INPUTS(x, tn_cast(x, TN_I64)), ""), TN_ERR_UNSUPPORTED_DTYPE,
                   "its own op dtype i64");
}

TEST(a_program_knows_that_it_rounds)
{
    const struct {
        tn_device *device;
        tn_dtype dtype;
        const char *op;
        tn_precision level;
    } cases[] = {{half, TN_F32, "exp", TN_PRECISION_REDUCED},
                 {strict, TN_F16, "exp", TN_PRECISION_STRICT},
                 {strict, TN_F16, "mish", TN_PRECISION_REDUCED}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        tn_graph *graph = graph_on(cases[i].device);
        tn_tensor *x = tn_graph_input(graph, TN_SHAPE(2), cases[i].dtype);
        tn_program *program = program_of(graph, by_name(cases[i].op, INPUTS(x), ""));
        assert_int_equal(info_of(program).precision, cases[i].level);
    }
}

#define HALF_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, programs_tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        HALF_TEST(every_magnitude_rounds_as_a_cast_does),
        HALF_TEST(what_is_too_large_stays_finite_with_one_warning),
        HALF_TEST(it_takes_half_of_the_memory_and_shows_f32),
        HALF_TEST(host_buffers_and_views_are_f32),
        HALF_TEST(its_memory_is_not_shared),
        HALF_TEST(it_does_not_mix_with_f16),
        HALF_TEST(a_gradient_has_the_dtype_of_its_leaf_on_any_device),
        HALF_TEST(a_quantized_tensor_keeps_its_scales_in_f32),
        HALF_TEST(a_custom_op_of_the_host_gets_true_f32),
        HALF_TEST(a_composed_custom_op_stays_f32),
        HALF_TEST(a_backends_own_op_is_given_only_what_it_stores),
        HALF_TEST(a_program_knows_that_it_rounds),
        HALF_TEST(below_reduced_f32_is_refused_and_the_key_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
