/* What the passes remove, how memory is planned, the limits, and what a program says of itself. */
#include "graph/programs.h"

#include <stdlib.h>

static tn_tensor *four(tn_device *device)
{
    return counting(device, TN_F32, TN_SHAPE(4));
}

TEST(dead_and_repeated_nodes_go)
{
    tn_graph *graph = graph_on(cpu);
    tn_tensor *x = input_like(graph, four(cpu));
    require(tn_sort(tn_exp(x), 0, false));
    assert_ok(tn_assign(tn_zeros_like(x), x));
    tn_program *program =
        program_of(graph, tn_add(tn_cumsum(tn_neg(x), 0), tn_cumsum(tn_neg(x), -1)));
    assert_int_equal(info_of(program).recorded_nodes, 10);
    assert_int_equal(info_of(program).nodes, 3);
    assert_values(run_on(program, INPUTS(tn_add_scalar(four(cpu), TN_INT(1)))), -2, -6, -12, -20);
}

static tn_tensor *pairs_that_differ_in_one_thing(const tn_tensor *x)
{
    tn_tensor *changed = tn_neg(x);
    tn_tensor *before = tn_abs(changed);
    tn_status status = tn_assign(changed, tn_add(x, x));
    const tn_tensor *parts[] = {
        tn_leaky_relu(x, 0.1),
        tn_leaky_relu(x, 0.2),
        tn_cumsum(x, 0),
        tn_cumsum(x, 1),
        tn_exp(x),
        tn_exp(tn_transpose(x, 0, 1)),
        tn_mul_scalar(x, TN_FLOAT(0.0)),
        tn_mul_scalar(x, TN_FLOAT(-0.0)),
        tn_sub_scalar(x, TN_INT(1)),
        tn_scalar_sub(TN_INT(1), x),
        tn_cast(tn_cast(x, TN_F16), TN_F32),
        tn_cast(tn_cast(x, TN_BF16), TN_F32),
        tn_broadcast_to(tn_reshape(tn_sum(x, TN_AXES(0), false), TN_SHAPE(2)), TN_SHAPE(2, 2)),
        tn_broadcast_to(tn_reshape(tn_sum(x, TN_AXES(1), false), TN_SHAPE(2)), TN_SHAPE(2, 2)),
        tn_dequantize(tn_quantize(x, TN_SCHEME_Q8, 1), TN_F32),
        tn_dequantize(tn_quantize(x, TN_SCHEME_Q8, 2), TN_F32),
        before,
        tn_abs(changed),
        tn_neg(x)};
    return status == TN_OK ? tn_stack(parts, COUNT_OF(parts), 0) : NULL;
}

TEST(nodes_that_differ_in_one_thing_both_stay)
{
    tn_tensor *x = noise(cpu, TN_F32, TN_SHAPE(2, 2), 3);
    tn_graph *graph = graph_on(cpu);
    tn_program *program = program_of(graph, pairs_that_differ_in_one_thing(input_like(graph, x)));
    assert_same(run_on(program, INPUTS(x)), pairs_that_differ_in_one_thing(x));
}

TEST(what_depends_on_constants_alone_is_computed_once_unless_it_is_large)
{
    tn_graph *graph = graph_on(cpu);
    tn_tensor *x = tn_graph_input(graph, TN_SHAPE(1 << 16, 4), TN_F32);
    tn_tensor *small = tn_cumsum(tn_graph_local(graph, four(cpu)), 0);
    tn_program *program = program_of(graph, tn_add(tn_mul(x, small), tn_ones_like(x)));
    assert_int_equal(count_in_listing(program, "cumsum("), 0);
    assert_int_equal(count_in_listing(program, "16 of constants"), 1);
    tn_tensor *ones = tn_ones(TN_SHAPE(1 << 16, 4), ON(cpu, TN_F32));
    assert_values(tn_slice(run_on(program, INPUTS(ones)), 0, -1, INT64_MAX, 1), 1, 2, 4, 7);
}

TEST(a_constant_node_that_fails_is_reported_by_each_run)
{
    tn_graph *graph = graph_on(cpu);
    tn_tensor *index = tn_graph_local(graph, vector_of(cpu, TN_I64, VALUES(9)));
    tn_program *program = program_of(graph, tn_neg(tn_take(four(cpu), index, 0)));
    assert_refused(run_on(program, NO_INPUTS), TN_ERR_INDEX, "take");
}

TEST(values_that_never_live_together_share_buffers)
{
    enum { COUNT = 1 << 12 };
    tn_graph *graph = graph_on(cpu);
    tn_tensor *x = tn_graph_input(graph, TN_SHAPE(COUNT), TN_F32);
    for (int i = 0; i < 40; i++) {
        x = tn_cumsum(i % 10 == 9 ? tn_slice(x, 0, 0, INT64_MAX, 2) : x, 0);
    }
    assert_int_equal(info_of(program_of(graph, x)).working_bytes, 2 * sizeof(float) * COUNT);
}

