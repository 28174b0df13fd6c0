#include "loops/loops.h"

#include <math.h>

static float larger(float a, float b)
{
    return a > b || isnan(a) ? a : b;
}

static float smaller(float a, float b)
{
    return a < b || isnan(a) ? a : b;
}

static float sigmoid(float x)
{
    return 1 / (1 + expf(-x));
}

static float gelu(float x, bool approximate)
{
    float gate = approximate ? tanhf(0.7978845608F * (x + 0.044715F * x * x * x))
                             : erff(x * (float)M_SQRT1_2);
    return 0.5F * x * (1 + gate);
}

static float clip(float x, const tn_attrs *attrs)
{
    x = attrs->min.type ? larger(x, (float)attrs->min.real) : x;
    return attrs->max.type ? smaller(x, (float)attrs->max.real) : x;
}

static float (*const library[TN_OP_COUNT])(float) = {
    [TN_OP_EXP] = expf,        [TN_OP_EXPM1] = expm1f, [TN_OP_LOG] = logf,
    [TN_OP_LOG1P] = log1pf,    [TN_OP_LOG2] = log2f,   [TN_OP_SQRT] = sqrtf,
    [TN_OP_SIN] = sinf,        [TN_OP_COS] = cosf,     [TN_OP_TAN] = tanf,
    [TN_OP_ASIN] = asinf,      [TN_OP_ACOS] = acosf,   [TN_OP_ATAN] = atanf,
    [TN_OP_SINH] = sinhf,      [TN_OP_COSH] = coshf,   [TN_OP_TANH] = tanhf,
    [TN_OP_ASINH] = asinhf,    [TN_OP_ACOSH] = acoshf, [TN_OP_ATANH] = atanhf,
    [TN_OP_ERF] = erff,        [TN_OP_FLOOR] = floorf, [TN_OP_CEIL] = ceilf,
    [TN_OP_ROUND] = rintf,     [TN_OP_TRUNC] = truncf, [TN_OP_ABS] = fabsf,
    [TN_OP_SIGMOID] = sigmoid,
};

static float unary(const tn_call *call, float x)
{
    switch (call->op) {
    case TN_OP_RSQRT:
        return 1 / sqrtf(x);
    case TN_OP_RECIP:
        return 1 / x;
    case TN_OP_NEG:
        return -x;
    case TN_OP_SIGN:
        return isnan(x) ? x : (float)((x > 0) - (x < 0));
    case TN_OP_SQUARE:
        return x * x;
    case TN_OP_RELU:
        return larger(x, 0);
    case TN_OP_SILU:
        return x * sigmoid(x);
    case TN_OP_SOFTPLUS:
        return x > 20 ? x : log1pf(expf(x));
    case TN_OP_LEAKY_RELU:
        return x > 0 ? x : x * (float)call->attrs->alpha;
    case TN_OP_GELU:
        return gelu(x, call->attrs->approximate);
    case TN_OP_CLIP:
        return clip(x, call->attrs);
    default:
        return library[call->op](x);
    }
}

tn_status loop_unary(const tn_call *call)
{
    const float *x = input(call, 0);
    float *y = output(call);
    for (int64_t i = 0; i < call->outputs[0]->count; i++) {
        y[i] = unary(call, x[i]);
    }
    return TN_OK;
}

static float binary(tn_op op, float a, float b)
{
    switch (op) {
    case TN_OP_ADD:
        return a + b;
    case TN_OP_SUB:
        return a - b;
    case TN_OP_MUL:
        return a * b;
    case TN_OP_DIV:
        return a / b;
    case TN_OP_POW:
        return powf(a, b);
    case TN_OP_MAXIMUM:
        return larger(a, b);
    case TN_OP_MINIMUM:
        return smaller(a, b);
    default:
        return atan2f(a, b);
    }
}

tn_status loop_binary(const tn_call *call)
{
    const float *a = input(call, 0), *b = input(call, 1);
    float *y = output(call);
    for (int64_t i = 0; i < call->outputs[0]->count; i++) {
        y[i] = binary(call->op, a[i], b[i]);
    }
    return TN_OK;
}

static bool test(tn_op op, float a, float b)
{
    switch (op) {
    case TN_OP_ISNAN:
        return isnan(a);
    case TN_OP_ISINF:
        return isinf(a);
    case TN_OP_EQ:
        return a == b;
    case TN_OP_NE:
        return a != b;
    case TN_OP_LT:
        return a < b;
    case TN_OP_LE:
        return a <= b;
    case TN_OP_GT:
        return a > b;
    default:
        return a >= b;
    }
}

tn_status loop_test(const tn_call *call)
{
    const float *a = input(call, 0), *b = input(call, call->input_count - 1);
    bool *y = output(call);
    for (int64_t i = 0; i < call->outputs[0]->count; i++) {
        y[i] = test(call->op, a[i], b[i]);
    }
    return TN_OK;
}
