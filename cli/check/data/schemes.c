#include "check/data/schemes.h"

#include "check/data/elements.h"
#include "check/data/layouts.h"

#include <math.h>

#define FACTS(id, name, number, bits, values, scales) [number] = {bits, TN_##values, TN_##scales},
static const scheme_facts all_facts[TN_SCHEME_COUNT] = {
    [TN_SCHEME_NONE] = {8, TN_DTYPE_NONE, TN_DTYPE_NONE}, TN_SCHEME_TABLE(FACTS)};
#undef FACTS

scheme_facts scheme_facts_of(tn_scheme scheme)
{
    return all_facts[scheme];
}

tn_shape scheme_values_shape(tn_scheme scheme, tn_shape shape)
{
    scheme_facts facts = scheme_facts_of(scheme);
    int64_t *length = &shape.dims[shape.rank - 1];
    *length = tn_scheme_row_bytes(facts.bits, *length) * 8 / tn_dtype_bits(facts.values);
    return shape;
}

tn_shape scheme_scales_shape(int64_t block, tn_shape shape)
{
    if (block == 0) {
        return TN_SHAPE_SCALAR;
    }
    shape.dims[shape.rank - 1] = (shape.dims[shape.rank - 1] + block - 1) / block;
    return shape;
}

void scheme_fill_values(tn_scheme scheme, tn_shape shape, rng *random, uint8_t *data)
{
    scheme_facts facts = scheme_facts_of(scheme);
    bool whole = facts.scales == TN_F32;
    int64_t length = shape.dims[shape.rank - 1], top = (1 << (facts.bits - 1)) - 1;
    int64_t row_bytes = tn_scheme_row_bytes(facts.bits, length);
    for (int64_t done = 0; done < shape_count(shape); done += length, data += row_bytes) {
        for (int64_t i = 0; i < length; i++) {
            uint64_t code = whole ? (uint64_t)(rng_below(random, 2 * top + 1) - top)
                                  : rng_bits(random) >> (64 - facts.bits);
            bool is_nan = facts.values == TN_F8E4M3 && (code & 0x7f) == 0x7f;
            element_store(data, facts.bits, i, code - is_nan);
        }
    }
}

void scheme_fill_scales(tn_scheme scheme, bool extreme, rng *random, uint8_t *data, int64_t count)
{
    enum { E8M0_BIAS = 127, E8M0_NAN = 255 };
    scheme_facts facts = scheme_facts_of(scheme);
    int value_exponent = facts.bits == 8 ? 9 : 3; /* every value is below 2^value_exponent */
    value_exponent = scheme == TN_SCHEME_Q8 ? 7 : value_exponent;
    for (int64_t i = 0; i < count; i++) {
        int exponent =
            extreme ? (int)rng_below(random, 81) - 40 : -value_exponent - (int)rng_below(random, 3);
        bool is_nan = extreme && rng_one_in(random, 8);
        if (facts.scales == TN_F32) {
            double scale = is_nan ? NAN : ldexp(0.75 + rng_unit(random) / 4, exponent);
            element_store(data, 32, i, element_from_real(TN_F32, scale));
        } else {
            data[i] = (uint8_t)(is_nan ? E8M0_NAN : E8M0_BIAS + exponent);
        }
    }
}
