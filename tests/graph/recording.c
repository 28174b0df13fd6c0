/* What a recorded function means: its inputs, constants, state, locals and outputs. */
#include "graph/programs.h"

static tn_tensor *floats(tn_device *device, tn_shape shape)
{
    return counting(device, TN_F32, shape);
}

static tn_tensor *network(const tn_tensor *x, const tn_tensor *weight)
{
    tn_tensor *hidden = tn_relu(tn_linear(x, weight, TN_NO_TENSOR));
    tn_tensor *flat = tn_reshape(tn_transpose(hidden, 0, 1), TN_SHAPE(-1));
    tn_tensor *joined = tn_concat(INPUTS(flat, tn_sum(x, TN_AXES(0), false)), 0);
    return tn_pad(tn_scalar_sub(TN_INT(1), joined), TN_LIST(1), TN_LIST(2), TN_FLOAT(7));
}

TEST(a_function_records_itself_on_any_backend_and_takes_any_view)
{
    for (int kernels = 0; kernels < 2; kernels++) {
        programs_release();
        fixture_open("fallback = allow", kernels ? "kernels = true" : "");
        tn_device *devices[] = {cpu, remote};
        for (size_t i = 0; i < COUNT_OF(devices); i++) {
            tn_tensor *weight = floats(devices[i], TN_SHAPE(4, 3));
            tn_graph *graph = graph_on(devices[i]);
            tn_tensor *x = tn_graph_input(graph, TN_SHAPE(2, 3), TN_F32);
            assert_true(tn_tensor_is_traced(x) && tn_tensor_is_phantom(x));
            tn_program *program = program_of(graph, network(x, weight));
            const tn_tensor *views[] = {
                floats(devices[i], TN_SHAPE(2, 3)),
                tn_slice(floats(devices[i], TN_SHAPE(5, 3)), 0, 3, 5, 1),
                tn_flip(tn_transpose(floats(devices[i], TN_SHAPE(3, 2)), 0, 1), TN_ALL_AXES),
                tn_broadcast_to(floats(devices[i], TN_SHAPE(3)), TN_SHAPE(2, 3))};
            for (size_t view = 0; view < COUNT_OF(views); view++) {
                assert_same(run_on(program, &views[view], 1), network(views[view], weight));
            }
        }
    }
}

TEST(outputs_are_new_and_no_later_run_overwrites_them)
{
    tn_tensor *constant = floats(cpu, TN_SHAPE(2));
    tn_tensor *kept = floats(cpu, TN_SHAPE(2));
    tn_graph *graph = graph_on(cpu);
    tn_tensor *x = input_like(graph, constant);
    tn_tensor *doubled = tn_add(x, x);
    const tn_tensor *results[] = {doubled, doubled, x, constant, tn_graph_state(graph, kept)};
    for (size_t i = 0; i < COUNT_OF(results); i++) {
        assert_ok(tn_graph_output(graph, results[i]));
    }
    tn_program *program = try_compile(graph, 0);
    const tn_tensor *given = vector_of(cpu, TN_F32, VALUES(3, 4));
    tn_tensor *first[COUNT_OF(results)];
    assert_ok(tn_program_run(program, &given, 1, first, COUNT_OF(first)));
    require(run_on(program, INPUTS(constant)));
    assert_values(first[0], 6, 8);
    for (size_t i = 1; i < COUNT_OF(first); i++) {
        assert_ok(tn_assign(first[i], tn_zeros_like(first[i])));
    }
    assert_values(first[0], 6, 8);
    assert_values(given, 3, 4);
    assert_values(constant, 0, 1);
    assert_values(kept, 0, 1);
}

