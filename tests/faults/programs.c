#include "programs.h"

#include <stdlib.h>

#define AXIS(axis) TN_AXES(axis), true

typedef tn_tensor *(*formula)(const tn_tensor *x);

static bool runs(tn_program *program, const tn_tensor *x)
{
    tn_tensor *outputs[] = {(tn_tensor *)x, (tn_tensor *)x};
    if (tn_program_run(program, &x, 1, outputs, 2) != TN_OK) {
        EXPECT(!outputs[0] && !outputs[1]);
        return false;
    }
    return keep(0, outputs[0]) && keep(1, outputs[1]);
}

static bool runs_into(tn_program *program, const tn_tensor *x, tn_tensor *const *outputs)
{
    return tn_program_run_into(program, &x, 1, outputs, 2) == TN_OK && keep(0, outputs[0]) &&
           keep(1, outputs[1]);
}

/* The second output is a view of the input, which a run must copy. */
static bool records(tn_graph *graph, const tn_tensor *input, formula function)
{
    const tn_tensor *y = NULL;
    return RETRIED(y = function(input)) && RETRIED(tn_graph_output(graph, y) == TN_OK) &&
           RETRIED(tn_graph_output(graph, tn_slice(input, 0, 0, 1, 1)) == TN_OK);
}

static bool is_listed(const tn_program *program, char *(*list)(const tn_program *))
{
    char *text = list(program);
    bool is_given = text != NULL;
    free(text);
    return is_given;
}

/* The function takes [2, 16], and gives the same shape. */
static bool records_and_runs(tn_device *device, formula function)
{
    tn_scope *scope = tn_scope_begin();
    tn_graph *graph = NULL;
    tn_program *program = NULL;
    tn_tensor *input = NULL, *x = NULL, *strided = NULL, *into[2] = {NULL};
    bool done =
        scope && RETRIED(graph = tn_graph_new(device)) &&
        RETRIED(input = tn_graph_input(graph, TN_SHAPE(2, 16), TN_F32)) &&
        records(graph, input, function) && RETRIED(program = tn_graph_compile(graph, NULL)) &&
        RETRIED(is_listed(program, tn_program_to_string)) &&
        RETRIED(is_listed(program, tn_program_to_dot)) &&
        (strided = tn_transpose(sample(device, TN_SHAPE(16, 2), 1), 0, 1)) &&
        (x = tn_contiguous(strided)) && RETRIED(runs(program, x)) &&
        RETRIED(runs(program, strided)) && RETRIED(runs(program, x)) &&
        (into[0] = tn_transpose(sample(device, TN_SHAPE(16, 2), 2), 0, 1)) &&
        (into[1] = sample(device, TN_SHAPE(1, 16), 3)) && RETRIED(runs_into(program, x, into));
    tn_graph_release(graph);
    tn_program_release(program);
    return scope && tn_scope_end(scope) == TN_OK && done;
}

static tn_tensor *small(const tn_tensor *x)
{
    tn_tensor *y = tn_linear(x, sample(tn_tensor_device(x), TN_SHAPE(16, 16), 4), TN_NO_TENSOR);
    return tn_add(tn_cumsum(tn_relu(y), 1), tn_mul_scalar(x, TN_FLOAT(0.5)));
}

bool small_program(tn_runtime *runtime, tn_device *device)
{
    (void)runtime;
    return records_and_runs(device, small);
}

static tn_tensor *spelled_out(const tn_tensor *x)
{
    tn_device *device = tn_tensor_device(x);
    tn_tensor *weight = sample(device, TN_SHAPE(16, 16), 5);
    tn_tensor *row = sample(device, TN_SHAPE(16), 6);
    tn_tensor *y = tn_mul(tn_add(tn_matmul(x, weight), row), row);
    tn_tensor *centred = tn_sub(y, tn_mean(y, AXIS(1)));
    tn_tensor *variance = tn_mean(tn_mul(centred, centred), AXIS(1));
    y = tn_div(centred, tn_sqrt(tn_add_scalar(variance, TN_FLOAT(1e-5))));
    y = tn_mul(y, tn_sigmoid(y));
    tn_tensor *scores = tn_matmul(y, tn_transpose(y, 0, 1));
    tn_tensor *terms = tn_exp(tn_sub(scores, tn_max(scores, AXIS(1))));
    y = tn_matmul(tn_div(terms, tn_sum(terms, AXIS(1))), y);
    tn_tensor *unused = tn_sin(y);
    y = tn_linear(tn_add(tn_mish(y), tn_mish(y)), tn_quantize(weight, TN_SCHEME_Q8, 16), row);
    const tn_tensor *halves[] = {tn_slice(y, 1, 8, 16, 1), tn_ones_like(tn_slice(y, 1, 0, 8, 1))};
    return unused ? tn_concat(halves, 2, 1) : NULL;
}

