/* Trains a 784-256-10 ReLU network on Fashion-MNIST, on the device that the config picks.
 *
 * The forward pass runs on the device's autodiff twin, which tracks it for gradients. The optimiser
 * and the test run on the plain device. One whole step is recorded as a program, and that is run
 * for every batch.
 */
#include "adam.h"
#include "console.h"
#include "fashion_mnist.h"
#include "flags.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <tenon/io.h>

enum { HIDDEN = 256, BATCH = 128 };
static const double RATE = 0.001;

/* The square of a small gradient vanishes in f16, and so does Adam's usual epsilon. On a device
 * that holds f32 as that, the loss is scaled up. Adam's step does not depend on the scale. */
typedef struct ranges {
    double loss_scale, epsilon;
} ranges;
static const ranges IN_F32 = {1, 1e-8}, IN_F16 = {32, 32 * 1e-5};

enum { HIDDEN_WEIGHT, HIDDEN_BIAS, OUTPUT_WEIGHT, OUTPUT_BIAS, PARAMETERS };
static const char *const NAMES[] = {"hidden.weight", "hidden.bias", "output.weight", "output.bias"};

typedef struct settings {
    const char *folder, *output;
    int64_t epochs, seed;
    bool eager;
} settings;

typedef struct network {
    tn_device *device;
    ranges range;
    uint64_t seed; /* of the next random tensor */
    parameter parameters[PARAMETERS];
    tn_tensor *step_count, *loss_sum; /* the other state of a recorded step */
    tn_program *steps[2];             /* for a whole batch, and for a smaller last one */
} network;

/* The same bits on every backend. */
static tn_tensor *uniform(network *net, tn_shape shape)
{
    return tn_uniform(shape, net->seed++, TN_OPTIONS(.device = net->device, .dtype = TN_F32));
}

/* Uniform within 1 / sqrt(inputs) of zero. */
static parameter initial(network *net, tn_shape shape, int64_t inputs)
{
    tn_tensor *centred = tn_sub_scalar(uniform(net, shape), TN_FLOAT(0.5));
    return parameter_make(tn_mul_scalar(centred, TN_FLOAT(2 / sqrt((double)inputs))));
}

static void initialise(network *net, int64_t pixels)
{
    net->range = tn_device_held_dtype(net->device, TN_F32) == TN_F16 ? IN_F16 : IN_F32;
    net->parameters[HIDDEN_WEIGHT] = initial(net, TN_SHAPE(HIDDEN, pixels), pixels);
    net->parameters[HIDDEN_BIAS] = initial(net, TN_SHAPE(HIDDEN), pixels);
    net->parameters[OUTPUT_WEIGHT] = initial(net, TN_SHAPE(FASHION_MNIST_CLASSES, HIDDEN), HIDDEN);
    net->parameters[OUTPUT_BIAS] = initial(net, TN_SHAPE(FASHION_MNIST_CLASSES), HIDDEN);
    net->step_count = adam_new_count(net->device);
    net->loss_sum = tn_zeros(TN_SHAPE_SCALAR, TN_OPTIONS(.device = net->device, .dtype = TN_F32));
}

static tn_tensor *batch_of(const tn_tensor *all, int64_t start)
{
    return tn_slice(all, 0, start, start + BATCH, 1);
}

static tn_tensor *forward(tn_tensor *const *weights, const tn_tensor *pixels)
{
    tn_tensor *x = tn_div_scalar(tn_cast(pixels, TN_F32), TN_FLOAT(255));
    x = tn_relu(tn_linear(x, weights[HIDDEN_WEIGHT], weights[HIDDEN_BIAS]));
    return tn_linear(x, weights[OUTPUT_WEIGHT], weights[OUTPUT_BIAS]);
}

/* Gives the mean loss of the images with these indices, and its gradient for each parameter. The
 * tensors may be traced. */
static tn_tensor *differentiate(const parameter *parameters, double loss_scale, fashion_mnist data,
                                const tn_tensor *indices, tn_tensor **gradients)
{
    tn_device *device = tn_tensor_device(indices), *twin = tn_device_autodiff(device);
    tn_tensor *tracked[PARAMETERS];
    for (int i = 0; i < PARAMETERS; i++) {
        tracked[i] = tn_require_grad(tn_to_device(parameters[i].value, twin));
    }
    tn_tensor *images = tn_to_device(tn_take(data.images, indices, 0), twin);
    tn_tensor *labels = tn_to_device(tn_take(data.labels, indices, 0), twin);
    tn_tensor *loss = tn_cross_entropy(forward(tracked, images), labels);

    tn_gradients *found =
        tn_backward(loss_scale == 1 ? loss : tn_mul_scalar(loss, TN_FLOAT(loss_scale)));
    for (int i = 0; i < PARAMETERS; i++) {
        gradients[i] = tn_grad(found, tracked[i]);
    }
    tn_gradients_release(found);
    return tn_to_device(loss, device);
}

