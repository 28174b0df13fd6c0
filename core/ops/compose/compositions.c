#include "ops/compose/compositions.h"
#include "base/shape.h"
#include "ops/compose/attention.h"
#include "ops/compose/gradients/attention.h"
#include "ops/compose/gradients/windows.h"
#include "ops/compose/grid_sample.h"
#include "ops/compose/index_nd.h"
#include "ops/compose/limited/int8.h"
#include "ops/compose/resize.h"
#include "ops/compose/rope.h"
#include "ops/compose/search.h"
#include "ops/compose/windows/conv.h"
#include "ops/compose/windows/pool.h"

#include <math.h>
#include <tenon/tenon.h>

#define X (request->inputs[0])

tn_tensor *full_beside(const tn_tensor *other, tn_dtype dtype, tn_shape shape, tn_scalar value)
{
    recorder *graph = recorder_of(other);
    if (graph) {
        return graph->local(graph, other->device, dtype, &shape, value);
    }
    const tn_options *options = TN_OPTIONS(.device = other->device, .dtype = dtype);
    return value.type ? tn_full(shape, value, options) : tn_empty(shape, options);
}

static tn_tensor *square(const op_request *request)
{
    return tn_mul(X, X);
}

static tn_tensor *neg(const op_request *request)
{
    return tn_mul_scalar(X, TN_INT(-1));
}

static tn_tensor *recip(const op_request *request)
{
    return tn_scalar_div(TN_INT(1), X);
}

static tn_tensor *rsqrt(const op_request *request)
{
    return tn_recip(tn_sqrt(X));
}

static tn_tensor *log10_by_log(const op_request *request)
{
    return tn_mul_scalar(tn_log(X), TN_FLOAT(M_LOG10E));
}

/* Only the ratio of the two is squared. The steps find what the result exceeds the larger by, so
 * that their roundings count for little. An infinity wins even over NaN. */
static tn_tensor *hypot_by_ratio(const op_request *request)
{
    tn_tensor *a = tn_abs(X);
    tn_tensor *b = tn_abs(request->inputs[1]);
    tn_tensor *larger = tn_maximum(a, b);
    tn_tensor *smaller = tn_minimum(a, b);
    tn_tensor *ratio = tn_div(smaller, larger);
    tn_tensor *root = tn_sqrt(tn_add_scalar(tn_square(ratio), TN_INT(1)));
    tn_tensor *excess = tn_mul(smaller, tn_div(ratio, tn_add_scalar(root, TN_INT(1))));
    tn_tensor *length = tn_add(larger, excess);
    length = tn_where(tn_eq_scalar(larger, TN_INT(0)), larger, length);
    length = tn_where(tn_eq_scalar(a, TN_FLOAT(INFINITY)), a, length);
    return tn_where(tn_eq_scalar(b, TN_FLOAT(INFINITY)), b, length);
}

/* Equal infinities are no distance apart, though their difference is NaN. */
static tn_tensor *logaddexp(const op_request *request)
{
    const tn_tensor *b = request->inputs[1];
    tn_tensor *larger = tn_maximum(X, b);
    tn_tensor *below = tn_where(tn_eq(X, b), constant_like(X, 0), tn_sub(tn_minimum(X, b), larger));
    return tn_add(larger, tn_log1p(tn_exp(below)));
}

static tn_tensor *is_nan(const op_request *request)
{
    return tn_ne(X, X);
}

static tn_tensor *relu(const op_request *request)
{
    return tn_maximum_scalar(X, TN_INT(0));
}

static tn_tensor *leaky_relu(const op_request *request)
{
    return tn_where(tn_gt_scalar(X, TN_INT(0)), X,
                    tn_mul_scalar(X, TN_FLOAT(request->args->attrs.alpha)));
}

static tn_tensor *clip(const op_request *request)
{
    const tn_attrs *attrs = &request->args->attrs;
    const tn_tensor *raised = attrs->min.type ? tn_maximum_scalar(X, attrs->min) : X;
    return attrs->max.type ? tn_minimum_scalar(raised, attrs->max)
                           : (raised == X ? tn_minimum(X, X) : tn_clone(raised));
}

