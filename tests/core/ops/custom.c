#include "core/remote/fixture.h"

/* Gives x * scale and the sum of that, for a vector x of any stride. */
static tn_status scale_and_sum(const tn_call *call)
{
    const tn_operand *x = call->inputs[0];
    float *scaled = tn_operand_data(call->outputs[0]);
    float *sum = tn_operand_data(call->outputs[1]);
    *sum = (float)call->attrs->custom[1].real;
    for (int64_t i = 0; i < x->count; i++) {
        scaled[i] =
            ((float *)tn_operand_data(x))[i * x->strides[0]] * (float)call->attrs->custom[0].real;
        *sum += scaled[i];
    }
    return TN_OK;
}

static tn_status vector_and_scalar(const tn_call *call, tn_output_type *const *outputs)
{
    outputs[1]->shape.rank = call->data ? -5 : 0;
    return call->inputs[0]->rank == 1 ? TN_OK : tn_set_error(TN_ERR_SHAPE, "expected a vector");
}

static const tn_custom_op scaled = {.size = sizeof scaled,
                                    .name = "test.scaled",
                                    .input_count = 1,
                                    .output_count = 2,
                                    .attributes = "scale start=0",
                                    .infer = vector_and_scalar,
                                    .dtypes = TN_DTYPE_BIT(TN_F32),
                                    .flags = TN_KERNEL_STRIDED,
                                    .function = scale_and_sum};

static tn_tensor *scaled_sum(const tn_tensor *x)
{
    tn_tensor *outputs[2];
    tn_invocation call = {sizeof call, "test.scaled", INPUTS(x), (const char *[]){"scale=3"},
                          1,           NULL};
    return tn_invoke(&call, outputs, 2) == TN_OK ? outputs[1] : NULL;
}

TEST(a_programs_op_runs_on_its_backend_and_by_fallback_elsewhere)
{
    assert_ok(tn_register_op(tn_device_backend(cpu), &scaled));
    tn_tensor *x = tn_flip(counting(cpu, TN_F32, TN_SHAPE(3)), TN_ALL_AXES);
    assert_values(by_name("test.scaled", INPUTS(x), "start=1 scale=0.5"), 1, 0.5, 0);
    assert_values(scaled_sum(x), 9);
    assert_values(scaled_sum(tn_slice(x, 0, 0, 0, 1)), 0);
    assert_true(tn_tensor_is_phantom(scaled_sum(tn_phantom(TN_SHAPE(3), ON(remote, TN_F32)))));
    assert_values(scaled_sum(tn_to_device(x, remote)), 9);
    assert_int_equal(tn_device_route_count(remote, TN_OP_NONE, TN_ROUTE_FALLBACK), 1);
    assert_contains(logged(), "no kernel for test.scaled on f32");
    assert_refused(scaled_sum(tn_unsqueeze(x, TN_AXES(0))), TN_ERR_SHAPE,
                   "test.scaled: expected a vector");
    assert_refused(scaled_sum(tn_cast(x, TN_F16)), TN_ERR_UNSUPPORTED_OP, "test.scaled on f16");
    assert_refused(by_name("test.scaled", INPUTS(x), ""), TN_ERR_INVALID_ARGUMENT, "scale=VALUE");

    tn_op_info info = {.size = sizeof info};
    assert_ok(tn_device_op_describe(remote, "test.scaled", &info));
    assert_true(info.op == TN_OP_NONE && info.min_inputs == 1 && info.outputs == 2);
}

TEST(a_plugins_op_gets_prepared_operands_and_stays_its_own)
{
    tn_tensor *x = tn_slice(counting(remote, TN_F32, TN_SHAPE(5)), 0, 0, 5, 2);
    assert_values(by_name("remote.twice", INPUTS(x), ""), 0, 4, 8);
    assert_string_equal(tn_backend_op_name(tn_device_backend(remote), 0), "remote.twice");
    assert_null(tn_backend_op_name(tn_device_backend(remote), 2));
    assert_refused(by_name("remote.twice", INPUTS(tn_to_device(x, cpu)), ""), TN_ERR_UNSUPPORTED_OP,
                   "has a custom op 'remote.twice'");
    seen->declines = true;
    assert_refused(by_name("remote.twice", INPUTS(x), ""), TN_ERR_UNSUPPORTED_OP,
                   "host backend cpu");
}

