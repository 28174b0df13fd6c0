/* Programs on a backend that takes only graphs: its claims, and what becomes of the other nodes. */
#include "npu/fixture.h"

static tn_tensor *sample(tn_device *device, uint64_t seed)
{
    return noise(device, TN_F32, TN_SHAPE(3, 8), seed);
}

typedef tn_tensor *model(const tn_tensor *x);

static tn_program *try_model(model *function, uint32_t flags)
{
    tn_graph *graph = graph_on(npu);
    assert_ok(tn_graph_output(graph, function(tn_graph_input(graph, TN_SHAPE(3, 8), TN_F32))));
    return try_compile(graph, flags);
}

typedef struct traffic {
    long launches, uploads, downloads, allocations;
} traffic;

/* What a warm run asks of the NPU. Its result must be that of eager code on the CPU. */
static traffic run_model(tn_program *program, model *function)
{
    require(program);
    tn_tensor *first = run_on(program, INPUTS(sample(npu, 1)));
    assert_close(first, function(sample(cpu, 1)), 1e-5);
    tn_tensor *input = sample(npu, 2);
    tn_release(first);
    traffic before = {counted->launches, counted->uploads, counted->downloads,
                      counted->allocations};
    tn_tensor *second = run_on(program, INPUTS(input));
    traffic warm = {counted->launches - before.launches, counted->uploads - before.uploads,
                    counted->downloads - before.downloads,
                    counted->allocations - before.allocations};
    assert_close(second, function(sample(cpu, 2)), 1e-5);
    return warm;
}

/* silu and rms_norm are composed, and the transpose and the slices need copies. */
static tn_tensor *block(const tn_tensor *x)
{
    tn_device *device = tn_tensor_device(x);
    const tn_tensor *bias = noise(device, TN_F32, TN_SHAPE(3), 4);
    tn_tensor *scores = tn_softmax(tn_linear(tn_silu(x), sample(device, 3), bias), -1);
    tn_tensor *mixed = tn_matmul(tn_transpose(scores, 0, 1), tn_rms_norm(x, TN_NO_TENSOR, 1e-5));
    return tn_concat(INPUTS(tn_slice(mixed, 1, 4, 8, 1), tn_slice(x, 1, 0, 4, 1)), 1);
}

TEST(a_model_is_one_launch_that_moves_and_allocates_nothing)
{
    traffic warm = run_model(try_model(block, 0), block);
    assert_memory_equal(&warm, &(traffic){.launches = 1}, sizeof warm);
    assert_int_equal(counted->compiles, 1);
}

static tn_tensor *with_a_computed_constant(const tn_tensor *x)
{
    return tn_add(x, tn_exp(sample(tn_tensor_device(x), 3)));
}

TEST(the_work_that_makes_a_constant_is_waited_for_before_a_plugin_reads_it)
{
    const uint32_t flags[] = {0, TN_COMPILE_NO_REWRITES};
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        long before = counted->launches;
        require(try_model(with_a_computed_constant, flags[i]));
        assert_true(counted->launches > before);
        assert_int_equal(counted->synced_launches, counted->launches);
    }
}

TEST(an_op_that_is_not_claimed_is_offered_again_as_its_composition)
{
    run_model(try_model(block, 0), block);
    long offers = counted->offers;
    long nodes = counted->compiled_nodes;
    counted->refuses = "softmax";
    tn_program *program = try_model(block, 0);
    assert_int_equal(run_model(program, block).launches, 1);
    assert_int_equal(counted->offers - offers, offers + 1);
    assert_int_equal(counted->compiled_nodes - nodes, nodes + 4); /* max, sub, exp, sum and div */
    assert_int_equal(info_of(program).host_nodes, 0);
}

TEST(the_nodes_of_a_declined_group_run_as_in_eager_code)
{
    counted->fault = NPU_DECLINES_GROUPS;
    tn_program *program = try_model(block, 0);
    traffic warm = run_model(program, block);
    assert_int_equal(info_of(program).groups, 0);
    assert_true(warm.launches >= info_of(program).nodes && warm.downloads == 0);

    npu_open("fallback = allow", "fault = declines");
    warm = run_model(try_model(block, 0), block);
    assert_true(warm.launches == 0 && warm.downloads > 0);
}

