#include "base/types/scheme.h"
#include "base/error.h"
#include "base/text/spelling.h"

#include <inttypes.h>

#define ROW(id, text, number, its_bits, its_values, its_scales)                                    \
    [number] = {                                                                                   \
        .name = #text, .bits = (its_bits), .values = TN_##its_values, .scales = TN_##its_scales},
#define LISTED(id, text, ...) " " #text

const scheme_traits scheme_table[TN_SCHEME_COUNT] = {{.name = "none"}, TN_SCHEME_TABLE(ROW)};

const char *tn_scheme_name(tn_scheme scheme)
{
    return scheme_table[(uint32_t)scheme < TN_SCHEME_COUNT ? scheme : TN_SCHEME_NONE].name;
}

tn_scheme tn_scheme_from_name(const char *name)
{
    for (tn_scheme scheme = 1; name && scheme < TN_SCHEME_COUNT; scheme++) {
        if (same_word(name, scheme_table[scheme].name)) {
            return scheme;
        }
    }
    error_set(TN_ERR_INVALID_ARGUMENT,
              "unknown scheme '%s'; expected one of" TN_SCHEME_TABLE(LISTED), name ? name : "");
    return TN_SCHEME_NONE;
}

static tn_status check_block(tn_scheme scheme, int64_t block)
{
    if (scheme == TN_SCHEME_NESTED && block != 16 && block != 32) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "expected a block of 16 or 32 elements for the scheme nested, got %" PRId64,
                    block);
    }
    return block >= 0 ? TN_OK
                      : fail(TN_ERR_INVALID_ARGUMENT,
                             "expected a block of 0 or more elements, got %" PRId64, block);
}

static tn_status check_bits(tn_scheme scheme, int32_t bits)
{
    const scheme_traits *traits = &scheme_table[scheme];
    if (tn_scheme_has_codes(scheme) && scheme != TN_SCHEME_NL4) {
        return bits >= 2 && bits <= 8
                   ? TN_OK
                   : fail(TN_ERR_INVALID_ARGUMENT, "expected 2 to 8 bits for the scheme %s, got %d",
                          traits->name, bits);
    }
    return bits == traits->bits
               ? TN_OK
               : fail(TN_ERR_INVALID_ARGUMENT, "expected %d bits for the scheme %s, got %d",
                      traits->bits, traits->name, bits);
}

static tn_status check_scale_dtype(tn_scheme scheme, tn_dtype dtype)
{
    const scheme_traits *traits = &scheme_table[scheme];
    bool may_be_wide = traits->scales == TN_F16;
    if (dtype == traits->scales || (may_be_wide && dtype == TN_F32)) {
        return TN_OK;
    }
    return fail(TN_ERR_DTYPE_MISMATCH, "expected scales of %s%s for the scheme %s, got %s",
                tn_dtype_name(traits->scales), may_be_wide ? " or f32" : "", traits->name,
                tn_dtype_name(dtype));
}

tn_status format_complete(tn_quantization *format)
{
    tn_scheme scheme = format->scheme;
    if (scheme == TN_SCHEME_NONE || (uint32_t)scheme >= TN_SCHEME_COUNT) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "expected one of the schemes" TN_SCHEME_TABLE(LISTED) ", got the number %d",
                    (int)scheme);
    }
    format->bits = format->bits ? format->bits : scheme_table[scheme].bits;
    format->scale_dtype = format->scale_dtype ? format->scale_dtype : scheme_table[scheme].scales;
    TRY(check_block(scheme, format->block));
    TRY(check_bits(scheme, format->bits));
    return check_scale_dtype(scheme, format->scale_dtype);
}

int64_t format_row_bytes(const tn_quantization *format, int64_t length)
{
    return tn_scheme_has_codes(format->scheme) ? tn_scheme_code_bytes(format->bits, length)
                                               : tn_scheme_row_bytes(format->bits, length);
}

static int64_t parts_of(int64_t length, int64_t part)
{
    return length / part + (length % part != 0);
}

int64_t format_row_scales(const tn_quantization *format, int64_t length)
{
    if (format->scheme == TN_SCHEME_NESTED) {
        return parts_of(length, TN_NESTED_GROUP) * TN_NESTED_RECORD_BYTES(format->block);
    }
    int64_t blocks = format->block ? parts_of(length, format->block) : 1;
    /* So many that they overflow are refused as a shape. */
    return format->scheme != TN_SCHEME_AFFINE ? blocks
           : blocks <= INT64_MAX / 2          ? 2 * blocks
                                              : INT64_MAX;
}

tn_attrs format_attrs(const tn_quantization *format, int64_t length)
{
    bool is_cut = format->block > length && format->scheme != TN_SCHEME_NESTED;
    return (tn_attrs){.size = sizeof(tn_attrs),
                      .scheme = format->scheme,
                      .block = is_cut ? length : format->block,
                      .bits = tn_scheme_has_codes(format->scheme) ? format->bits : 0};
}
