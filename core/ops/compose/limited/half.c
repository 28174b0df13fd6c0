#include "ops/compose/limited/half.h"
#include "base/shape.h"
#include "base/types/half.h"
#include "ops/compose/attention.h"
#include "ops/run/route.h"

#include <math.h>

#define X (request->inputs[0])

/* A sum is kept below the first, and what is squared below the second. */
#define SUM_ROOM 32768.0
#define ROOT_ROOM 128.0

static tn_tensor *times(const tn_tensor *x, double factor)
{
    return tn_mul_scalar(x, TN_FLOAT(factor));
}

/* Of two tensors of one shape. */
static tn_tensor *larger(const tn_tensor *a, const tn_tensor *b)
{
    if (a && device_has_kernel(a->device, TN_OP_MAXIMUM, a->view.dtype)) {
        return tn_maximum(a, b);
    }
    const tn_tensor *both[] = {tn_reshape(a, TN_SHAPE(1, -1)), tn_reshape(b, TN_SHAPE(1, -1))};
    return tn_reshape(tn_max(tn_concat(both, 2, 0), TN_AXES(0), false), tn_tensor_shape(a));
}

tn_tensor *half_at_least(const tn_tensor *x, double least)
{
    return x && device_has_kernel(x->device, TN_OP_MAXIMUM, x->view.dtype)
               ? tn_maximum_scalar(x, TN_FLOAT(least))
               : larger(x, tn_broadcast_to(constant_like(x, least), tn_tensor_shape(x)));
}

tn_tensor *half_divisor(const tn_tensor *x, tn_list axes, double gain, double least)
{
    if (!x) {
        return NULL;
    }
    tn_tensor *peak = larger(tn_max(x, axes, true), tn_max(times(x, -1), axes, true));
    tn_tensor *negated = half_at_least(times(peak, -gain), -half_most(x->view.dtype));
    return half_at_least(times(negated, -1), least);
}

/* How many elements of x go into each one of a reduction along the axes. */
static double term_count(const tn_tensor *x, tn_list axes)
{
    uint32_t reduced = 0;
    double count = 1;
    if (x && axes_check(&axes, x->view.rank, &reduced) == TN_OK) {
        for (int32_t axis = 0; axis < x->view.rank; axis++) {
            count *= reduced >> axis & 1 ? (double)x->view.dims[axis] : 1;
        }
    }
    return count;
}

/* The divisor is 1 unless the sum might overflow. */
static tn_tensor *mean(const op_request *request)
{
    tn_list axes = request->args->axes;
    double count = term_count(X, axes);
    tn_tensor *divisor = half_divisor(X, axes, count / SUM_ROOM, 1);
    tn_tensor *sum = tn_sum(tn_div(X, divisor), axes, true);
    return tn_reshape(tn_mul(tn_div_scalar(sum, TN_FLOAT(count)), divisor),
                      request->results[0].shape);
}

/* Half of x less its mean, which cannot overflow. A second mean takes off the first's rounding. */
static tn_tensor *half_centred(const tn_tensor *x, tn_list axes)
{
    tn_tensor *centred = times(x, 0.5);
    for (int pass = 0; pass < 2; pass++) {
        centred = tn_sub(centred, tn_mean(centred, axes, true));
    }
    return centred;
}

static tn_tensor *mean_square(const tn_tensor *x, tn_list axes)
{
    return tn_mean(tn_mul(x, x), axes, true);
}

static tn_tensor *var(const op_request *request)
{
    tn_list axes = request->args->axes;
    double count = term_count(X, axes);
    tn_tensor *centred = half_centred(X, axes);
    tn_tensor *divisor = half_divisor(centred, axes, 1 / ROOT_ROOM, F16_LEAST);
    tn_tensor *root_part = tn_mul(mean_square(tn_div(centred, divisor), axes), divisor);
    double factor = 4 * count / fmax(count - request->args->attrs.correction, 0);
    return tn_reshape(factor > 8 ? times(tn_mul(root_part, divisor), factor)
                                 : tn_mul(root_part, times(divisor, factor)),
                      request->results[0].shape);
}

