/* conv2d and the pools. */
#include "ops/window.h"

#include "ops/matmul.h"
#include "ops/ops.h"

enum { MOST_UNFOLDED_BYTES = 256 << 20 };

bool gpu_plan_windows(const tn_call *call, const tn_operand *x, const tn_operand *result,
                      const int64_t kernel[2], gpu_window_args *args)
{
    const bool is_mean = call->op == TN_OP_AVG_POOL2D || call->op == TN_OP_AVG_POOL2D_GRADIENT;
    const tn_attrs *attrs = call->attrs;
    *args = (gpu_window_args){.x = gpu_array_of(x),
                              .out = gpu_data(result),
                              .planes = result->dims[0] * result->dims[1],
                              .op = call->op};
    for (int axis = 0; axis < 2; axis++) {
        if (attrs->padding[axis] > GPU_MOST_PIXELS ||
            x->dims[2 + axis] + 2 * attrs->padding[axis] > GPU_MOST_PIXELS) {
            return false;
        }
        /* A step past the image is never taken, so its size does not matter. */
        const int64_t dilation = is_mean ? 1 : attrs->dilation[axis];
        args->in[axis] = (int32_t)x->dims[2 + axis];
        args->size[axis] = (int32_t)result->dims[2 + axis];
        args->kernel[axis] = (int32_t)kernel[axis];
        args->stride[axis] = (int32_t)gpu_min(attrs->stride[axis], GPU_MOST_PIXELS);
        args->padding[axis] = (int32_t)attrs->padding[axis];
        args->dilation[axis] = (int32_t)gpu_min(dilation, GPU_MOST_PIXELS);
    }
    return result->dims[2] * result->dims[3] <= GPU_MOST_PIXELS;
}

static bool plan(const tn_call *call, const int64_t kernel[2], gpu_window_args *args)
{
    return gpu_plan_windows(call, call->inputs[0], call->outputs[0], kernel, args);
}

static tn_status launch(const tn_call *call, gpu_kernel kernel, gpu_window_args *args)
{
    const int64_t pixels = args->planes * args->size[0] * args->size[1];
    return gpu_launch(call->context, kernel, args->x.dtype, gpu_ceil_div(pixels, GPU_BLOCK), args,
                      sizeof *args);
}

tn_status gpu_op_pool(const tn_call *call)
{
    gpu_window_args args;
    return plan(call, call->attrs->kernel, &args) ? launch(call, GPU_KERNEL_POOL, &args)
                                                  : TN_DECLINED;
}

/* With 1 x 1 windows on every pixel, an image is its own unfolding. */
static bool is_pointwise(const gpu_window_args *args)
{
    bool pointwise = true;
    for (int axis = 0; axis < 2; axis++) {
        pointwise = pointwise && args->kernel[axis] == 1 && args->stride[axis] == 1 &&
                    args->padding[axis] == 0;
    }
    return pointwise;
}

/* For each image and group, the group's filters times its unfolded channels. */
static tn_status convolve_by_products(const tn_call *call, gpu_window_args args)
{
    const tn_operand *x = call->inputs[0], *out = call->outputs[0];
    const int64_t m = args.filters / args.groups, n = out->dims[2] * out->dims[3];
    const int64_t k = call->inputs[1]->count / args.filters, size = x->bits / 8;
    const bool pointwise = is_pointwise(&args);
    const int64_t fitting = MOST_UNFOLDED_BYTES / size / n / k / args.groups;
    const int64_t at_once = pointwise ? x->dims[0] : gpu_min(x->dims[0], fitting + (fitting == 0));
    tn_operand unfolded = {.buffer = args.x.data};
    tn_status status = pointwise ? TN_OK
                                 : gpu_scratch(call, x->dtype, 4,
                                               (int64_t[]){at_once, args.groups, k, n}, &unfolded);
    for (int64_t first = 0; first < x->dims[0] && status == TN_OK; first += at_once) {
        const int64_t images = gpu_min(at_once, x->dims[0] - first);
        gpu_product product = {.a = {(void *)args.weight, k, 1, {0, m * k}},
                               .b = {unfolded.buffer, n, 1, {args.groups * k * n, k * n}},
                               .c = {(char *)gpu_data(out) + first * args.filters * n * size,
                                     n,
                                     1,
                                     {args.filters * n, m * n}},
                               .bias = {(void *)args.bias, 1, 0, {0, m}},
                               .m = m,
                               .n = n,
                               .k = k,
                               .batch = {images, args.groups},
                               .dtype = x->dtype};
        args.x.data = (char *)gpu_data(x) + first * (x->count / x->dims[0]) * size;
        args.out = unfolded.buffer;
        args.planes = images * args.channels;
        status = pointwise ? TN_OK : launch(call, GPU_KERNEL_UNFOLD, &args);
        GPU_THEN(status, gpu_multiply(call, &product));
    }
    return status;
}

tn_status gpu_op_conv2d(const tn_call *call)
{
    const tn_operand *weight = call->inputs[1];
    gpu_window_args args;
    if (!plan(call, weight->dims + 2, &args)) {
        return TN_DECLINED;
    }
    args.weight = gpu_data(weight);
    args.bias = gpu_data(gpu_optional(call, 2));
    args.channels = call->inputs[0]->dims[1];
    args.filters = weight->dims[0];
    args.groups = call->attrs->groups;
    return args.filters / args.groups < GPU_LEAST_FILTERS_TO_UNFOLD
               ? launch(call, GPU_KERNEL_CONVOLVE, &args)
               : convolve_by_products(call, args);
}
