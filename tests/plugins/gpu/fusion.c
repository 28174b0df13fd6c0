/* A fused chain is one launch, and gives the bits of eager code. The CPU's random chains, which
 * have the hazards of views and of writes in place, run on the stand-in too. */
#include <stdlib.h>

#include "plugins/cpu/graph/twins.h"
#include "plugins/gpu/common.h"

enum { COUNT = 301 };

static tn_dtype ordered_dtype(size_t number)
{
    return number < COUNT_OF(numeric_dtypes) ? numeric_dtypes[number] : TN_BOOL;
}

#define ORDERED_DTYPES (COUNT_OF(numeric_dtypes) + 1)

static twin input(tn_dtype dtype, tn_shape shape)
{
    return twin_input(draw_values(dtype, shape, true));
}

/* Half of the elements are small or special, and half are any bits. */
static twin wild_input(tn_dtype dtype)
{
    tn_tensor *tame = draw_values(dtype, TN_SHAPE(COUNT), true);
    const size_t bytes = tn_tensor_bytes(tame);
    unsigned char *data = bytes_of(tame);
    for (size_t i = 0; i < bytes / COUNT * (COUNT / 2) && dtype != TN_BOOL; i++) {
        data[i] = (unsigned char)draw_int(0, 255);
    }
    return twin_input(tn_from_bytes(data, bytes, TN_SHAPE(COUNT), TN_OPTIONS(.dtype = dtype)));
}

/* Ends a chain with one more node. That decides whether the machine's word has 32 bits or 64. */
static void check_as_one_step(twin x, bool wide)
{
    const twin choice = input(TN_BOOL, TN_SHAPE(COUNT)),
               other = wild_input(tn_tensor_dtype(x.of[EAGER]));
    const twin chosen = BOTH(tn_where(IT(choice), IT(x), IT(other)));
    twin_output(x, 0);
    twin_output(wide ? BOTH(tn_cast(IT(chosen), TN_F64)) : chosen, 0);
    assert_int_equal(twins_check().steps, 1);
}

static tn_tensor *invoke(const tn_op_info *op, const tn_tensor *a, const tn_tensor *b)
{
    tn_tensor *result = NULL;
    const tn_invocation call = {.size = sizeof call,
                                .name = tn_op_name(op->op),
                                .inputs = (const tn_tensor *[]){a, b},
                                .input_count = op->min_inputs};
    assert_ok(tn_invoke(&call, &result, 1));
    return result;
}

TEST(every_op_gives_the_same_bits_in_every_dtype_and_either_word)
{
    int checked = 0;
    for (tn_op number = 1; tn_op_name(number); number++) {
        tn_op_info op = {.size = sizeof op};
        assert_ok(tn_op_describe(tn_op_name(number), &op));
        const bool runs_on_host =
            number == TN_OP_SIGNBIT || number == TN_OP_COPYSIGN || number == TN_OP_NEXTAFTER;
        const bool is_elementwise =
            !runs_on_host && (op.family == TN_FAMILY_MAP || op.family == TN_FAMILY_TEST);
        for (size_t i = 0; i < 2 * ORDERED_DTYPES && is_elementwise; i++) {
            if (op.dtypes & TN_DTYPE_BIT(ordered_dtype(i / 2))) {
                twins_begin();
                const twin a = wild_input(ordered_dtype(i / 2)),
                           b = wild_input(ordered_dtype(i / 2));
                check_as_one_step(BOTH(invoke(&op, IT(a), tn_flip(IT(b), TN_AXES(0)))), i % 2);
                checked++;
            }
        }
    }
    assert_in_range(checked, 800, 2000);
}

TEST(every_cast_rounds_and_saturates_as_it_does_alone)
{
    for (size_t i = 0; i < 2 * ORDERED_DTYPES * ORDERED_DTYPES; i++) {
        const tn_dtype from = ordered_dtype(i / 2 / ORDERED_DTYPES),
                       to = ordered_dtype(i / 2 % ORDERED_DTYPES);
        if (from != to) {
            twins_begin();
            const twin x = wild_input(from);
            check_as_one_step(BOTH(tn_cast(IT(x), to)), i % 2);
        }
    }
}

TEST(scalars_and_bounds_keep_their_sign_and_their_precision)
{
    for (size_t i = 0; i < 2 * COUNT_OF(numeric_dtypes); i++) {
        const tn_dtype dtype = numeric_dtypes[i / 2];
        const tn_scalar low = i / 2 < FLOAT_DTYPES                     ? TN_FLOAT(-1.2345678)
                              : TN_DTYPES_SIGNED & TN_DTYPE_BIT(dtype) ? TN_INT(-3)
                                                                       : TN_INT(3);
        twins_begin();
        const twin x = wild_input(dtype), quotient = BOTH(tn_div_scalar(IT(x), low));
        const twin filled = BOTH(tn_ones_like(IT(x)));
        twin_output(BOTH(tn_gt_scalar(IT(quotient), low)), 0);
        twin_output(BOTH(tn_clip(IT(quotient), low, TN_INT(5))), 0);
        twin_output(BOTH(tn_clip(IT(quotient), TN_NO_SCALAR, low)), 0);
        check_as_one_step(BOTH(tn_maximum(tn_scalar_sub(low, IT(quotient)), IT(filled))), i % 2);
    }
}