TEST(so_does_every_node_if_groups_are_turned_off)
{
    tn_program *program = try_model(block, TN_COMPILE_NO_GROUPS);
    assert_true(run_model(program, block).launches > 10);
    assert_int_equal(counted->compiled_nodes, counted->compiles);
}

TEST(a_failure_to_compile_or_to_run_is_the_callers)
{
    counted->fault = NPU_FAILS_TO_COMPILE;
    assert_refused(try_model(block, 0), TN_ERR_PLUGIN, "npu:0: the compiler has crashed");
    counted->fault = NPU_DECLINES_TO_RUN;
    assert_refused(run_on(try_model(block, 0), INPUTS(sample(npu, 1))), TN_ERR_PLUGIN, "declined");
}

/* The NPU lacks the three in the middle. */
static tn_tensor *with_host_nodes(const tn_tensor *x)
{
    return tn_tanh(tn_atan(tn_cumsum(tn_sort(tn_exp(x), 1, false), 1)));
}

TEST(neighbouring_host_nodes_stay_on_the_host)
{
    tn_program *program = try_model(with_host_nodes, 0);
    traffic warm = run_model(program, with_host_nodes);
    assert_memory_equal(&warm, (&(traffic){.launches = 2, .uploads = 1, .downloads = 1}),
                        sizeof warm);
    assert_int_equal(info_of(program).host_nodes, 3);
}

TEST(a_forbidden_fallback_is_refused_before_any_run)
{
    npu_open("fallback = error", "");
    assert_refused(try_model(with_host_nodes, 0), TN_ERR_UNSUPPORTED_OP, "sort on f32");
    assert_int_equal(counted->programs, 0);
    counted->refuses = "exp";
    assert_refused(try_model(tn_exp, 0), TN_ERR_UNSUPPORTED_OP, "fallback = error");
    assert_int_equal(counted->launches, 0);
}

/* Its nodes are 0 exp(x), 1 sin(x), 2 cos(0), 3 tanh(1), 4 add(2, 3) and 5 atan(4), of which the
 * last is not offered. */
static tn_tensor *two_branches(const tn_tensor *x)
{
    tn_tensor *a = tn_exp(x);
    tn_tensor *b = tn_sin(x);
    a = tn_cos(a);
    b = tn_tanh(b);
    return tn_atan(tn_add(a, b));
}

TEST(a_plugin_may_name_its_groups_in_any_order)
{
    counted->claims = "4, 3 1, 0 2";
    tn_program *program = try_model(two_branches, 0);
    assert_int_equal(run_model(program, two_branches).launches, 3);
    assert_int_equal(info_of(program).grouped_nodes, 5);
}