TEST(a_faulty_description_is_refused)
{
    tn_backend *backend = tn_device_backend(cpu);
    tn_custom_op faulty[10];
    for (size_t i = 0; i < COUNT_OF(faulty); i++) {
        faulty[i] = scaled;
    }
    faulty[0].name = "add";
    faulty[1].name = "Test.op";
    faulty[2].name = "test.";
    faulty[3].input_count = 0;
    faulty[4].output_count = TN_MAX_OUTPUTS + 1;
    faulty[5].infer = NULL;
    faulty[6].dtypes = 0;
    faulty[7].attributes = "a b c d e f g h i";
    faulty[8].attributes = "a  b";
    faulty[9].size = 0;
    for (size_t i = 0; i < COUNT_OF(faulty); i++) {
        assert_fails(tn_register_op(backend, &faulty[i]), TN_ERR_INVALID_ARGUMENT, "expected");
    }
    char long_word[257] = {0};
    faulty[7].attributes = memset(long_word, 'a', sizeof long_word - 1);
    assert_fails(tn_register_op(backend, &faulty[7]), TN_ERR_INVALID_ARGUMENT, "up to 255 bytes");
    tn_custom_op misshapen = scaled;
    misshapen.data = &misshapen;
    assert_ok(tn_register_op(backend, &misshapen));
    assert_fails(tn_register_op(backend, &scaled), TN_ERR_INVALID_ARGUMENT,
                 "one of that name already");
    assert_refused(scaled_sum(counting(cpu, TN_F32, TN_SHAPE(3))), TN_ERR_SHAPE,
                   "its shape rule's output");
}

TEST(a_plugin_with_a_duplicate_op_is_named_and_the_others_work)
{
    tn_runtime *other = sandbox_runtime(REMOTE_SECTION "bad_op = true");
    assert_null(tn_runtime_backend(other, "remote"));
    assert_contains(tn_last_error(), "backend remote");
    assert_error(TN_ERR_PLUGIN, "'remote.twice'");
    require(tn_runtime_device(other, "cpu"));
    tn_runtime_release(other);
}

static tn_tensor *scaled_gradient(const tn_gradient_call *call, int32_t index)
{
    ++*(int *)call->context;
    assert_shape(call->inputs[index], tn_tensor_shape(call->outputs[0]));
    return tn_mul_scalar(tn_add(call->output_gradients[0], call->output_gradients[1]),
                         call->attributes[0]);
}

TEST(a_gradient_comes_from_a_function_or_an_op_and_never_from_nothing)
{
    tn_backend *backend = tn_device_backend(cpu);
    int calls = 0;
    assert_ok(tn_register_op(backend, &scaled));
    tn_tensor *x = tn_require_grad(counting(tn_device_autodiff(remote), TN_F32, TN_SHAPE(2)));
    tn_tensor *loss = scaled_sum(x);
    assert_refused(tn_backward(loss), TN_ERR_UNSUPPORTED_OP, "test.scaled: it has no gradient");
    assert_ok(tn_register_gradient(backend, "test.scaled", scaled_gradient, &calls));
    assert_values(gradient_of(loss, x), 3, 3);
    assert_int_equal(calls, 1);
    assert_fails(tn_register_gradient(backend, "test.scaled", scaled_gradient, NULL),
                 TN_ERR_INVALID_ARGUMENT, "already");
    assert_fails(tn_register_gradient(backend, "test.other", scaled_gradient, NULL),
                 TN_ERR_UNSUPPORTED_OP, "test.other");
    loss = tn_sum(by_name("remote.twice", INPUTS(x), "factor=4"), TN_ALL_AXES, false);
    assert_values(gradient_of(loss, x), 8, 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_programs_op_runs_on_its_backend_and_by_fallback_elsewhere),
        FIXTURE_TEST(a_plugins_op_gets_prepared_operands_and_stays_its_own),
        FIXTURE_TEST(a_faulty_description_is_refused),
        FIXTURE_TEST(a_plugin_with_a_duplicate_op_is_named_and_the_others_work),
        FIXTURE_TEST(a_gradient_comes_from_a_function_or_an_op_and_never_from_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
