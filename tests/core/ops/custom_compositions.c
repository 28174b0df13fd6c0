/* Where a custom op with a composition runs. */
#include "core/remote/fixture.h"

#include <stdio.h>

#define PLUGIN(name) "library = " BUILD_DIR "/tests/libloader_" name ".so\n"
#define VENDOR "[backend.vendor]\n" PLUGIN("vendor")

static tn_device *open_vendor(const char *tenon_lines, const char *lines)
{
    fixture_open(tenon_lines, lines);
    tn_device *device = tn_runtime_device(runtime, "vendor");
    require(device);
    return device;
}

/* How many calls the vendor's code has had since this was last asked. */
static int vendor_calls(void)
{
    const void *calls = tn_backend_extension(tn_runtime_backend(runtime, "vendor"), "vendor.calls");
    return atomic_exchange((atomic_int *)calls, 0);
}

static tn_tensor *swiglu(const tn_tensor *gate, const tn_tensor *up)
{
    return by_name("vendor.swiglu", INPUTS(gate, up), "beta=2");
}

static void assert_close(const tn_tensor *got, const tn_tensor *expected)
{
    tn_tensor *a = tn_cast(tn_to_device(got, cpu), TN_F64);
    tn_tensor *b = tn_cast(tn_to_device(expected, cpu), TN_F64);
    assert_shape(a, tn_tensor_shape(b));
    tn_tensor *bound = tn_mul_scalar(tn_abs(b), TN_FLOAT(1e-4));
    assert_values(tn_all(tn_le(tn_abs(tn_sub(a, b)), bound), TN_ALL_AXES, false), 1);
}

static void assert_swiglu(const tn_tensor *got, const tn_tensor *gate, const tn_tensor *up)
{
    tn_tensor *g = tn_cast(tn_to_device(gate, cpu), TN_F64);
    tn_tensor *u = tn_cast(tn_to_device(up, cpu), TN_F64);
    require(got && tn_tensor_device(got) == tn_tensor_device(gate));
    assert_close(got, tn_mul(tn_mul(g, tn_sigmoid(tn_add(g, g))), u));
}

static void try_swiglu(tn_device *device, tn_dtype dtype, tn_shape of_up)
{
    tn_tensor *gate = counting(device, dtype, TN_SHAPE(2, 3)), *up = counting(device, dtype, of_up);
    assert_swiglu(swiglu(gate, up), gate, up);
}

static tn_route route_of(tn_device *device, tn_dtype dtype)
{
    return tn_device_custom_route(device, "vendor.swiglu", dtype, NULL);
}

TEST(the_kernel_comes_first_and_the_composition_takes_the_rest)
{
    tn_device *vendor = open_vendor("", VENDOR);
    try_swiglu(vendor, TN_F32, TN_SHAPE(2, 3));
    assert_int_equal(vendor_calls(), 1);
    try_swiglu(vendor, TN_F32, TN_SHAPE(3));
    try_swiglu(vendor, TN_F64, TN_SHAPE(2, 3));
    assert_values(by_name("vendor.thrice", INPUTS(counting(vendor, TN_I32, TN_SHAPE(2))), ""), 0,
                  3);
    assert_int_equal(vendor_calls(), 0);
    assert_int_equal(route_of(vendor, TN_F32), TN_ROUTE_NATIVE);
    assert_int_equal(route_of(vendor, TN_F64), TN_ROUTE_FALLBACK);
    assert_int_equal(route_of(vendor, TN_I32), TN_ROUTE_NONE);
    tn_tensor *ints = counting(vendor, TN_I32, TN_SHAPE(2));
    assert_null(swiglu(ints, ints));
    assert_contains(tn_last_error(), "vendor.swiglu: sigmoid: ");
}

TEST(another_device_runs_it_without_the_host_or_the_hardware)
{
    static const char *const sections[] = {VENDOR, VENDOR "absent = true\n"};
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        char lines[1024];
        snprintf(lines, sizeof lines, "kernels = true\n%s[backend.other]\n" PLUGIN("crashing"),
                 sections[i]);
        fixture_open("fallback = error", lines);
        assert_int_equal(find_record(runtime, "vendor").state, TN_BACKEND_UNLOADED);
        try_swiglu(remote, TN_F32, TN_SHAPE(3));
        try_swiglu(cpu, TN_F64, TN_SHAPE(2, 1));
        assert_int_equal(route_of(remote, TN_F32), TN_ROUTE_COMPOSED);
        assert_int_equal(tn_device_route_count(cpu, TN_OP_NONE, TN_ROUTE_COMPOSED), 1);
        tn_tensor *x = counting(cpu, TN_F32, TN_SHAPE(2));
        assert_refused(by_name("vendor.thrice_back", INPUTS(x, x), ""), TN_ERR_UNSUPPORTED_OP,
                       i ? "composition; backend vendor: no card" : "tn_define_op");
    }
}

