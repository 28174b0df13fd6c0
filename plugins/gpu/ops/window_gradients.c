/* The gradients of conv2d and the pools. */
#include "kernels/window_gradients_args.h"
#include "ops/matmul.h"
#include "ops/ops.h"
#include "ops/window.h"

typedef gpu_window_gradient_args gradient_args;

/* Of the unfolded images that exist at a time, unless one channel of each group has more. */
enum { MOST_UNFOLDED = 1 << 24 };

static int64_t area_of(const int32_t sizes[2])
{
    return (int64_t)sizes[0] * sizes[1];
}

static int32_t common_divisor(int32_t a, int32_t b)
{
    while (b != 0) {
        const int32_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* Describes all of the call. `x` is that operand or its gradient. False if it is too large. */
static bool plan(const tn_call *call, const tn_operand *x, const int64_t kernel[2], int64_t groups,
                 gradient_args *args)
{
    const tn_operand *gradient = call->inputs[0];
    *args = (gradient_args){
        .gradient = gpu_data(gradient), .images = x->dims[0], .depth = x->dims[1] / groups};
    gpu_window_args *window = &args->window;
    if (!gpu_plan_windows(call, x, gradient, kernel, window) ||
        area_of(window->in) > GPU_MOST_PIXELS) {
        return false;
    }
    window->x.data = x == call->outputs[0] ? NULL : window->x.data;
    window->out = gpu_data(call->outputs[0]);
    window->channels = x->dims[1];
    window->filters = gradient->dims[1];
    window->groups = groups;
    for (int axis = 0; axis < 2; axis++) {
        const int32_t dilation = window->dilation[axis];
        args->period[axis] = dilation / common_divisor(dilation, window->stride[axis]);
    }
    return true;
}

/* With a thread for each pixel of x if it collects, and else for each window. */
static tn_status launch(const tn_call *call, gpu_kernel kernel, gradient_args *args)
{
    gpu_window_args *window = &args->window;
    const int64_t area = area_of(kernel == GPU_KERNEL_COLLECT ? window->in : window->size);
    window->planes = window->groups * args->depth * args->images;
    return gpu_launch(call->context, kernel, window->x.dtype,
                      gpu_ceil_div(window->planes * area, GPU_BLOCK), args, sizeof *args);
}

tn_status gpu_op_pool_gradient(const tn_call *call)
{
    const bool highest = call->op == TN_OP_MAX_POOL2D_GRADIENT;
    gradient_args args;
    if (!plan(call, highest ? call->inputs[1] : call->outputs[0], call->attrs->kernel, 1, &args)) {
        return TN_DECLINED;
    }
    args.share = highest ? GPU_SHARE_WINNER : GPU_SHARE_MEAN;
    tn_status status = TN_OK;
    if (highest) {
        tn_operand winners = {0};
        status = gpu_scratch(call, TN_I32, 1, &call->inputs[0]->count, &winners);
        args.winners = winners.buffer;
        GPU_THEN(status, launch(call, GPU_KERNEL_FIND_WINNERS, &args));
    }
    GPU_THEN(status, launch(call, GPU_KERNEL_COLLECT, &args));
    return status;
}

/* A convolution's gradient by products, in the compute type. A piece is some images side by side,
 * and some channels of each group. */
typedef struct convolution {
    const tn_call *call;
    gradient_args whole;
    bool of_input;
    tn_operand weight;    /* or the gradient of the weight so far */
    tn_operand gradients; /* [filters, images, windows] */
    tn_operand columns;
} convolution;

/* Puts the result's gradient for some images side by side. */
static tn_status fetch_gradients(const convolution *c, int64_t first, int64_t images)
{
    const tn_operand *all = c->call->inputs[0];
    const int64_t filters = all->dims[1], area = all->dims[2] * all->dims[3];
    const int64_t dims[] = {filters, images, area};
    tn_operand from = gpu_dense(gpu_data(all), all->dtype, 3, dims);
    from.offset = first * filters * area;
    from.strides[0] = area;
    from.strides[1] = filters * area;
    const tn_operand to = gpu_dense(c->gradients.buffer, c->gradients.dtype, 3, dims);
    return (to.dtype == from.dtype ? gpu_copy : gpu_cast)(c->call, &to, &from);
}

static tn_status run_piece(const convolution *c, gradient_args *piece, int64_t first_image)
{
    gpu_window_args *window = &piece->window;
    const int64_t taps = area_of(window->kernel), filters = window->filters / window->groups;
    const int64_t pixels = piece->images * area_of(window->size), rows = piece->depth * taps;
    const int64_t filter_size = c->whole.depth * taps;
    const gpu_matrix weight = {(char *)gpu_data(&c->weight) +
                                   piece->first_channel * taps * (c->weight.bits / 8),
                               filter_size,
                               1,
                               {0, filters * filter_size}};
    const gpu_matrix gradients = {c->gradients.buffer, pixels, 1, {0, filters * pixels}};
    const gpu_matrix columns = {c->columns.buffer, pixels, 1, {0, rows * pixels}};
    const int64_t skipped =
        first_image * window->channels * area_of(window->in) * (window->x.bits / 8);
    gpu_product product = {.batch = {1, window->groups}, .dtype = c->weight.dtype};
    piece->columns = c->columns.buffer;
    if (c->of_input) {
        product.a = gpu_transposed(weight), product.b = gradients, product.c = columns;
        product.m = rows, product.n = pixels, product.k = filters;
        window->out = (char *)window->out + skipped;
        const tn_status status = gpu_multiply(c->call, &product);
        return status == TN_OK ? launch(c->call, GPU_KERNEL_COLLECT, piece) : status;
    }
    product.a = gradients, product.b = gpu_transposed(columns), product.c = weight;
    product.m = filters, product.n = rows, product.k = pixels;
    product.bias = first_image > 0 ? weight : (gpu_matrix){0};
    window->x.data = (char *)window->x.data + skipped;
    const tn_status status = launch(c->call, GPU_KERNEL_SPREAD, piece);
    return status == TN_OK ? gpu_multiply(c->call, &product) : status;
}

static tn_status run_pieces(convolution *c)
{
    const gradient_args *whole = &c->whole;
    const gpu_window_args *window = &whole->window;
    const int64_t taps = area_of(window->kernel), area = area_of(window->size);
    const int64_t planes = MOST_UNFOLDED / area, channels = planes / taps / window->groups;
    const int64_t depth = gpu_even_piece(whole->depth, channels);
    const int64_t images =
        gpu_even_piece(whole->images, gpu_min(channels / whole->depth, planes / window->filters));
    const tn_dtype wide = c->weight.dtype;
    tn_status status =
        gpu_scratch(c->call, wide, 3, (int64_t[]){window->filters, images, area}, &c->gradients);
    GPU_THEN(status,
             gpu_scratch(c->call, wide, 5, (int64_t[]){window->groups, depth, taps, images, area},
                         &c->columns));
    for (int64_t image = 0; image < whole->images && status == TN_OK; image += images) {
        const int64_t count = gpu_min(images, whole->images - image);
        status = fetch_gradients(c, image, count);
        for (int64_t channel = 0; channel < whole->depth && status == TN_OK; channel += depth) {
            gradient_args piece = *whole;
            piece.images = count;
            piece.first_channel = channel;
            piece.depth = gpu_min(depth, whole->depth - channel);
            status = run_piece(c, &piece, image);
        }
    }
    return status;
}

static bool has_few_filters(const gpu_window_args *window)
{
    return window->filters / window->groups < GPU_LEAST_FILTERS_TO_UNFOLD;
}

tn_status gpu_op_conv2d_input_gradient(const tn_call *call)
{
    const tn_operand *weight = call->inputs[1];
    convolution c = {.call = call, .of_input = true, .weight = *weight};
    if (!plan(call, call->outputs[0], weight->dims + 2, call->attrs->groups, &c.whole)) {
        return TN_DECLINED;
    }
    if (has_few_filters(&c.whole.window)) {
        c.whole.share = GPU_SHARE_FILTERS;
        c.whole.window.weight = gpu_data(weight);
        return launch(call, GPU_KERNEL_COLLECT, &c.whole);
    }
    c.whole.share = GPU_SHARE_COLUMN;
    tn_status status = gpu_widened(call, weight, &c.weight);
    GPU_THEN(status, run_pieces(&c));
    return status;
}

tn_status gpu_op_conv2d_weight_gradient(const tn_call *call)
{
    const tn_operand *out = call->outputs[0];
    convolution c = {.call = call};
    if (!plan(call, call->inputs[1], out->dims + 2, call->attrs->groups, &c.whole)) {
        return TN_DECLINED;
    }
    if (has_few_filters(&c.whole.window)) {
        return gpu_launch(call->context, GPU_KERNEL_CORRELATE, out->dtype, out->count, &c.whole,
                          sizeof c.whole);
    }
    tn_status status = gpu_begin_sums(call, out, &c.weight);
    GPU_THEN(status, run_pieces(&c));
    GPU_THEN(status, gpu_end_sums(call, out, &c.weight));
    return status;
}
