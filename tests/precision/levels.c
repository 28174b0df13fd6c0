/* Who sets a device's precision level, and which kernels then run. */
#include "core/remote/fixture.h"

#include <stdlib.h>

#define LIBRARY "library = " BUILD_DIR "/tests/libloose.so\n"
#define IN_BF16 "[backend.loose]\n" LIBRARY "does = bf16\ndeclares = reduced\n"

static tn_device *device(const char *name)
{
    return tn_runtime_device(runtime, name);
}

static double third_on(tn_device *where)
{
    tn_scalar value = {0};
    assert_ok(
        tn_to_scalar(tn_div_scalar(tn_ones(TN_SHAPE(1), ON(where, TN_F32)), TN_INT(3)), &value));
    return value.real;
}

TEST(a_kernel_is_passed_over_below_its_level)
{
    fixture_open("", IN_BF16 "also_exact = true\n[device.loose]\nprecision = relaxed\n"
                             "[device.loose:1]\nprecision = REDUCED");
    tn_device *relaxed = device("loose:0"), *reduced = device("loose:1");
    assert_int_equal(tn_device_precision(cpu), TN_PRECISION_STRICT);
    assert_int_equal(tn_device_precision(relaxed), TN_PRECISION_RELAXED);
    assert_int_equal(tn_device_precision_wanted(relaxed), TN_PRECISION_REDUCED);
    assert_int_equal(tn_device_route_precision(relaxed, TN_OP_DIV, TN_F32), TN_PRECISION_STRICT);
    assert_int_equal(tn_device_route_precision(reduced, TN_OP_DIV, TN_F32), TN_PRECISION_REDUCED);
    require(third_on(relaxed) == 1.0F / 3);
    require(third_on(reduced) == 0x1.56p-2);

    uint64_t clocks[2] = {0, 0};
    assert_int_equal(tn_device_precision_since(relaxed, &clocks[0]), TN_PRECISION_STRICT);
    assert_int_equal(tn_device_precision_since(reduced, &clocks[1]), TN_PRECISION_REDUCED);
    assert_int_equal(tn_device_precision_since(reduced, &clocks[1]), TN_PRECISION_STRICT);
}

TEST(without_an_allowed_kernel_the_op_falls_back_and_stays_exact)
{
    fixture_open("", IN_BF16);
    assert_int_equal(tn_device_route(device("loose"), TN_OP_DIV, TN_F32), TN_ROUTE_FALLBACK);
    require(third_on(device("loose")) == 1.0F / 3);
}

TEST(a_composition_and_a_program_have_the_level_of_their_kernels)
{
    fixture_open("precision = reduced", IN_BF16 "kernels = basic");
    tn_device *loose = device("loose");
    assert_int_equal(tn_device_route(loose, TN_OP_SOFTMAX, TN_F16), TN_ROUTE_COMPOSED);
    assert_int_equal(tn_device_route_precision(loose, TN_OP_SOFTMAX, TN_F16), TN_PRECISION_REDUCED);
    assert_int_equal(tn_device_route_precision(loose, TN_OP_EXP, TN_F64), TN_PRECISION_STRICT);

    tn_graph *graph = tn_graph_new(loose);
    assert_ok(tn_graph_output(graph, tn_exp(tn_graph_input(graph, TN_SHAPE(2), TN_F32))));
    tn_program *program = tn_graph_compile(graph, NULL);
    tn_program_info info = {.size = sizeof info};
    assert_ok(tn_program_describe(program, &info));
    assert_int_equal(info.precision, TN_PRECISION_REDUCED);
    char *text = tn_program_to_string(program);
    assert_contains(text, "kernel on loose:0, reduced");
    free(text);
    tn_program_release(program);
    tn_graph_release(graph);
}