static void define(const char *name, int32_t inputs, const char *attributes, const char *text)
{
    const tn_custom_op op = {.size = sizeof op,
                             .name = name,
                             .input_count = inputs,
                             .output_count = 1,
                             .attributes = attributes,
                             .composition = text};
    assert_ok(tn_define_op(runtime, &op));
}

TEST(a_program_defines_it_where_the_plugin_is_not_installed)
{
    tn_tensor *x = counting(cpu, TN_F32, TN_SHAPE(2));
    assert_refused(swiglu(x, x), TN_ERR_UNSUPPORTED_OP, "has a custom op 'vendor.swiglu'");
    for (int installed = 0; installed < 2; installed++) {
        fixture_open("", installed ? VENDOR : "");
        define("vendor.swiglu", 2, "beta=1", "g, u -> g / (1 + exp(-beta * g)) * u");
        define("mine.both", 1, NULL, "x -> vendor.swiglu(x, x, beta=2)");
        try_swiglu(cpu, TN_F32, TN_SHAPE(3));
        require(!installed || find_record(runtime, "vendor").state == TN_BACKEND_UNLOADED);
        x = counting(installed ? tn_runtime_device(runtime, "vendor") : cpu, TN_F32, TN_SHAPE(3));
        assert_swiglu(by_name("mine.both", INPUTS(x), ""), x, x);
    }
    assert_int_equal(vendor_calls(), 1);
    assert_string_equal(tn_device_custom_op_name(cpu, 1), "mine.both");
    assert_string_equal(tn_device_custom_op_name(remote, 2), "vendor.swiglu");
    assert_string_equal(tn_device_custom_op_name(cpu, 3), "vendor.lookup");
    assert_null(tn_device_custom_op_name(cpu, 4));
    assert_null(tn_device_custom_op_name(cpu, -1));
}

TEST(a_plugins_op_without_one_borrows_the_programs)
{
    define("remote.twice", 1, "factor=1", "x -> 2 * factor * x");
    define("remote.twice_back", 2, "other=1", "x, g -> g");
    tn_tensor *x = counting(remote, TN_F32, TN_SHAPE(2));
    seen->declines = true;
    assert_values(by_name("remote.twice", INPUTS(x), "factor=4"), 0, 8);
    assert_values(by_name("remote.twice", INPUTS(tn_to_device(x, cpu)), ""), 0, 2);
    assert_refused(by_name("remote.twice_back", INPUTS(x, x), ""), TN_ERR_UNSUPPORTED_OP, "host");
}

TEST(a_kernel_is_passed_over_below_its_precision)
{
    for (int allowed = 0; allowed < 2; allowed++) {
        tn_device *vendor =
            open_vendor(allowed ? "precision = relaxed" : "", VENDOR "relaxed = true");
        tn_precision level = TN_PRECISION_REDUCED;
        tn_route route = tn_device_custom_route(vendor, "vendor.swiglu", TN_F32, &level);
        try_swiglu(vendor, TN_F32, TN_SHAPE(2, 3));
        assert_int_equal(vendor_calls(), allowed);
        assert_int_equal(route == TN_ROUTE_NATIVE, allowed);
        assert_int_equal(level, allowed ? TN_PRECISION_RELAXED : TN_PRECISION_STRICT);
        assert_int_equal(tn_device_precision_wanted(vendor), TN_PRECISION_RELAXED);
    }
}

static tn_program *compile(tn_graph *graph, const tn_tensor *output, uint32_t flags)
{
    assert_ok(tn_graph_output(graph, output));
    tn_program *program =
        tn_graph_compile(graph, &(tn_compile_options){sizeof(tn_compile_options), .flags = flags});
    tn_graph_release(graph);
    require(program);
    return program;
}

/* Gives how many groups the program had. */
static int32_t try_program(tn_device *device, tn_dtype dtype, tn_shape of_up, uint32_t flags)
{
    tn_tensor *gate = counting(device, dtype, TN_SHAPE(2, 3)), *up = counting(device, dtype, of_up);
    tn_graph *graph = tn_graph_new(device);
    tn_tensor *traced = tn_graph_input(graph, TN_SHAPE(2, 3), dtype), *result = NULL;
    tn_program *program =
        compile(graph, swiglu(traced, tn_graph_input(graph, of_up, dtype)), flags);
    tn_program_info info = {.size = sizeof info};
    assert_ok(tn_program_run(program, INPUTS(gate, up), &result, 1));
    assert_ok(tn_program_describe(program, &info));
    tn_program_release(program);
    assert_swiglu(result, gate, up);
    return info.groups;
}

