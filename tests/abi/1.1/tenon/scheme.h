/* Quantization schemes, and how their values are stored.
 *
 * A quantized tensor is rows along its quantized axis. Each row's values are packed, low bits
 * first, from a byte boundary, and padded with zeros to tn_scheme_row_bytes. Each block of a row
 * has a scale, and the last block may be short. An element is value * scale, computed in f32.
 *
 * With m the largest magnitude in a block, after conversion to f32:
 *
 *   q8, q4   scale = m / 127 or m / 7; value = x / scale, rounded to even and clamped to that
 *            range, in two's complement; 0 if the scale is 0
 *   mx       scale = 2^(floor(log2 m) - e), but at least 2^-127, where e is 8 for mxfp8 and 2 for
 *            mxfp6 and mxfp4; value = x / scale, rounded as a saturating cast does
 *
 * A block with a NaN or an infinity has a NaN scale and zero values, so all of it reads as NaN.
 *
 * The schemes from TN_SCHEME_CENTERED on came with minor 1 of the ABI, and a kernel for an earlier
 * one never sees them. Each value is an unsigned *code* of b bits, where b is from 2 to 8:
 *
 *              an element is                 a row's scales are
 *   centered   (code - 2^(b-1)) * scale      one f16 or f32 for each block
 *   affine     code * scale + offset         two for each block: the scale, then the offset
 *   nested     code * scale + offset         bytes: a record for each 256 elements
 *   nl4        TN_NL4_LEVELS[code] * scale   one f16 or f32 for each block; b is 4
 *
 * The product is rounded before the offset is added. A nested record holds two f32 steps, one for
 * scales and one for offsets, then an i8 for the scale of each of its blocks, then an i8 for the
 * offset of each. A scale or an offset is its i8 times its step. Blocks have 16 or 32 elements, and
 * the last record is padded with zeros.
 *
 * Codes are cut into *planes* of 8, 4, 2 or 1 bits, by the binary digits of b. The widest plane has
 * the low bits, so 5-bit codes are a plane with bits 0 to 3 and a plane with bit 4. A row holds its
 * planes one after another, the widest first, and each is packed and padded like a row of its own.
 *
 * tn_quantize makes them as follows, with `low` and `high` the least and the greatest element of a
 * block, and `far` the one of those two with the larger magnitude, or `low` in a tie:
 *
 *   centered   scale = far / -2^(b-1)
 *   affine     scale = (high - low) / (2^b - 1); offset = low
 *   nested     as affine. A step is the largest magnitude among the record's scales, or offsets,
 *              over 127, and each i8 is rounded to even.
 *   nl4        scale = far / -127
 *
 * Each code is then the nearest one under the scale and offset as they were stored. A tie goes to
 * the even code, or in nl4 to the lower one. If the scale is 0, the code is the one for x = offset
 * under a scale of 1. A scale or an offset that overflows its dtype counts as a NaN in the block,
 * and in nested such a block makes all of its record NaN.
 */
#ifndef TENON_SCHEME_H
#define TENON_SCHEME_H

#include <tenon/dtype.h>

TN_BEGIN_DECLS

/* X(ID, name, number, bits of a value, dtype of the values, dtype of the scales)
 *
 * There are no narrow int dtypes, so such values are seen as the bytes that hold them. Where a
 * scheme allows several widths or dtypes of scales, the table has the default. */
#define TN_SCHEME_TABLE(X)                                                                         \
    X(Q8, q8, 1, 8, I8, F32)                                                                       \
    X(Q4, q4, 2, 4, U8, F32)                                                                       \
    X(MXFP8, mxfp8, 3, 8, F8E4M3, F8E8M0)                                                          \
    X(MXFP6, mxfp6, 4, 6, F6E2M3, F8E8M0)                                                          \
    X(MXFP4, mxfp4, 5, 4, F4E2M1, F8E8M0)                                                          \
    X(CENTERED, centered, 6, 4, U8, F16)                                                           \
    X(AFFINE, affine, 7, 4, U8, F16)                                                               \
    X(NESTED, nested, 8, 4, U8, U8)                                                                \
    X(NL4, nl4, 9, 4, U8, F16)

#define TN_SCHEME_ENUM_(id, name, number, bits, values, scales) TN_SCHEME_##id = (number),
typedef enum tn_scheme { TN_SCHEME_NONE = 0, TN_SCHEME_TABLE(TN_SCHEME_ENUM_) } tn_scheme;
#undef TN_SCHEME_ENUM_

/* One more than the highest scheme number in this release. */
#define TN_SCHEME_COUNT 10

#define TN_DEFAULT_BLOCK 32

/* The bytes of a row of `length` values that are `bits` wide. Four 6-bit values fill three. */
static inline int64_t tn_scheme_row_bytes(int32_t bits, int64_t length)
{
    int64_t group = bits == 6 ? 4 : 8 / bits;
    return (length / group + (length % group != 0)) * (group * bits / 8);
}

/* The same for a row of codes, which is cut into planes. */
static inline int64_t tn_scheme_code_bytes(int32_t bits, int64_t length)
{
    int64_t bytes = 0;
    for (int32_t plane = 8; plane > 0; plane /= 2) {
        bytes += bits & plane ? tn_scheme_row_bytes(plane, length) : 0;
    }
    return bytes;
}

/* Whether a scheme's values are such codes. Each of the others has a single width. */
static inline bool tn_scheme_has_codes(tn_scheme scheme)
{
    return scheme >= TN_SCHEME_CENTERED;
}

/* The elements that share a nested record, and its size. */
#define TN_NESTED_GROUP 256
#define TN_NESTED_RECORD_BYTES(block) (8 + 2 * (TN_NESTED_GROUP / (block)))

/* The levels are closer together near zero, where most weights lie. */
#define TN_NL4_LEVELS -127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113

TN_END_DECLS
#endif
