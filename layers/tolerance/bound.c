#include "tolerance/bound.h"
#include "base/types/dtype.h"
#include "tolerance/floats.h"
#include "tolerance/scale.h"
#include "tolerance/unjudged.h"

#include <math.h>
#include <stdlib.h>

static bound bound_of(const tolerance_rule *rule, const error_scale *scale, tn_dtype dtype,
                      tn_precision level)
{
    bound allowed = {.match = TN_MATCH_BITS, .scales = scale->scales};
    if (tn_dtype_kind(dtype) != TN_KIND_FLOAT) {
        return allowed;
    }
    float_limits compute = limits_of(dtype_compute(dtype));
    double absolute = scale->is_sum ? 1 : rule->absolute + rule->per_term * scale->terms;
    allowed.match = rule->match;
    allowed.relative = (rule->relative + scale->growth) * compute.epsilon;
    allowed.absolute = absolute * compute.epsilon;
    allowed.underflow = compute.smallest;
    allowed.largest = INFINITY;
    allowed.is_loose = level != TN_PRECISION_STRICT && rule->match != TN_MATCH_BITS;
    if (dtype_in(dtype, TN_DTYPES_FLOAT)) {
        float_limits range = judged_range(dtype, level);
        allowed.largest = range.largest;
        allowed.underflow = allowed.is_loose ? range.smallest : compute.smallest;
    }
    if (dtype_in(dtype, TN_DTYPES_HALF)) {
        /* Two f32 results that are close may still round to neighbours. */
        float_limits own = limits_of(dtype);
        allowed.relative += own.epsilon;
        allowed.underflow += own.epsilon * own.smallest;
    }
    return allowed;
}

static tn_status measure(const tn_comparison *call, const tolerance_rule *rule,
                         tn_host_view expected, error_scale *scale)
{
    bool scales = rule->match == TN_MATCH_NEAR && dtype_in(expected.dtype, TN_DTYPES_FLOAT);
    bool is_strict = call->precision == TN_PRECISION_STRICT;
    if (call->input_count == 0 || (is_strict && (!scales || rule->source == ERROR_FIXED))) {
        return TN_OK;
    }
    measurement m;
    tn_status status = measurement_open(&m, call, expected, scale);
    if (status == TN_OK && scales) {
        status = error_scale_measure(&m, rule->source);
    }
    if (status == TN_OK && !is_strict) {
        mark_unjudged(&m, rule);
    }
    measurement_close(&m);
    return status;
}

tn_status bound_make(const tn_comparison *given, const tolerance_rule *strict,
                     tn_host_view expected, bound *allowed)
{
    tn_comparison call = *given;
    if (expected.dtype == TN_F64 && call.precision == TN_PRECISION_REDUCED) {
        call.precision = TN_PRECISION_RELAXED;
    }
    tolerance_rule rule = tolerance_rule_at(*strict, call.op, call.precision, expected.dtype);
    error_scale scale = {.terms = call.terms ? (double)call.terms : 1};
    tn_status status = measure(&call, &rule, expected, &scale);
    if (status == TN_OK) {
        *allowed = bound_of(&rule, &scale, expected.dtype, call.precision);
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

bool bound_is_open(const bound *allowed, int64_t index, double expected)
{
    return (allowed->scales && isinf(allowed->scales[index])) ||
           (allowed->is_loose && !(isfinite(expected) && fabs(expected) <= allowed->largest));
}
