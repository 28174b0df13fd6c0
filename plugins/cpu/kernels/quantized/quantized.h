/* A quantized matrix as a kernel gets it: dense rows of bytes, and dense rows of scales.
 *
 * In every scheme but mxfp8 a value is a small whole number, its *level*, which fits a signed byte.
 * An element is level * scale, or (level + centre) * scale + offset in a scheme with offsets. */
#ifndef CPU_QUANTIZED_H
#define CPU_QUANTIZED_H

#include <string.h>

#include "kernels/product/span.h"

typedef struct quantized {
    tn_scheme scheme;
    tn_dtype scale_dtype;
    int64_t bits, block, length; /* of a value, and the elements of a block and of a row */
    int64_t row_bytes, row_scales;
    uint8_t *bytes;
    void *scales;
} quantized;

static inline bool scheme_has_offsets(tn_scheme scheme)
{
    return scheme == TN_SCHEME_AFFINE || scheme == TN_SCHEME_NESTED;
}

static inline bool scheme_is_mx(tn_scheme scheme)
{
    return scheme == TN_SCHEME_MXFP8 || scheme == TN_SCHEME_MXFP6 || scheme == TN_SCHEME_MXFP4;
}

/* `parts` are the bytes and the scales, for rows of `length` elements. */
static inline quantized quantized_of(const tn_call *call, const tn_operand *const *parts,
                                     int64_t length)
{
#define SCHEME_BITS(id, name, number, bits, values, scales) [number] = (bits),
    static const uint8_t widths[TN_SCHEME_COUNT] = {TN_SCHEME_TABLE(SCHEME_BITS)};
#undef SCHEME_BITS
    const tn_scheme scheme = call->attrs->scheme;
    return (quantized){.scheme = scheme,
                       .scale_dtype = parts[1]->dtype,
                       .bits = tn_scheme_has_codes(scheme) ? call->attrs->bits : widths[scheme],
                       .block = call->attrs->block,
                       .length = length,
                       .row_bytes = parts[0]->dims[1],
                       .row_scales = parts[1]->dims[1],
                       .bytes = tn_operand_data(parts[0]),
                       .scales = tn_operand_data(parts[1])};
}

/* The dtype of a value that has a byte to itself, in a scheme without codes. */
static inline tn_dtype scheme_value_dtype(tn_scheme scheme)
{
#define SCHEME_VALUES(id, name, number, bits, values, scales) [number] = TN_##values,
    static const tn_dtype dtypes[TN_SCHEME_COUNT] = {TN_SCHEME_TABLE(SCHEME_VALUES)};
#undef SCHEME_VALUES
    return scheme_is_mx(scheme) ? dtypes[scheme] : TN_I8;
}

/* Where a row's plane of `width` bits starts. */
static inline int64_t plane_start(const quantized *q, int32_t width)
{
    return tn_scheme_code_bytes((int32_t)q->bits & -2 * width, q->length);
}

/* What makes any level an unsigned byte, and is at least the magnitude of each. */
static inline int32_t level_centre(const quantized *q)
{
    return q->scheme == TN_SCHEME_NL4     ? 128
           : q->scheme == TN_SCHEME_MXFP6 ? 64
           : q->scheme == TN_SCHEME_MXFP4 ? 16
                                          : 1 << (q->bits - 1);
}

/* The levels of mxfp4 count halves, and those of mxfp6 eighths. */
static inline float level_unit(tn_scheme scheme)
{
    return scheme == TN_SCHEME_MXFP4 ? 0.5F : scheme == TN_SCHEME_MXFP6 ? 0.125F : 1;
}

/* The quick products take a row in *granules* of 32 or 16 elements, each of which has one scale. */
static inline int64_t quantized_granule(const quantized *q)
{
    const bool is_one_block = q->block == q->length && q->scheme != TN_SCHEME_NESTED;
    return q->block % 32 == 0 || is_one_block ? 32 : 16;
}

static inline bool quantized_has_granules(const quantized *q)
{
    return quantized_granule(q) == 32 || q->block % 16 == 0;
}

/* Some rows, and the same stretch of each. */
typedef struct row_span {
    int64_t row, rows, first, count;
} row_span;

/* Floats that scales_widen may write past the end of what it is asked for. */
enum { SCALES_SPILL = 16 };

/* Writes a scale and, if the scheme has them, an offset for each `granule` elements, which divides
 * the block or lies in the only one. The span counts granules, and its rows follow each other in
 * the result. Each scale is multiplied by `unit`, a power of two. */
#define scales_widen CPU_PER_ISA(scales_widen)
void scales_widen(float *scales, float *offsets, const quantized *q, row_span span, int64_t granule,
                  float unit);

/* levels_unpack writes whole multiples of this many elements. */
enum { LEVELS_STEP = 128 };

/* Gives each level plus `lift` a byte of its own, in rows that are `stride` apart. The span starts
 * at a multiple of 8. What follows it is some level too. mxfp8 gives its own bytes. */
#define levels_unpack CPU_PER_ISA(levels_unpack)
void levels_unpack(int8_t *to, int64_t stride, const quantized *q, row_span span, int32_t lift);

/* Writes the span's elements densely, in a float dtype. */
#define quantized_read CPU_PER_ISA(quantized_read)
void quantized_read(void *to, tn_dtype dtype, const quantized *q, row_span span);

/* Asks for the values and the scales of some rows, which need not exist. */
static inline void quantized_fetch(const quantized *q, int64_t row, int64_t rows, bool values)
{
    const int64_t bytes = values ? q->row_bytes : q->row_scales * cpu_dtype_size(q->scale_dtype);
    const char *from = (const char *)(values ? q->bytes : q->scales) + row * bytes;
    for (int64_t at = 0; at < rows * bytes; at += 64) {
        __builtin_prefetch(from + at, 0, 2);
    }
}

#endif
