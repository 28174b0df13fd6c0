/* Trains a 784-256-10 ReLU network on Fashion-MNIST, on the device that the config picks.
 *
 * The forward pass runs on the device's autodiff twin, which tracks it for gradients. The optimiser
 * and the test run on the plain device. One whole step is recorded as a program, and that is run
 * for every batch.
 *
 * Under mpirun each process learns from its share of a batch. The ranks add up their gradients, and
 * all take the same step.
 */
#include "adam.h"
#include "console.h"
#include "fashion_mnist.h"
#include "flags.h"
#include "ranks.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <tenon/io.h>

enum { HIDDEN = 256, BATCH = 128, LARGEST_SCALED_BATCH = 8192 };
static const double RATE = 0.001; /* for batches of that size */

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
    int64_t epochs, seed, batch;
    bool eager;
} settings;

typedef struct network {
    tn_device *device;
    ranks ranks;
    ranges range;
    int64_t batch; /* the images of a step, on all ranks together */
    double rate;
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

/* This rank's images of a batch, and what their mean loss counts for in the batch's. */
typedef struct portion {
    const tn_tensor *indices;
    double weight;
    int64_t batch; /* the images that all ranks have */
} portion;

/* A rank that is left without an image still takes the step, with one that counts for nothing. */
static portion portion_of(const network *net, const tn_tensor *order, int64_t start)
{
    int64_t left = tn_tensor_count(order) - start, size = left < net->batch ? left : net->batch;
    share own = ranks_share(&net->ranks, size);
    int64_t end = own.end > own.start ? own.end : own.start + 1;
    return (portion){tn_slice(order, 0, start + own.start, start + end, 1),
                     (double)(own.end - own.start) / (double)size, size};
}

static tn_tensor *scaled(tn_tensor *x, double factor)
{
    return factor == 1 ? x : tn_mul_scalar(x, TN_FLOAT(factor));
}

static tn_tensor *forward(tn_tensor *const *weights, const tn_tensor *pixels)
{
    tn_tensor *x = tn_div_scalar(tn_cast(pixels, TN_F32), TN_FLOAT(255));
    x = tn_relu(tn_linear(x, weights[HIDDEN_WEIGHT], weights[HIDDEN_BIAS]));
    return tn_linear(x, weights[OUTPUT_WEIGHT], weights[OUTPUT_BIAS]);
}

/* Gives the mean loss of the whole batch, and its gradient for each parameter. The tensors may be
 * traced. */
static tn_tensor *differentiate(const network *net, const parameter *parameters, fashion_mnist data,
                                portion own, tn_tensor **gradients)
{
    tn_device *device = tn_tensor_device(own.indices), *twin = tn_device_autodiff(device);
    tn_tensor *tracked[PARAMETERS];
    for (int i = 0; i < PARAMETERS; i++) {
        tracked[i] = tn_require_grad(tn_to_device(parameters[i].value, twin));
    }
    tn_tensor *images = tn_to_device(tn_take(data.images, own.indices, 0), twin);
    tn_tensor *labels = tn_to_device(tn_take(data.labels, own.indices, 0), twin);
    tn_tensor *loss = scaled(tn_cross_entropy(forward(tracked, images), labels), own.weight);

    tn_gradients *found = tn_backward(scaled(loss, net->range.loss_scale));
    tn_tensor *sums[PARAMETERS + 1] = {[PARAMETERS] = tn_to_device(loss, device)};
    for (int i = 0; i < PARAMETERS; i++) {
        sums[i] = tn_grad(found, tracked[i]);
    }
    tn_gradients_release(found);
    ranks_sum(&net->ranks, sums, PARAMETERS + 1);
    memcpy((void *)gradients, (void *)sums, PARAMETERS * sizeof(tn_tensor *));
    return sums[PARAMETERS];
}

/* Learns from a batch, op by op, and adds its losses to `total`. */
static tn_status learn_eagerly(network *net, fashion_mnist data, portion own, double *total)
{
    tn_tensor *gradients[PARAMETERS];
    tn_scalar mean = TN_FLOAT(0);
    tn_status status =
        tn_to_scalar(differentiate(net, net->parameters, data, own, gradients), &mean);
    for (int i = 0; i < PARAMETERS && status == TN_OK; i++) {
        status = adam_step(&net->parameters[i], gradients[i], net->rate, net->range.epsilon);
    }
    *total += mean.real * (double)own.batch;
    return status;
}

/* The same as a program, whose one input is the indices. The images are a constant. The losses
 * are added up on the device, so that no step has to wait for a read. */
static tn_program *record_step(const network *net, fashion_mnist data, portion own)
{
    tn_graph *graph = tn_graph_new(net->device);
    own.indices = tn_graph_input(graph, tn_tensor_shape(own.indices), TN_I64);
    tn_tensor *loss_sum = tn_graph_state(graph, net->loss_sum);
    parameter state[PARAMETERS];
    for (int i = 0; i < PARAMETERS; i++) {
        state[i] = parameter_declare(graph, &net->parameters[i]);
    }
    adam_scales scales =
        adam_count_step(tn_graph_state(graph, net->step_count), net->rate, net->range.epsilon);

    tn_tensor *gradients[PARAMETERS];
    tn_tensor *loss = differentiate(net, state, data, own, gradients);
    tn_status status =
        tn_assign(loss_sum, tn_add(loss_sum, tn_mul_scalar(loss, TN_INT(own.batch))));
    for (int i = 0; i < PARAMETERS && status == TN_OK; i++) {
        status = adam_update(&state[i], gradients[i], scales);
    }
    tn_program *step = status == TN_OK ? tn_graph_compile(graph, NULL) : NULL;
    tn_graph_release(graph);
    return step;
}

/* A program's shapes are fixed, so each size of batch has its own. */
static tn_status learn_by_program(network *net, fashion_mnist data, portion own)
{
    tn_program **step = &net->steps[own.batch != net->batch];
    *step = *step ? *step : record_step(net, data, own);
    return tn_program_run(*step, &own.indices, 1, NULL, 0);
}

/* Reads the sum of the losses that the programs have kept, and starts it again. */
static tn_status collect_losses(const network *net, double *total)
{
    tn_scalar sum = TN_FLOAT(0);
    tn_status status = tn_to_scalar(net->loss_sum, &sum);
    *total += sum.real;
    return status == TN_OK ? tn_assign(net->loss_sum, tn_zeros_like(net->loss_sum)) : status;
}

static void show_progress(const network *net, int64_t done, int64_t total)
{
    if (net->ranks.rank == 0) {
        console_progress("learned", done, total);
    }
}

/* One pass over the images, in a new order, which is the same on every rank. */
static tn_status learn_epoch(network *net, fashion_mnist data, bool eager, double *mean_loss)
{
    tn_scope *epoch = tn_scope_begin();
    int64_t count = tn_tensor_dim(data.images, 0);
    tn_tensor *order = tn_argsort(uniform(net, TN_SHAPE(count)), 0, false);
    tn_status status = TN_OK;
    double total = 0;
    /* A sum of 16 bits has no room for more than one batch's losses. */
    bool collects_often = !eager && tn_device_held_dtype(net->device, TN_F32) != TN_F32;
    for (int64_t start = 0; start < count && status == TN_OK; start += net->batch) {
        show_progress(net, start, count);
        tn_scope *batch = tn_scope_begin();
        portion own = portion_of(net, order, start);
        status = eager ? learn_eagerly(net, data, own, &total) : learn_by_program(net, data, own);
        status = status == TN_OK && collects_often ? collect_losses(net, &total) : status;
        tn_scope_end(batch);
    }
    status = status == TN_OK && !eager ? collect_losses(net, &total) : status;
    show_progress(net, count, count);
    tn_scope_end(epoch);
    *mean_loss = total / (double)count;
    return status;
}

/* Equal gradients keep the weights equal, unless the ranks' devices round differently. */
static tn_status equalize(const network *net, bool *differed)
{
    tn_status status = TN_OK;
    for (int i = 0; i < PARAMETERS && status == TN_OK; i++) {
        status = ranks_equalize(&net->ranks, net->parameters[i].value, differed);
    }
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
    share own = ranks_share(&net->ranks, tn_tensor_dim(data.images, 0));
    for (int64_t start = own.start; start < own.end && total; start += BATCH) {
        tn_scope *scope = tn_scope_begin();
        int64_t end = start + BATCH < own.end ? start + BATCH : own.end;
        tn_tensor *logits = forward(weights, tn_slice(data.images, 0, start, end, 1));
        tn_tensor *labels = tn_cast(tn_slice(data.labels, 0, start, end, 1), TN_I64);
        tn_tensor *hits = tn_eq(tn_argmax(logits, 1, false), labels);
        total = tn_escape(tn_add(total, tn_sum(hits, TN_ALL_AXES, false)));
        tn_scope_end(scope);
    }
    ranks_sum(&net->ranks, &total, 1);
    return total;
}

/* Only rank 0 prints. */
static TN_PRINTF(2) void say(const network *net, const char *format, ...)
{
    if (net->ranks.rank == 0) {
        va_list arguments;
        va_start(arguments, format);
        vprintf(format, arguments);
        va_end(arguments);
        fflush(stdout);
    }
}

/* Each machine has its own copy of the files, and may have been given other flags. */
static tn_status meet(ranks *all, const settings *asked, fashion_mnist train, fashion_mnist test)
{
    bool agreed =
        ranks_wait(all) == TN_OK && ranks_agree(all, "--epochs", asked->epochs) == TN_OK &&
        ranks_agree(all, "--seed", asked->seed) == TN_OK &&
        ranks_agree(all, "--batch", asked->batch) == TN_OK &&
        ranks_agree(all, "the training images", tn_tensor_dim(train.images, 0)) == TN_OK &&
        ranks_agree(all, "the test images", tn_tensor_dim(test.images, 0)) == TN_OK;
    return agreed ? TN_OK : tn_last_status();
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
    if (meet(&net->ranks, asked, train, test) != TN_OK) {
        return tn_last_status();
    }
    say(net, "device: %s\n", tn_device_name(net->device));

    initialise(net, pixels);
    /* The gradient of a larger batch has less noise, which allows a longer step. */
    net->batch = asked->batch;
    net->rate = RATE * sqrt(fmin((double)asked->batch, LARGEST_SCALED_BATCH) / BATCH);
    bool differed = false;
    for (int64_t epoch = 1; epoch <= asked->epochs; epoch++) {
        /* Saving each time shows a bad path early, and an interrupted run leaves its last epoch. */
        double loss = 0;
        if (learn_epoch(net, train, asked->eager, &loss) != TN_OK ||
            equalize(net, &differed) != TN_OK ||
            (net->ranks.rank == 0 && save(net, asked->output) != TN_OK)) {
            return tn_last_status();
        }
        say(net, "epoch %" PRId64 ": loss %.5f\n", epoch, loss);
    }

    tn_scalar correct;
    if (tn_to_scalar(count_correct(net, test), &correct) != TN_OK) {
        return tn_last_status();
    }
    if (net->ranks.count > 1) {
        say(net, "ranks: %d, %s\n", net->ranks.count,
            differed ? "whose weights differed, and were set to rank 0's" : "with equal weights");
    }
    say(net, "weights: %s\ntime: %.2f s\n", asked->output, console_seconds() - began);
    say(net, "correct: %" PRId64 " of %" PRId64 "\n", correct.integer,
        tn_tensor_dim(test.images, 0));
    return TN_OK;
}

int main(int argc, char **argv)
{
    settings asked = {FASHION_MNIST_FOLDER, "fashion-mnist.safetensors", .epochs = 5, .seed = 1,
                      .batch = BATCH};
    const command_line line = {
        "train",
        "Trains a small network on Fashion-MNIST, on the config's device.\nUnder mpirun the "
        "processes share each batch.",
        {{"data", "DIR", FASHION_MNIST_HELP, .text = &asked.folder},
         {"epochs", "N", "passes over the training images (5)", .count = &asked.epochs},
         {"batch", "N", "images in a step, on all ranks together (128)", .count = &asked.batch},
         {"seed", "N", "of the first weights and the shuffles (1)", .count = &asked.seed},
         {"eager", "", "run each op by itself, instead of a recorded step", .given = &asked.eager},
         {"output", "FILE", "for the weights (fashion-mnist.safetensors)", .text = &asked.output}}};
    flags_read(&line, argc, argv);

    tn_scope *scope = tn_scope_begin();
    network net = {.seed = (uint64_t)asked.seed << 32};
    tn_status status = ranks_start(&net.ranks);
    net.device = net.ranks.device;
    status = status == TN_OK ? run(&net, &asked) : status;
    if (status != TN_OK && net.ranks.count != 1) {
        fprintf(stderr, "train: rank %d: %s\n", net.ranks.rank, tn_last_error());
    } else if (status != TN_OK) {
        fprintf(stderr, "train: %s\n", tn_last_error());
    }
    tn_program_release(net.steps[0]);
    tn_program_release(net.steps[1]);
    for (int i = 0; i < PARAMETERS; i++) {
        parameter_release(&net.parameters[i]);
    }
    ranks_release(&net.ranks);
    tn_scope_end(scope);
    return status == TN_OK ? 0 : 1;
}
