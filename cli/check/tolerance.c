#include "check/tolerance.h"

#include "check/data/elements.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* A math function gets OpenCL's bound, which CUDA also meets, plus the reference's own 4 ULP. */
/* clang-format off */
#define NEAR(relative, floor) {MATCH_NEAR, relative, floor, VALUES_MIXED}
#define ACTIVATION NEAR(256, 256)

static const tolerance by_op[TN_OP_COUNT] = {
    [TN_OP_TAN] = NEAR(9, 0), [TN_OP_ATAN] = NEAR(9, 0), [TN_OP_TANH] = NEAR(9, 0),
    [TN_OP_ATANH] = NEAR(9, 0), [TN_OP_ATAN2] = NEAR(10, 0),
    [TN_OP_ERF] = NEAR(20, 0), [TN_OP_POW] = NEAR(20, 0),
    [TN_OP_RECIP] = NEAR(3, 0), [TN_OP_DIV] = NEAR(3, 0), [TN_OP_FLOOR_DIV] = NEAR(3, 0),
    [TN_OP_SQRT] = NEAR(4, 0), [TN_OP_REM] = NEAR(1, 0), [TN_OP_LEAKY_RELU] = NEAR(2, 0),
    [TN_OP_SIGMOID] = ACTIVATION, [TN_OP_SILU] = ACTIVATION, [TN_OP_SOFTPLUS] = ACTIVATION,
    [TN_OP_GELU] = ACTIVATION,
    [TN_OP_FLOOR] = {MATCH_SIGNED}, [TN_OP_CEIL] = {MATCH_SIGNED}, [TN_OP_ROUND] = {MATCH_SIGNED},
    [TN_OP_TRUNC] = {MATCH_SIGNED}, [TN_OP_ABS] = {MATCH_SIGNED}, [TN_OP_NEG] = {MATCH_SIGNED},
    [TN_OP_ADD] = {MATCH_SIGNED}, [TN_OP_SUB] = {MATCH_SIGNED}, [TN_OP_MUL] = {MATCH_SIGNED},
    [TN_OP_SQUARE] = {MATCH_SIGNED},
    [TN_OP_SIGN] = {MATCH_VALUE}, [TN_OP_RELU] = {MATCH_VALUE},
    [TN_OP_MAXIMUM] = {MATCH_VALUE}, [TN_OP_MINIMUM] = {MATCH_VALUE},
    [TN_OP_NOT] = {MATCH_VALUE}, [TN_OP_AND] = {MATCH_VALUE}, [TN_OP_OR] = {MATCH_VALUE},
    [TN_OP_XOR] = {MATCH_VALUE}, [TN_OP_SHL] = {MATCH_VALUE}, [TN_OP_SHR] = {MATCH_VALUE},
    [TN_OP_SUM] = {MATCH_SUM, 8, 2, VALUES_UNIT}, [TN_OP_CUMSUM] = {MATCH_SUM, 8, 2, VALUES_UNIT},
    [TN_OP_PROD] = {MATCH_NEAR, 32, 0, VALUES_FACTORS},
    [TN_OP_CUMPROD] = {MATCH_NEAR, 32, 0, VALUES_FACTORS},
    [TN_OP_MEAN] = {MATCH_NEAR, 8, 2, VALUES_UNIT}, [TN_OP_VAR] = {MATCH_NEAR, 256, 4, VALUES_UNIT},
    [TN_OP_ANY] = {MATCH_VALUE, 0, 0, VALUES_RARELY_TRUE},
    [TN_OP_ALL] = {MATCH_VALUE, 0, 0, VALUES_RARELY_FALSE},
    [TN_OP_SOFTMAX] = NEAR(256, 1), [TN_OP_LOG_SOFTMAX] = ACTIVATION,
    [TN_OP_INDEX_ADD] = {MATCH_VALUE, 0, 0, VALUES_FEW},
    [TN_OP_SCATTER] = {MATCH_VALUE, 0, 0, VALUES_FEW},
    [TN_OP_AVG_POOL2D] = {MATCH_NEAR, 8, 2, VALUES_UNIT},
    [TN_OP_NORMAL] = NEAR(32, 128), [TN_OP_ARANGE] = NEAR(2, 0), [TN_OP_EMPTY] = {MATCH_SHAPE},
};

