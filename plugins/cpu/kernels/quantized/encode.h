/* The rules of <tenon/scheme.h>, by which quantize chooses scales and values. */
#ifndef CPU_ENCODE_H
#define CPU_ENCODE_H

#include "quantized.h"

/* The least and the greatest of some floats, as ints that are ordered as the floats are. A NaN is
 * beyond the infinity of its sign. */
typedef struct key_range {
    int32_t low, high;
} key_range;

static inline key_range range_of(const float *x, int64_t count)
{
    int32_t low = INT32_MAX, high = INT32_MIN;
    for (int64_t i = 0; i < count; i++) {
        const int32_t bits = ((const int32_t *)x)[i], key = bits ^ (bits >> 31 & INT32_MAX);
        low = key < low ? key : low;
        high = key > high ? key : high;
    }
    return (key_range){low, high};
}

/* Encodes `count` elements of a row, from the start of a block or of a nested record. It writes
 * their scales, and gives each value a byte of its own. x is overwritten.
 *
 * `whole` is the range of a tensor that has a single scale, which only its first element writes. */
#define encode_segment CPU_PER_ISA(encode_segment)
void encode_segment(uint8_t *codes, float *x, const quantized *q, int64_t row, int64_t first,
                    int64_t count, key_range whole);

#endif
