#include "tolerance/noise.h"
#include "base/error.h"
#include "base/precision.h"
#include "base/types/dtype.h"
#include "base/types/elements.h"
#include "base/types/scalar.h"
#include "tensor/handle.h"
#include "tolerance/bound.h"
#include "tolerance/floats.h"

#include <math.h>
#include <stdlib.h>
#include <tenon/tenon.h>

tn_noise noise_of_trial(int trial, tn_precision precision)
{
    uint64_t mixed = ((uint64_t)trial + 1) * UINT64_C(0x9e3779b97f4a7c15);
    static const int f16_and_bf16[] = {11, 8};
    bool rounds = precision == TN_PRECISION_REDUCED && trial < 2;
    return (tn_noise){.digits = rounds ? f16_and_bf16[trial] : 0,
                      .state = mixed ^ mixed >> 29,
                      .together = trial % 2,
                      .precision = precision};
}

/* Between a half and 1 in size, and of either sign. */
static double draw(tn_noise *noise)
{
    noise->state = noise->state * UINT64_C(6364136223846793005) + 1;
    double half = (double)(int64_t)noise->state * 0x1p-64;
    return half + copysign(0.5, half);
}

/* Whether the op is exact but for one rounding, which a fused chain may leave out. */
static bool rounds_once(const tn_comparison *call, tn_dtype result)
{
    tn_dtype source = call->input_count ? tn_tensor_dtype(call->inputs[0]) : TN_DTYPE_NONE;
    switch (call->op) {
    case TN_OP_CAST:
        return !source || (source != result && tn_dtype_bits(source) >= tn_dtype_bits(result));
    case TN_OP_CLIP: /* its bounds are f32 */
        return dtype_in(result, TN_DTYPES_HALF);
    case TN_OP_MAXIMUM:
    case TN_OP_MINIMUM: /* and so is a scalar */
        return dtype_in(result, TN_DTYPES_HALF) &&
               (call->input_count < 2 || tn_tensor_count(call->inputs[0]) == 1 ||
                tn_tensor_count(call->inputs[1]) == 1);
    default:
        return op_rounds_once(call->op);
    }
}

static double moved(const bound *allowed, int64_t index, tn_dtype dtype, double value, double by)
{
    if (bound_is_open(allowed, index, value)) {
        return isfinite(value) && fabs(by) < 0.75 ? NAN : by * allowed->largest;
    }
    if (allowed->match != TN_MATCH_NEAR) {
        return value;
    }
    /* In a fused chain, an f16 need neither have overflowed nor have vanished. */
    if (!isfinite(value)) {
        return isinf(value) && dtype == TN_F16 ? copysign(allowed->largest, value) : value;
    }
    double room = bound_at(allowed, index, value), result = value + by * room;
    if (allowed->absolute > 0) {
        /* A result that is lost in cancellation is exactly 0, which a later op may tell apart. */
        return fabs(value) <= room && fabs(by) < 0.625 ? 0 : result;
    }
    return value == 0 && dtype != TN_F16 ? value : copysign(result, value);
}

static double rounded(const bound *allowed, double value, int digits)
{
    int exponent = 0;
    double fraction = frexp(fabs(value) < allowed->underflow ? value * 0 : value, &exponent);
    return ldexp(rint(ldexp(fraction, digits)), exponent - digits);
}

static tn_status move_all(tn_noise *noise, const tn_comparison *call, const tolerance_rule *rule,
                          tn_host_buffer *buffer)
{
    tn_host_view values = tn_host_buffer_view(buffer);
    bound allowed;
    TRY(bound_make(call, rule, values, &allowed));
    void *data = tn_host_buffer_data(buffer, values.dtype);
    double common = draw(noise);
    tn_status status = TN_OK;
    for (int64_t i = 0; i < values.length && status == TN_OK; i++) {
        double by = noise->together ? common : draw(noise);
        double value = view_real(values, i);
        value = noise->digits && values.dtype != TN_F64
                    ? rounded(&allowed, value, noise->digits)
                    : moved(&allowed, i, values.dtype, value, by);
        uint64_t code = 0;
        if (values.dtype == TN_F32) {
            ((float *)data)[i] = (float)value;
        } else if ((status = scalar_encode(TN_FLOAT(value), values.dtype, &code)) == TN_OK) {
            element_store(data, dtype_table[values.dtype].bits, i, code);
        }
    }
    free(allowed.scales);
    return status;
}

/* A view must stay one, so that later writes reach it. */
static bool is_alias(const tn_comparison *call, const tn_tensor *output)
{
    for (int32_t i = 0; i < call->input_count; i++) {
        const tn_tensor *input = call->inputs[i];
        if (input && input != TN_NO_TENSOR && input->storage == output->storage) {
            return true;
        }
    }
    return false;
}

static tn_tensor *perturb(tn_noise *noise, const tn_comparison *theirs, const tn_tensor *output)
{
    judged_call own;
    tn_dtype dtype = tn_tensor_dtype(output);
    if (judged_call_read(&own, theirs) != TN_OK) {
        return NULL;
    }
    if (!noise || !dtype_in(dtype, TN_DTYPES_FLOAT) || tn_tensor_count(output) == 0 ||
        (own.rule.flow == FLOW_MOVES && is_alias(&own.call, output))) {
        return tn_clone(output);
    }
    own.call.precision = precision_looser(own.call.precision, noise->precision);
    if (own.rule.match != TN_MATCH_NEAR && rounds_once(&own.call, dtype)) {
        own.rule = (tolerance_rule){.match = TN_MATCH_NEAR, .relative = 1, .flow = own.rule.flow};
    }
    if (own.rule.match != TN_MATCH_NEAR && own.call.precision == TN_PRECISION_STRICT) {
        return tn_clone(output);
    }
    tn_host_buffer *values = tn_to_host_buffer(output);
    tn_tensor *result = NULL;
    if (values && move_all(noise, &own.call, &own.rule, values) == TN_OK) {
        result = tn_from_host_view(tn_host_buffer_view(values), tn_tensor_shape(output),
                                   tn_tensor_device(output));
    }
    tn_host_buffer_release(values);
    return result;
}

tn_tensor *tn_perturb(tn_noise *noise, const tn_comparison *call, const tn_tensor *output)
{
    return named_result(perturb(noise, call, output), __func__);
}