TEST(a_program_has_it_whole_where_its_backend_takes_it_and_else_in_parts)
{
    for (int graphs = 0; graphs < 2; graphs++) {
        tn_device *vendor = open_vendor("", graphs ? VENDOR "graphs = true" : VENDOR);
        assert_int_equal(try_program(vendor, TN_F32, TN_SHAPE(2, 3), 0), graphs);
        assert_int_equal(vendor_calls(), 1);
        assert_int_equal(try_program(vendor, TN_F32, TN_SHAPE(3), 0), 0);
        assert_int_equal(try_program(vendor, TN_F64, TN_SHAPE(2, 3), 0), 0);
        assert_int_equal(try_program(cpu, TN_F32, TN_SHAPE(2, 3), 0), 1); /* the parts fuse */
        assert_int_equal(vendor_calls(), 0);
        assert_int_equal(try_program(vendor, TN_F32, TN_SHAPE(2, 3), TN_COMPILE_NO_GROUPS), 0);
        assert_int_equal(vendor_calls(), !graphs);
    }
}

TEST(a_part_on_a_constant_alone_is_not_frozen)
{
    define("mine.scaled", 2, NULL, "x, w -> x * (w + arange(stop=size(w, 0), dtype=dtype(w)))");
    tn_tensor *w = counting(cpu, TN_F32, TN_SHAPE(2)), *result = NULL;
    tn_graph *graph = tn_graph_new(cpu);
    tn_tensor *x = tn_graph_input(graph, TN_SHAPE(2), TN_F32);
    tn_program *program = compile(graph, by_name("mine.scaled", INPUTS(x, w), ""), 0);
    x = vector_of(cpu, TN_F32, VALUES(5, 7));
    assert_ok(tn_program_run(program, INPUTS(x), &result, 1));
    assert_values(result, 0, 14);
    assert_ok(tn_assign(w, x));
    require(tn_program_run(program, INPUTS(x), &result, 1) != TN_OK);
    assert_contains(tn_last_error(), "state");
    tn_program_release(program);
}

static tn_tensor *total(const tn_tensor *x)
{
    return tn_sum(x, TN_ALL_AXES, false);
}

TEST(its_gradient_is_the_named_one_where_that_runs_and_else_that_of_its_parts)
{
    tn_device *vendor = open_vendor("", VENDOR);
    for (int on_cpu = 0; on_cpu < 2; on_cpu++) {
        tn_device *twin = tn_device_autodiff(on_cpu ? cpu : vendor);
        tn_tensor *x = tn_require_grad(counting(twin, TN_F32, TN_SHAPE(3)));
        assert_values(gradient_of(total(by_name("vendor.thrice", INPUTS(x), "")), x), 3, 3, 3);
        assert_int_equal(vendor_calls(), on_cpu ? 0 : 2);
        tn_tensor *spelled = tn_mul(tn_mul(x, tn_sigmoid(tn_add(x, x))), x);
        assert_close(gradient_of(total(swiglu(x, x)), x), gradient_of(total(spelled), x));
    }
}

TEST(its_gradient_can_be_recorded)
{
    define("mine.product", 2, NULL, "x, w -> x * x * (w + 1)");
    tn_device *twin = tn_device_autodiff(cpu);
    tn_tensor *w = counting(twin, TN_F32, TN_SHAPE(2)), *result = NULL;
    tn_graph *graph = tn_graph_new(twin);
    tn_tensor *x = tn_require_grad(tn_graph_input(graph, TN_SHAPE(2), TN_F32));
    tn_program *program =
        compile(graph, gradient_of(total(by_name("mine.product", INPUTS(x, w), "")), x), 0);
    assert_ok(tn_program_run(program, INPUTS(vector_of(twin, TN_F32, VALUES(3, 5))), &result, 1));
    assert_values(result, 6, 20);
    tn_program_release(program);
}

TEST(verify_compares_the_kernel_and_the_group_with_it)
{
    static const char *const sections[] = {VENDOR, VENDOR "graphs = true", VENDOR "fault = beta",
                                           VENDOR "graphs = true\nfault = beta"};
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        tn_device *vendor =
            open_vendor("layers = verify\nverify_folder = .\nfallback = allow", sections[i]);
        const float values[] = {0, 1, 2};
        tn_tensor *x = tn_from_bytes(values, sizeof values, TN_SHAPE(3), ON(vendor, TN_F32));
        tn_tensor *result = NULL;
        tn_graph *graph = tn_graph_new(vendor);
        tn_tensor *gate = tn_graph_input(graph, TN_SHAPE(3), TN_F32);
        tn_program *program =
            compile(graph, swiglu(gate, tn_graph_input(graph, TN_SHAPE(3), TN_F32)), 0);
        assert_ok(tn_program_run(program, INPUTS(x, x), &result, 1));
        tn_program_release(program);
        if (i < 2) {
            assert_string_equal(logged(), "");
        } else {
            assert_contains(logged(), i == 2 ? "verify: vendor.swiglu(f32 [3], f32 [3]) on vendor:0"
                                             : "verify: the group vendor.swiglu, step 1");
        }
    }
}

