/* Each misuse of a graph is refused with a message that says what to do, and changes nothing. */
#include "graph/programs.h"

#include <stdlib.h>

static tn_tensor *four(void)
{
    return counting(cpu, TN_F32, TN_SHAPE(4));
}

TEST(a_traced_tensor_has_no_values)
{
    tn_graph *graph = graph_on(cpu);
    tn_tensor *x = tn_graph_input(graph, TN_SHAPE(1), TN_F32);
    tn_scalar scalar;
    float value = 0;
    assert_fails(tn_to_scalar(x, &scalar), TN_ERR_PHANTOM, "tn_graph_output");
    assert_fails(tn_to_bytes(tn_exp(x), &value, sizeof value), TN_ERR_PHANTOM, "traced");
    assert_fails(tn_assign_bytes(tn_exp(x), &value, sizeof value), TN_ERR_PHANTOM, "traced");
    assert_refused(tn_nonzero(x), TN_ERR_PHANTOM, "depends on values");
    assert_refused(tn_to_device(x, remote), TN_ERR_PHANTOM, "one device");
    assert_refused(tn_add(x, tn_phantom(TN_SHAPE(1), ON(cpu, TN_F32))), TN_ERR_PHANTOM,
                   "tn_graph_input");
    assert_refused(tn_graph_state(graph, x), TN_ERR_PHANTOM, "traced already");
    assert_refused(run_on(program_of(graph, x), INPUTS(x)), TN_ERR_PHANTOM, "input 1");
}

TEST(only_state_locals_and_results_can_be_written)
{
    tn_tensor *plain = four();
    tn_graph *graph = graph_on(cpu);
    tn_tensor *x = input_like(graph, plain);
    assert_fails(tn_assign(plain, x), TN_ERR_INVALID_ARGUMENT, "tn_graph_state");
    assert_fails(tn_assign(plain, x), TN_ERR_INVALID_ARGUMENT, "tn_graph_local");
    assert_fails(tn_assign(tn_slice(x, 0, 0, 4, 1), plain), TN_ERR_READ_ONLY, "tn_graph_local");
    tn_op_call neg = {
        .size = sizeof neg, .op = TN_OP_NEG, .inputs = (const tn_tensor *[]){x}, .input_count = 1};
    assert_fails(tn_op_run_into(&neg, &plain, 1), TN_ERR_INVALID_ARGUMENT, "tn_graph_state");
    assert_fails(tn_op_run_into(&neg, &x, 1), TN_ERR_READ_ONLY, "writable");
    assert_values(plain, 0, 1, 2, 3);

    tn_tensor *weight = tn_graph_state(graph, tn_quantize(plain, TN_SCHEME_Q8, 0));
    assert_fails(tn_assign(weight, x), TN_ERR_READ_ONLY, "quantized");
    tn_tensor *scales = tn_quantized_scales(weight);
    assert_fails(tn_assign(scales, tn_ones_like(scales)), TN_ERR_READ_ONLY, "read-only");
    assert_ok(tn_freeze(plain));
    assert_fails(tn_assign(tn_graph_state(graph, plain), x), TN_ERR_READ_ONLY, "read-only");
}

TEST(tensors_of_two_graphs_do_not_mix)
{
    tn_graph *graph = graph_on(cpu);
    tn_tensor *x = input_like(graph, four());
    tn_tensor *y = input_like(graph_on(cpu), four());
    assert_refused(tn_add(x, y), TN_ERR_INVALID_ARGUMENT, "two graphs");
    assert_refused(tn_concat(INPUTS(x, y), 0), TN_ERR_INVALID_ARGUMENT, "two graphs");
    assert_fails(tn_assign(tn_neg(x), y), TN_ERR_INVALID_ARGUMENT, "two graphs");
    assert_fails(tn_graph_output(graph, y), TN_ERR_INVALID_ARGUMENT, "two graphs");
    assert_refused(tn_graph_local(graph, y), TN_ERR_INVALID_ARGUMENT, "two graphs");
    assert_fails(tn_graph_output(graph, counting(remote, TN_F32, TN_SHAPE(1))),
                 TN_ERR_BACKEND_MISMATCH, "remote");
}