static tn_tensor *scaled(const tn_tensor *x, double factor)
{
    return tn_mul_scalar(x, TN_FLOAT(factor));
}

/* A block takes 2,048 elements, or half as many of f64. */
TEST(an_adam_step_updates_its_state_in_one_step_at_any_length_and_offset)
{
    static const int64_t lengths[] = {1, 3, 1024, 1027, 2048, 5001};
    for (size_t i = 0; i < COUNT_OF(lengths) * FLOAT_DTYPES * 2; i++) {
        const tn_dtype dtype = numeric_dtypes[i / 2 % FLOAT_DTYPES];
        const int64_t start = (int64_t)i % 2, end = start + lengths[i / 2 / FLOAT_DTYPES];
        twins_begin();
        const twin g = input(dtype, TN_SHAPE(end - start)), rate = input(dtype, TN_SHAPE_SCALAR);
        twin parts[3];
        for (int part = 0; part < 3; part++) {
            const twin whole = twin_state(draw_values(dtype, TN_SHAPE(end + 9), true));
            parts[part] = BOTH(tn_slice(IT(whole), 0, start, end, 1));
        }
        const twin p = parts[0], m = parts[1], v = parts[2];
        ASSIGN(IT(m), tn_add(scaled(IT(m), 0.9), scaled(IT(g), 0.1)));
        ASSIGN(IT(v), tn_add(scaled(IT(v), 0.999), scaled(tn_square(IT(g)), 0.001)));
        const twin root = BOTH(tn_add_scalar(tn_sqrt(IT(v)), TN_FLOAT(1e-4)));
        ASSIGN(IT(p), tn_sub(IT(p), tn_mul(tn_div(IT(m), IT(root)), IT(rate))));
        assert_int_equal(twins_check().steps, 1);
    }
}

TEST(views_of_more_axes_than_a_launch_has_and_more_elements_than_a_grid_are_covered)
{
    twins_begin();
    twin x = input(TN_F32, TN_SHAPE(2, 3, 2, 3, 2, 3, 2, 5)),
         y = input(TN_F32, TN_SHAPE(3, 1, 3, 1, 3, 1, 5));
    twin_output(BOTH(tn_abs(tn_sub(tn_flip(IT(x), TN_AXES(0, 3)), IT(y)))), 0);
    assert_int_equal(twins_check().steps, 1);

    twins_begin();
    x = twin_input(tn_uniform(TN_SHAPE(1100, 2000), 1, TN_OPTIONS(.dtype = TN_F64)));
    twin_output(BOTH(tn_neg(tn_sub(IT(x), tn_slice(IT(x), 0, 0, 1, 1)))), 0);
    assert_int_equal(twins_check().steps, 1);
}

/* Every `step`th of more than 2^31 elements. A step of 1 is too slow to be the default. */
static int64_t step = (1 << 20) + 1;

TEST(elements_past_2_to_the_31_are_read_and_written)
{
    const int64_t size = ((int64_t)1 << 31) + (1 << 22), rows = 4;
    tn_tensor *all = tn_empty(TN_SHAPE(rows, size / rows), TN_OPTIONS(.dtype = TN_U8));
    tn_tensor *part = tn_slice(all, 1, 0, size / rows, step);
    const tn_tensor *levels =
        tn_reshape(tn_arange(TN_INT(0), TN_INT(rows), TN_INT(1), TN_OPTIONS(.dtype = TN_U8)),
                   TN_SHAPE(rows, 1));
    assert_ok(tn_assign(part, levels));
    tn_graph *graph = tn_graph_new(tn_tensor_device(all));
    tn_tensor *traced =
        tn_flip(tn_slice(tn_graph_state(graph, all), 1, 0, size / rows, step), TN_AXES(0));
    assert_ok(tn_assign(traced, tn_add(tn_mul_scalar(traced, TN_INT(10)), levels)));
    tn_program *program = tn_graph_compile(graph, NULL);
    tn_graph_release(graph);
    tn_program_info info = {.size = sizeof info};
    assert_ok(tn_program_run(program, NULL, 0, NULL, 0));
    assert_ok(tn_program_describe(program, &info));
    assert_int_equal(info.steps, 1);
    tn_program_release(program);
    const double expected[] = {3, 12, 21, 30};
    assert_values(tn_min(part, TN_AXES(1), false), expected, 0);
    assert_values(tn_max(part, TN_AXES(1), false), expected, 0);
}

/* The sum of `count` values that are all made before the first is added. */
static int32_t steps_with_live_values(int count)
{
    twin parts[16];
    twins_begin();
    const twin x = input(TN_F32, TN_SHAPE(COUNT));
    for (int i = 0; i < count; i++) {
        parts[i] = BOTH(scaled(i > 0 ? IT(parts[i - 1]) : IT(x), 1.5));
    }
    twin total = parts[count - 1];
    for (int i = 0; i < count - 1; i++) {
        total = BOTH(tn_sub(IT(total), IT(parts[i])));
    }
    twin_output(total, 0);
    return twins_check().steps;
}

