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
static uint64_t special(const value_plan *plan, int64_t which)
{
    tn_dtype dtype = plan->dtype;
    if (is_real(dtype)) {
        double top = element_largest(dtype), tiny = element_smallest(dtype);
        const double reals[] = {0,    -0.0, 1,    -1,        0.5,  -0.5,  1.5,     2.5,
                                2,    -3,   NAN,  -INFINITY, 1e10, 1e-20, top,     -top,
                                tiny, 88.5, -104, 1e-6,      710,  1e30,  INFINITY};
        double value = reals[which % COUNT(reals)];
        return element_from_real(dtype, plan->gated && value < -40 ? -40 : value);
    }
    uint64_t top = int_max(dtype);
    const int64_t small[] = {0, 1, -1, 2, -2, 3, -3, 7, -7, 8, 15, 16, 31, 32, 33, 63, 64, 65, 100};
    which %= COUNT(small) + 4;
    if (dtype == TN_BOOL) {
        return (uint64_t)which & 1;
    }
    /* Past the largest value come the smallest ones. */
    return which < COUNT(small) ? (uint64_t)small[which] : top - 1 + (uint64_t)which - COUNT(small);
}

enum { SPECIAL_COUNT = 23 };

static uint64_t any_width(dice *d)
{
    uint64_t value = dice_bits(d) >> dice_below(d, 64);
    return dice_one_in(d, 2) ? value : 0 - value;
}

static uint64_t mixed(tn_dtype dtype, dice *d)
{
    int64_t choice = dice_below(d, 8);
    if (!is_real(dtype)) {
        return choice < 4 ? (uint64_t)(dice_below(d, 19) - 9) : any_width(d);
    }
    static const double scales[] = {0, 0.01, 0.25, 1, 1, 3, 8, 16};
    return element_from_real(dtype, choice ? dice_unit(d) * scales[choice]
                                           : (double)(dice_below(d, 17) - 8) / 2);
}

static uint64_t factor(const value_plan *plan, dice *d)
{
    if (!is_real(plan->dtype)) {
        return any_width(d) | 1;
    }
    double size = dice_below(d, plan->run) < 12 ? exp2(dice_unit(d)) : 1;
    return element_from_real(plan->dtype, dice_one_in(d, 2) ? size : -size);
}

/* A value with few significant bits is a tie in some narrower dtype, and the codes beside it show a
 * cast that rounds twice. */
static uint64_t near_boundary(tn_dtype dtype, dice *d)
{
    static const int widths[] = {1, 2, 3, 4, 5, 9, 12, 25};
    int width = widths[dice_below(d, COUNT(widths))];
    uint64_t digits = dice_bits(d) >> (64 - width) | (uint64_t)1 << (width - 1) | 1;
    uint64_t step = (uint64_t)(dice_below(d, 3) - 1);
    bool negative = dice_one_in(d, 2);
    if (!is_real(dtype)) {
        uint64_t value = (digits << dice_below(d, tn_dtype_bits(dtype))) + step;
        return negative ? 0 - value : value;
    }
    static const int reaches[] = {6, 17, 66, 150};
    int reach = reaches[dice_below(d, COUNT(reaches))];
    double value = ldexp((double)digits, (int)dice_below(d, 2 * reach + 1) - reach - width);
    return element_from_real(dtype, negative ? -value : value) + step;
}

static uint64_t ordinary(const value_plan *plan, source from, dice *d)
{
    tn_dtype dtype = plan->dtype;
    if (from == SOURCE_FACTORS && dtype == TN_BOOL) {
        from = SOURCE_RARELY_FALSE;
    }
    if (from == SOURCE_RARELY_TRUE || from == SOURCE_RARELY_FALSE) {
        bool rare = dice_one_in(d, plan->run + 1);
        return whole(dtype, rare == (from == SOURCE_RARELY_TRUE) ? 1 + dice_below(d, 5) : 0);
    }
    if (dtype == TN_BOOL) {
        return dice_bits(d) & 1;
    }
    if (!(TN_DTYPES_NUMERIC & TN_DTYPE_BIT(dtype))) {
        return dice_bits(d);
    }
    switch (from) {
    case SOURCE_UNIT:
        return is_real(dtype) ? element_from_real(dtype, dice_unit(d)) : any_width(d);
    case SOURCE_FEW:
        return whole(dtype, dice_below(d, 7) - 3);
    case SOURCE_FACTORS:
        return factor(plan, d);
    case SOURCE_BITS:
        return dice_bits(d);
    case SOURCE_ROUNDING:
        return dice_one_in(d, 8) ? special(plan, dice_below(d, SPECIAL_COUNT))
                                 : near_boundary(dtype, d);
    default:
        return mixed(dtype, d);
    }
}