static const tolerance by_family[] = {
    [TN_FAMILY_MAP] = NEAR(8, 0),
    [TN_FAMILY_WHERE] = {MATCH_SIGNED},
    [TN_FAMILY_CAST] = {MATCH_SIGNED, 0, 0, VALUES_ROUNDING},
    [TN_FAMILY_TAKE] = {MATCH_SIGNED}, [TN_FAMILY_GATHER] = {MATCH_SIGNED},
    [TN_FAMILY_NONZERO] = {MATCH_VALUE, 0, 0, VALUES_RARELY_TRUE},
    [TN_FAMILY_MATMUL] = {MATCH_SUM, 8, 2, VALUES_UNIT},
    [TN_FAMILY_LINEAR] = {MATCH_SUM, 8, 2, VALUES_UNIT},
    [TN_FAMILY_CONV] = {MATCH_SUM, 8, 2, VALUES_UNIT},
    [TN_FAMILY_NORM] = {MATCH_NEAR, 128, 128, VALUES_UNIT},
    [TN_FAMILY_ATTENTION] = {MATCH_NEAR, 256, 256, VALUES_UNIT},
    [TN_FAMILY_LOSS] = ACTIVATION,
    [TN_FAMILY_RANDOM] = {MATCH_BITS},
    [TN_FAMILY_COPY] = {MATCH_BITS, 0, 0, VALUES_BITS},
    [TN_FAMILY_JOIN] = {MATCH_BITS, 0, 0, VALUES_BITS},
    [TN_FAMILY_VIEW] = {MATCH_BITS, 0, 0, VALUES_BITS},
    [TN_FAMILY_CREATE] = {MATCH_BITS},
};
/* clang-format on */

tolerance tolerance_of(const tn_op_info *op)
{
    if (op->op < TN_OP_COUNT && by_op[op->op].match) {
        return by_op[op->op];
    }
    if (op->family < sizeof by_family / sizeof by_family[0] && by_family[op->family].match) {
        return by_family[op->family];
    }
    return (tolerance){.match = MATCH_VALUE};
}

/* The error that is allowed: relative * |expected| + floor. */
typedef struct bounds {
    double relative, floor;
    double largest; /* where an infinity stands when it is compared with a finite value */
} bounds;

static bounds bounds_of(const tolerance *rule, tn_dtype dtype, int64_t terms)
{
    if (rule->match < MATCH_NEAR) {
        return (bounds){.largest = INFINITY};
    }
    tn_dtype compute = dtype == TN_F64 ? TN_F64 : TN_F32;
    double epsilon = element_epsilon(compute);
    double floors = rule->floor * (rule->match == MATCH_SUM ? (double)terms : 1);
    bounds allowed = {.relative = rule->relative * epsilon,
                      .floor = floors * epsilon + element_smallest(compute),
                      .largest = element_largest(dtype)};
    if (dtype != compute) {
        /* Two f32 results that are close may still round to neighbours. */
        allowed.relative += element_epsilon(dtype);
        allowed.floor += element_epsilon(dtype) * element_smallest(dtype);
    }
    return allowed;
}

static bool reals_agree(match how, const bounds *allowed, double expected, double got)
{
    if (isnan(expected) || isnan(got)) {
        return isnan(expected) && isnan(got);
    }
    if (expected == got) {
        return how != MATCH_SIGNED || !signbit(expected) == !signbit(got);
    }
    if (how < MATCH_NEAR) {
        return false;
    }
    expected = fmax(-allowed->largest, fmin(expected, allowed->largest));
    got = fmax(-allowed->largest, fmin(got, allowed->largest));
    return fabs(expected - got) <= allowed->relative * fabs(expected) + allowed->floor;
}

int64_t tolerance_compare(const tolerance *rule, tn_dtype dtype, int64_t terms,
                          const uint8_t *expected, const uint8_t *got, int64_t count,
                          int64_t *wrong)
{
    *wrong = 0;
    if (rule->match == MATCH_SHAPE || memcmp(expected, got, tn_dtype_bytes(dtype, count)) == 0) {
        return -1;
    }
    bool by_value = rule->match != MATCH_BITS && tn_dtype_kind(dtype) == TN_KIND_FLOAT;
    bounds allowed = by_value ? bounds_of(rule, dtype, terms) : (bounds){0};
    int32_t bits = tn_dtype_bits(dtype);
    int64_t first = -1;
    for (int64_t i = 0; i < count; i++) {
        uint64_t a = element_load(expected, bits, i), b = element_load(got, bits, i);
        if (a == b || (by_value && reals_agree(rule->match, &allowed, element_real(dtype, a),
                                               element_real(dtype, b)))) {
            continue;
        }
        first = *wrong ? first : i;
        ++*wrong;
    }
    return first;
}

void tolerance_describe(const tolerance *rule, char *text, size_t size)
{
    static const char *const exact[] = {[MATCH_SHAPE] = "shape only",
                                        [MATCH_BITS] = "same bits",
                                        [MATCH_SIGNED] = "same value and sign",
                                        [MATCH_VALUE] = "same value"};
    if (rule->match < MATCH_NEAR) {
        snprintf(text, size, "%s", exact[rule->match]);
    } else if (rule->floor == 0) {
        snprintf(text, size, "%d eps relative", rule->relative);
    } else {
        snprintf(text, size, "%d eps relative + %d eps%s", rule->relative, rule->floor,
                 rule->match == MATCH_SUM ? " a term" : "");
    }
}
