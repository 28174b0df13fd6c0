/* Ops that slide a window over NCHW images: the convolutions, the pools, and their gradients. */
#include "base/shape.h"
#include "ops/families/checks.h"

#include <inttypes.h>

static tn_status read_pair_within(const int_pair *given, const char *name, int64_t least,
                                  int64_t most, int64_t *out)
{
    if (given->count != 1 && given->count != 2) {
        return fail(TN_ERR_INVALID_ARGUMENT, "expected one int or height,width for %s, got %d ints",
                    name, given->count < 0 ? 0 : given->count);
    }
    for (int i = 0; i < 2; i++) {
        out[i] = given->values[i % given->count];
        if (out[i] < least || out[i] > most) {
            return fail(TN_ERR_INVALID_ARGUMENT,
                        "expected a %s from %" PRId64 " to %" PRId64 ", got %" PRId64, name, least,
                        most, out[i]);
        }
    }
    return TN_OK;
}

/* Each attribute of a window fits 32 bits, so that a kernel's sums of them cannot overflow. */
static tn_status read_pair(const int_pair *given, const char *name, int64_t least, int64_t *out)
{
    return read_pair_within(given, name, least, INT32_MAX, out);
}

static tn_shape shape_of_input(const op_request *request, int32_t index)
{
    return tn_shape_make(input_view(request, index)->rank, input_view(request, index)->dims);
}

/* Sets the result's height and width, once the window's size is in the attributes. */
static tn_status slide(op_request *request, const tn_shape *x, const int_pair *stride)
{
    op_args *args = request->args;
    tn_attrs *attrs = &args->attrs;
    const int_pair one = {1, {1}};
    bool is_mean = request->op == TN_OP_AVG_POOL2D || request->op == TN_OP_AVG_POOL2D_GRADIENT;
    TRY(read_pair(stride, "stride", 1, attrs->stride));
    TRY(read_pair(&args->padding, "padding", 0, attrs->padding));
    TRY(read_pair(is_mean ? &one : &args->dilation, "dilation", 1, attrs->dilation));
    rule_set_shape(request, 4, x->dims);
    for (int i = 0; i < 2; i++) {
        __int128 padded = (__int128)x->dims[2 + i] + (__int128)attrs->padding[i] * 2;
        __int128 window = (__int128)attrs->dilation[i] * (attrs->kernel[i] - 1) + 1;
        if (attrs->kernel[i] < 1 || window > padded || padded > INT64_MAX) {
            return fail(TN_ERR_SHAPE,
                        "expected a kernel that fits the image %s with padding %s, got %s with "
                        "dilation %s",
                        SHAPE_TEXT(*x), shape_format(2, attrs->padding).text,
                        shape_format(2, attrs->kernel).text, shape_format(2, attrs->dilation).text);
        }
        request->results[0].shape.dims[2 + i] = (int64_t)((padded - window) / attrs->stride[i]) + 1;
    }
    return TN_OK;
}

static tn_status check_groups(const tn_attrs *attrs)
{
    return attrs->groups >= 1 ? TN_OK
                              : fail(TN_ERR_INVALID_ARGUMENT,
                                     "expected 1 or more groups, got %" PRId64, attrs->groups);
}

/* Sets the result's shape to that of a convolution. */
static tn_status convolve(op_request *request, const tn_shape *x, const tn_shape *weight)
{
    tn_attrs *attrs = &request->args->attrs;
    TRY(check_groups(attrs));
    if (x->rank != 4 || weight->rank != 4 || x->dims[1] % attrs->groups != 0 ||
        x->dims[1] / attrs->groups != weight->dims[1] || weight->dims[0] % attrs->groups != 0) {
        return fail(TN_ERR_SHAPE,
                    "expected x [batch, channels, height, width] and weight [filters, channels / "
                    "groups, height, width], with filters a multiple of the %" PRId64
                    " groups, got %s and %s",
                    attrs->groups, SHAPE_TEXT(*x), SHAPE_TEXT(*weight));
    }
    attrs->kernel[0] = weight->dims[2];
    attrs->kernel[1] = weight->dims[3];
    TRY(slide(request, x, &request->args->stride));
    request->results[0].shape.dims[1] = weight->dims[0];
    return TN_OK;
}

static tn_status infer_conv_shape(op_request *request)
{
    const tn_shape x = shape_of_input(request, 0), weight = shape_of_input(request, 1);
    TRY(convolve(request, &x, &weight));
    return rule_check_vector(request, 2, "bias", weight.dims[0]);
}

static tn_status infer_conv(op_request *request)
{
    TRY(rule_take_dtype(request, 0, 3));
    return infer_conv_shape(request);
}

static tn_status infer_conv_int8(op_request *request)
{
    const tn_operand *bias = optional_view(request, 2);
    const tn_operand *x_zero = optional_view(request, 3);
    const tn_operand *weight_zero = optional_view(request, 4);
    TRY(rule_take_int8(request, 3));
    if (bias && bias->dtype != TN_I32) {
        return fail(TN_ERR_DTYPE_MISMATCH, "expected a bias of i32, got %s; convert it with cast",
                    tn_dtype_name(bias->dtype));
    }
    TRY(infer_conv_shape(request));
    if (x_zero && x_zero->count != 1) {
        return fail(TN_ERR_SHAPE, "expected an x_zero of one element, got %s", SHAPE_TEXT(*x_zero));
    }
    return weight_zero && weight_zero->count != 1
               ? rule_check_vector(request, 4, "weight_zero of one element or",
                                   input_view(request, 1)->dims[0])
               : TN_OK;
}

