/* Convolutions and pools over 1 to 3 spatial axes. */
#include "base/shape.h"
#include "ops/families/checks.h"

#include <inttypes.h>

enum { AXES = 3 }; /* of a tn_window */

static int32_t spatial_rank(const op_request *request)
{
    return input_view(request, 0)->rank - 2;
}

/* Reads one int for all of the last `rank` axes, or one for each. The others get `least`. Each fits
 * 32 bits, so that a kernel's sums of them cannot overflow. */
static tn_status read_axes(tn_list given, const char *name, int32_t rank, int32_t least,
                           int32_t out[AXES])
{
    if (given.count != 1 && given.count != rank) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "expected one int for %s, or one for each of the %d spatial axes, got %d ints",
                    name, rank, given.count < 0 ? 0 : given.count);
    }
    for (int32_t i = 0; i < AXES; i++) {
        int64_t value = i < AXES - rank ? least : given.values[(i - AXES + rank) % given.count];
        if (value < least || value > INT32_MAX) {
            return fail(TN_ERR_INVALID_ARGUMENT, "expected a %s from %d to %d, got %" PRId64, name,
                        least, INT32_MAX, value);
        }
        out[i] = (int32_t)value;
    }
    return TN_OK;
}

static tn_status read_padding(const short_list *given, int32_t rank, tn_window *to)
{
    bool has_both = given->count == 2 * rank;
    if (!has_both && given->count != 1 && given->count != rank) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "expected one int for padding, or one or two for each of the %d spatial axes, "
                    "got %d ints",
                    rank, given->count < 0 ? 0 : given->count);
    }
    tn_list before = has_both ? tn_list_make(rank, given->values) : list_of_short(given);
    tn_list after = has_both ? tn_list_make(rank, given->values + rank) : list_of_short(given);
    TRY(read_axes(before, "padding", rank, 0, to->before));
    return read_axes(after, "padding", rank, 0, to->after);
}

static tn_status read_window(op_request *request, tn_list taps, tn_list stride)
{
    op_args *args = request->args;
    tn_window *window = &args->attrs.window;
    int32_t rank = spatial_rank(request);
    TRY(read_axes(taps, "kernel", rank, 1, window->kernel));
    TRY(read_axes(stride, "stride", rank, 1, window->stride));
    TRY(read_axes(list_of_short(&args->window.dilation), "dilation", rank, 1, window->dilation));
    return read_padding(&args->window.padding, rank, window);
}

static int64_t span_of(const tn_window *window, int32_t i)
{
    return (int64_t)window->dilation[i] * (window->kernel[i] - 1) + 1;
}

/* Sets the result's shape to that of x, with one element for each place of the window. */
static tn_status slide(op_request *request)
{
    const tn_operand *x = input_view(request, 0);
    const tn_attrs *attrs = &request->args->attrs;
    const tn_window *window = &attrs->window;
    rule_set_shape(request, x->rank, x->dims);
    for (int32_t axis = 2; axis < x->rank; axis++) {
        int32_t i = axis - x->rank + AXES;
        int64_t stride = window->stride[i];
        __int128 image_end = (__int128)x->dims[axis] + window->before[i];
        __int128 padded = image_end + window->after[i];
        __int128 room = padded - span_of(window, i) + (attrs->ceil_mode ? stride - 1 : 0);
        if (room < 0 || padded + stride + window->before[i] > INT64_MAX) {
            return fail(TN_ERR_SHAPE,
                        "expected a kernel that fits axis %d of the image %s with padding %d and "
                        "%d, got %d with dilation %d",
                        axis, SHAPE_TEXT(*x), window->before[i], window->after[i],
                        window->kernel[i], window->dilation[i]);
        }
        int64_t last = (int64_t)(room / stride);
        bool starts_outside = attrs->ceil_mode && (__int128)last * stride >= image_end;
        request->results[0].shape.dims[axis] = starts_outside ? last : last + 1;
    }
    return TN_OK;
}

/* The same for the image that the window would slide over to give x. */
static tn_status spread(op_request *request)
{
    const tn_operand *x = input_view(request, 0);
    const tn_window *window = &request->args->attrs.window;
    int32_t extra[AXES];
    TRY(read_axes(list_of_short(&request->args->window.output_padding), "output_padding",
                  x->rank - 2, 0, extra));
    rule_set_shape(request, x->rank, x->dims);
    for (int32_t axis = 2; axis < x->rank; axis++) {
        int32_t i = axis - x->rank + AXES;
        __int128 whole =
            (__int128)(x->dims[axis] - 1) * window->stride[i] + span_of(window, i) + extra[i];
        __int128 size = whole - window->before[i] - window->after[i];
        if (x->dims[axis] == 0 || size < 1 || whole + window->stride[i] > INT64_MAX) {
            return fail(TN_ERR_SHAPE,
                        "expected axis %d of x %s to give from 1 to 2^63 - 1 elements, with stride "
                        "%d and without the padding %d and %d",
                        axis, SHAPE_TEXT(*x), window->stride[i], window->before[i],
                        window->after[i]);
        }
        request->results[0].shape.dims[axis] = (int64_t)size;
    }
    return TN_OK;
}

