/* Every way to read, write or release a tensor is ordered with the other streams' work on it. */
#include "lazy_fixture.h"

#include <stdlib.h>

/* A handle on `second` for elements that `lazy` has yet to overwrite with 7. */
static tn_tensor *about_to_be_seven(void)
{
    tn_tensor *x = four(lazy, 1);
    tn_tensor *moved = tn_to_device(x, second);
    assert_four(moved, 1);
    assert_ok(tn_assign(x, four(lazy, 7)));
    return moved;
}

/* Twice the elements, by a kernel that `third` has yet to run. */
static tn_tensor *pending_double(const tn_tensor *x)
{
    tn_tensor *moved = tn_to_device(x, third);
    tn_tensor *sum = tn_add(moved, moved);
    tn_release(moved);
    return sum;
}

static tn_program *compile(tn_graph *graph, const tn_tensor *output)
{
    assert_ok(tn_graph_output(graph, output));
    tn_program *program = tn_graph_compile(graph, NULL);
    tn_graph_release(graph);
    require(program);
    return program;
}

static tn_tensor *run_once(tn_program *program, const tn_tensor *input)
{
    tn_tensor *output = NULL;
    assert_ok(tn_program_run(program, &input, input != NULL, &output, 1));
    tn_program_release(program);
    return output;
}

TEST(a_move_copies_nothing_and_blocks_nobody)
{
    tn_tensor *x = four(lazy, 2);
    tn_tensor *moved = tn_to_device(tn_add(x, x), second);
    tn_tensor *sum = tn_add(moved, moved);
    require(tn_add(moved, sum) && tn_add(x, x));
    require(counts->copies == 0 && counts->blocks == 0 && counts->waits == 1);
    assert_four(sum, 8);
    assert_int_equal(counts->additions, 3); /* not the one that `lazy` was given after the move */
}

TEST(each_read_follows_the_last_write)
{
    tn_tensor *x = about_to_be_seven();
    assert_four(tn_add(x, x), 14);
    assert_four(tn_abs(about_to_be_seven()), 7);
    assert_four(tn_to_device(about_to_be_seven(), third), 7);
    assert_four(tn_to_device(about_to_be_seven(), tn_runtime_device(runtime, "lazy:1")), 7);
    assert_four(tn_reshape(tn_transpose(tn_reshape(about_to_be_seven(), TN_SHAPE(2, 2)), 0, 1),
                           TN_SHAPE(4)),
                7);
    float values[4] = {0};
    assert_ok(tn_to_bytes(about_to_be_seven(), values, sizeof values));
    tn_scalar scalar = {0};
    assert_ok(tn_to_scalar(tn_slice(about_to_be_seven(), 0, 0, 1, 1), &scalar));
    require(values[3] == 7 && scalar.real == 7);
    char *text = tn_to_string(about_to_be_seven());
    assert_contains(text, "7");
    free(text);
}

TEST(each_write_follows_every_read)
{
    const float nines[] = {9, 9, 9, 9};
    for (int way = 0; way < 3; way++) {
        tn_tensor *x = four(lazy, 1);
        tn_tensor *before = pending_double(x);
        tn_tensor *moved = tn_to_device(x, second);
        const tn_tensor *terms[] = {four(second, 4), four(second, 5)};
        tn_op_call add = {.size = sizeof add, .op = TN_OP_ADD, .inputs = terms, .input_count = 2};
        assert_ok(way == 0   ? tn_assign(moved, four(second, 9))
                  : way == 1 ? tn_assign_bytes(moved, nines, sizeof nines)
                             : tn_op_run_into(&add, &moved, 1));
        assert_four(x, 9);
        assert_four(before, 2);
    }
}

TEST(both_parts_of_a_quantized_tensor_move)
{
    tn_tensor *whole = tn_quantize(counting(lazy, TN_F32, TN_SHAPE(2, 32)), TN_SCHEME_Q8, 32);
    tn_tensor *moved = tn_to_device(whole, second);
    tn_tensor *there = tn_dequantize(moved, TN_F32);
    assert_same(there, tn_dequantize(whole, TN_F32));
}

TEST(programs_are_ordered_as_ops_are)
{
    tn_graph *graph = tn_graph_new(second);
    tn_tensor *input = tn_graph_input(graph, TN_SHAPE(4), TN_F32);
    assert_four(run_once(compile(graph, tn_add(input, input)), about_to_be_seven()), 14);

    graph = tn_graph_new(second);
    tn_tensor *local = tn_graph_local(graph, about_to_be_seven());
    assert_four(run_once(compile(graph, tn_add(local, local)), NULL), 14);

    tn_tensor *total = four(lazy, 3);
    graph = tn_graph_new(second);
    tn_tensor *traced = tn_graph_state(graph, tn_to_device(total, second));
    assert_refused(tn_add(total, total), TN_ERR_INVALID_ARGUMENT, "is being recorded");
    assert_refused(tn_to_device(traced, third), TN_ERR_PHANTOM, "cannot leave lazy:0/1");
    assert_ok(tn_assign(traced, tn_add(traced, traced)));
    tn_program *program = compile(graph, traced);
    tn_tensor *before = pending_double(total);
    require(run_once(program, NULL));
    assert_four(total, 6);
    assert_four(before, 6);
}