static tn_tensor *sigmoid(const op_request *request)
{
    return tn_recip(tn_add_scalar(tn_exp(tn_neg(X)), TN_INT(1)));
}

static tn_tensor *silu(const op_request *request)
{
    return tn_mul(X, tn_sigmoid(X));
}

static tn_tensor *mish(const op_request *request)
{
    return tn_mul(X, tn_tanh(tn_softplus(X)));
}

static tn_tensor *gelu(const op_request *request)
{
    tn_tensor *gate = tn_add_scalar(tn_erf(tn_mul_scalar(X, TN_FLOAT(M_SQRT1_2))), TN_INT(1));
    return tn_mul(tn_mul_scalar(X, TN_FLOAT(0.5)), gate);
}

/* (1 + tanh u) / 2 is sigmoid 2u, which does not cancel where x is far below 0. */
static tn_tensor *gelu_tanh(const op_request *request)
{
    tn_tensor *cubic = tn_add(X, tn_mul_scalar(tn_mul(tn_mul(X, X), X), TN_FLOAT(0.044715)));
    return tn_mul(X, tn_sigmoid(tn_mul_scalar(cubic, TN_FLOAT(2 * sqrt(M_2_PI)))));
}

/* How many elements go into each one of a reduction's result. */
static double reduced_count(const op_request *request)
{
    int64_t each = X->view.count / request->count;
    return (double)each;
}

static tn_tensor *mean(const op_request *request)
{
    return tn_div_scalar(tn_sum(X, request->args->axes, request->args->keepdims),
                         TN_FLOAT(reduced_count(request)));
}

static tn_tensor *var(const op_request *request)
{
    const op_args *args = request->args;
    tn_tensor *centred = tn_sub(X, tn_mean(X, args->axes, true));
    return tn_div_scalar(tn_sum(tn_mul(centred, centred), args->axes, args->keepdims),
                         TN_FLOAT(fmax(reduced_count(request) - args->attrs.correction, 0)));
}

static tn_list softmax_axis(const op_request *request)
{
    return X->view.rank ? TN_AXES(request->args->axis) : TN_ALL_AXES;
}

static tn_tensor *softmax(const op_request *request)
{
    tn_tensor *powers = tn_exp(tn_sub(X, tn_max(X, softmax_axis(request), true)));
    return tn_div(powers, tn_sum(powers, softmax_axis(request), true));
}

static tn_tensor *log_softmax(const op_request *request)
{
    tn_tensor *shifted = tn_sub(X, tn_max(X, softmax_axis(request), true));
    return tn_sub(shifted, tn_log(tn_sum(tn_exp(shifted), softmax_axis(request), true)));
}

tn_tensor *norm_with_weights(const op_request *request, tn_tensor *normalised)
{
    tn_tensor *y = optional_view(request, 1) ? tn_mul(normalised, request->inputs[1]) : normalised;
    return optional_view(request, 2) ? tn_add(y, request->inputs[2]) : y;
}

/* Divides by the root mean square of the last axis, then applies the weight and the bias. */
static tn_tensor *normalise(const op_request *request, const tn_tensor *x)
{
    tn_tensor *power = tn_mean(tn_mul(x, x), TN_AXES(-1), true);
    tn_tensor *y = tn_div(x, tn_sqrt(tn_add_scalar(power, TN_FLOAT(request->args->attrs.eps))));
    return norm_with_weights(request, y);
}

static tn_tensor *layer_norm(const op_request *request)
{
    return normalise(request, tn_sub(X, tn_mean(X, TN_AXES(-1), true)));
}

static tn_tensor *rms_norm(const op_request *request)
{
    return normalise(request, X);
}

/* A vector as a view that broadcasts along axis 1 of x. */
static tn_tensor *per_channel(const op_request *request, const tn_tensor *vector)
{
    tn_shape shape = {X->view.rank - 1, {X->view.dims[1]}};
    for (int32_t axis = 1; axis < shape.rank; axis++) {
        shape.dims[axis] = 1;
    }
    return tn_reshape(vector, shape);
}