TEST(a_graph_that_has_ended_records_no_more)
{
    tn_graph *graph = tn_graph_new(cpu);
    tn_tensor *x = input_like(graph, four());
    tn_program *program = program_of(graph, x);
    assert_refused(tn_exp(x), TN_ERR_INVALID_ARGUMENT, "was compiled");
    assert_refused(input_like(graph, x), TN_ERR_INVALID_ARGUMENT, "was compiled");
    assert_same(run_on(try_compile(graph, 0), INPUTS(four())), run_on(program, INPUTS(four())));
    tn_graph_release(graph);
    assert_refused(tn_exp(x), TN_ERR_INVALID_ARGUMENT, "was released");
    assert_refused(tn_zeros_like(x), TN_ERR_INVALID_ARGUMENT, "was released");
}

TEST(a_constant_that_was_written_fails_the_run_even_if_it_was_folded)
{
    for (int folded = 0; folded < 2; folded++) {
        tn_tensor *constant = four();
        tn_tensor *kept = four();
        tn_graph *graph = graph_on(cpu);
        tn_tensor *s = tn_graph_state(graph, kept);
        assert_ok(
            tn_assign(s, tn_add(s, folded ? tn_exp(tn_graph_local(graph, constant)) : constant)));
        tn_program *program = try_compile(graph, 0);
        assert_ok(tn_assign(tn_slice(constant, 0, 0, 1, 1), vector_of(cpu, TN_F32, VALUES(9))));
        assert_fails(tn_program_run(program, NO_INPUTS, NULL, 0), TN_ERR_INVALID_ARGUMENT,
                     "declare it as state");
        assert_values(kept, 0, 1, 2, 3);
    }
}

TEST(declared_state_cannot_be_used_through_an_untraced_handle)
{
    for (int by_release = 0; by_release < 2; by_release++) {
        tn_tensor *kept = counting(cpu, TN_F32, TN_SHAPE(2, 2));
        tn_graph *graph = tn_graph_new(cpu);
        tn_tensor *s = tn_graph_state(graph, kept);
        tn_tensor *turned = tn_transpose(kept, 0, 1);
        const char *advice = "traced handle that tn_graph_state gave";
        assert_refused(tn_neg(kept), TN_ERR_INVALID_ARGUMENT, advice);
        assert_refused(tn_matmul(s, turned), TN_ERR_INVALID_ARGUMENT, advice);
        assert_refused(tn_reshape(turned, TN_SHAPE(4)), TN_ERR_INVALID_ARGUMENT, advice);
        assert_refused(tn_neg(tn_to_device(kept, tn_device_autodiff(cpu))), TN_ERR_INVALID_ARGUMENT,
                       advice);
        assert_refused(tn_to_device(kept, remote), TN_ERR_INVALID_ARGUMENT, advice);
        assert_refused(tn_graph_local(graph, kept), TN_ERR_INVALID_ARGUMENT, advice);
        assert_fails(tn_graph_output(graph, kept), TN_ERR_INVALID_ARGUMENT, advice);
        assert_values(tn_add(four(), four()), 0, 2, 4, 6);
        by_release ? tn_graph_release(graph) : (void)try_compile(graph, 0);
        assert_values(tn_add(kept, kept), 0, 2, 4, 6);
        tn_graph_release(by_release ? NULL : graph);
    }
}

TEST(written_state_may_overlap_nothing_else)
{
    tn_tensor *kept = four();
    tn_graph *graph = graph_on(cpu);
    tn_tensor *front = tn_graph_state(graph, tn_slice(kept, 0, 0, 3, 1));
    tn_tensor *back = tn_graph_state(graph, tn_slice(kept, 0, 1, 4, 1));
    assert_ok(tn_assign(front, back));
    assert_refused(try_compile(graph, 0), TN_ERR_INVALID_ARGUMENT, "overlaps its state");

    graph = graph_on(cpu);
    tn_tensor *early = tn_add(input_like(graph, kept), kept);
    assert_ok(tn_assign(tn_graph_state(graph, kept), early));
    assert_refused(try_compile(graph, 0), TN_ERR_INVALID_ARGUMENT, "before any op uses it");

    graph = graph_on(cpu);
    assert_ok(tn_assign(tn_graph_state(graph, kept), tn_neg(input_like(graph, kept))));
    tn_program *program = program_of(graph, four());
    assert_refused(run_on(program, INPUTS(tn_flip(kept, TN_ALL_AXES))), TN_ERR_INVALID_ARGUMENT,
                   "overlaps state");
    assert_fails(tn_program_run_into(program, INPUTS(four()), &kept, 1), TN_ERR_INVALID_ARGUMENT,
                 "overlaps state");
    assert_ok(tn_freeze(kept));
    assert_refused(run_on(program, INPUTS(four())), TN_ERR_READ_ONLY, "tn_freeze");
    assert_values(kept, 0, 1, 2, 3);
}