static tn_status never_called(const tn_call *call)
{
    (void)call;
    return tn_set_error(TN_ERR_PLUGIN, "the kernel was given indices that its device lacks");
}

TEST(it_runs_on_a_device_without_f32_or_indices)
{
    fixture_open("precision = reduced",
                 "[backend.half]\nlibrary = " BUILD_DIR "/tests/libtenon-half.so\n");
    tn_device *half = tn_runtime_device(runtime, "half");
    const tn_custom_op pick = {
        .size = sizeof pick,
        .name = "half.pick",
        .input_count = 2,
        .output_count = 1,
        .composition = "x, at -> y = cast(take(x, at), dtype=f32); where(gt(y, 0), y, -1) + y",
        .dtypes = TN_DTYPES_FLOAT,
        .function = never_called};
    assert_ok(tn_register_op(tn_device_backend(half), &pick));
    tn_tensor *x = tn_to_device(vector_of(cpu, TN_F32, VALUES(-2, 5)), half);
    tn_tensor *at = tn_to_device(vector_of(cpu, TN_I64, VALUES(1, 0)), half);
    tn_tensor *results[] = {by_name("half.pick", INPUTS(x, at), ""), NULL};
    tn_graph *graph = tn_graph_new(half);
    tn_program *program = compile(
        graph, by_name("half.pick", INPUTS(tn_graph_input(graph, TN_SHAPE(2), TN_F32), at), ""), 0);
    assert_ok(tn_program_run(program, INPUTS(x), &results[1], 1));
    tn_program_release(program);
    for (size_t i = 0; i < COUNT_OF(results); i++) {
        assert_same(results[i], vector_of(cpu, TN_F32, VALUES(10, -3)));
    }
    define("mine.twice", 1, NULL, "x -> x + x");
    tn_precision level = TN_PRECISION_STRICT;
    assert_int_equal(tn_device_custom_route(half, "mine.twice", TN_F32, &level), TN_ROUTE_COMPOSED);
    assert_int_equal(level, TN_PRECISION_REDUCED);
}

TEST(a_newer_plugin_loses_only_the_compositions_that_this_host_cannot_read)
{
    tn_device *vendor = open_vendor("", "[backend.vendor]\n" PLUGIN("newer_vendor"));
    assert_contains(logged(), "backend vendor is newer than this Tenon: custom op 'vendor.thrice'");
    tn_tensor *x = counting(vendor, TN_F32, TN_SHAPE(2));
    assert_values(by_name("vendor.thrice", INPUTS(x), ""), 0, 3);
    assert_refused(swiglu(x, x), TN_ERR_UNSUPPORTED_OP, "has a custom op");
}

TEST(a_plugins_mistakes_are_named)
{
    fixture_open("", VENDOR "fault = text");
    assert_refused(tn_runtime_backend(runtime, "vendor"), TN_ERR_PLUGIN,
                   "'vendor.swiglu': in its composition, after 25 bytes: sigmiod: unknown op "
                   "'sigmiod'; did you mean 'sigmoid'?");
    tn_tensor *x = counting(open_vendor("", VENDOR "fault = shape"), TN_F32, TN_SHAPE(2, 3));
    assert_refused(swiglu(x, tn_slice(x, 0, 0, 1, 1)), TN_ERR_SHAPE,
                   "its composition gives f32 [2, 3] as output 1, but its shape rule f32 [6]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(the_kernel_comes_first_and_the_composition_takes_the_rest),
        FIXTURE_TEST(another_device_runs_it_without_the_host_or_the_hardware),
        FIXTURE_TEST(a_program_defines_it_where_the_plugin_is_not_installed),
        FIXTURE_TEST(a_plugins_op_without_one_borrows_the_programs),
        FIXTURE_TEST(a_kernel_is_passed_over_below_its_precision),
        FIXTURE_TEST(a_program_has_it_whole_where_its_backend_takes_it_and_else_in_parts),
        FIXTURE_TEST(a_part_on_a_constant_alone_is_not_frozen),
        FIXTURE_TEST(its_gradient_is_the_named_one_where_that_runs_and_else_that_of_its_parts),
        FIXTURE_TEST(its_gradient_can_be_recorded),
        FIXTURE_TEST(verify_compares_the_kernel_and_the_group_with_it),
        FIXTURE_TEST(it_runs_on_a_device_without_f32_or_indices),
        FIXTURE_TEST(a_newer_plugin_loses_only_the_compositions_that_this_host_cannot_read),
        FIXTURE_TEST(a_plugins_mistakes_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