static tn_precision level_with(const char *text, const tn_config_entry *override)
{
    const char *path = sandbox_printf("levels.ini", "%s", text);
    tn_runtime *own = tn_runtime_open_with(path, &override, override != NULL);
    tn_device *opened = tn_runtime_device(own, "cpu");
    require(opened);
    tn_precision level = tn_device_precision(opened);
    tn_runtime_release(own);
    return level;
}

TEST(later_sources_win_and_within_one_the_devices_section_does)
{
    const char *both = "[tenon]\nprecision = reduced\n[device.cpu]\nprecision = relaxed\n";
    const tn_config_entry program = {sizeof program, 0, "tenon", "precision", "reduced", NULL};
    assert_int_equal(level_with(both, NULL), TN_PRECISION_RELAXED);
    setenv("TENON_PRECISION", "strict", 1);
    assert_int_equal(level_with(both, NULL), TN_PRECISION_STRICT);
    assert_int_equal(level_with("[device.cpu:0]\nprecision = bad\n", &program),
                     TN_PRECISION_REDUCED);
    setenv("TENON_PRECISION", "relaxd", 1);
    assert_refused(tn_runtime_open(NULL), TN_ERR_CONFIG,
                   "TENON_PRECISION: unknown value 'relaxd'; did you mean 'relaxed'?");
    unsetenv("TENON_PRECISION");
}

TEST(a_drop_in_configures_its_own_devices_but_never_their_precision)
{
    sandbox_printf("drop-ins/loose.ini", "[device.loose]\nfloat_dtype = bf16\nprecision = reduced\n"
                                         "[device.cpu]\nfloat_dtype = f64\n" IN_BF16);
    setenv("TENON_BACKENDS_PATH", sandbox_path("drop-ins"), 1);
    tn_runtime *own = sandbox_runtime("[device.loose:1]\nfloat_dtype = f16\n");
    unsetenv("TENON_BACKENDS_PATH");
    tn_device *first = tn_runtime_device(own, "loose:0");
    assert_int_equal(tn_device_policy(first).float_dtype, TN_BF16);
    assert_int_equal(tn_device_policy(tn_runtime_device(own, "loose:1")).float_dtype, TN_F16);
    assert_int_equal(tn_device_policy(tn_runtime_device(own, "cpu")).float_dtype, TN_DTYPE_NONE);
    assert_int_equal(tn_device_precision(first), TN_PRECISION_STRICT);
    assert_contains(logged(), "loose.ini:3: precision: a drop-in cannot set it");
    assert_contains(logged(), "has [device.cpu] without [backend.cpu] (the section is skipped)");
    tn_runtime_release(own);
}

TEST(a_plugin_states_default_dtypes_and_the_config_overrides_them)
{
    fixture_open("", IN_BF16 "half_default = true\n[device.loose:1]\nfloat_dtype = f32");
    assert_int_equal(tn_tensor_dtype(tn_ones(TN_SHAPE(1), TN_OPTIONS(.device = device("loose:0")))),
                     TN_F16);
    assert_int_equal(tn_device_policy(device("loose:1")).float_dtype, TN_F32);
}

TEST(a_level_that_does_not_exist_is_the_plugins_fault)
{
    fixture_open("", "[backend.loose]\n" LIBRARY "declares = unknown");
    require(!device("loose:0"));
    assert_contains(tn_last_error(), "needs the unknown precision level 3");
    assert_null(tn_precision_name((tn_precision)3));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_kernel_is_passed_over_below_its_level),
        FIXTURE_TEST(without_an_allowed_kernel_the_op_falls_back_and_stays_exact),
        FIXTURE_TEST(a_composition_and_a_program_have_the_level_of_their_kernels),
        FIXTURE_TEST(later_sources_win_and_within_one_the_devices_section_does),
        FIXTURE_TEST(a_drop_in_configures_its_own_devices_but_never_their_precision),
        FIXTURE_TEST(a_plugin_states_default_dtypes_and_the_config_overrides_them),
        FIXTURE_TEST(a_level_that_does_not_exist_is_the_plugins_fault),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