static int32_t steps_with_inputs(int count)
{
    twins_begin();
    twin total = input(TN_F32, TN_SHAPE(COUNT));
    for (int i = 1; i < count; i++) {
        const twin next = input(TN_F32, TN_SHAPE(i % 3 ? COUNT : 1));
        total = BOTH(tn_sub(IT(next), IT(total)));
    }
    twin_output(total, 0);
    return twins_check().steps;
}

static int32_t steps_with_nodes(int count)
{
    twins_begin();
    twin x = input(TN_F32, TN_SHAPE(COUNT));
    for (int i = 0; i < count; i++) {
        x = BOTH(tn_add_scalar(IT(x), TN_FLOAT(i + 0.1)));
    }
    twin_output(x, 0);
    return twins_check().steps;
}

TEST(a_chain_ends_where_the_machine_is_full)
{
    assert_int_equal(steps_with_live_values(7), 1);
    assert_int_equal(steps_with_live_values(8), 2);
    assert_int_equal(steps_with_inputs(15), 1);
    assert_int_equal(steps_with_inputs(16), 2);
    assert_int_equal(steps_with_nodes(63), 1); /* the store is a step too */
    assert_int_equal(steps_with_nodes(64), 2);
}

TEST(a_lone_node_a_large_transpose_and_a_cast_to_8_bit_floats_are_left_to_their_kernels)
{
    twins_begin();
    twin x = input(TN_F32, TN_SHAPE(COUNT));
    twin_output(BOTH(tn_exp(IT(x))), 0);
    assert_int_equal(twins_check().groups, 0);

    twins_begin();
    x = twin_input(tn_uniform(TN_SHAPE(512, 512), 1, NULL));
    twin_output(BOTH(tn_neg(tn_abs(tn_square(tn_transpose(IT(x), 0, 1))))), 0);
    assert_int_equal(twins_check().grouped_nodes, 2);

    twins_begin();
    x = input(TN_F32, TN_SHAPE(COUNT));
    twin_output(BOTH(tn_cast(tn_cast(tn_neg(tn_abs(IT(x))), TN_F8E4M3), TN_F32)), 0);
    assert_int_equal(twins_check().grouped_nodes, 2);
}

static int64_t launches_of_three_ops(const char *keys)
{
    tn_runtime *runtime = open_gpu_runtime(keys);
    tn_scope *scope = tn_scope_begin();
    tn_device *device = must_find(runtime, BACKEND);
    tn_graph *graph = tn_graph_new(device);
    const tn_tensor *x = tn_graph_input(graph, TN_SHAPE(COUNT), TN_F32);
    assert_ok(tn_graph_output(graph, tn_abs(tn_sub(x, scaled(x, 4)))));
    tn_program *program = tn_graph_compile(graph, NULL);
    tn_graph_release(graph);
    int64_t before = 0;
    x = counting(device, COUNT);
    for (int turn = 0; turn < 3; turn++) { /* the last is warm */
        tn_tensor *y = NULL;
        before = sim_kernel_launches();
        assert_ok(tn_program_run(program, &x, 1, &y, 1));
        require(holds_counting(y, 3));
    }
    tn_program_release(program);
    assert_ok(tn_scope_end(scope));
    tn_runtime_release(runtime);
    return sim_kernel_launches() - before;
}

TEST(a_chain_is_one_launch_unless_a_key_turns_fusion_off)
{
    assert_int_equal(launches_of_three_ops("device_graphs = false"), 1);
    assert_int_equal(launches_of_three_ops("device_graphs = false\nfusion = false"), 3);
}

/* An argument is the step through the huge tensor. */
int main(int argc, char **argv)
{
    step = argc > 1 ? strtoll(argv[1], NULL, 10) : step;
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(every_op_gives_the_same_bits_in_every_dtype_and_either_word),
        SAMPLE_TEST(every_cast_rounds_and_saturates_as_it_does_alone),
        SAMPLE_TEST(scalars_and_bounds_keep_their_sign_and_their_precision),
        SAMPLE_TEST(an_adam_step_updates_its_state_in_one_step_at_any_length_and_offset),
        SAMPLE_TEST(views_of_more_axes_than_a_launch_has_and_more_elements_than_a_grid_are_covered),
        SAMPLE_TEST(elements_past_2_to_the_31_are_read_and_written),
        SAMPLE_TEST(a_chain_ends_where_the_machine_is_full),
        SAMPLE_TEST(
            a_lone_node_a_large_transpose_and_a_cast_to_8_bit_floats_are_left_to_their_kernels),
        SAMPLE_TEST(a_chain_is_one_launch_unless_a_key_turns_fusion_off),
    };
    return run_on_gpu(tests, COUNT_OF(tests));
}