TEST(reads_and_writes_of_state_keep_their_order)
{
    tn_tensor *kept = floats(cpu, TN_SHAPE(4));
    tn_graph *graph = graph_on(cpu);
    tn_tensor *s = tn_graph_state(graph, kept);
    tn_tensor *before = tn_neg(s);
    assert_ok(tn_graph_output(graph, s));
    assert_ok(tn_assign(s, tn_flip(s, TN_ALL_AXES)));
    assert_ok(tn_assign(tn_slice(s, 0, 0, 1, 1), tn_sum(s, TN_ALL_AXES, false)));
    assert_ok(tn_graph_output(graph, tn_neg(s)));
    tn_program *program = program_of(graph, before);
    tn_tensor *outputs[3];
    assert_ok(tn_program_run(program, NO_INPUTS, outputs, 3));
    assert_values(outputs[0], 0, 1, 2, 3);
    assert_values(outputs[1], -6, -2, -1, -0.0);
    assert_values(outputs[2], -0.0, -1, -2, -3);
    assert_values(kept, 6, 2, 1, 0);

    assert_ok(tn_assign(kept, tn_ones_like(kept)));
    assert_values(run_on(program, NO_INPUTS), 1, 1, 1, 1);
    assert_values(kept, 4, 1, 1, 1);
}

TEST(states_may_interleave_in_one_storage)
{
    tn_device *devices[] = {cpu, remote};
    for (size_t i = 0; i < COUNT_OF(devices); i++) {
        tn_tensor *both = floats(devices[i], TN_SHAPE(2, 2));
        tn_graph *graph = graph_on(devices[i]);
        tn_tensor *left = tn_graph_state(graph, tn_slice(both, 1, 0, 1, 1));
        tn_tensor *right = tn_graph_state(graph, tn_slice(both, 1, 1, 2, 1));
        assert_ok(tn_assign(left, tn_add(left, right)));
        assert_ok(tn_assign(right, tn_mul(left, right)));
        assert_ok(tn_program_run(try_compile(graph, 0), NO_INPUTS, NULL, 0));
        assert_values(both, 1, 1, 5, 15);
    }
}

TEST(a_local_starts_afresh_in_each_run)
{
    tn_tensor *initial = floats(cpu, TN_SHAPE(3));
    tn_graph *graph = graph_on(cpu);
    tn_tensor *x = tn_graph_input(graph, TN_SHAPE(1), TN_F32);
    tn_tensor *local = tn_graph_local(graph, initial);
    tn_tensor *like = tn_ones_like(local);
    assert_true(tn_tensor_is_traced(like) && tn_tensor_is_writable(like));
    assert_false(tn_tensor_is_writable(x));
    assert_ok(tn_assign(local, tn_add(local, x)));
    assert_ok(tn_assign(tn_slice(like, 0, 1, 2, 1), x));
    tn_program *program = program_of(graph, tn_mul(local, like));
    assert_values(run_on(program, INPUTS(vector_of(cpu, TN_F32, VALUES(10)))), 10, 110, 12);
    assert_values(run_on(program, INPUTS(vector_of(cpu, TN_F32, VALUES(2)))), 2, 6, 4);
    assert_values(initial, 0, 1, 2);
}

TEST(an_op_may_write_into_a_traced_tensor)
{
    tn_tensor *kept = floats(cpu, TN_SHAPE(2));
    tn_graph *graph = graph_on(cpu);
    tn_tensor *s = tn_graph_state(graph, kept);
    const tn_tensor *inputs[] = {s, tn_ones_like(s)};
    tn_op_call add = {.size = sizeof add, .op = TN_OP_ADD, .inputs = inputs, .input_count = 2};
    assert_ok(tn_op_run_into(&add, &s, 1));
    assert_ok(tn_program_run(try_compile(graph, 0), NO_INPUTS, NULL, 0));
    assert_values(kept, 1, 2);
}