/* Learns from the images with these indices, op by op, and adds their losses to `total`. */
static tn_status learn_eagerly(network *net, fashion_mnist data, const tn_tensor *indices,
                               double *total)
{
    tn_tensor *gradients[PARAMETERS];
    tn_scalar mean = TN_FLOAT(0);
    tn_status status = tn_to_scalar(
        differentiate(net->parameters, net->range.loss_scale, data, indices, gradients), &mean);
    for (int i = 0; i < PARAMETERS && status == TN_OK; i++) {
        status = adam_step(&net->parameters[i], gradients[i], RATE, net->range.epsilon);
    }
    *total += mean.real * (double)tn_tensor_count(indices);
    return status;
}

/* The same as a program, whose one input is `size` indices. The images are a constant. The losses
 * are added up on the device, so that no step has to wait for a read. */
static tn_program *record_step(const network *net, fashion_mnist data, int64_t size)
{
    tn_graph *graph = tn_graph_new(net->device);
    tn_tensor *indices = tn_graph_input(graph, TN_SHAPE(size), TN_I64);
    tn_tensor *loss_sum = tn_graph_state(graph, net->loss_sum);
    parameter state[PARAMETERS];
    for (int i = 0; i < PARAMETERS; i++) {
        state[i] = parameter_declare(graph, &net->parameters[i]);
    }
    adam_scales scales =
        adam_count_step(tn_graph_state(graph, net->step_count), RATE, net->range.epsilon);

    tn_tensor *gradients[PARAMETERS];
    tn_tensor *loss = differentiate(state, net->range.loss_scale, data, indices, gradients);
    tn_status status = tn_assign(loss_sum, tn_add(loss_sum, tn_mul_scalar(loss, TN_INT(size))));
    for (int i = 0; i < PARAMETERS && status == TN_OK; i++) {
        status = adam_update(&state[i], gradients[i], scales);
    }
    tn_program *step = status == TN_OK ? tn_graph_compile(graph, NULL) : NULL;
    tn_graph_release(graph);
    return step;
}

/* A program's shapes are fixed, so each size of batch has its own. */
static tn_status learn_by_program(network *net, fashion_mnist data, const tn_tensor *indices)
{
    int64_t size = tn_tensor_count(indices);
    tn_program **step = &net->steps[size != BATCH];
    *step = *step ? *step : record_step(net, data, size);
    return tn_program_run(*step, &indices, 1, NULL, 0);
}

/* Reads the sum of the losses that the programs have kept, and starts it again. */
static tn_status collect_losses(const network *net, double *total)
{
    tn_scalar sum = TN_FLOAT(0);
    tn_status status = tn_to_scalar(net->loss_sum, &sum);
    *total += sum.real;
    return status == TN_OK ? tn_assign(net->loss_sum, tn_zeros_like(net->loss_sum)) : status;
}

/* One pass over the images, in a new order. */
static tn_status learn_epoch(network *net, fashion_mnist data, bool eager, double *mean_loss)
{
    tn_scope *epoch = tn_scope_begin();
    int64_t count = tn_tensor_dim(data.images, 0);
    tn_tensor *order = tn_argsort(uniform(net, TN_SHAPE(count)), 0, false);
    tn_status status = TN_OK;
    double total = 0;
    /* A sum of 16 bits has no room for more than one batch's losses. */
    bool collects_often = !eager && tn_device_held_dtype(net->device, TN_F32) != TN_F32;
    for (int64_t start = 0; start < count && status == TN_OK; start += BATCH) {
        console_progress("learned", start, count);
        tn_scope *batch = tn_scope_begin();
        status = eager ? learn_eagerly(net, data, batch_of(order, start), &total)
                       : learn_by_program(net, data, batch_of(order, start));
        status = status == TN_OK && collects_often ? collect_losses(net, &total) : status;
        tn_scope_end(batch);
    }
    status = status == TN_OK && !eager ? collect_losses(net, &total) : status;
    console_progress("learned", count, count);
    tn_scope_end(epoch);
    *mean_loss = total / (double)count;
    return status;
}

