#include "check/data/values.h"

#include "check/data/elements.h"

#include <math.h>
#include <string.h>

#define COUNT(array) ((int64_t)(sizeof(array) / sizeof((array)[0])))

static bool is_real(tn_dtype dtype)
{
    return (TN_DTYPES_FLOAT & TN_DTYPE_BIT(dtype)) != 0;
}

/* The code of a small whole number. */
static uint64_t whole(tn_dtype dtype, int64_t value)
{
    if (dtype == TN_BOOL) {
        return value != 0;
    }
    return is_real(dtype) ? element_from_real(dtype, (double)value) : (uint64_t)value;
}

static uint64_t int_max(tn_dtype dtype)
{
    return UINT64_MAX >> (64 - tn_dtype_bits(dtype) + tn_dtype_is_signed(dtype));
}

/* Subnormal f32 values are left out, since OpenCL lets a device flush them to zero. */
static uint64_t special(const value_spec *spec, int64_t which)
{
    tn_dtype dtype = spec->dtype;
    if (is_real(dtype)) {
        double top = element_largest(dtype), tiny = element_smallest(dtype);
        const double reals[] = {0,    -0.0, 1,    -1,        0.5,  -0.5,  1.5,     2.5,
                                2,    -3,   NAN,  -INFINITY, 1e10, 1e-20, top,     -top,
                                tiny, 88.5, -104, 1e-6,      710,  1e30,  INFINITY};
        double value = reals[which % COUNT(reals)];
        return element_from_real(dtype, spec->gated && value < -40 ? -40 : value);
    }
    uint64_t top = int_max(dtype);
    const int64_t small[] = {0, 1, -1, 2, -2, 3, -3, 7, -7, 8, 15, 16, 31, 32, 33, 63, 64, 65, 100};
    which %= COUNT(small) + 4;
    if (dtype == TN_BOOL) {
        return (uint64_t)which & 1;
    }
    /* The last four are the two largest values and, by wrapping, the two smallest. */
    return which < COUNT(small) ? (uint64_t)small[which] : top - 1 + (uint64_t)which - COUNT(small);
}

enum { SPECIAL_COUNT = 23 };

static uint64_t any_width(rng *random)
{
    uint64_t value = rng_bits(random) >> rng_below(random, 64);
    return rng_one_in(random, 2) ? value : 0 - value;
}

static inline double mixed_real(rng *random)
{
    static const double scales[] = {0, 0.01, 0.25, 1, 1, 3, 8, 16};
    int64_t choice = rng_below(random, 8);
    return choice ? rng_unit(random) * scales[choice] : (double)(rng_below(random, 17) - 8) / 2;
}

static uint64_t mixed(tn_dtype dtype, rng *random)
{
    if (is_real(dtype)) {
        return element_from_real(dtype, mixed_real(random));
    }
    return rng_below(random, 8) < 4 ? (uint64_t)(rng_below(random, 19) - 9) : any_width(random);
}

/* The values that `mixed` gives. Most large operands are of this kind, so it has its own loop. */
static void fill_mixed_f32(rng *random, uint8_t *data, int64_t count)
{
    rng local = *random;
    for (int64_t i = 0; i < count; i++) {
        const float value = (float)mixed_real(&local);
        memcpy(data + i * (int64_t)sizeof value, &value, sizeof value);
    }
    *random = local;
}

static uint64_t factor(const value_spec *spec, rng *random)
{
    if (!is_real(spec->dtype)) {
        return any_width(random) | 1;
    }
    double size = rng_below(random, spec->terms) < 12 ? exp2(rng_unit(random)) : 1;
    return element_from_real(spec->dtype, rng_one_in(random, 2) ? size : -size);
}

/* A value with few significant bits lies halfway between two values of some narrower dtype. The
 * codes next to it expose a cast that rounds twice. */
static uint64_t near_boundary(tn_dtype dtype, rng *random)
{
    static const int widths[] = {1, 2, 3, 4, 5, 9, 12, 25};
    int width = widths[rng_below(random, COUNT(widths))];
    uint64_t digits = rng_bits(random) >> (64 - width) | (uint64_t)1 << (width - 1) | 1;
    uint64_t step = (uint64_t)(rng_below(random, 3) - 1);
    bool negative = rng_one_in(random, 2);
    if (!is_real(dtype)) {
        uint64_t value = (digits << rng_below(random, tn_dtype_bits(dtype))) + step;
        return negative ? 0 - value : value;
    }
    static const int reaches[] = {6, 17, 66, 150};
    int reach = reaches[rng_below(random, COUNT(reaches))];
    double value = ldexp((double)digits, (int)rng_below(random, 2 * reach + 1) - reach - width);
    return element_from_real(dtype, negative ? -value : value) + step;
}

