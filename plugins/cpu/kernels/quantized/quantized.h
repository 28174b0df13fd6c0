/* A quantized matrix as a kernel gets it: dense rows of bytes, and dense rows of scales. */
#ifndef CPU_QUANTIZED_H
#define CPU_QUANTIZED_H

#include <string.h>

#include "kernels/product/span.h"

typedef struct quantized {
    tn_scheme scheme;
    int64_t block, row_bytes, row_scales;
    uint8_t *bytes;
    void *scales;
} quantized;

/* `parts` are the bytes and the scales. */
static inline quantized quantized_of(const tn_call *call, const tn_operand *const *parts)
{
    return (quantized){call->attrs->scheme, call->attrs->block,        parts[0]->dims[1],
                       parts[1]->dims[1],   tn_operand_data(parts[0]), tn_operand_data(parts[1])};
}

CPU_INLINE int64_t scheme_bits(tn_scheme scheme)
{
#define SCHEME_BITS(id, name, number, bits, values, scales) [number] = (bits),
    static const uint8_t widths[TN_SCHEME_COUNT] = {TN_SCHEME_TABLE(SCHEME_BITS)};
#undef SCHEME_BITS
    return widths[scheme];
}

CPU_INLINE bool scheme_is_mx(tn_scheme scheme)
{
    return scheme != TN_SCHEME_Q8 && scheme != TN_SCHEME_Q4;
}

/* The dtype of a value that has a byte to itself. */
static inline tn_dtype scheme_code_dtype(tn_scheme scheme)
{
#define SCHEME_VALUES(id, name, number, bits, values, scales) [number] = TN_##values,
    static const tn_dtype dtypes[TN_SCHEME_COUNT] = {TN_SCHEME_TABLE(SCHEME_VALUES)};
#undef SCHEME_VALUES
    return scheme_is_mx(scheme) ? dtypes[scheme] : TN_I8;
}

CPU_INLINE float scale_at(tn_scheme scheme, const void *scales, int64_t index)
{
    if (!scheme_is_mx(scheme)) {
        return ((const float *)scales)[index];
    }
    /* Code 0 is a subnormal f32 and code 255 is NaN; both have the top bit of the fraction. */
    const uint32_t code = ((const uint8_t *)scales)[index];
    const uint32_t bits = code << 23 | (uint32_t)((uint8_t)(code + 1) < 2) << 22;
    float scale;
    memcpy(&scale, &bits, sizeof scale);
    return scale;
}

/* Writes `count` elements of a row from number `first` on, in a float dtype. */
#define quantized_read CPU_PER_ISA(quantized_read)
void quantized_read(void *to, tn_dtype dtype, const quantized *q, int64_t row, int64_t first,
                    int64_t count);

/* linear or matmul for a few rows, without expanding the weight. It may decline, also after
 * writing. */
#define multiply_few_rows CPU_PER_ISA(multiply_few_rows)
tn_status multiply_few_rows(const tn_call *call, const quantized *weight, const char *bias);

#endif