static tn_status check_rank(const tn_operand *x)
{
    return x->rank >= 3 && x->rank <= 2 + AXES
               ? TN_OK
               : fail(TN_ERR_SHAPE, "expected [batch, channels] and 1 to 3 spatial axes, got %s",
                      SHAPE_TEXT(*x));
}

static tn_status count_filters(const op_request *request, int64_t *filters)
{
    const tn_operand *x = input_view(request, 0), *weight = input_view(request, 1);
    int64_t groups = request->args->attrs.groups;
    bool transposed = request->op == TN_OP_CONV_TRANSPOSE;
    if (groups < 1) {
        return fail(TN_ERR_INVALID_ARGUMENT, "expected 1 or more groups, got %" PRId64, groups);
    }
    *filters = weight->dims[0];
    if (weight->rank == x->rank && x->dims[1] % groups == 0 && weight->dims[0] % groups == 0 &&
        (transposed ? x->dims[1] == weight->dims[0] &&
                          !__builtin_mul_overflow(weight->dims[1], groups, filters)
                    : x->dims[1] / groups == weight->dims[1])) {
        return TN_OK;
    }
    return fail(TN_ERR_SHAPE,
                "expected x [batch, channels, ...] and a weight [%s / groups, ...] of its rank, "
                "with channels and filters multiples of the %" PRId64 " groups, got %s and %s",
                transposed ? "channels, filters" : "filters, channels", groups, SHAPE_TEXT(*x),
                SHAPE_TEXT(*weight));
}

static tn_status infer_conv(op_request *request)
{
    const tn_operand *weight = input_view(request, 1);
    int64_t filters = 0;
    TRY(rule_take_dtype(request, 0, 3));
    TRY(check_rank(input_view(request, 0)));
    TRY(count_filters(request, &filters));
    TRY(read_window(request, tn_list_make(spatial_rank(request), weight->dims + 2),
                    list_of_short(&request->args->window.stride)));
    TRY(request->op == TN_OP_CONV ? slide(request) : spread(request));
    request->results[0].shape.dims[1] = filters;
    return rule_check_vector(request, 2, "bias", filters);
}

static tn_status infer_pool(op_request *request)
{
    const tn_operand *x = input_view(request, 0);
    const op_args *args = request->args;
    TRY(rule_take_dtype(request, 0, 1));
    TRY(check_rank(x));
    for (int32_t axis = 2; axis < x->rank; axis++) {
        if (x->dims[axis] == 0) {
            return fail(TN_ERR_SHAPE, "expected an image with at least one pixel, got %s",
                        SHAPE_TEXT(*x));
        }
    }
    bool has_stride = args->window.stride.count != 0 && args->window.stride.count != -1;
    TRY(read_window(request, list_of_short(&args->window.kernel),
                    list_of_short(has_stride ? &args->window.stride : &args->window.kernel)));
    const tn_window *window = &args->attrs.window;
    for (int32_t i = 0; i < AXES; i++) {
        int32_t most = window->before[i] > window->after[i] ? window->before[i] : window->after[i];
        if (most >= span_of(window, i)) {
            return fail(TN_ERR_INVALID_ARGUMENT,
                        "expected a padding below the window's span of %" PRId64 ", got %d",
                        span_of(window, i), most);
        }
    }
    return slide(request);
}

/* With axes of size 1 before the spatial ones, to make three of them. */
static tn_shape as_volumes(int32_t rank, const int64_t *dims)
{
    tn_shape shape = TN_SHAPE(dims[0], dims[1], 1, 1, 1);
    for (int32_t axis = 2; axis < rank; axis++) {
        shape.dims[axis + shape.rank - rank] = dims[axis];
    }
    return shape;
}

static tn_status plan(const op_request *request, op_plan *to)
{
    const tn_shape *result = &request->results[0].shape;
    for (int32_t i = 0; i < op_table[request->op].max_inputs; i++) {
        const tn_operand *view = optional_view(request, i);
        if (view && i < 2) {
            plan_input(to, view, 2 + AXES, as_volumes(view->rank, view->dims).dims);
        } else { /* a bias */
            plan_input(to, view, DIMS(view ? view->count : 0));
        }
    }
    plan_outputs(to, request, 2 + AXES, as_volumes(result->rank, result->dims).dims);
    return TN_OK;
}

static bool split(const op_request *request, int32_t axis, int32_t *along)
{
    along[0] = axis;
    return axis == 0 || (axis == 1 && op_table[request->op].family == TN_FAMILY_POOL_ND);
}

const op_family conv_nd_family = {infer_conv, plan, split};
const op_family pool_nd_family = {infer_pool, plan, split};