static uint64_t ordinary(const value_spec *spec, distribution from, rng *random)
{
    tn_dtype dtype = spec->dtype;
    if (from == VALUES_FACTORS && dtype == TN_BOOL) {
        from = VALUES_RARELY_FALSE;
    }
    if (from == VALUES_RARELY_TRUE || from == VALUES_RARELY_FALSE) {
        bool rare = rng_one_in(random, spec->terms + 1);
        return whole(dtype, rare == (from == VALUES_RARELY_TRUE) ? 1 + rng_below(random, 5) : 0);
    }
    if (dtype == TN_BOOL) {
        return rng_bits(random) & 1;
    }
    if (!(TN_DTYPES_NUMERIC & TN_DTYPE_BIT(dtype))) {
        return rng_bits(random);
    }
    switch (from) {
    case VALUES_UNIT:
        return is_real(dtype) ? element_from_real(dtype, rng_unit(random)) : any_width(random);
    case VALUES_FEW:
        return whole(dtype, rng_below(random, 7) - 3);
    case VALUES_FACTORS:
        return factor(spec, random);
    case VALUES_BITS:
        return rng_bits(random);
    case VALUES_ROUNDING:
        return rng_one_in(random, 8) ? special(spec, rng_below(random, SPECIAL_COUNT))
                                     : near_boundary(dtype, random);
    case VALUES_MIXED:
    case VALUES_RARELY_TRUE:
    case VALUES_RARELY_FALSE:
        break;
    }
    return mixed(dtype, random);
}

/* `which` is 0, 1 or 2. For a float those give NaN, inf and -inf. For an int, 2 gives the smallest
 * value and the others the largest. */
static uint64_t extreme(tn_dtype dtype, int64_t which)
{
    if (is_real(dtype)) {
        return element_from_real(dtype, which == 0 ? NAN : which == 1 ? INFINITY : -INFINITY);
    }
    return dtype == TN_BOOL ? which != 2 : int_max(dtype) + (which == 2);
}

static uint64_t masked_row(const value_spec *spec, rng *random, int64_t i)
{
    int64_t place = i % spec->terms, kind = i / spec->terms % 4, kept = spec->terms / 5 + 1;
    bool masked =
        kind == 0 ? place < spec->terms - kept : kind == 1 || (kind == 2 && place >= kept);
    if (spec->dtype == TN_BOOL) {
        return !masked;
    }
    return masked ? extreme(spec->dtype, 2) : ordinary(spec, spec->distribution, random);
}

static double any_magnitude(const value_spec *spec, rng *random)
{
    double value =
        ldexp(rng_unit(random), (int)(rng_unit(random) * (rng_one_in(random, 2) ? 9 : 40)));
    return spec->gated && value < -40 ? -40 : value;
}

/* The deviation is a few steps of the dtype at that mean, or more. */
static double far_from_zero(tn_dtype dtype, rng *random)
{
    double deviation = dtype == TN_BF16 ? 64 : dtype == TN_F16 ? 8 : 1;
    return (dtype == TN_F64 ? 1e7 : 1000) + deviation * rng_unit(random);
}

/* The edges that only the floats of input 0 have. */
static double shaped(const value_spec *spec, rng *random, int64_t i)
{
    double along = (double)(i % spec->terms) / (double)spec->terms;
    switch (spec->edge) {
    case EDGE_FAR_ABOVE:
        return far_from_zero(spec->dtype, random);
    case EDGE_FAR_BELOW:
        return -far_from_zero(spec->dtype, random);
    case EDGE_TINY:
        return 0.003 * rng_unit(random);
    case EDGE_SPREAD:
        return 200 * rng_unit(random);
    default:
        return (i / spec->terms % 2 ? -16 : 16) * (along - 0.5);
    }
}

