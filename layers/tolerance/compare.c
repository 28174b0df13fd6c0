/* Comparing two arrays under an op's tolerance. */
#include "base/dtype.h"
#include "base/elements.h"
#include "base/error.h"
#include "base/sized.h"
#include "tolerance/floats.h"
#include "tolerance/scale.h"

#include <float.h>
#include <inttypes.h>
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

/* Result number i may be off by relative * |expected| + scales[i] * absolute + underflow. */
typedef struct bound {
    tn_match match;
    double relative, absolute, underflow;
    const double *scales; /* NULL if all are 1 */
    double largest;       /* what an infinity counts as, beside a finite value */
} bound;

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

static bool floats_agree(const bound *allowed, int64_t index, double expected, double got)
{
    double scale = allowed->scales ? allowed->scales[index] : 1;
    if (isinf(scale)) {
        return true;
    }
    if (isnan(expected) || isnan(got)) {
        return isnan(expected) && isnan(got);
    }
    if (expected == got) {
        return allowed->match != TN_MATCH_SIGNED || !signbit(expected) == !signbit(got);
    }
    if (allowed->match != TN_MATCH_NEAR) {
        return false;
    }
    expected = fmax(-allowed->largest, fmin(expected, allowed->largest));
    got = fmax(-allowed->largest, fmin(got, allowed->largest));
    return fabs(expected - got) <=
           allowed->relative * fabs(expected) + scale * allowed->absolute + allowed->underflow;
}

static tn_difference find_difference(const bound *allowed, tn_host_view expected, tn_host_view got)
{
    tn_difference found = {0};
    int32_t bits = dtype_table[got.dtype].bits;
    for (int64_t i = 0; i < got.length; i++) {
        if (element_load(expected.data, bits, i) == element_load(got.data, bits, i)) {
            continue;
        }
        tn_scalar right = view_element(expected, i), given = view_element(got, i);
        if (allowed->match != TN_MATCH_BITS && floats_agree(allowed, i, right.real, given.real)) {
            continue;
        }
        if (found.count++ == 0) {
            found.first = i;
            found.expected = right;
            found.got = given;
        }
    }
    return found;
}

static tn_status check_views(tn_host_view expected, tn_host_view got)
{
    TRY(dtype_check_plain(expected.dtype));
    TRY(dtype_check_plain(got.dtype));
    if (got.dtype != expected.dtype) {
        return dtype_mismatch(expected.dtype, got.dtype);
    }
    if (got.length != expected.length || got.length < 0) {
        return fail(TN_ERR_SHAPE,
                    "expected two views of one length, got %" PRId64 " and %" PRId64 " elements",
                    expected.length, got.length);
    }
    if (got.length > 0 && (!expected.data || !got.data)) {
        return fail(TN_ERR_INVALID_ARGUMENT, "expected views with data, got NULL");
    }
    return TN_OK;
}

static tn_status compare(const tn_comparison *theirs, tn_host_view expected, tn_host_view got,
                         tn_difference *found)
{
    tn_comparison call;
    tolerance_rule rule;
    TRY(tolerance_rule_read(theirs, &call, &rule));
    TRY(check_views(expected, got));
    if (rule.match == TN_MATCH_SHAPE || got.length == 0 ||
        memcmp(expected.data, got.data, tn_dtype_bytes(got.dtype, got.length)) == 0) {
        return TN_OK;
    }
    error_scale scale = {.terms = call.terms ? (double)call.terms : 1};
    tn_status status = TN_OK;
    if (call.input_count && rule.match == TN_MATCH_NEAR && dtype_in(got.dtype, TN_DTYPES_FLOAT)) {
        status = error_scale_measure(&call, rule.source, expected, &scale);
    }
    if (status == TN_OK) {
        bound allowed = bound_of(&rule, &scale, got.dtype);
        *found = find_difference(&allowed, expected, got);
    }
    free(scale.scales);
    return status;
}

tn_status tn_compare(const tn_comparison *call, tn_host_view expected, tn_host_view got,
                     tn_difference *difference)
{
    tn_difference found = {0};
    TRY(named_status(compare(call, expected, got, &found), __func__));
    return sized_write(__func__, difference, &found, sizeof found);
}