TEST(gradients_cross_streams)
{
    tn_tensor *x = tn_require_grad(four(tn_device_autodiff(lazy), 3));
    tn_tensor *moved = tn_to_device(tn_add(x, x), tn_device_autodiff(second));
    tn_tensor *gradient = gradient_of(tn_sum(tn_add(moved, moved), TN_ALL_AXES, false), x);
    require(tn_tensor_device(gradient) == lazy);
    assert_four(gradient, 4);
}

TEST(a_primitive_is_behind_the_last_write_and_before_the_next_read)
{
    tn_tensor *x = four(lazy, 1);
    tn_tensor *moved = tn_to_device(x, second);
    require(tn_add(x, x));
    tn_primitive *primitive = tn_into_primitive(moved, tn_device_backend(lazy), TN_BRIDGE_FLOAT);
    assert_ok(tn_device_sync(second));
    assert_int_equal(counts->additions, 1);

    tn_tensor *y = four(second, 1); /* its sums stand for the program's own kernels */
    require(tn_add(y, y));
    assert_four(x, 1);
    assert_int_equal(counts->additions, 2);
    require(tn_add(y, y));
    tn_primitive_release(primitive);
    assert_four(x, 1);
    assert_int_equal(counts->additions, 3);
}

TEST(a_buffer_is_not_reused_while_another_stream_reads_it)
{
    for (int frozen = 0; frozen < 2; frozen++) {
        enum { COUNT = 100 }; /* more than are set aside */
        tn_tensor *sums[COUNT];
        long blocks = counts->blocks;
        for (int i = 0; i < COUNT; i++) {
            tn_tensor *x = four(lazy, (float)i);
            assert_ok(frozen ? tn_freeze(x) : TN_OK);
            sums[i] = pending_double(x);
            tn_release(x);
        }
        assert_int_equal(counts->blocks, blocks);
        assert_ok(tn_device_sync(lazy));
        for (int i = 0; i < COUNT; i++) {
            assert_four(sums[i], 2 * i);
        }
    }
}

TEST(a_release_does_not_hold_back_the_stream_that_owns_the_buffer)
{
    tn_tensor *x = four(lazy, 1);
    tn_tensor *sum = pending_double(x);
    tn_release(x);
    assert_four(four(lazy, 5), 5);
    assert_int_equal(counts->additions, 0);

    assert_four(sum, 2);
    long buffers = counts->buffers;
    require(four(lazy, 6));
    assert_int_equal(counts->buffers, buffers);
}

TEST(a_loop_that_never_waits_has_bounded_memory)
{
    for (int i = 0; i < 1000; i++) {
        tn_tensor *x = four(lazy, 1);
        tn_release(pending_double(x));
        tn_release(x);
    }
    require(counts->buffers < 70 && counts->events < 200 && counts->blocks == 0);
}

TEST(a_frozen_weight_costs_no_event_for_each_op)
{
    tn_tensor *weight = four(lazy, 1);
    assert_ok(tn_freeze(weight));
    tn_tensor *moved = tn_to_device(weight, second);
    for (int i = 0; i < 10; i++) {
        require(tn_add(moved, moved) && tn_add(weight, weight));
    }
    require(counts->records == 1 && counts->waits == 1);
}

/* Gives false if a call failed. Otherwise the results must be right. */
static bool hand_over_and_back(void)
{
    tn_device *view = tn_device_new_stream(lazy);
    tn_tensor *x = four(lazy, 1);
    tn_tensor *before = pending_double(x);
    tn_tensor *moved = tn_to_device(x, view);
    bool ok = before && tn_assign(moved, four(view, 9)) == TN_OK;
    tn_tensor *after = ok ? tn_add(x, x) : NULL;
    tn_release(x);
    tn_release(moved);
    tn_device_release_stream(view);
    counts->countdown = counts->countdown > 0 ? -1 : 0;
    if (after) {
        assert_four(after, 18);
        assert_four(before, 2);
    }
    return after != NULL;
}

TEST(a_failure_of_any_call_is_an_error_or_changes_nothing)
{
    int errors = 0;
    counts->failure = TN_ERR_PLUGIN;
    for (long nth = 1; counts->countdown == 0; nth++) {
        assert_ok(tn_device_trim(lazy));
        counts->countdown = nth;
        if (!hand_over_and_back()) {
            assert_error(TN_ERR_PLUGIN, "a planned failure");
            errors++;
        }
    }
    require(errors >= 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LAZY_TEST(a_move_copies_nothing_and_blocks_nobody),
        LAZY_TEST(each_read_follows_the_last_write),
        LAZY_TEST(each_write_follows_every_read),
        LAZY_TEST(both_parts_of_a_quantized_tensor_move),
        LAZY_TEST(programs_are_ordered_as_ops_are),
        LAZY_TEST(gradients_cross_streams),
        LAZY_TEST(a_primitive_is_behind_the_last_write_and_before_the_next_read),
        LAZY_TEST(a_buffer_is_not_reused_while_another_stream_reads_it),
        LAZY_TEST(a_release_does_not_hold_back_the_stream_that_owns_the_buffer),
        LAZY_TEST(a_loop_that_never_waits_has_bounded_memory),
        LAZY_TEST(a_frozen_weight_costs_no_event_for_each_op),
        LAZY_TEST(a_failure_of_any_call_is_an_error_or_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