static tn_tensor *mixed_routes(const tn_tensor *x)
{
    tn_tensor *square = tn_reshape(tn_mul_scalar(x, TN_FLOAT(2)), TN_SHAPE(2, 2));
    tn_tensor *hosted = tn_cos(tn_reshape(tn_transpose(tn_sin(square), 0, 1), TN_SHAPE(4)));
    return tn_add(hosted, tn_square(x));
}

TEST(a_warm_run_asks_the_plugin_for_no_memory)
{
    fixture_open("fallback = allow", "kernels = true");
    tn_tensor *x = four(remote);
    tn_graph *graph = graph_on(remote);
    tn_program *program = program_of(graph, mixed_routes(input_like(graph, x)));
    tn_tensor *expected = mixed_routes(x);
    tn_release(run_on(program, INPUTS(x)));
    long allocations = seen->allocations;
    for (int i = 0; i < 5; i++) {
        tn_tensor *result = run_on(program, INPUTS(x));
        assert_same(result, expected);
        tn_release(result);
    }
    assert_int_equal(seen->allocations, allocations);
}

TEST(neighbours_on_the_host_stay_there_and_each_run_counts_them)
{
    fixture_open("fallback = allow", "kernels = true");
    tn_tensor *x = four(remote);
    tn_graph *graph = graph_on(remote);
    tn_program *program = program_of(graph, mixed_routes(input_like(graph, x)));
    assert_int_equal(count_in_listing(program, "fallback on cpu:0"), 1);
    assert_int_equal(info_of(program).host_nodes, 3);
    long uploaded = seen->uploaded;
    require(run_on(program, INPUTS(x)) && run_on(program, INPUTS(x)));
    assert_int_equal(seen->uploaded - uploaded, 2 * tn_tensor_bytes(x));
    assert_int_equal(tn_device_route_count(remote, TN_OP_SIN, TN_ROUTE_FALLBACK), 2);
}

/* The sum need not wait for `y`, so it may run first. */
static tn_tensor *with_an_empty_slice(const tn_tensor *x)
{
    tn_tensor *y = tn_sin(x);
    tn_tensor *zero = tn_sum(tn_slice(y, 0, 1, 1, 1), TN_ALL_AXES, false);
    return tn_concat((const tn_tensor *[]){y, tn_cos(tn_add(y, zero))}, 2, 0);
}

TEST(a_result_is_kept_though_an_empty_slice_of_it_is_used_first)
{
    fixture_open("fallback = allow", "");
    tn_tensor *x = four(remote);
    tn_graph *graph = graph_on(remote);
    tn_program *program = program_of(graph, with_an_empty_slice(input_like(graph, x)));
    assert_same(run_on(program, INPUTS(x)), with_an_empty_slice(x));
}

TEST(a_kernel_that_declines_in_a_run_gives_way_to_the_next_route)
{
    fixture_open("fallback = allow", "kernels = true");
    tn_tensor *x = four(remote);
    tn_graph *graph = graph_on(remote);
    tn_program *program = program_of(graph, mixed_routes(input_like(graph, x)));
    tn_tensor *expected = mixed_routes(x);
    seen->declines = true;
    assert_same(run_on(program, INPUTS(x)), expected);
}

TEST(a_run_without_memory_is_refused_before_it_changes_state)
{
    fixture_open("fallback = allow", "kernels = true");
    tn_tensor *kept = four(remote);
    tn_graph *graph = graph_on(remote);
    tn_tensor *s = tn_graph_state(graph, kept);
    assert_ok(tn_assign(s, tn_add(s, s)));
    tn_program *program = program_of(graph, tn_broadcast_to(s, TN_SHAPE(1 << 16, 4)));
    seen->capacity = seen->bytes + (1 << 16);
    assert_refused(run_on(program, NO_INPUTS), TN_ERR_OUT_OF_MEMORY, "tn_program_run");
    assert_values(kept, 0, 1, 2, 3);
    seen->capacity = 0;
    require(run_on(program, NO_INPUTS));
    assert_values(kept, 0, 2, 4, 6);
}

static tn_tensor *deep_chain(tn_tensor *x, int count)
{
    for (int i = 0; i < count && x; i++) {
        tn_tensor *next = i % 2 ? tn_add_scalar(x, TN_INT(1)) : tn_sum(x, TN_AXES(0), true);
        tn_release(x);
        x = next;
    }
    return x;
}

TEST(depth_needs_no_stack_and_size_has_a_limit)
{
    tn_graph *graph = graph_on(cpu);
    tn_tensor *x = deep_chain(tn_graph_input(graph, TN_SHAPE(1), TN_F32), 100000);
    tn_program *program = program_of(graph, x);
    assert_values(run_on(program, INPUTS(vector_of(cpu, TN_F32, VALUES(0.5)))), 50000.5);

    x = tn_graph_input(graph_on(cpu), TN_SHAPE(1), TN_F32);
    for (int i = 0; i < TN_MAX_GRAPH_NODES; i++) {
        tn_tensor *result = tn_neg(x);
        require(result);
        tn_release(result);
    }
    assert_refused(tn_neg(x), TN_ERR_INVALID_ARGUMENT, "at most 1000000 ops");
}