TEST(a_run_may_write_into_the_callers_tensors_even_over_its_input)
{
    tn_graph *graph = graph_on(cpu);
    tn_tensor *x = tn_graph_input(graph, TN_SHAPE(2, 2), TN_F32);
    assert_ok(tn_graph_output(graph, tn_matmul(x, x)));
    tn_program *program = program_of(graph, tn_neg(x));
    tn_tensor *given = floats(cpu, TN_SHAPE(2, 2));
    tn_tensor *other = floats(cpu, TN_SHAPE(2, 2));
    assert_ok(tn_program_run_into(program, INPUTS(given),
                                  (tn_tensor *[]){given, tn_transpose(other, 0, 1)}, 2));
    assert_values(given, 2, 3, 6, 11);
    assert_values(other, -0.0, -2, -1, -3);
    tn_tensor *third = floats(cpu, TN_SHAPE(2, 2));
    assert_ok(tn_program_run_into(program, INPUTS(given), (tn_tensor *[]){other, third}, 2));
    assert_values(other, 22, 39, 78, 139);
}

TEST(the_outputs_may_replace_the_inputs_in_one_array)
{
    tn_graph *graph = graph_on(cpu);
    tn_tensor *x = tn_graph_input(graph, TN_SHAPE(2), TN_F32);
    tn_program *program = program_of(graph, tn_add(x, x));
    tn_tensor *value = floats(cpu, TN_SHAPE(2));
    for (int i = 0; i < 3; i++) {
        assert_ok(tn_program_run(program, (const tn_tensor *const *)&value, 1, &value, 1));
    }
    assert_values(value, 0, 8);
}

TEST(memory_of_unknown_contents_is_read_afresh_and_never_folded)
{
    static float outside[2] = {1, 2};
    tn_buffer_desc desc = {.size = sizeof desc,
                           .buffer = outside,
                           .bytes = sizeof outside,
                           .dtype = TN_F32,
                           .shape = TN_SHAPE(2)};
    tn_tensor *wrapped =
        tn_from_primitive(tn_primitive_wrap(cpu, &desc), tn_device_backend(cpu), TN_KIND_FLOAT);
    tn_graph *graph = graph_on(cpu);
    tn_program *program = program_of(graph, tn_neg(tn_neg(tn_graph_local(graph, wrapped))));
    assert_values(run_on(program, NO_INPUTS), 1, 2);
    outside[0] = 5;
    assert_values(run_on(program, NO_INPUTS), 5, 2);
    assert_ok(tn_assign(wrapped, tn_ones_like(wrapped)));
    assert_values(run_on(program, NO_INPUTS), 1, 1);
}

static tn_tensor *weight_gradient(const tn_tensor *x, const tn_tensor *weight)
{
    tn_device *twin = tn_device_autodiff(tn_tensor_device(x));
    tn_tensor *leaf = tn_require_grad(tn_to_device(weight, twin));
    tn_tensor *y = tn_linear(tn_to_device(x, twin), tn_slice(leaf, 0, 1, 4, 1), TN_NO_TENSOR);
    tn_tensor *classes = vector_of(twin, TN_I64, VALUES(2, -100));
    return gradient_of(tn_cross_entropy(tn_mish(y), classes), leaf);
}

TEST(a_training_step_records_its_backward_pass)
{
    tn_tensor *x = noise(cpu, TN_F32, TN_SHAPE(2, 5), 1);
    tn_tensor *weight = noise(cpu, TN_F32, TN_SHAPE(4, 5), 2);
    tn_tensor *expected = tn_cast(weight, TN_F32);
    tn_graph *graph = graph_on(cpu);
    tn_tensor *w = tn_graph_state(graph, weight);
    assert_ok(tn_assign(w, tn_sub(w, weight_gradient(input_like(graph, x), w))));
    tn_program *program = try_compile(graph, 0);
    for (int step = 0; step < 3; step++) {
        assert_ok(tn_program_run(program, INPUTS(x), NULL, 0));
        expected = tn_sub(expected, weight_gradient(x, expected));
        assert_close(weight, expected, 1e-5);
    }
}

