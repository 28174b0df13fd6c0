#include "loops/loops.h"

#include <math.h>

static float dot(const float *a, const float *b, int64_t step, int64_t length)
{
    float total = 0;
    for (int64_t i = 0; i < length; i++) {
        total += a[i] * b[i * step];
    }
    return total;
}

tn_status loop_matmul(const tn_call *call)
{
    const float *a = input(call, 0), *b = input(call, 1);
    const int64_t *dims = call->outputs[0]->dims, inner = call->inputs[0]->dims[2];
    float *y = output(call);
    for (int64_t row = 0; row < dims[0] * dims[1]; row++) {
        const float *matrix = b + row / dims[1] * inner * dims[2];
        for (int64_t column = 0; column < dims[2]; column++) {
            *y++ = dot(a + row * inner, matrix + column, dims[2], inner);
        }
    }
    return TN_OK;
}

static void linear(const tn_call *call, const float *weight, const float *bias)
{
    const float *x = input(call, 0);
    const int64_t *dims = call->outputs[0]->dims, inner = call->inputs[0]->dims[1];
    float *y = output(call);
    for (int64_t row = 0; row < dims[0]; row++) {
        for (int64_t column = 0; column < dims[1]; column++) {
            *y++ =
                dot(x + row * inner, weight + column * inner, 1, inner) + (bias ? bias[column] : 0);
        }
    }
}

tn_status loop_linear(const tn_call *call)
{
    linear(call, input(call, 1), input(call, 2));
    return TN_OK;
}

/* The score of query number `row`, which counts through the batch and the heads, for one key. */
static float score(const tn_call *call, int64_t row, const float *keys, int64_t key)
{
    const int64_t *dims = call->inputs[0]->dims, key_count = call->inputs[1]->dims[2];
    const void *mask = input(call, 3);
    bool flags = mask && call->inputs[3]->dtype == TN_BOOL;
    if ((call->attrs->causal && key > row % dims[2] + key_count - dims[2]) ||
        (flags && !((const bool *)mask)[row * key_count + key])) {
        return -INFINITY;
    }
    const float *query = (const float *)input(call, 0) + row * dims[3];
    float scaled = dot(query, keys + key * dims[3], 1, dims[3]) * (float)call->attrs->scale;
    return mask && !flags ? scaled + ((const float *)mask)[row * key_count + key] : scaled;
}

tn_status loop_attention(const tn_call *call)
{
    const int64_t *q = call->inputs[0]->dims, *v = call->inputs[2]->dims;
    float *weights = NULL, *y = output(call);
    TRY(host->scratch(call, (size_t)v[2] * sizeof *weights, (void **)&weights));
    for (int64_t row = 0; row < q[0] * q[1] * q[2]; row++) {
        int64_t first_key = row / q[2] / (q[1] / v[1]) * v[2];
        const float *keys = (const float *)input(call, 1) + first_key * q[3];
        const float *values = (const float *)input(call, 2) + first_key * v[3];
        float top = -INFINITY, total = 0;
        for (int64_t key = 0; key < v[2]; key++) {
            weights[key] = score(call, row, keys, key);
            top = fmaxf(top, weights[key]);
        }
        for (int64_t key = 0; key < v[2]; key++) {
            weights[key] = weights[key] == -INFINITY ? 0 : expf(weights[key] - top);
            total += weights[key];
        }
        for (int64_t i = 0; i < v[3]; i++) {
            *y++ = total == 0 ? 0 : dot(weights, values + i, v[3], v[2]) / total;
        }
    }
    return TN_OK;
}

/* Expands the q8 or q4 operand whose bytes are input number `first`. */
static tn_status expand(const tn_call *call, int32_t first, int64_t length, float *to)
{
    const tn_attrs *attrs = call->attrs;
    if (attrs->scheme != TN_SCHEME_Q8 && attrs->scheme != TN_SCHEME_Q4) {
        return TN_DECLINED;
    }
    const int64_t *dims = call->inputs[first]->dims, blocks = call->inputs[first + 1]->dims[1];
    int bits = attrs->scheme == TN_SCHEME_Q4 ? 4 : 8, half = 1 << (bits - 1);
    for (int64_t row = 0; row < dims[0]; row++) {
        const uint8_t *bytes = (const uint8_t *)input(call, first) + row * dims[1];
        const float *scales = (const float *)input(call, first + 1) + row * blocks;
        for (int64_t i = 0; i < length; i++) {
            int code = (bytes[i * bits / 8] >> i * bits % 8) % (2 * half);
            *to++ = (float)((code ^ half) - half) * scales[i / attrs->block];
        }
    }
    return TN_OK;
}

tn_status loop_dequantize(const tn_call *call)
{
    return expand(call, 0, call->outputs[0]->dims[1], output(call));
}

tn_status loop_quantized_linear(const tn_call *call)
{
    int64_t inner = call->inputs[0]->dims[1];
    float *weight = NULL;
    TRY(host->scratch(call, (size_t)(call->inputs[1]->dims[0] * inner) * sizeof *weight,
                      (void **)&weight));
    TRY(expand(call, 1, inner, weight));
    linear(call, weight, input(call, 3));
    return TN_OK;
}