static tn_status save(const network *net, const char *path)
{
    tn_named_tensor named[PARAMETERS];
    for (int i = 0; i < PARAMETERS; i++) {
        named[i] = (tn_named_tensor){NAMES[i], net->parameters[i].value};
    }
    return tn_save_safetensors(path, named, PARAMETERS, NULL, 0);
}

static tn_tensor *count_correct(const network *net, fashion_mnist data)
{
    tn_tensor *weights[PARAMETERS];
    for (int i = 0; i < PARAMETERS; i++) {
        weights[i] = net->parameters[i].value;
    }
    tn_tensor *total =
        tn_zeros(TN_SHAPE_SCALAR, TN_OPTIONS(.device = net->device, .dtype = TN_I64));
    for (int64_t start = 0; start < tn_tensor_dim(data.images, 0) && total; start += BATCH) {
        tn_scope *scope = tn_scope_begin();
        tn_tensor *guesses = tn_argmax(forward(weights, batch_of(data.images, start)), 1, false);
        tn_tensor *hits = tn_eq(guesses, tn_cast(batch_of(data.labels, start), TN_I64));
        total = tn_escape(tn_add(total, tn_sum(hits, TN_ALL_AXES, false)));
        tn_scope_end(scope);
    }
    return total;
}

static tn_status run(network *net, const settings *asked)
{
    double began = console_seconds();
    fashion_mnist train = fashion_mnist_read(asked->folder, "train", net->device);
    fashion_mnist test =
        train.images ? fashion_mnist_read(asked->folder, "t10k", net->device) : train;
    if (!test.images) {
        return tn_last_status();
    }
    int64_t pixels = tn_tensor_dim(train.images, 1);
    if (tn_tensor_dim(test.images, 1) != pixels) {
        return tn_set_error(TN_ERR_SHAPE,
                            "%s: expected test images of %" PRId64 " pixels, got %" PRId64,
                            asked->folder, pixels, tn_tensor_dim(test.images, 1));
    }
    printf("device: %s\n", tn_device_name(net->device));

    initialise(net, pixels);
    for (int64_t epoch = 1; epoch <= asked->epochs; epoch++) {
        fflush(stdout);
        /* Saving each time shows a bad path early, and an interrupted run leaves its last epoch. */
        double loss = 0;
        if (learn_epoch(net, train, asked->eager, &loss) != TN_OK ||
            save(net, asked->output) != TN_OK) {
            return tn_last_status();
        }
        printf("epoch %" PRId64 ": loss %.5f\n", epoch, loss);
    }

    tn_scalar correct;
    tn_status status = tn_to_scalar(count_correct(net, test), &correct);
    if (status == TN_OK) {
        printf("weights: %s\ntime: %.2f s\n", asked->output, console_seconds() - began);
        printf("correct: %" PRId64 " of %" PRId64 "\n", correct.integer,
               tn_tensor_dim(test.images, 0));
    }
    return status;
}

int main(int argc, char **argv)
{
    settings asked = {FASHION_MNIST_FOLDER, "fashion-mnist.safetensors", .epochs = 5, .seed = 1};
    const command_line line = {
        "train",
        "Trains a small network on Fashion-MNIST, on the config's device.",
        {{"data", "DIR", FASHION_MNIST_HELP, .text = &asked.folder},
         {"epochs", "N", "passes over the training images (5)", .count = &asked.epochs},
         {"seed", "N", "of the first weights and the shuffles (1)", .count = &asked.seed},
         {"eager", "", "run each op by itself, instead of a recorded step", .given = &asked.eager},
         {"output", "FILE", "for the weights (fashion-mnist.safetensors)", .text = &asked.output}}};
    flags_read(&line, argc, argv);

    tn_scope *scope = tn_scope_begin();
    network net = {.device = tn_runtime_device(tn_runtime_default(), NULL),
                   .seed = (uint64_t)asked.seed << 32};
    tn_status status = run(&net, &asked);
    if (status != TN_OK) {
        fprintf(stderr, "train: %s\n", tn_last_error());
    }
    tn_program_release(net.steps[0]);
    tn_program_release(net.steps[1]);
    for (int i = 0; i < PARAMETERS; i++) {
        parameter_release(&net.parameters[i]);
    }
    tn_scope_end(scope);
    return status == TN_OK ? 0 : 1;
}