bool rewritten_program(tn_runtime *runtime, tn_device *device)
{
    (void)runtime;
    return records_and_runs(device, spelled_out);
}

static bool records_training(tn_graph *graph, tn_device *device, tn_tensor *weight)
{
    tn_device *twin = NULL;
    tn_tensor *state = NULL, *total = NULL, *leaf = NULL, *loss = NULL, *gradient = NULL;
    tn_gradients *gradients = NULL;
    tn_tensor *x = tn_graph_input(graph, TN_SHAPE(2, 4), TN_F32);
    bool done =
        x && RETRIED(twin = tn_device_autodiff(device)) &&
        RETRIED(state = tn_graph_state(graph, weight)) &&
        RETRIED(total = tn_graph_local(graph, sample(device, TN_SHAPE_SCALAR, 7))) &&
        RETRIED(leaf = tn_require_grad(tn_to_device(state, twin))) &&
        RETRIED(loss = tn_mean(tn_tanh(tn_linear(tn_to_device(x, twin), leaf, TN_NO_TENSOR)),
                               TN_ALL_AXES, false)) &&
        RETRIED(gradients = tn_backward(loss)) && RETRIED(gradient = tn_grad(gradients, leaf)) &&
        RETRIED(tn_assign(state, tn_sub(state, gradient)) == TN_OK) &&
        RETRIED(tn_assign(total, tn_add(total, tn_to_device(loss, device))) == TN_OK) &&
        RETRIED(tn_graph_output(graph, total) == TN_OK);
    tn_gradients_release(gradients);
    return done;
}

/* A run that fails midway leaves the state unspecified, so this sets it first. */
static bool trains(tn_program *program, tn_tensor *weight)
{
    tn_device *device = tn_tensor_device(weight);
    const tn_tensor *x = sample(device, TN_SHAPE(2, 4), 8);
    tn_tensor *loss = NULL;
    return x && tn_assign(weight, sample(device, TN_SHAPE(3, 4), 9)) == TN_OK &&
           tn_program_run(program, &x, 1, &loss, 1) == TN_OK && keep(0, loss) &&
           tn_program_run_into(program, &x, 1, &loss, 1) == TN_OK && keep(1, loss) &&
           keep(2, weight);
}

bool training_program(tn_runtime *runtime, tn_device *device)
{
    (void)runtime;
    tn_scope *scope = tn_scope_begin();
    tn_tensor *weight = scope ? sample(device, TN_SHAPE(3, 4), 9) : NULL;
    tn_graph *graph = weight ? tn_graph_new(device) : NULL;
    tn_program *program = NULL;
    bool done = graph && records_training(graph, device, weight) &&
                RETRIED(program = tn_graph_compile(graph, NULL)) &&
                RETRIED(trains(program, weight));
    tn_graph_release(graph);
    tn_program_release(program);
    return scope && tn_scope_end(scope) == TN_OK && done;
}

bool eager_ops(tn_runtime *runtime, tn_device *device)
{
    (void)runtime;
    tn_scope *scope = tn_scope_begin();
    tn_tensor *x = scope ? sample(device, TN_SHAPE(8, 64), 1) : NULL;
    tn_tensor *weight = x ? sample(device, TN_SHAPE(64, 64), 2) : NULL;
    bool done = weight != NULL;
    for (int turn = 0; done && turn < 3; turn++) {
        done = RETRIED(keep(0, tn_tanh(tn_linear(x, weight, TN_NO_TENSOR))));
    }
    return scope && tn_scope_end(scope) == TN_OK && done;
}
