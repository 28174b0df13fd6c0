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
 */
#ifndef TENON_SCHEME_H
#define TENON_SCHEME_H

#include <tenon/dtype.h>

TN_BEGIN_DECLS

/* X(ID, name, number, bits of a value, dtype of the values, dtype of the scales)
 *
 * There is no 4-bit int dtype, so q4's values are seen as bytes that hold two each. */
#define TN_SCHEME_TABLE(X)                                                                         \
    X(Q8, q8, 1, 8, I8, F32)                                                                       \
    X(Q4, q4, 2, 4, U8, F32)                                                                       \
    X(MXFP8, mxfp8, 3, 8, F8E4M3, F8E8M0)                                                          \
    X(MXFP6, mxfp6, 4, 6, F6E2M3, F8E8M0)                                                          \
    X(MXFP4, mxfp4, 5, 4, F4E2M1, F8E8M0)

#define TN_SCHEME_ENUM_(id, name, number, bits, values, scales) TN_SCHEME_##id = (number),
typedef enum tn_scheme { TN_SCHEME_NONE = 0, TN_SCHEME_TABLE(TN_SCHEME_ENUM_) } tn_scheme;
#undef TN_SCHEME_ENUM_

/* One more than the highest scheme number in this release. */
#define TN_SCHEME_COUNT 6

#define TN_DEFAULT_BLOCK 32

/* The bytes of a row of `length` values that are `bits` wide. Four 6-bit values fill three. */
static inline int64_t tn_scheme_row_bytes(int32_t bits, int64_t length)
{
    int64_t group = bits == 6 ? 4 : 8 / bits;
    return (length / group + (length % group != 0)) * (group * bits / 8);
}

TN_END_DECLS
#endif
