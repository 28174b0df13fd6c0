/* Comparing two arrays under an op's tolerance. */
#include "base/error.h"
#include "base/sized.h"
#include "base/types/dtype.h"
#include "base/types/elements.h"
#include "tolerance/bound.h"
#include "tolerance/floats.h"

#include <math.h>
#include <stdlib.h>

static bool floats_agree(const bound *allowed, int64_t index, double expected, double got)
{
    if (isnan(expected) || isnan(got)) {
        return isnan(expected) && isnan(got);
    }
    if (expected == got) {
        return allowed->match != TN_MATCH_SIGNED || !signbit(expected) == !signbit(got);
    }
    if (allowed->match != TN_MATCH_NEAR) {
        return allowed->is_loose && got == 0 && fabs(expected) <= allowed->underflow;
    }
    expected = fmax(-allowed->largest, fmin(expected, allowed->largest));
    got = fmax(-allowed->largest, fmin(got, allowed->largest));
    return fabs(expected - got) <= bound_at(allowed, index, expected);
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
        if (bound_is_open(allowed, i, right.real) ||
            (allowed->match != TN_MATCH_BITS && floats_agree(allowed, i, right.real, given.real))) {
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

static tn_status compare(const tn_comparison *theirs, tn_host_view expected, tn_host_view got,
                         tn_difference *found)
{
    judged_call own;
    TRY(judged_call_read(&own, theirs));
    TRY(views_check(expected, got));
    if (own.rule.match == TN_MATCH_SHAPE || got.length == 0 ||
        memcmp(expected.data, got.data, tn_dtype_bytes(got.dtype, got.length)) == 0) {
        return TN_OK;
    }
    bound allowed;
    TRY(bound_make(&own.call, &own.rule, expected, &allowed));
    *found = find_difference(&allowed, expected, got);
    free(allowed.scales);
    return TN_OK;
}

tn_status tn_compare(const tn_comparison *call, tn_host_view expected, tn_host_view got,
                     tn_difference *difference)
{
    tn_difference found = {0};
    TRY(named_status(compare(call, expected, got, &found), __func__));
    return sized_write(__func__, difference, &found, sizeof found);
}