TEST(a_faulty_claim_is_the_plugins_error)
{
    static const char *const cases[][2] = {
        {"0 4, 1, 2, 3", "not convex"},
        {"0 3, 1 2, 4", "not convex"}, /* each would be, without the other */
        {"0 6", "claimed node 6, and the graph has 6 nodes"},
        {"-1", "claimed node -1"},
        {"0 2, 2 4", "claimed node 2 (cos) twice"},
        {"1 1", "claimed node 1 (sin) twice"},
        {"4 5", "claimed node 5 (atan), which is not offered"},
        {"0,", "a group without nodes"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        counted->claims = cases[i][0];
        assert_refused(try_model(two_branches, 0), TN_ERR_PLUGIN, cases[i][1]);
        assert_int_equal(counted->compiles, 0);
    }
    counted->claims = "0 3, 1, 2, 4";
    run_model(try_model(two_branches, 0), two_branches);
}

static tn_status claim_through_a_copy(const tn_context *at, const tn_subgraph *offer)
{
    (void)at;
    const tn_subgraph copy = *offer;
    return seen->host->graphs->claim(&copy, (const int32_t[]){0}, 1);
}

static tn_status claim_by_a_rule_without_its_size(const tn_context *at, const tn_subgraph *offer)
{
    (void)at;
    return seen->host->graphs->claim_by_rule(offer, &(tn_claim_rule){0});
}

static tn_status claim_while_compiling(const tn_context *at, const tn_subgraph *group,
                                       void **compiled)
{
    (void)at, (void)compiled;
    return seen->host->graphs->claim(group, (const int32_t[]){0}, 1);
}

static void assert_compiling_fails(const char *reason)
{
    require(npu = tn_runtime_device(runtime, "npu"));
    assert_refused(try_model(tn_exp, 0), TN_ERR_PLUGIN, reason);
}

TEST(so_is_a_misuse_of_the_services_for_claims)
{
    npu_load("", "")->claim = claim_through_a_copy;
    assert_compiling_fails("another pointer than the offer");
    npu_load("", "")->claim = claim_by_a_rule_without_its_size;
    assert_compiling_fails("sizeof(tn_claim_rule)");
    npu_load("", "")->compile = claim_while_compiling;
    assert_compiling_fails("outside its function `claim`");
}

static const char *unknown_driver(const tn_context *at)
{
    (void)at;
    return NULL;
}

TEST(nothing_is_kept_on_disk_for_a_driver_that_has_no_name)
{
    npu_load("compile_cache = nameless", "")->driver = unknown_driver;
    require(npu = tn_runtime_device(runtime, "npu"));
    run_model(try_model(block, 0), block);
    assert_int_equal(counted->saves, 0);
}

static tn_program *scaled_by(const tn_tensor *weight)
{
    tn_graph *graph = graph_on(npu);
    return program_of(graph, tn_neg(tn_mul(input_like(graph, weight), weight)));
}

TEST(a_program_comes_from_disk_unless_it_is_told_not_to)
{
    for (int round = 0; round < 4; round++) {
        npu_open("compile_cache = programs", "");
        tn_program *program = try_model(block, round % 3 ? 0 : TN_COMPILE_NO_CACHE);
        run_model(program, block);
        assert_int_equal(info_of(program).cached_groups, round == 2);
        assert_int_equal(counted->compiles, round != 2);
        assert_int_equal(counted->saves, round == 1);
    }
}

/* The weight is longer than what the core reads of it at a time, and is a part of a longer one. */
TEST(two_models_of_one_structure_share_no_code)
{
    enum { COUNT = (9 << 20) / 4 };
    static const struct {
        int64_t place, start;
        bool is_new;
    } cases[] = {{0, 0, true}, {COUNT - 1, 0, true}, {0, 0, false}, {COUNT - 1, 5, false}};
    npu_open("compile_cache = models", "");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int64_t start = cases[i].start;
        int64_t place = start + cases[i].place;
        tn_tensor *all = tn_ones(TN_SHAPE(COUNT + 8), ON(cpu, TN_F32));
        assert_ok(
            tn_assign(tn_slice(all, 0, place, place + 1, 1), vector_of(cpu, TN_F32, VALUES(3))));
        tn_tensor *weight = tn_slice(all, 0, start, start + COUNT, 1);
        tn_tensor *there = tn_slice(tn_to_device(all, npu), 0, start, start + COUNT, 1);
        tn_program *program = scaled_by(there);
        assert_int_equal(info_of(program).cached_groups, !cases[i].is_new);
        assert_same(run_on(program, INPUTS(there)), tn_neg(tn_square(weight)));
    }
}

static tn_dtype_set custom_ops_alone(const tn_context *at, tn_op op)
{
    (void)at;
    return op == TN_OP_NONE ? TN_DTYPE_BIT(TN_F32) : 0;
}

static tn_status make_nothing(const tn_context *at, const tn_subgraph *group, void **compiled)
{
    (void)at, (void)group, (void)compiled;
    return TN_OK;
}

static void free_nothing(const tn_context *at, void *compiled)
{
    (void)at, (void)compiled;
}

static tn_status save_nothing(const tn_context *at, void *compiled, tn_write_fn write, void *sink)
{
    (void)at, (void)compiled, (void)write, (void)sink;
    return TN_OK;
}

static tn_status load_nothing(const tn_context *at, const tn_subgraph *group, const void *bytes,
                              size_t count, void **compiled)
{
    (void)bytes;
    return count == 0 ? make_nothing(at, group, compiled) : TN_ERR_PLUGIN;
}

