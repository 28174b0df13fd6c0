#include "tolerance/bound.h"
#include "base/dtype.h"
#include "tolerance/scale.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

typedef struct float_limits {
    double epsilon, smallest, largest; /* the smallest normal value, and the largest finite one */
} float_limits;

static const float_limits limits[TN_DTYPE_COUNT] = {
    [TN_F64] = {DBL_EPSILON, DBL_MIN, DBL_MAX},
    [TN_F32] = {FLT_EPSILON, FLT_MIN, FLT_MAX},
    [TN_F16] = {0x1p-10, 0x1p-14, 65504},
    [TN_BF16] = {0x1p-7, FLT_MIN, 0x1.fep127},
};

static bound bound_of(const tolerance_rule *rule, const error_scale *scale, tn_dtype dtype)
{
    if (tn_dtype_kind(dtype) != TN_KIND_FLOAT) {
        return (bound){.match = TN_MATCH_BITS};
    }
    const float_limits *compute = &limits[dtype_compute(dtype)];
    bound allowed = {
        .match = rule->match,
        .relative = (rule->relative + scale->growth) * compute->epsilon,
        .absolute = (rule->absolute + rule->per_term * scale->terms) * compute->epsilon,
        .underflow = compute->smallest,
        .scales = scale->scales,
        .largest = dtype_in(dtype, TN_DTYPES_FLOAT) ? limits[dtype].largest : INFINITY,
    };
    if (dtype_in(dtype, TN_DTYPES_HALF)) {
        /* Two f32 results that are close may still round to neighbours. */
        allowed.relative += limits[dtype].epsilon;
        allowed.underflow += limits[dtype].epsilon * limits[dtype].smallest;
    }
    return allowed;
}

tn_status bound_make(const tn_comparison *call, const tolerance_rule *rule, tn_host_view expected,
                     bound *allowed)
{
    error_scale scale = {.terms = call->terms ? (double)call->terms : 1};
    tn_status status = TN_OK;
    if (call->input_count && rule->match == TN_MATCH_NEAR &&
        dtype_in(expected.dtype, TN_DTYPES_FLOAT)) {
        status = error_scale_measure(call, rule->source, expected, &scale);
    }
    if (status == TN_OK) {
        *allowed = bound_of(rule, &scale, expected.dtype);
    } else {
        free(scale.scales);
    }
    return status;
}

double bound_at(const bound *allowed, int64_t index, double expected)
{
    double scale = allowed->scales ? allowed->scales[index] : 1;
    return allowed->relative * fabs(expected) + scale * allowed->absolute + allowed->underflow;
}