/* Sets the result's shape to that of a pool. */
static tn_status pool(op_request *request, const tn_shape *x)
{
    op_args *args = request->args;
    if (x->rank != 4 || x->dims[2] == 0 || x->dims[3] == 0) {
        return fail(TN_ERR_SHAPE,
                    "expected [batch, channels, height, width] with at least one pixel, got %s",
                    SHAPE_TEXT(*x));
    }
    TRY(read_pair(&args->kernel, "kernel", 1, args->attrs.kernel));
    TRY(slide(request, x,
              args->stride.count == 0 || args->stride.count == -1 ? &args->kernel : &args->stride));
    for (int i = 0; i < 2; i++) {
        if (args->attrs.padding[i] > args->attrs.kernel[i] / 2) {
            return fail(TN_ERR_INVALID_ARGUMENT,
                        "expected a padding of at most half the kernel %s, got %s",
                        shape_format(2, args->attrs.kernel).text,
                        shape_format(2, args->attrs.padding).text);
        }
    }
    return TN_OK;
}

static tn_status infer_pool(op_request *request)
{
    const tn_shape x = shape_of_input(request, 0);
    TRY(rule_take_dtype(request, 0, 1));
    return pool(request, &x);
}

static tn_status check_images(const op_request *request)
{
    for (int32_t i = 0; i < request->input_count; i++) {
        if (input_view(request, i)->rank != 4) {
            return fail(TN_ERR_SHAPE, "expected inputs of rank 4, got %s",
                        SHAPE_TEXT(*input_view(request, i)));
        }
    }
    return TN_OK;
}

/* A gradient's rule works out the shapes of the op that it belongs to, and runs that op's rule. */
static tn_status infer_conv_gradient(op_request *request)
{
    const op_args *args = request->args;
    const int64_t *gradient = input_view(request, 0)->dims;
    TRY(rule_take_dtype(request, 0, 2));
    TRY(check_groups(&args->attrs));
    TRY(check_images(request));
    tn_shape x = shape_of_input(request, 1), weight = x;
    bool is_input = request->op == TN_OP_CONV2D_INPUT_GRADIENT;
    if (is_input) {
        x.dims[0] = gradient[0];
        if (__builtin_mul_overflow(weight.dims[1], args->attrs.groups, &x.dims[1])) {
            return fail(TN_ERR_SHAPE, "%" PRId64 " groups of the weight %s are too many channels",
                        args->attrs.groups, SHAPE_TEXT(weight));
        }
        TRY(read_pair_within(&args->size, "size", 0, INT64_MAX, x.dims + 2));
    } else {
        weight.dims[0] = gradient[1];
        weight.dims[1] /= args->attrs.groups;
        TRY(read_pair_within(&args->kernel, "kernel", 1, INT64_MAX, weight.dims + 2));
    }
    TRY(convolve(request, &x, &weight));
    TRY(rule_check_gradient(request));
    request->results[0].shape = is_input ? x : weight;
    return TN_OK;
}

static tn_status infer_pool_gradient(op_request *request)
{
    TRY(rule_take_dtype(request, 0, request->input_count));
    TRY(check_images(request));
    tn_shape x = shape_of_input(request, request->input_count - 1);
    if (request->op == TN_OP_AVG_POOL2D_GRADIENT) {
        TRY(read_pair_within(&request->args->size, "size", 1, INT64_MAX, x.dims + 2));
    }
    TRY(pool(request, &x));
    TRY(rule_check_gradient(request));
    request->results[0].shape = x;
    return TN_OK;
}

static tn_status plan(const op_request *request, op_plan *to)
{
    for (int32_t i = 0; i < op_table[request->op].max_inputs; i++) {
        const tn_operand *view = optional_view(request, i);
        if (view && i < 2) {
            plan_input(to, view, view->rank, view->dims);
        } else { /* a bias or zero points */
            plan_input(to, view, DIMS(view ? view->count : 0));
        }
    }
    plan_outputs(to, request, 4, request->results[0].shape.dims);
    return TN_OK;
}

static bool split_images(const op_request *request, int32_t axis, int32_t *along)
{
    (void)request;
    along[0] = axis;
    return axis == 0;
}

static bool split_conv(const op_request *request, int32_t axis, int32_t *along)
{
    if (axis == 1) {
        const tn_operand *weight_zero = optional_view(request, 4);
        along[1] = along[2] = 0; /* the filters */
        along[4] = weight_zero && weight_zero->count > 1 ? 0 : SPLIT_WHOLE;
        return request->args->attrs.groups == 1;
    }
    return split_images(request, axis, along);
}

static bool split_planes(const op_request *request, int32_t axis, int32_t *along)
{
    return split_images(request, axis, along) || axis == 1;
}

static bool split_conv_gradient(const op_request *request, int32_t axis, int32_t *along)
{
    if (request->op == TN_OP_CONV2D_INPUT_GRADIENT) {
        return split_images(request, axis, along);
    }
    along[axis == 0 ? 0 : 1] = 1; /* the filters of the gradient, or the channels of x */
    return axis < 2 && request->args->attrs.groups == 1;
}

static bool split_pool_gradient(const op_request *request, int32_t axis, int32_t *along)
{
    along[request->input_count - 1] = axis;
    return split_planes(request, axis, along);
}

const op_family conv_gradient_family = {infer_conv_gradient, plan, split_conv_gradient};
const op_family pool_gradient_family = {infer_pool_gradient, plan, split_pool_gradient};
const op_family conv_family = {infer_conv, plan, split_conv};
const op_family conv_int8_family = {infer_conv_int8, plan, split_conv};
const op_family pool_family = {infer_pool, plan, split_planes};