TEST(a_run_advances_the_version_of_what_it_writes)
{
    tn_tensor *kept = floats(cpu, TN_SHAPE(2));
    tn_tensor *leaf = tn_require_grad(tn_to_device(kept, tn_device_autodiff(cpu)));
    tn_tensor *loss = tn_sum(tn_square(leaf), TN_ALL_AXES, false);
    tn_graph *graph = graph_on(cpu);
    tn_tensor *s = tn_graph_state(graph, kept);
    assert_ok(tn_assign(s, tn_neg(s)));
    assert_ok(tn_program_run(try_compile(graph, 0), NO_INPUTS, NULL, 0));
    assert_refused(tn_backward(loss), TN_ERR_INVALID_ARGUMENT, "written to after the op ran");
}

static tn_tensor *with_quantized(const tn_tensor *x, const tn_tensor *weight)
{
    tn_tensor *rows = tn_take(weight, tn_argmax(tn_slice(x, 1, 0, 4, 1), 1, false), 0);
    tn_tensor *y = tn_linear(tn_add(x, rows), weight, TN_NO_TENSOR);
    y = tn_matmul(y, weight);
    return tn_add(y, tn_quantize(x, TN_SCHEME_Q8, 0));
}

TEST(quantized_tensors_may_be_constants_state_and_outputs)
{
    tn_device *devices[] = {cpu, remote};
    for (size_t i = 0; i < COUNT_OF(devices); i++) {
        tn_tensor *x = noise(devices[i], TN_F32, TN_SHAPE(3, 64), 1);
        tn_tensor *weight =
            tn_quantize(noise(devices[i], TN_F32, TN_SHAPE(4, 64), 2), TN_SCHEME_Q4, 32);
        for (int as_state = 0; as_state < 2; as_state++) {
            tn_graph *graph = graph_on(devices[i]);
            tn_tensor *traced = input_like(graph, x);
            tn_tensor *w = as_state ? tn_graph_state(graph, weight) : weight;
            assert_ok(tn_graph_output(graph, with_quantized(traced, w)));
            tn_program *program =
                program_of(graph, tn_transpose(tn_quantize(traced, TN_SCHEME_Q8, 16), 0, 1));
            tn_tensor *outputs[2];
            assert_ok(tn_program_run(program, INPUTS(x), outputs, 2));
            assert_close(outputs[0], with_quantized(x, weight), 1e-5);
            assert_same(
                tn_dequantize(outputs[1], TN_F32),
                tn_transpose(tn_dequantize(tn_quantize(x, TN_SCHEME_Q8, 16), TN_F32), 0, 1));
        }
    }
}

static tn_tensor *with_empty_rows(const tn_tensor *x, const tn_tensor *weight, int way)
{
    tn_tensor *bias = noise(tn_tensor_device(x), TN_F32, TN_SHAPE(4), 3);
    return way == 0   ? tn_linear(x, weight, bias)
           : way == 1 ? tn_add(tn_matmul(x, tn_transpose(weight, 0, 1)), bias)
                      : tn_dequantize(tn_quantize(x, TN_SCHEME_Q8, 32), TN_F32);
}

TEST(quantized_rows_may_be_empty)
{
    tn_tensor *x = noise(cpu, TN_F32, TN_SHAPE(3, 0), 1);
    tn_tensor *weight = tn_quantize(noise(cpu, TN_F32, TN_SHAPE(4, 0), 2), TN_SCHEME_Q8, 32);
    for (int way = 0; way < 3; way++) {
        tn_graph *graph = graph_on(cpu);
        tn_program *program = program_of(graph, with_empty_rows(input_like(graph, x), weight, way));
        assert_same(run_on(program, INPUTS(x)), with_empty_rows(x, weight, way));
    }
}