tn_tensor *half_normalised(const tn_tensor *x, bool centres, double eps, tn_tensor **factor)
{
    const tn_list last = TN_AXES(-1);
    double share = centres ? 0.5 : 1;
    double noise = eps > 0 ? fmax(sqrt(eps) * share, 0x1p-24) : 0;
    x = centres ? half_centred(x, last) : x;
    tn_tensor *divisor = half_divisor(x, last, 1 / ROOT_ROOM, fmax(noise / ROOT_ROOM, F16_LEAST));
    tn_tensor *scaled = tn_div(x, divisor);
    tn_tensor *scaled_noise = tn_scalar_div(TN_FLOAT(noise), divisor);
    tn_tensor *root =
        tn_sqrt(tn_add(mean_square(scaled, last), tn_mul(scaled_noise, scaled_noise)));
    if (factor) {
        *factor = tn_div(tn_scalar_div(TN_FLOAT(share), root), divisor);
    }
    return tn_div(scaled, root);
}

static tn_tensor *norm(const op_request *request)
{
    return norm_with_weights(request, half_normalised(X, request->op == TN_OP_LAYER_NORM,
                                                      request->args->attrs.eps, NULL));
}

/* The power of two, 1 for all but very long lines, that keeps a sum of powers in range. */
static double room_for_powers(const tn_tensor *powers, tn_list axes)
{
    return fmin(1, exp2(floor(log2(SUM_ROOM / term_count(powers, axes)))));
}

static tn_tensor *sum_of_powers(const tn_tensor *powers, tn_list axes, double room)
{
    return tn_sum(room < 1 ? times(powers, room) : powers, axes, true);
}

tn_tensor *half_shares(const tn_tensor *powers, tn_list axes, bool may_vanish)
{
    double room = room_for_powers(powers, axes);
    tn_tensor *sum = sum_of_powers(powers, axes, room);
    tn_tensor *shares = tn_div(powers, may_vanish ? half_at_least(sum, room) : sum);
    return room < 1 ? times(shares, room) : shares;
}

static tn_tensor *softmax(const op_request *request)
{
    tn_list axis = X->view.rank ? TN_AXES(request->args->axis) : TN_ALL_AXES;
    tn_tensor *shifted = tn_sub(X, tn_max(X, axis, true));
    tn_tensor *powers = tn_exp(shifted);
    if (request->op == TN_OP_SOFTMAX) {
        return half_shares(powers, axis, false);
    }
    double room = room_for_powers(powers, axis);
    tn_tensor *level = tn_log(sum_of_powers(powers, axis, room));
    return tn_sub(shifted, room < 1 ? tn_sub_scalar(level, TN_FLOAT(log(room))) : level);
}

const composition half_compositions[] = {
    {.op = TN_OP_MEAN, .needs = {HALF_NEEDS}, .build = mean},
    {.op = TN_OP_VAR, .needs = {HALF_NEEDS, TN_OP_SUB}, .build = var},
    {.op = TN_OP_SOFTMAX, .needs = {HALF_NEEDS, TN_OP_SUB, TN_OP_EXP}, .build = softmax},
    {.op = TN_OP_LOG_SOFTMAX,
     .needs = {HALF_NEEDS, TN_OP_SUB, TN_OP_EXP, TN_OP_LOG},
     .build = softmax},
    {.op = TN_OP_LAYER_NORM,
     .needs = {HALF_NEEDS, TN_OP_SUB, TN_OP_ADD, TN_OP_SQRT},
     .build = norm},
    {.op = TN_OP_RMS_NORM, .needs = {HALF_NEEDS, TN_OP_ADD, TN_OP_SQRT}, .build = norm},
    {.op = TN_OP_ATTENTION,
     .needs = {HALF_NEEDS, TN_OP_MATMUL, TN_OP_ADD, TN_OP_SUB, TN_OP_EXP},
     .build = attention_by_weights},
    {0},
};