TEST(so_has_the_number_of_inputs)
{
    tn_graph *graph = graph_on(cpu);
    for (int i = 0; i < TN_MAX_GRAPH_NODES; i++) {
        tn_tensor *input = tn_graph_input(graph, TN_SHAPE_SCALAR, TN_F32);
        require(input);
        tn_release(input);
    }
    assert_refused(tn_graph_input(graph, TN_SHAPE_SCALAR, TN_F32), TN_ERR_INVALID_ARGUMENT,
                   "at most 1000000 inputs");
}

TEST(a_program_lists_and_draws_its_steps_and_its_memory)
{
    tn_tensor *kept = four(cpu);
    tn_graph *graph = graph_on(cpu);
    tn_tensor *x = input_like(graph, kept);
    tn_tensor *s = tn_graph_state(graph, kept);
    assert_ok(
        tn_assign(s, tn_exp(tn_mul_scalar(tn_cumsum(tn_flip(x, TN_AXES(0)), 0), TN_FLOAT(0.5)))));
    tn_program *program = program_of(graph, tn_sort(s, 0, true));
    char *text = tn_program_to_string(program);
    assert_string_equal(
        text, "program on cpu:0: 6 nodes recorded, 5 after the passes, 3 steps, 1 groups\n"
              "memory: 16 bytes in 1 buffers, 0 of constants, 16 of state\n"
              "buffer 0: 16 bytes\n"
              "v0: f32 [4], input\n"
              "v1: f32 [4], state\n"
              "step 1: kernel on cpu:0\n"
              "  v2 = cumsum(v0 as [4] by [-1] from 3, axis=0)  ; v2: f32 [4], buffer 0\n"
              "step 2: group on cpu:0\n"
              "  v3 = mul(v2, 0.5)  ; v3: f32 [4], inside its group\n"
              "  v4 = exp(v3)  ; v4: f32 [4], inside its group\n"
              "  v1 <- assign(v4)  ; v1: f32 [4], state\n"
              "step 3: kernel on cpu:0\n"
              "  v5 = sort(v1, axis=0, descending=true)  ; v5: f32 [4], output\n");
    free(text);
    text = tn_program_to_dot(program);
    const char *parts[] = {"digraph program {", "label=\"step 2: group on cpu:0\"", "v0 -> n0;",
                           "n3 -> n4 [label=\"v1\"]", "memory: 16 bytes"};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        assert_contains(text, parts[i]);
    }
    free(text);
}

TEST(folding_a_long_chain_keeps_few_of_its_links)
{
    enum { COUNT = 1 << 16, LINKS = 40 };
    tn_graph *graph = graph_on(cpu);
    tn_tensor *y = tn_graph_local(graph, tn_zeros(TN_SHAPE(COUNT), ON(cpu, TN_F32)));
    for (int i = 0; i < LINKS; i++) {
        y = tn_add_scalar(y, TN_INT(1));
    }
    tn_program *program = program_of(graph, tn_max(y, TN_ALL_AXES, false));
    tn_memory_stats stats = {.size = sizeof stats};
    assert_ok(tn_device_memory_stats(cpu, &stats));
    assert_in_range(stats.peak / (COUNT * sizeof(float)), 1, 3);
    assert_int_equal(count_in_listing(program, "add("), 0);
    assert_values(run_on(program, NO_INPUTS), LINKS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GRAPH_TEST(dead_and_repeated_nodes_go),
        GRAPH_TEST(nodes_that_differ_in_one_thing_both_stay),
        GRAPH_TEST(what_depends_on_constants_alone_is_computed_once_unless_it_is_large),
        GRAPH_TEST(a_constant_node_that_fails_is_reported_by_each_run),
        GRAPH_TEST(values_that_never_live_together_share_buffers),
        GRAPH_TEST(a_warm_run_asks_the_plugin_for_no_memory),
        GRAPH_TEST(neighbours_on_the_host_stay_there_and_each_run_counts_them),
        GRAPH_TEST(a_result_is_kept_though_an_empty_slice_of_it_is_used_first),
        GRAPH_TEST(a_kernel_that_declines_in_a_run_gives_way_to_the_next_route),
        GRAPH_TEST(a_run_without_memory_is_refused_before_it_changes_state),
        GRAPH_TEST(depth_needs_no_stack_and_size_has_a_limit),
        GRAPH_TEST(so_has_the_number_of_inputs),
        GRAPH_TEST(a_program_lists_and_draws_its_steps_and_its_memory),
        GRAPH_TEST(folding_a_long_chain_keeps_few_of_its_links),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
