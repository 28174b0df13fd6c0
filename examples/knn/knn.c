/* Gives each Fashion-MNIST test image the label of the nearest training image.
 *
 * |x - t|^2 = |x|^2 - 2 (x.t - |t|^2 / 2), so the nearest t has the highest x.t - |t|^2 / 2, and
 * one linear layer scores a batch against the whole training set. The config picks the device.
 */
#include "console.h"
#include "fashion_mnist.h"
#include "flags.h"

#include <inttypes.h>
#include <stdio.h>
#include <tenon/tenon.h>

enum { BATCH = 1000 };

typedef struct classifier {
    tn_tensor *images, *bias, *labels;
} classifier;

static tn_tensor *rows(const tn_tensor *tensor, int64_t start, int64_t stop)
{
    return tn_slice(tensor, 0, start, stop, 1);
}

/* With pixels centred on 0, every dot product is a whole number below 2^24. That is exact in f32,
 * whatever order a backend adds in. A device that holds f32 as f16 needs smaller numbers. */
static tn_tensor *centred(const tn_tensor *pixels)
{
    tn_tensor *whole = tn_sub_scalar(tn_cast(pixels, TN_F32), TN_FLOAT(128));
    bool is_f16 = whole && tn_device_held_dtype(tn_tensor_device(whole), TN_F32) == TN_F16;
    return is_f16 ? tn_div_scalar(whole, TN_FLOAT(128)) : whole;
}

/* Fills the model a batch at a time, which keeps the temporary tensors small. */
static tn_status learn(fashion_mnist train, tn_device *device, classifier *model)
{
    const tn_options *f32 = TN_OPTIONS(.device = device, .dtype = TN_F32);
    model->images = tn_empty(tn_tensor_shape(train.images), f32);
    model->bias = tn_empty(tn_tensor_shape(train.labels), f32);
    model->labels = tn_cast(train.labels, TN_I32);

    tn_status status = TN_OK;
    int64_t total = tn_tensor_dim(train.images, 0);
    for (int64_t start = 0; start < total && status == TN_OK; start += BATCH) {
        tn_scope *scope = tn_scope_begin();
        tn_tensor *images = centred(rows(train.images, start, start + BATCH));
        tn_tensor *norms = tn_sum(tn_square(images), TN_AXES(1), false);
        tn_tensor *bias = tn_mul_scalar(norms, TN_FLOAT(-0.5));
        status = tn_assign(rows(model->bias, start, start + BATCH), bias);
        if (status == TN_OK) {
            status = tn_assign(rows(model->images, start, start + BATCH), images);
        }
        tn_scope_end(scope);
    }
    return status;
}

/* Adds the right answers among the test images from `start` to `stop`. A failed op gives NULL to
 * the next one, so only the last call is checked. */
static tn_status score(classifier model, fashion_mnist test, int64_t start, int64_t stop,
                       int64_t *correct)
{
    tn_scope *scope = tn_scope_begin();
    tn_tensor *images = centred(rows(test.images, start, stop));
    tn_tensor *truth = tn_cast(rows(test.labels, start, stop), TN_I32);
    tn_tensor *nearest = tn_argmax(tn_linear(images, model.images, model.bias), 1, false);
    tn_tensor *hits = tn_eq(tn_take(model.labels, nearest, 0), truth);
    tn_scalar count = TN_INT(0);
    tn_status status = tn_to_scalar(tn_sum(hits, TN_ALL_AXES, false), &count);
    tn_scope_end(scope);
    *correct += count.integer;
    return status;
}

static tn_status classify(const char *folder, int64_t limit)
{
    double began = console_seconds();
    tn_device *device = tn_runtime_device(tn_runtime_default(), NULL);
    fashion_mnist train = fashion_mnist_read(folder, "train", device);
    fashion_mnist test = train.images ? fashion_mnist_read(folder, "t10k", device) : train;
    if (!test.images) {
        return tn_last_status();
    }
    printf("device: %s\n", tn_device_name(device));
    fflush(stdout);

    classifier model;
    tn_status status = learn(train, device, &model);
    int64_t total = tn_tensor_dim(test.images, 0), correct = 0;
    total = limit < total ? limit : total;
    for (int64_t start = 0; start < total && status == TN_OK; start += BATCH) {
        console_progress("classified", start, total);
        status = score(model, test, start, start + BATCH < total ? start + BATCH : total, &correct);
    }
    console_progress("classified", total, total);

    if (status == TN_OK) {
        printf("time: %.2f s\n", console_seconds() - began);
        printf("correct: %" PRId64 " of %" PRId64 "\n", correct, total);
    }
    return status;
}

int main(int argc, char **argv)
{
    const char *folder = FASHION_MNIST_FOLDER;
    int64_t limit = INT64_MAX;
    const command_line line = {
        "knn",
        "Classifies Fashion-MNIST by the nearest training image, on the config's device.",
        {{"data", "DIR", FASHION_MNIST_HELP, .text = &folder},
         {"limit", "N", "only the first N test images", .count = &limit}}};
    flags_read(&line, argc, argv);

    tn_scope *scope = tn_scope_begin();
    tn_status status = classify(folder, limit);
    if (status != TN_OK) {
        fprintf(stderr, "knn: %s\n", tn_last_error());
    }
    tn_scope_end(scope);
    return status == TN_OK ? 0 : 1;
}