static uint64_t edge_value(const value_spec *spec, rng *random, int64_t i)
{
    tn_dtype dtype = spec->dtype;
    bool computes = (TN_DTYPES_ORDERED & TN_DTYPE_BIT(dtype)) != 0;
    if (spec->edge == EDGE_EVERY_CODE) {
        return dtype == TN_BOOL ? (uint64_t)i & 1 : (uint64_t)i;
    }
    switch (computes ? spec->edge : EDGE_NONE) {
    case EDGE_PAIRS:
        return special(spec, spec->operand % 2 ? i / SPECIAL_COUNT : i);
    case EDGE_SPRINKLED:
        if (spec->operand == 0 && rng_one_in(random, spec->terms + 1)) {
            return extreme(dtype, rng_below(random, 3));
        }
        break;
    case EDGE_TIES:
        /* Both zeros are among the ties. */
        return is_real(dtype) && rng_one_in(random, 8) ? element_from_real(dtype, -0.0)
                                                       : ordinary(spec, VALUES_FEW, random);
    case EDGE_MASKED:
        if (i % spec->terms != 0 && rng_one_in(random, 4)) {
            return dtype == TN_BOOL ? 0 : extreme(dtype, 2);
        }
        return dtype == TN_BOOL ? 1 : ordinary(spec, spec->distribution, random);
    case EDGE_HUGE:
        return element_from_real(dtype, rng_unit(random) * (dtype == TN_F16 ? 3e4 : 1e30));
    case EDGE_SPARSE:
        return ordinary(spec, VALUES_RARELY_TRUE, random);
    case EDGE_POISON:
        return extreme(dtype, rng_below(random, 3));
    case EDGE_MASKED_ROWS:
        return masked_row(spec, random, i);
    case EDGE_MAGNITUDES:
        if (is_real(dtype)) {
            return element_from_real(dtype, any_magnitude(spec, random));
        }
        break;
    case EDGE_FAR_ABOVE:
    case EDGE_FAR_BELOW:
    case EDGE_TINY:
    case EDGE_SPREAD:
    case EDGE_RISING:
        if (is_real(dtype) && spec->operand == 0) {
            return element_from_real(dtype, shaped(spec, random, i));
        }
        break;
    case EDGE_ONES:
        return whole(dtype, 1);
    case EDGE_LIMITS:
        return extreme(dtype, 1 + rng_below(random, 2));
    case EDGE_FARTHEST:
        return extreme(dtype, 1 + (tn_dtype_is_signed(dtype) == (spec->operand < 2)));
    default:
        break;
    }
    return ordinary(spec, spec->distribution, random);
}

void values_fill(const value_spec *spec, rng *random, uint8_t *data, int64_t count)
{
    int32_t bits = tn_dtype_bits(spec->dtype);
    /* A benchmark's operands repeat after this many elements, which is quicker to make. */
    enum { PERIOD = 3000008 };
    const int64_t drawn = count < PERIOD ? count : PERIOD;
    if (spec->dtype == TN_F32 && spec->distribution == VALUES_MIXED && spec->edge == EDGE_NONE) {
        fill_mixed_f32(random, data, drawn);
    } else {
        for (int64_t i = 0; i < drawn; i++) {
            element_store(data, bits, i, edge_value(spec, random, i));
        }
    }
    for (int64_t i = PERIOD; i < count; i += PERIOD) {
        memcpy(data + tn_dtype_bytes(spec->dtype, i), data,
               tn_dtype_bytes(spec->dtype, count - i < PERIOD ? count - i : PERIOD));
    }
    bool one_nan = spec->edge == EDGE_NAN_FIRST || spec->edge == EDGE_NAN_INSIDE ||
                   spec->edge == EDGE_NAN_LAST;
    if (count == 0 || !one_nan) {
        return;
    }
    int64_t at = spec->edge == EDGE_NAN_FIRST ? 0 : count - 1;
    if (spec->edge == EDGE_NAN_INSIDE) {
        at = ((int64_t)1 << ilogb((double)count)) / 2;
    }
    element_store(data, bits, at, extreme(spec->dtype, 0));
}

bool edge_is_bad_index(edge_case edge)
{
    return edge == EDGE_INDEX_HIGH || edge == EDGE_INDEX_LOW || edge == EDGE_INDEX_FAR;
}

void values_fill_indices(const index_spec *spec, rng *random, uint8_t *data, int64_t count)
{
    int32_t bits = tn_dtype_bits(spec->dtype);
    int64_t start = rng_below(random, spec->limit);
    for (int64_t i = 0; i < count; i++) {
        int64_t index = rng_below(random, spec->limit);
        if (spec->inner) {
            int64_t line = i / spec->inner / spec->along * spec->inner + i % spec->inner;
            index = (start + line * 5 + spec->along - i / spec->inner % spec->along) % spec->limit;
        }
        bool from_end = tn_dtype_is_signed(spec->dtype) && rng_one_in(random, 3);
        element_store(data, bits, i, (uint64_t)(from_end ? index - spec->limit : index));
    }
    if (count > 0 && edge_is_bad_index(spec->edge)) {
        int64_t bad = spec->edge == EDGE_INDEX_HIGH  ? spec->limit
                      : spec->edge == EDGE_INDEX_LOW ? -spec->limit - 1
                                                     : (int64_t)1 << 32;
        element_store(data, bits, rng_below(random, count), (uint64_t)bad);
    }
}