static tn_tensor *with_channel_bias(const op_request *request, tn_tensor *y, int32_t bias)
{
    return optional_view(request, bias) ? tn_add(y, per_channel(request, request->inputs[bias]))
                                        : y;
}

static tn_tensor *batch_norm(const op_request *request)
{
    tn_tensor *root =
        tn_sqrt(tn_add_scalar(request->inputs[2], TN_FLOAT(request->args->attrs.eps)));
    tn_tensor *factor = optional_view(request, 3) ? tn_div(request->inputs[3], root)
                                                  : tn_scalar_div(TN_INT(1), root);
    tn_tensor *centred = tn_sub(X, per_channel(request, request->inputs[1]));
    return with_channel_bias(request, tn_mul(centred, per_channel(request, factor)), 4);
}

static tn_tensor *group_norm(const op_request *request)
{
    const tn_attrs *attrs = &request->args->attrs;
    int64_t members = shape_product(X->view.dims, 1, X->view.rank) / attrs->groups;
    tn_tensor *rows = tn_reshape(X, TN_SHAPE(X->view.dims[0], attrs->groups, members));
    tn_tensor *y = tn_reshape(tn_layer_norm(rows, TN_NO_TENSOR, TN_NO_TENSOR, attrs->eps),
                              request->results[0].shape);
    y = optional_view(request, 1) ? tn_mul(y, per_channel(request, request->inputs[1])) : y;
    return with_channel_bias(request, y, 2);
}

static tn_tensor *linear(const op_request *request)
{
    tn_tensor *product = tn_matmul(X, tn_transpose(request->inputs[1], 0, 1));
    return optional_view(request, 2) ? tn_add(product, request->inputs[2]) : product;
}

/* Padding rows have been taken out by now. */
static tn_tensor *cross_entropy(const op_request *request)
{
    tn_tensor *classes = tn_unsqueeze(request->inputs[1], TN_AXES(1));
    return tn_neg(tn_mean(tn_gather(tn_log_softmax(X, 1), classes, 1), TN_ALL_AXES, false));
}

/* Without f32 there are no chances to compare, so a gradient asks the op itself what it keeps. */
static tn_tensor *kept_by_dropout(const op_request *request)
{
    tn_scalar probability = TN_FLOAT(request->args->attrs.probability);
    tn_shape shape = request->results[0].shape;
    if (request->dtype != TN_F16 && request->dtype != TN_BF16) {
        return tn_ge_scalar(tn_uniform_from(shape, request->inputs[1], TN_F32), probability);
    }
    tn_tensor *ones = tn_broadcast_to(constant_like(X, 1), shape);
    return tn_ne_scalar(tn_dropout(ones, request->inputs[1], probability.real), TN_INT(0));
}

static tn_tensor *dropout(const op_request *request)
{
    double probability = request->args->attrs.probability;
    tn_tensor *kept = kept_by_dropout(request);
    tn_tensor *scaled = tn_mul_scalar(X, TN_FLOAT(probability < 1 ? 1 / (1 - probability) : 0));
    return tn_where(kept, scaled, constant_like(X, 0));
}

static tn_tensor *index_assign(const op_request *request)
{
    int axis = (int)request->args->axis;
    tn_shape line = request->results[0].shape;
    for (int i = 0; i < line.rank; i++) {
        line.dims[i] = i == axis ? input_view(request, 1)->count : 1;
    }
    tn_tensor *indices = tn_reshape(request->inputs[1], line);
    tn_tensor *destination = tn_clone(X);
    tn_status status =
        tn_assign(destination, tn_scatter(X, indices, request->inputs[2], axis, false));
    return status == TN_OK ? destination : NULL;
}

static bool is_approximate(const op_args *args)
{
    return args && args->attrs.approximate;
}

static const composition conv_without_conv2d = {
    .op = TN_OP_CONV, .needs = {TN_OP_MATMUL, TN_OP_ADD}, .build = conv_by_product};