TEST(a_constant_may_lie_beside_written_state)
{
    tn_tensor *both = four();
    tn_graph *graph = graph_on(cpu);
    tn_tensor *sum = tn_add(tn_graph_input(graph, TN_SHAPE(2), TN_F32), tn_slice(both, 0, 2, 4, 1));
    tn_tensor *s = tn_graph_state(graph, tn_slice(both, 0, 0, 2, 1));
    assert_ok(tn_assign(s, tn_add(s, sum)));
    tn_program *program = try_compile(graph, 0);
    for (int i = 0; i < 2; i++) {
        assert_ok(tn_program_run(program, INPUTS(vector_of(cpu, TN_F32, VALUES(1, 1))), NULL, 0));
    }
    assert_values(both, 6, 9, 2, 3);
}

TEST(a_run_checks_its_arguments_before_it_changes_state)
{
    tn_tensor *kept = four();
    tn_tensor *constant = four();
    tn_graph *graph = graph_on(cpu);
    tn_tensor *s = tn_graph_state(graph, kept);
    assert_ok(tn_assign(s, tn_add(input_like(graph, kept), constant)));
    tn_program *program = program_of(graph, s);
    tn_tensor *outputs[2] = {kept, kept};
    assert_fails(tn_program_run(program, NO_INPUTS, outputs, 2), TN_ERR_INVALID_ARGUMENT,
                 "expected 1 inputs");
    assert_true(!outputs[0] && !outputs[1]);
    assert_fails(tn_program_run(program, INPUTS(four()), outputs, 0), TN_ERR_INVALID_ARGUMENT,
                 "room for 1 outputs");
    assert_refused(run_on(program, INPUTS(counting(cpu, TN_F32, TN_SHAPE(1, 4)))), TN_ERR_SHAPE,
                   "input 1: expected f32 [4], as recorded, got f32 [1, 4]");
    assert_refused(run_on(program, INPUTS(tn_cast(four(), TN_F64))), TN_ERR_DTYPE_MISMATCH, "f64");
    assert_refused(run_on(program, INPUTS(tn_to_device(four(), remote))), TN_ERR_BACKEND_MISMATCH,
                   "input 1");
    assert_refused(
        run_on(program, INPUTS(tn_require_grad(tn_to_device(four(), tn_device_autodiff(cpu))))),
        TN_ERR_INVALID_ARGUMENT, "tn_detach");
    assert_refused(run_on(program, INPUTS(TN_NO_TENSOR)), TN_ERR_INVALID_ARGUMENT, "TN_NO_TENSOR");
    assert_refused(run_on(program, INPUTS(tn_exp(counting(cpu, TN_I32, TN_SHAPE(4))))),
                   TN_ERR_KIND_MISMATCH, "exp");
    assert_fails(tn_program_run_into(program, INPUTS(four()), &constant, 1),
                 TN_ERR_INVALID_ARGUMENT, "constant");
    tn_tensor *repeated = tn_broadcast_to(counting(cpu, TN_F32, TN_SHAPE(1)), TN_SHAPE(4));
    assert_fails(tn_program_run_into(program, INPUTS(four()), &repeated, 1), TN_ERR_READ_ONLY,
                 "output 1");
    assert_values(kept, 0, 1, 2, 3);
}

TEST(a_bad_index_fails_the_run_and_the_program_goes_on)
{
    tn_graph *graph = graph_on(cpu);
    tn_program *program =
        program_of(graph, tn_take(four(), tn_graph_input(graph, TN_SHAPE(1), TN_I32), 0));
    assert_refused(run_on(program, INPUTS(vector_of(cpu, TN_I32, VALUES(4)))), TN_ERR_INDEX,
                   "take");
    assert_values(run_on(program, INPUTS(vector_of(cpu, TN_I32, VALUES(-1)))), 3);
}

