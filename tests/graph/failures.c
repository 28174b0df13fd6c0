/* Each allocation of the host, and each call of the plugin, fails once between recording a step and
 * running it. That is an error or it is harmless, and nothing leaks. */
#include "graph/programs.h"
#include "support/scarcity.h"

#include <stdlib.h>

static tn_tensor *step(const tn_tensor *x, tn_tensor *kept, const tn_tensor *weight)
{
    tn_tensor *y = tn_mul(tn_linear(x, weight, TN_NO_TENSOR), tn_slice(weight, 0, 0, 1, 1));
    y = tn_mul(y, tn_sigmoid(y));
    y = tn_add(tn_reshape(tn_transpose(tn_mish(y), 0, 1), TN_SHAPE(2, 2)), tn_ones_like(y));
    return tn_assign(kept, tn_add(kept, tn_mul_scalar(y, TN_FLOAT(0.5)))) == TN_OK
               ? tn_concat(INPUTS(tn_sin(kept), y), 0)
               : NULL;
}

typedef struct operands {
    tn_tensor *x, *kept, *weight;
} operands;

static operands fresh_operands(tn_device *device)
{
    return (operands){noise(device, TN_F32, TN_SHAPE(2, 2), 1),
                      noise(device, TN_F32, TN_SHAPE(2, 2), 2),
                      noise(device, TN_F32, TN_SHAPE(2, 2), 3)};
}

static tn_tensor *recorded_step(operands given)
{
    tn_graph *graph = tn_graph_new(tn_tensor_device(given.x));
    tn_tensor *x = input_like(graph, given.x);
    tn_tensor *result = step(x, tn_graph_state(graph, given.kept), given.weight);
    tn_program *program =
        tn_graph_output(graph, result) == TN_OK ? tn_graph_compile(graph, NULL) : NULL;
    tn_graph_release(graph);
    char *text = tn_program_to_dot(program);
    result = text ? run_on(program, INPUTS(given.x)) : NULL;
    free(text);
    tn_program_release(program);
    return result;
}

/* Gives whether the step failed. */
static bool check_outcome(const tn_tensor *result, operands given, tn_status failure)
{
    if (!result) {
        assert_error(failure, "");
        return true;
    }
    operands eager = fresh_operands(cpu);
    assert_close(result, step(eager.x, eager.kept, eager.weight), 1e-5);
    assert_close(given.kept, eager.kept, 1e-5);
    return false;
}

TEST(the_host_runs_out_of_memory)
{
    fixture_open("fallback = allow", "kernels = true");
    tn_device *devices[] = {cpu, remote};
    for (size_t i = 0; i < COUNT_OF(devices); i++) {
        long refusals = 0;
        for (long count = 0, failed = true; failed; count++) {
            tn_scope *scope = tn_scope_begin();
            operands given = fresh_operands(devices[i]);
            fail_allocation_after(count);
            tn_tensor *result = recorded_step(given);
            failed = allocation_failed();
            refusals += check_outcome(result, given, TN_ERR_OUT_OF_MEMORY);
            tn_scope_end(scope);
        }
        assert_true(refusals > 100);
    }
}

TEST(the_plugin_fails)
{
    fixture_open("fallback = allow", "kernels = true");
    long refusals = 0;
    for (long count = 1, failed = true; failed; count++) {
        tn_scope *scope = tn_scope_begin();
        operands given = fresh_operands(remote);
        seen->failure = TN_ERR_IO;
        seen->countdown = count;
        tn_tensor *result = recorded_step(given);
        failed = seen->countdown <= 0;
        seen->countdown = 0;
        if (result && tn_device_sync(remote) != TN_OK) {
            result = NULL;
        }
        refusals += check_outcome(result, given, TN_ERR_IO);
        tn_scope_end(scope);
    }
    assert_true(refusals > 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GRAPH_TEST(the_host_runs_out_of_memory),
        GRAPH_TEST(the_plugin_fails),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