static const composition max_pool_without_pool2d = {.op = TN_OP_MAX_POOL,
                                                    .any_dtype = true,
                                                    .needs = {TN_OP_MAXIMUM, TN_OP_MAX},
                                                    .build = pool_by_taps};
static const composition avg_pool_without_pool2d = {
    .op = TN_OP_AVG_POOL, .needs = {TN_OP_ADD, TN_OP_SUM, TN_OP_DIV}, .build = pool_by_taps};

/* The first that serves a call is taken. None may need, even through others, the op that it makes.
 */
const composition compositions[] = {
    {.op = TN_OP_SQUARE,
     .rounds_once = true,
     .ints_too = true,
     .needs = {TN_OP_MUL},
     .build = square},
    {.op = TN_OP_NEG, .rounds_once = true, .needs = {TN_OP_MUL}, .build = neg},
    {.op = TN_OP_RECIP, .rounds_once = true, .needs = {TN_OP_DIV}, .build = recip},
    {.op = TN_OP_RSQRT, .needs = {TN_OP_SQRT, TN_OP_RECIP}, .build = rsqrt},
    {.op = TN_OP_LOG10, .needs = {TN_OP_LOG, TN_OP_MUL}, .build = log10_by_log},
    {.op = TN_OP_HYPOT,
     .needs = {TN_OP_ABS, TN_OP_MAXIMUM, TN_OP_MINIMUM, TN_OP_DIV, TN_OP_MUL, TN_OP_ADD, TN_OP_SQRT,
               TN_OP_EQ, TN_OP_WHERE},
     .build = hypot_by_ratio},
    {.op = TN_OP_LOGADDEXP,
     .needs = {TN_OP_MAXIMUM, TN_OP_MINIMUM, TN_OP_SUB, TN_OP_ADD, TN_OP_EXP, TN_OP_LOG1P, TN_OP_EQ,
               TN_OP_WHERE},
     .build = logaddexp},
    {.op = TN_OP_ISNAN, .rounds_once = true, .needs = {TN_OP_NE}, .build = is_nan},
    {.op = TN_OP_RELU,
     .rounds_once = true,
     .ints_too = true,
     .needs = {TN_OP_MAXIMUM},
     .build = relu},
    {.op = TN_OP_LEAKY_RELU, .needs = {TN_OP_GT, TN_OP_MUL, TN_OP_WHERE}, .build = leaky_relu},
    {.op = TN_OP_CLIP,
     .rounds_once = true,
     .ints_too = true,
     .needs = {TN_OP_MAXIMUM, TN_OP_MINIMUM},
     .build = clip},
    {.op = TN_OP_SIGMOID,
     .needs = {TN_OP_NEG, TN_OP_EXP, TN_OP_ADD, TN_OP_RECIP},
     .build = sigmoid},
    {.op = TN_OP_SILU, .needs = {TN_OP_SIGMOID, TN_OP_MUL}, .build = silu},
    {.op = TN_OP_MISH, .needs = {TN_OP_SOFTPLUS, TN_OP_TANH, TN_OP_MUL}, .build = mish},
    {.op = TN_OP_GELU,
     .only_if = is_approximate,
     .needs = {TN_OP_SIGMOID, TN_OP_MUL, TN_OP_ADD},
     .build = gelu_tanh},
    {.op = TN_OP_GELU, .needs = {TN_OP_ERF, TN_OP_MUL, TN_OP_ADD}, .build = gelu},
    {.op = TN_OP_MEAN, .needs = {TN_OP_SUM, TN_OP_DIV}, .build = mean},
    {.op = TN_OP_VAR,
     .needs = {TN_OP_MEAN, TN_OP_SUM, TN_OP_SUB, TN_OP_MUL, TN_OP_DIV},
     .build = var},
    {.op = TN_OP_SOFTMAX,
     .needs = {TN_OP_MAX, TN_OP_SUB, TN_OP_EXP, TN_OP_SUM, TN_OP_DIV},
     .build = softmax},
    {.op = TN_OP_LOG_SOFTMAX,
     .needs = {TN_OP_MAX, TN_OP_SUB, TN_OP_EXP, TN_OP_SUM, TN_OP_LOG},
     .build = log_softmax},
    {.op = TN_OP_LAYER_NORM,
     .needs = {TN_OP_MEAN, TN_OP_SUB, TN_OP_MUL, TN_OP_ADD, TN_OP_SQRT, TN_OP_DIV},
     .build = layer_norm},
    {.op = TN_OP_RMS_NORM,
     .needs = {TN_OP_MEAN, TN_OP_MUL, TN_OP_ADD, TN_OP_SQRT, TN_OP_DIV},
     .build = rms_norm},
    {.op = TN_OP_BATCH_NORM,
     .needs = {TN_OP_ADD, TN_OP_SQRT, TN_OP_DIV, TN_OP_SUB, TN_OP_MUL},
     .build = batch_norm},
    {.op = TN_OP_GROUP_NORM,
     .needs = {TN_OP_LAYER_NORM, TN_OP_MUL, TN_OP_ADD},
     .build = group_norm},
    {.op = TN_OP_RESIZE, .needs = {TN_OP_MUL, TN_OP_SUM}, .build = resize_by_taps},
    {.op = TN_OP_GRID_SAMPLE,
     .needs = {TN_OP_ADD, TN_OP_SUB, TN_OP_MUL, TN_OP_FLOOR, TN_OP_ABS, TN_OP_CAST, TN_OP_GATHER,
               TN_OP_SUM},
     .i64_needs = {TN_OP_CLIP, TN_OP_MUL, TN_OP_ADD},
     .build = grid_sample_by_gather},
    {.op = TN_OP_GATHER_ND,
     .any_dtype = true,
     .needs = {TN_OP_TAKE},
     .i64_needs = {TN_OP_TAKE, TN_OP_ADD},
     .build = gather_nd_by_take},
    {.op = TN_OP_SCATTER_ND,
     .any_dtype = true,
     .only_if = scatter_nd_replaces,
     .needs = {TN_OP_SCATTER},
     .i64_needs = {TN_OP_TAKE, TN_OP_ADD},
     .build = scatter_nd_by_rows},
    {.op = TN_OP_SCATTER_ND,
     .ints_too = true,
     .only_if = scatter_nd_adds,
     .needs = {TN_OP_INDEX_ADD},
     .i64_needs = {TN_OP_TAKE, TN_OP_ADD},
     .build = scatter_nd_by_rows},
    {.op = TN_OP_SCATTER_ND,
     .ints_too = true,
     .only_if = scatter_nd_multiplies,
     .needs = {TN_OP_TAKE, TN_OP_SCATTER, TN_OP_WHERE, TN_OP_MUL},
     .i64_needs = {TN_OP_TAKE, TN_OP_ADD, TN_OP_ARGSORT, TN_OP_EQ, TN_OP_WHERE},
     .build = scatter_nd_by_rows},
    {.op = TN_OP_SCATTER_ND,
     .any_dtype = true,
     .needs = {TN_OP_TAKE, TN_OP_SCATTER, TN_OP_WHERE, TN_OP_MAXIMUM, TN_OP_MINIMUM},
     .i64_needs = {TN_OP_TAKE, TN_OP_ADD, TN_OP_ARGSORT, TN_OP_EQ, TN_OP_WHERE},
     .build = scatter_nd_by_rows},
    {.op = TN_OP_SEARCHSORTED,
     .any_dtype = true,
     .needs = {TN_OP_TAKE, TN_OP_LE, TN_OP_NE},
     .i64_needs = {TN_OP_ADD, TN_OP_MINIMUM, TN_OP_WHERE},
     .build = searchsorted_by_halving},
    {.op = TN_OP_LINEAR, .ints_too = true, .needs = {TN_OP_MATMUL, TN_OP_ADD}, .build = linear},
    {.op = TN_OP_CROSS_ENTROPY,
     .needs = {TN_OP_LOG_SOFTMAX, TN_OP_GATHER, TN_OP_MEAN, TN_OP_NEG},
     .build = cross_entropy},
    {.op = TN_OP_ATTENTION,
     .needs = {TN_OP_MATMUL, TN_OP_MUL, TN_OP_ADD, TN_OP_WHERE, TN_OP_MAX, TN_OP_EQ, TN_OP_SOFTMAX},
     .build = attention_by_weights},
    {.op = TN_OP_ATTENTION_UP_TO,
     .needs = {TN_OP_ATTENTION, TN_OP_WHERE},
     .i64_needs = {TN_OP_CLIP, TN_OP_SUB, TN_OP_LT},
     .build = attention_up_to_length},
    {.op = TN_OP_ROPE,
     .needs = {TN_OP_SIN, TN_OP_COS, TN_OP_MUL, TN_OP_ADD, TN_OP_SUB},
     .i64_needs = {TN_OP_MUL, TN_OP_CAST},
     .build = rope_by_turns},
    {.op = TN_OP_DROPOUT,
     .needs = {TN_OP_UNIFORM_FROM, TN_OP_GE, TN_OP_MUL, TN_OP_WHERE},
     .build = dropout},
    {.op = TN_OP_INDEX_ASSIGN, .any_dtype = true, .needs = {TN_OP_SCATTER}, .build = index_assign},
    {.op = TN_OP_MATMUL_INT8, .ints_too = true, .runs_on = int8_has_product, .build = int8_matmul},
    {.op = TN_OP_CONV2D_INT8,
     .ints_too = true,
     .needs = {TN_OP_MATMUL_INT8},
     .build = int8_conv_by_windows},
    {.op = TN_OP_CONV2D_INPUT_GRADIENT,
     .needs = {TN_OP_MATMUL, TN_OP_ADD},
     .build = window_gradient_by_taps},
    {.op = TN_OP_CONV2D_WEIGHT_GRADIENT,
     .needs = {TN_OP_MATMUL, TN_OP_SUM},
     .build = window_gradient_by_taps},
    {.op = TN_OP_MAX_POOL2D_GRADIENT,
     .needs = {TN_OP_MAX_POOL2D, TN_OP_EQ, TN_OP_ISNAN, TN_OP_WHERE, TN_OP_ADD},
     .build = window_gradient_by_taps},
    {.op = TN_OP_AVG_POOL2D_GRADIENT,
     .needs = {TN_OP_DIV, TN_OP_ADD},
     .build = window_gradient_by_taps},
    {.op = TN_OP_CONV,
     .any_dtype = true,
     .needs = {TN_OP_CONV2D},
     .build = conv_by_conv2d,
     .otherwise = &conv_without_conv2d},
    {.op = TN_OP_CONV_TRANSPOSE,
     .needs = {TN_OP_CONV2D_INPUT_GRADIENT, TN_OP_ADD},
     .build = conv_transpose_by_gradient},
    {.op = TN_OP_MAX_POOL,
     .any_dtype = true,
     .needs = {TN_OP_MAX_POOL2D},
     .build = pool_by_pool2d,
     .otherwise = &max_pool_without_pool2d},
    {.op = TN_OP_AVG_POOL,
     .only_if = pool_is_dilated,
     .needs = {TN_OP_ADD, TN_OP_SUM, TN_OP_DIV},
     .build = pool_by_taps},
    {.op = TN_OP_AVG_POOL,
     .needs = {TN_OP_AVG_POOL2D, TN_OP_DIV},
     .build = pool_by_pool2d,
     .otherwise = &avg_pool_without_pool2d},
    {.op = TN_OP_ATTENTION_GRADIENT,
     .needs = {TN_OP_MATMUL, TN_OP_MUL, TN_OP_ADD, TN_OP_SUB, TN_OP_SUM, TN_OP_WHERE, TN_OP_MAX,
               TN_OP_EQ, TN_OP_SOFTMAX},
     .build_all = attention_gradient_in_tiles},
    {0},
};

const composition *composition_in(const composition *table, tn_op op, const op_args *args)
{
    for (const composition *each = table; each->op; each++) {
        if (each->op == op && (!each->only_if || each->only_if(args))) {
            return each;
        }
    }
    return NULL;
}
