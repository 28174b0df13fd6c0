#include "check/data/schemes.h"

#include "check/data/elements.h"
#include "check/data/layouts.h"

#include <math.h>

#define FORMAT(id, name, number, bits, values, scales)                                             \
    [number] = {TN_SCHEME_##id, bits, TN_##values, TN_##scales, 0},
static const scheme_format defaults[TN_SCHEME_COUNT] = {{.bits = 8}, TN_SCHEME_TABLE(FORMAT)};
#undef FORMAT

bool scheme_has_widths(tn_scheme scheme)
{
    return tn_scheme_has_codes(scheme) && scheme != TN_SCHEME_NL4;
}

scheme_format scheme_format_of(tn_scheme scheme, int32_t bits, int64_t block)
{
    scheme_format format = defaults[scheme];
    format.bits = bits && scheme_has_widths(scheme) ? bits : format.bits;
    format.scales = format.scales == TN_F16 && format.bits % 2 ? TN_F32 : format.scales;
    format.block = scheme != TN_SCHEME_NESTED ? block : block == 32 ? 32 : 16;
    return format;
}

tn_quantization scheme_quantization(scheme_format format, int32_t rank)
{
    return (tn_quantization){.size = sizeof(tn_quantization),
                             .scheme = format.scheme,
                             .axis = rank - 1,
                             .block = format.block,
                             .bits = format.bits};
}

static int64_t row_bytes(scheme_format format, int64_t length)
{
    return (tn_scheme_has_codes(format.scheme) ? tn_scheme_code_bytes
                                               : tn_scheme_row_bytes)(format.bits, length);
}

tn_shape scheme_values_shape(scheme_format format, tn_shape shape)
{
    int64_t *length = &shape.dims[shape.rank - 1];
    *length = row_bytes(format, *length) * 8 / tn_dtype_bits(format.values);
    return shape;
}

tn_shape scheme_scales_shape(scheme_format format, tn_shape shape)
{
    bool is_nested = format.scheme == TN_SCHEME_NESTED;
    int64_t span = is_nested ? TN_NESTED_GROUP : format.block;
    int64_t each =
        is_nested ? TN_NESTED_RECORD_BYTES(format.block) : 1 + (format.scheme == TN_SCHEME_AFFINE);
    if (span == 0) {
        return each == 1 ? TN_SHAPE_SCALAR : TN_SHAPE(each);
    }
    shape.dims[shape.rank - 1] = (shape.dims[shape.rank - 1] + span - 1) / span * each;
    return shape;
}

/* Any bits are a code, so the planes are filled one by one. */
static void fill_planes(int32_t bits, int64_t length, rng *random, uint8_t *row)
{
    for (int32_t plane = 8; plane > 0; plane /= 2) {
        for (int64_t i = 0; bits & plane && i < length; i++) {
            row[i * plane / 8] |= (uint8_t)(rng_bits(random) >> (64 - plane) << i * plane % 8);
        }
        row += bits & plane ? tn_scheme_row_bytes(plane, length) : 0;
    }
}

static void fill_row(scheme_format format, int64_t length, rng *random, uint8_t *row)
{
    int64_t top = (1 << (format.bits - 1)) - 1;
    for (int64_t i = 0; i < length; i++) {
        uint64_t code = format.scales == TN_F32 ? (uint64_t)(rng_below(random, 2 * top + 1) - top)
                                                : rng_bits(random) >> (64 - format.bits);
        bool is_nan = format.values == TN_F8E4M3 && (code & 0x7f) == 0x7f;
        element_store(row, format.bits, i, code - is_nan);
    }
}

void scheme_fill_values(scheme_format format, tn_shape shape, rng *random, uint8_t *data)
{
    int64_t length = shape.dims[shape.rank - 1];
    for (int64_t done = 0; done < shape_count(shape); done += length) {
        if (tn_scheme_has_codes(format.scheme)) {
            fill_planes(format.bits, length, random, data);
        } else {
            fill_row(format, length, random, data);
        }
        data += row_bytes(format, length);
    }
}

/* Every value is at most 2 to this power. */
static int value_exponent(scheme_format format)
{
    return format.scheme == TN_SCHEME_Q8 || format.scheme == TN_SCHEME_NL4 ? 7
           : tn_scheme_has_codes(format.scheme)                            ? format.bits + 1
           : format.bits == 8                                              ? 9
                                                                           : 3;
}

/* `usual` is the exponent of the largest that is not extreme. */
static void fill_scale(tn_dtype dtype, int usual, bool extreme, bool is_signed, rng *random,
                       uint8_t *to)
{
    enum { E8M0_BIAS = 127, E8M0_NAN = 255 };
    int most = dtype == TN_F16 ? 15 : 40;
    int exponent =
        extreme ? (int)rng_below(random, 2 * most + 1) - most : usual - (int)rng_below(random, 3);
    bool is_nan = extreme && rng_one_in(random, 8);
    if (dtype == TN_F8E8M0) {
        *to = (uint8_t)(is_nan ? E8M0_NAN : E8M0_BIAS + exponent);
        return;
    }
    double scale = is_nan ? NAN : ldexp(0.75 + rng_unit(random) / 4, exponent);
    scale = is_signed && rng_one_in(random, 2) ? -scale : scale;
    element_store(to, tn_dtype_bits(dtype), 0, element_from_real(dtype, scale));
}

/* The offset that follows the scale at `index`. It gives the block's values both signs, as those of
 * a real weight have, and as the bound of a product assumes. */
static void fill_offset(tn_dtype dtype, int32_t code_bits, rng *random, uint8_t *data,
                        int64_t index)
{
    int32_t bits = tn_dtype_bits(dtype);
    double scale = element_real(dtype, element_load(data, bits, index));
    double offset = -scale * ((1 << code_bits) - 1) * (0.5 + rng_unit(random) / 16);
    element_store(data, bits, index + 1, element_from_real(dtype, offset));
}

static void fill_record(scheme_format format, bool extreme, rng *random, uint8_t *record)
{
    int64_t blocks = TN_NESTED_GROUP / format.block;
    uint8_t *scales = record + 8, *offsets = scales + blocks;
    fill_scale(TN_F32, -7 - value_exponent(format), extreme, true, random, record);
    if (extreme) {
        fill_scale(TN_F32, -8, extreme, true, random, record + 4);
    } else {
        fill_offset(TN_F32, format.bits, random, record, 0);
    }
    for (int64_t i = 0; i < blocks; i++) {
        scales[i] = (uint8_t)rng_bits(random);
        offsets[i] = (uint8_t)(scales[i] ^ (rng_bits(random) & (extreme ? 0xff : 7)));
    }
}

void scheme_fill_scales(scheme_format format, bool extreme, rng *random, uint8_t *data,
                        int64_t count)
{
    if (format.scheme == TN_SCHEME_NESTED) {
        for (int64_t i = 0; i < count; i += TN_NESTED_RECORD_BYTES(format.block)) {
            fill_record(format, extreme, random, data + i);
        }
        return;
    }
    for (int64_t i = 0; i < count; i++) {
        bool is_offset = format.scheme == TN_SCHEME_AFFINE && i % 2;
        if (is_offset && !extreme) {
            fill_offset(format.scales, format.bits, random, data, i - 1);
            continue;
        }
        fill_scale(format.scales, is_offset ? -1 : -value_exponent(format), extreme,
                   tn_scheme_has_codes(format.scheme), random,
                   data + tn_dtype_bytes(format.scales, i));
    }
}
