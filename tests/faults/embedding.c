/* Failures while a sealed runtime opens, and while a custom op is defined by its composition and
 * used. The last test shows that a sweep notices what it is there to notice. */
#include "sweep.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static bool opens_sealed(tn_runtime *runtime, tn_device *device)
{
    const tn_config_entry fallback = {
        .size = sizeof fallback, .section = "tenon", .key = "fallback", .value = "allow"};
    const tn_runtime_options options = {.size = sizeof options,
                                        .sealed = true,
                                        .config_text = "[tenon]\nlog = error\n" FAULTY("lazy"),
                                        .overrides = (const tn_config_entry *[]){&fallback},
                                        .override_count = 1};
    runtime = NULL;
    bool done = RETRIED(runtime = tn_runtime_open_options(&options)) &&
                (device = tn_runtime_device(runtime, "lazy"));
    tn_tensor *x = done ? sample(device, TN_SHAPE(2), 1) : NULL;
    done = done && keep(0, x);
    tn_release(x);
    tn_runtime_release(runtime);
    return done;
}

static const tn_custom_op gated = {
    .size = sizeof gated,
    .name = "test.gated",
    .input_count = 2,
    .output_count = 1,
    .attributes = "beta=1",
    .composition = "gate, up -> s = sigmoid(beta * gate); sum(gate * s * up, axes=[0, 1])"};

static tn_tensor *invoke_gated(const tn_tensor *x)
{
    const tn_invocation call = {.size = sizeof call,
                                .name = gated.name,
                                .inputs = (const tn_tensor *[]){x, x},
                                .input_count = 2,
                                .attributes = (const char *[]){"beta=2"},
                                .attribute_count = 1};
    tn_tensor *result = (tn_tensor *)x;
    tn_status status = tn_invoke(&call, &result, 1);
    EXPECT((status == TN_OK) == (result != NULL));
    return result;
}

static bool is_defined(tn_runtime *runtime, tn_device *device)
{
    return tn_device_custom_op_name(device, 0) || tn_define_op(runtime, &gated) == TN_OK;
}

static bool composes(tn_runtime *runtime, tn_device *device)
{
    tn_scope *scope = tn_scope_begin();
    const tn_tensor *x = scope ? sample(device, TN_SHAPE(2, 3), 1) : NULL;
    tn_graph *graph = NULL;
    tn_program *program = NULL;
    tn_gradients *gradients = NULL;
    tn_tensor *leaf = NULL, *y = NULL;
    bool done = x && RETRIED(is_defined(runtime, device)) && RETRIED(keep(0, invoke_gated(x))) &&
                (leaf = tn_require_grad(tn_to_device(x, tn_device_autodiff(device)))) &&
                RETRIED(y = invoke_gated(leaf)) && RETRIED(gradients = tn_backward(y)) &&
                RETRIED(keep(1, tn_grad(gradients, leaf))) && (graph = tn_graph_new(device)) &&
                (y = tn_graph_input(graph, TN_SHAPE(2, 3), TN_F32)) &&
                RETRIED(tn_graph_output(graph, invoke_gated(y)) == TN_OK) &&
                RETRIED(program = tn_graph_compile(graph, NULL)) &&
                RETRIED(tn_program_run(program, &x, 1, &y, 1) == TN_OK && keep(0, y));
    tn_gradients_release(gradients);
    tn_graph_release(graph);
    tn_program_release(program);
    return scope && tn_scope_end(scope) == TN_OK && done;
}

TEST(a_sealed_runtime)
{
    sweep("a sealed runtime", "", NULL, opens_sealed,
          .reaches = "create list_devices open_device open_stream list_kernels ");
}

TEST(a_composition)
{
    sweep("a composition", FAULTY_CPU, "cpu", composes, .reaches = "kernel compile ");
}

/* Each of these is made only after a failure. */
static enum {
    NO_MISTAKE,
    KEEPS_A_TENSOR,
    KEEPS_A_FILE,
    GIVES_ANOTHER_RESULT,
    HIDES_THE_ERROR
} mistake;
static tn_tensor *kept_tensor;
static int kept_file = -1;

static bool errs(tn_runtime *runtime, tn_device *device)
{
    (void)runtime;
    tn_tensor *x = sample(device, TN_SHAPE(2), mistake == GIVES_ANOTHER_RESULT && has_injected());
    bool done = keep(0, x);
    if (!done && mistake == KEEPS_A_TENSOR && !kept_tensor) {
        kept_tensor = tn_clone(x);
    } else if (!done && mistake == KEEPS_A_FILE && kept_file < 0) {
        kept_file = open(SOURCE_DIR "/README.md", O_RDONLY | O_CLOEXEC);
    } else if (!done && mistake == HIDES_THE_ERROR) {
        tn_clear_error();
    }
    tn_release(x);
    return done;
}

TEST(a_sweep_finds_planted_mistakes)
{
    scenario planted = {"planted", FAULTY("quad"), "quad", errs, .reaches = "upload download "};
    for (mistake = NO_MISTAKE; mistake <= HIDES_THE_ERROR; mistake++) {
        planted.is_quiet = mistake != NO_MISTAKE;
        assert_int_equal(sweep_complaints(&planted) > 0, mistake != NO_MISTAKE);
        tn_release(kept_tensor);
        kept_tensor = NULL;
    }
    close(kept_file);
    mistake = NO_MISTAKE;
    planted.reaches = "compile ";
    assert_int_equal(sweep_complaints(&planted), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sealed_runtime),
        cmocka_unit_test(a_composition),
        cmocka_unit_test(a_sweep_finds_planted_mistakes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
