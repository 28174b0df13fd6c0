/* Chains that close with a reduction. */
#include "../cpu_device.h"
#include "twins.h"

typedef tn_tensor *(*reduction)(const tn_tensor *, tn_list, bool);

static tn_tensor *variance(const tn_tensor *x, tn_list axes, bool keepdims)
{
    return tn_var(x, axes, keepdims, 1);
}

static const struct {
    tn_shape shape;
    tn_list axes;
} layouts[] = {
    {{1, {5}}, {1, {0}}},
    {{2, {3, 70001}}, {2, {0, 1}}},
    {{2, {3, 40001}}, {1, {1}}},
    {{2, {301, 100}}, {1, {1}}},
    {{2, {3001, 3}}, {1, {1}}},
    {{2, {30001, 3}}, {1, {0}}},
    {{2, {700, 100}}, {1, {0}}},
    {{2, {70, 2500}}, {1, {0}}},
    {{3, {5, 33, 40}}, {1, {1}}},
    {{4, {30, 6, 13, 15}}, {3, {0, 2, 3}}},
    {{4, {3, 2, 4, 5}}, {2, {1, 3}}},
};

/* A product with a row, of an input that may be transposed. A tiny chain must be long to pay. */
static twin chain_of(tn_dtype dtype, tn_shape shape, bool turned, bool special)
{
    tn_tensor *values = draw_values(dtype, shape, special);
    twin x = twin_input(turned ? tn_contiguous(tn_transpose(values, 0, -1)) : values);
    twin row = twin_input(draw_values(dtype, TN_SHAPE(shape.dims[shape.rank - 1]), false));
    twin y = BOTH(tn_mul(turned ? tn_transpose(IT(x), 0, -1) : IT(x), IT(row)));
    for (int i = 0; i < 10 && tn_tensor_count(values) < 1000; i++) {
        y = BOTH(tn_neg(IT(y)));
    }
    return y;
}

static void check_layouts(reduction op, tn_dtype dtype, double tolerance, bool special)
{
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        twins_begin();
        twin y = chain_of(dtype, layouts[i].shape, draw_int(0, 2) == 0, special);
        const bool keepdims = draw_int(0, 1);
        twin_output(BOTH(op(IT(y), layouts[i].axes, keepdims)), tolerance);
        if (draw_int(0, 1)) {
            twin_output(y, 0);
        }
        assert_int_equal(twins_check().steps, 1);
    }
}

TEST(sums_are_within_rounding_of_eager)
{
    const double tolerances[FLOAT_DTYPES] = {1e-4, 1e-12, 1e-3, 1e-2};
    for (int i = 0; i < FLOAT_DTYPES; i++) {
        check_layouts(i % 2 ? tn_mean : tn_sum, numeric_dtypes[i], tolerances[i], false);
    }
    check_layouts(tn_mean, TN_F32, 1e-6, false);
    check_layouts(variance, TN_F32, 1e-5, false);
}

/* Of two equal zeros, either may be the extreme. */
TEST(other_reductions_are_exact)
{
    check_layouts(tn_max, TN_F32, 1e-300, true);
    check_layouts(tn_min, TN_BF16, 1e-300, false);
    check_layouts(tn_min, TN_U8, 0, false);
    check_layouts(tn_max, TN_I64, 0, false);
    check_layouts(tn_sum, TN_I16, 0, false);
    check_layouts(tn_prod, TN_I32, 0, false);
    check_layouts(tn_all, TN_I8, 0, false);
    check_layouts(tn_any, TN_F32, 0, true);
}

/* Adding these one by one in f32 would be off by several percent. */
TEST(a_long_sum_keeps_its_accuracy)
{
    for (int axis = 0; axis < 2; axis++) {
        twins_begin();
        twin x = twin_input(tn_full(TN_SHAPE(1, 1), TN_FLOAT(0.1), TN_OPTIONS(.dtype = TN_F32)));
        const tn_shape shape = axis ? TN_SHAPE(8, 1 << 20) : TN_SHAPE(1 << 20, 8);
        twin_output(BOTH(tn_sum(tn_neg(tn_broadcast_to(IT(x), shape)), TN_AXES(axis), false)),
                    4e-7);
        assert_int_equal(twins_check().steps, 1);
    }
}

TEST(the_result_of_a_reduction_is_not_read_in_its_own_chain)
{
    twins_begin();
    twin x = twin_input(draw_values(TN_F32, TN_SHAPE(40, 2000), true)), y = BOTH(tn_abs(IT(x)));
    twin_output(BOTH(tn_exp(tn_sub(IT(y), tn_max(IT(y), TN_AXES(1), true)))), 0);
    assert_int_equal(twins_check().groups, 2);
}

TEST(a_reduction_sees_state_as_it_was)
{
    twins_begin();
    twin s = twin_state(draw_values(TN_F32, TN_SHAPE(40, 200), false));
    twin_output(BOTH(tn_max(IT(s), TN_AXES(0), false)), 0);
    ASSIGN(IT(s), tn_add_scalar(IT(s), TN_FLOAT(1)));
    assert_int_equal(twins_check().steps, 1);
}

/* The result of a second run, which must ask the plugin for no memory. */
static void *fused_sum(int threads, tn_shape shape, tn_list axes, size_t *bytes)
{
    tn_device *device = open_cpu("threads = %d", threads);
    tn_graph *graph = tn_graph_new(device);
    assert_ok(
        tn_graph_output(graph, tn_sum(tn_exp(tn_graph_input(graph, shape, TN_F32)), axes, 0)));
    tn_program *program = tn_graph_compile(graph, NULL);
    tn_graph_release(graph);
    const tn_tensor *x = tn_normal(shape, 1, TN_OPTIONS(.dtype = TN_F32, .device = device));
    tn_tensor *sum = NULL;
    tn_memory_stats stats[2] = {{.size = sizeof *stats}, {.size = sizeof *stats}};
    for (int run = 0; run < 2; run++) {
        tn_release(sum);
        assert_ok(tn_program_run(program, &x, 1, &sum, 1));
        assert_ok(tn_device_memory_stats(device, &stats[run]));
    }
    assert_int_equal(stats[1].allocations, stats[0].allocations);
    tn_program_release(program);
    *bytes = tn_tensor_bytes(sum);
    return bytes_of(sum);
}

TEST(the_thread_count_changes_no_bit)
{
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        size_t bytes = 0;
        const void *alone = fused_sum(1, layouts[i].shape, layouts[i].axes, &bytes);
        const void *shared = fused_sum(5, layouts[i].shape, layouts[i].axes, &bytes);
        assert_memory_equal(shared, alone, bytes);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(sums_are_within_rounding_of_eager),
        SAMPLE_TEST(other_reductions_are_exact),
        SAMPLE_TEST(a_long_sum_keeps_its_accuracy),
        SAMPLE_TEST(the_result_of_a_reduction_is_not_read_in_its_own_chain),
        SAMPLE_TEST(a_reduction_sees_state_as_it_was),
        SAMPLE_TEST(the_thread_count_changes_no_bit),
    };
    return RUN_ON_EACH_ISA(tests);
}