TEST(bad_declarations_and_options_are_refused)
{
    tn_graph *graph = graph_on(cpu);
    assert_refused(tn_graph_input(graph, TN_SHAPE(-2), TN_F32), TN_ERR_SHAPE, "tn_graph_input");
    assert_refused(tn_graph_input(graph, TN_SHAPE(INT64_MAX), TN_F64), TN_ERR_SHAPE, "64 bits");
    assert_refused(tn_graph_input(graph, TN_SHAPE(2), TN_QFLOAT), TN_ERR_UNSUPPORTED_DTYPE,
                   "tn_from_quantized");
    assert_refused(try_compile(graph, 1U << 20), TN_ERR_INVALID_ARGUMENT, "tn_compile_flag");
    assert_refused(tn_graph_compile(graph, &(tn_compile_options){0}), TN_ERR_INVALID_ARGUMENT,
                   "size");
    assert_refused(tn_graph_new(NULL), TN_ERR_INVALID_ARGUMENT, "tn_graph_new");
    assert_refused(tn_graph_compile(NULL, NULL), TN_ERR_INVALID_ARGUMENT, "tn_graph_compile");
    assert_refused(run_on(NULL, NO_INPUTS), TN_ERR_INVALID_ARGUMENT, "tn_program_run");
    assert_refused(tn_program_to_dot(NULL), TN_ERR_INVALID_ARGUMENT, "tn_program_to_dot");
}

TEST(fallback_obeys_the_config_when_it_compiles)
{
    fixture_open("fallback = error", "");
    tn_graph *graph = graph_on(remote);
    assert_ok(tn_graph_output(graph, tn_sin(tn_graph_input(graph, TN_SHAPE(2), TN_F32))));
    assert_refused(try_compile(graph, 0), TN_ERR_UNSUPPORTED_OP, "no kernel for sin on f32");
}

enum { ROWS = 12 };

static tn_tensor *row_of(const tn_tensor *matrix, int64_t row)
{
    return tn_slice(matrix, 0, row, row + 1, 1);
}

/* The first state spans all the rows, and has only the first and the last. */
TEST(a_run_finds_the_one_overlap_among_many_tensors)
{
    tn_tensor *matrix = counting(cpu, TN_F32, TN_SHAPE(ROWS, 4));
    tn_graph *graph = graph_on(cpu);
    tn_tensor *x = input_like(graph, row_of(matrix, 0));
    assert_ok(tn_assign(tn_graph_state(graph, tn_slice(matrix, 0, 0, ROWS, ROWS - 1)), x));
    for (int64_t row = 3; row < ROWS - 1; row += 3) {
        assert_ok(tn_assign(tn_graph_state(graph, row_of(matrix, row)), x));
    }
    tn_program *program = program_of(graph, x);
    for (int64_t row = 0; row < ROWS; row++) {
        bool is_state = row % 3 == 0 || row == ROWS - 1;
        assert_int_equal(!run_on(program, INPUTS(row_of(matrix, row))), is_state);
    }

    tn_tensor *rows[ROWS];
    graph = graph_on(cpu);
    x = input_like(graph, row_of(matrix, 0));
    for (int64_t row = 0; row < ROWS; row++) {
        assert_ok(tn_graph_output(graph, tn_add_scalar(x, TN_INT(row))));
        rows[row] = row_of(matrix, row * 5 % ROWS);
    }
    program = try_compile(graph, 0);
    assert_ok(tn_assign(rows[2], four()));
    assert_ok(tn_program_run_into(program, INPUTS(rows[2]), rows, ROWS));
    assert_values(rows[ROWS - 1], 11, 12, 13, 14);
    rows[9] = tn_flip(rows[3], TN_ALL_AXES);
    assert_fails(tn_program_run_into(program, INPUTS(row_of(matrix, 0)), rows, ROWS),
                 TN_ERR_INVALID_ARGUMENT, "output 10: it may overlap output 4");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GRAPH_TEST(a_traced_tensor_has_no_values),
        GRAPH_TEST(only_state_locals_and_results_can_be_written),
        GRAPH_TEST(tensors_of_two_graphs_do_not_mix),
        GRAPH_TEST(a_graph_that_has_ended_records_no_more),
        GRAPH_TEST(a_constant_that_was_written_fails_the_run_even_if_it_was_folded),
        GRAPH_TEST(declared_state_cannot_be_used_through_an_untraced_handle),
        GRAPH_TEST(written_state_may_overlap_nothing_else),
        GRAPH_TEST(a_constant_may_lie_beside_written_state),
        GRAPH_TEST(a_run_checks_its_arguments_before_it_changes_state),
        GRAPH_TEST(a_bad_index_fails_the_run_and_the_program_goes_on),
        GRAPH_TEST(bad_declarations_and_options_are_refused),
        GRAPH_TEST(fallback_obeys_the_config_when_it_compiles),
        GRAPH_TEST(a_run_finds_the_one_overlap_among_many_tensors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