TEST(empty_tensors_record_too)
{
    tn_tensor *none = floats(cpu, TN_SHAPE(2, 0));
    tn_graph *graph = graph_on(cpu);
    tn_tensor *x = input_like(graph, none);
    assert_ok(tn_graph_output(graph, tn_exp(x)));
    tn_program *program = program_of(graph, tn_prod(tn_exp(x), TN_AXES(1), false));
    tn_tensor *outputs[2];
    assert_ok(tn_program_run(program, INPUTS(none), outputs, 2));
    assert_shape(outputs[0], TN_SHAPE(2, 0));
    assert_values(outputs[1], 1, 1);
    assert_ok(tn_program_run(try_compile(graph_on(cpu), 0), NO_INPUTS, NULL, 0));
}

TEST(a_program_outlives_its_graph_its_constants_handles_and_its_scope)
{
    tn_scope *scope = tn_scope_begin();
    tn_graph *graph = tn_graph_new(cpu);
    tn_tensor *x = tn_keep(tn_graph_input(graph, TN_SHAPE(2), TN_F32));
    assert_ok(tn_graph_output(graph, tn_mul(x, vector_of(cpu, TN_F32, VALUES(2, 3)))));
    tn_program *program = tn_graph_compile(graph, NULL);
    tn_graph_release(graph);
    tn_scope_end(scope);
    assert_values(run_on(program, INPUTS(vector_of(cpu, TN_F32, VALUES(5, 7)))), 10, 21);
    tn_program_release(program);
    assert_shape(x, TN_SHAPE(2));
    tn_release(x);
}

static tn_tensor *gradient_in_a_local(const tn_gradient_call *call, int32_t index)
{
    tn_tensor *total = tn_zeros_like(call->inputs[index]);
    tn_tensor *gradient = tn_add(call->output_gradients[0], call->output_gradients[0]);
    return tn_assign(total, gradient) == TN_OK ? total : NULL;
}

TEST(a_gradient_rule_gets_traced_values_even_of_an_op_that_ran_at_once)
{
    assert_ok(
        tn_register_gradient(tn_device_backend(remote), "remote.twice", gradient_in_a_local, NULL));
    tn_device *twin = tn_device_autodiff(remote);
    tn_tensor *leaf = tn_require_grad(floats(twin, TN_SHAPE(3)));
    tn_graph *graph = graph_on(twin);
    tn_tensor *y = tn_mul(input_like(graph, leaf), by_name("remote.twice", INPUTS(leaf), ""));
    tn_program *program = program_of(graph, gradient_of(tn_sum(y, TN_ALL_AXES, false), leaf));
    assert_values(tn_detach(run_on(program, INPUTS(floats(remote, TN_SHAPE(3))))), 0, 2, 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GRAPH_TEST(a_function_records_itself_on_any_backend_and_takes_any_view),
        GRAPH_TEST(outputs_are_new_and_no_later_run_overwrites_them),
        GRAPH_TEST(reads_and_writes_of_state_keep_their_order),
        GRAPH_TEST(states_may_interleave_in_one_storage),
        GRAPH_TEST(a_local_starts_afresh_in_each_run),
        GRAPH_TEST(an_op_may_write_into_a_traced_tensor),
        GRAPH_TEST(a_run_may_write_into_the_callers_tensors_even_over_its_input),
        GRAPH_TEST(the_outputs_may_replace_the_inputs_in_one_array),
        GRAPH_TEST(memory_of_unknown_contents_is_read_afresh_and_never_folded),
        GRAPH_TEST(a_training_step_records_its_backward_pass),
        GRAPH_TEST(a_run_advances_the_version_of_what_it_writes),
        GRAPH_TEST(quantized_tensors_may_be_constants_state_and_outputs),
        GRAPH_TEST(quantized_rows_may_be_empty),
        GRAPH_TEST(empty_tensors_record_too),
        GRAPH_TEST(a_program_outlives_its_graph_its_constants_handles_and_its_scope),
        GRAPH_TEST(a_gradient_rule_gets_traced_values_even_of_an_op_that_ran_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