static tn_status same_as_input(const tn_call *call, tn_output_type *const *outputs)
{
    (void)call, (void)outputs;
    return TN_OK;
}

static bool is_cached(const char *op, const char *attributes)
{
    tn_graph *graph = graph_on(npu);
    const tn_tensor *x = tn_graph_input(graph, TN_SHAPE(4), TN_F32);
    tn_program_info info = info_of(program_of(graph, by_name(op, INPUTS(x), attributes)));
    assert_int_equal(info.groups, 1);
    return info.cached_groups;
}

TEST(nor_do_custom_ops_that_differ_in_name_or_in_an_attribute)
{
    tn_graph_backend *table = npu_load("compile_cache = custom", "");
    *table = (tn_graph_backend){.size = sizeof *table,
                                .abi_minor = 1,
                                .dtypes = custom_ops_alone,
                                .compile = make_nothing,
                                .run = table->run,
                                .release = free_nothing,
                                .driver = table->driver,
                                .save = save_nothing,
                                .load = load_nothing};
    require(npu = tn_runtime_device(runtime, "npu"));
    tn_custom_op op = {.size = sizeof op,
                       .name = "acme.first",
                       .input_count = 1,
                       .output_count = 1,
                       .attributes = "a=1 b=2",
                       .infer = same_as_input,
                       .dtypes = TN_DTYPE_BIT(TN_F32),
                       .function = table->run};
    assert_ok(tn_register_op(tn_device_backend(npu), &op));
    op.name = "acme.second";
    assert_ok(tn_register_op(tn_device_backend(npu), &op));
    for (int round = 0; round < 2; round++) {
        assert_int_equal(is_cached("acme.first", ""), round);
        assert_int_equal(is_cached("acme.second", ""), round);
        assert_int_equal(is_cached("acme.first", "b=3"), round);
    }
}

static tn_tensor *requantized(const tn_tensor *x)
{
    tn_tensor *first = tn_quantize(x, TN_SCHEME_Q8, 4);
    tn_quantization format = {.size = sizeof format};
    assert_ok(tn_tensor_quantization(first, &format));
    tn_tensor *scales = tn_neg(tn_quantized_scales(first));
    return tn_dequantize(
        tn_from_quantized(tn_quantized_values(first), scales, tn_tensor_shape(x), &format), TN_F32);
}

static tn_tensor *quantized_values(const tn_tensor *x)
{
    return tn_cast(tn_quantized_values(tn_quantize(x, TN_SCHEME_Q8, 4)), TN_F32);
}

TEST(a_value_may_be_read_as_another_dtype)
{
    npu_open("fallback = allow", "");
    run_model(try_model(requantized, 0), requantized);
    run_model(try_model(quantized_values, 0), quantized_values);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        NPU_TEST(a_model_is_one_launch_that_moves_and_allocates_nothing),
        NPU_TEST(the_work_that_makes_a_constant_is_waited_for_before_a_plugin_reads_it),
        NPU_TEST(an_op_that_is_not_claimed_is_offered_again_as_its_composition),
        NPU_TEST(the_nodes_of_a_declined_group_run_as_in_eager_code),
        NPU_TEST(so_does_every_node_if_groups_are_turned_off),
        NPU_TEST(a_failure_to_compile_or_to_run_is_the_callers),
        NPU_TEST(neighbouring_host_nodes_stay_on_the_host),
        NPU_TEST(a_forbidden_fallback_is_refused_before_any_run),
        NPU_TEST(a_plugin_may_name_its_groups_in_any_order),
        NPU_TEST(a_faulty_claim_is_the_plugins_error),
        NPU_TEST(so_is_a_misuse_of_the_services_for_claims),
        NPU_TEST(nothing_is_kept_on_disk_for_a_driver_that_has_no_name),
        NPU_TEST(a_program_comes_from_disk_unless_it_is_told_not_to),
        NPU_TEST(two_models_of_one_structure_share_no_code),
        NPU_TEST(nor_do_custom_ops_that_differ_in_name_or_in_an_attribute),
        NPU_TEST(a_value_may_be_read_as_another_dtype),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