/* NaN for 0, and an infinity for 1 and 2; an int's largest and smallest values. */
static uint64_t extreme(tn_dtype dtype, int64_t which)
{
    if (is_real(dtype)) {
        return element_from_real(dtype, which == 0 ? NAN : which == 1 ? INFINITY : -INFINITY);
    }
    return dtype == TN_BOOL ? which != 2 : int_max(dtype) + (which == 2);
}

static uint64_t twisted(const value_plan *plan, dice *d, int64_t i)
{
    tn_dtype dtype = plan->dtype;
    bool computes = (TN_DTYPES_ORDERED & TN_DTYPE_BIT(dtype)) != 0;
    if (plan->twist == TWIST_EVERY_CODE) {
        return dtype == TN_BOOL ? (uint64_t)i & 1 : (uint64_t)i;
    }
    switch (computes ? plan->twist : TWIST_NONE) {
    case TWIST_PAIRS:
        return special(plan, plan->operand % 2 ? i / SPECIAL_COUNT : i);
    case TWIST_SPRINKLED:
        if (plan->operand == 0 && dice_one_in(d, plan->run + 1)) {
            return extreme(dtype, dice_below(d, 3));
        }
        break;
    case TWIST_TIES:
        /* Both zeros are among the ties. */
        return is_real(dtype) && dice_one_in(d, 8) ? element_from_real(dtype, -0.0)
                                                   : ordinary(plan, SOURCE_FEW, d);
    case TWIST_MASKED:
        if (i % plan->run != 0 && dice_one_in(d, 4)) {
            return dtype == TN_BOOL ? 0 : extreme(dtype, 2);
        }
        return dtype == TN_BOOL ? 1 : ordinary(plan, plan->source, d);
    case TWIST_HUGE:
        return element_from_real(dtype, dice_unit(d) * (dtype == TN_F16 ? 3e4 : 1e30));
    case TWIST_SPARSE:
        return ordinary(plan, SOURCE_RARELY_TRUE, d);
    case TWIST_ONES:
        return whole(dtype, 1);
    default:
        break;
    }
    return ordinary(plan, plan->source, d);
}

void values_fill(const value_plan *plan, dice *d, uint8_t *data, int64_t count)
{
    int32_t bits = tn_dtype_bits(plan->dtype);
    /* A benchmark's operands repeat after this many elements, which is quicker to make. */
    enum { PERIOD = 3000008 };
    for (int64_t i = 0; i < count && i < PERIOD; i++) {
        element_store(data, bits, i, twisted(plan, d, i));
    }
    for (int64_t i = PERIOD; i < count; i += PERIOD) {
        memcpy(data + tn_dtype_bytes(plan->dtype, i), data,
               tn_dtype_bytes(plan->dtype, count - i < PERIOD ? count - i : PERIOD));
    }
    if (count == 0 || plan->twist < TWIST_NAN_FIRST || plan->twist > TWIST_NAN_LAST) {
        return;
    }
    int64_t at = plan->twist == TWIST_NAN_FIRST ? 0 : count - 1;
    if (plan->twist == TWIST_NAN_INSIDE) {
        at = ((int64_t)1 << ilogb((double)count)) / 2;
    }
    element_store(data, bits, at, extreme(plan->dtype, 0));
}

void values_fill_indices(const index_plan *plan, dice *d, uint8_t *data, int64_t count)
{
    int32_t bits = tn_dtype_bits(plan->dtype);
    int64_t start = dice_below(d, plan->limit);
    for (int64_t i = 0; i < count; i++) {
        int64_t index = dice_below(d, plan->limit);
        if (plan->inner) {
            int64_t line = i / plan->inner / plan->along * plan->inner + i % plan->inner;
            index = (start + line * 5 + plan->along - i / plan->inner % plan->along) % plan->limit;
        }
        bool from_end = tn_dtype_is_signed(plan->dtype) && dice_one_in(d, 3);
        element_store(data, bits, i, (uint64_t)(from_end ? index - plan->limit : index));
    }
    if (count > 0 && plan->twist >= TWIST_INDEX_HIGH) {
        int64_t bad = plan->twist == TWIST_INDEX_HIGH  ? plan->limit
                      : plan->twist == TWIST_INDEX_LOW ? -plan->limit - 1
                                                       : (int64_t)1 << 32;
        element_store(data, bits, dice_below(d, count), (uint64_t)bad);
    }
}
