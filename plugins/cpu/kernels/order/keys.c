#include "keys.h"

#include <string.h>

#include "kernels/types.h"

/* The bits of infinity, or 0 for a dtype that is no float. */
static int64_t infinity_of(tn_dtype dtype)
{
    static const int64_t bits[TN_DTYPE_COUNT] = {[TN_F64] = 0x7ff0000000000000,
                                                 [TN_F32] = 0x7f800000,
                                                 [TN_F16] = 0x7c00,
                                                 [TN_BF16] = 0x7f80};
    return bits[dtype];
}

/* An int's key is its bits with these flipped, read as signed. A float's key is its magnitude with
 * its sign, flipped likewise. */
static int64_t flipped_bits(ordering by)
{
    const bool is_unsigned = cpu_dtype_in(by.dtype, TN_DTYPES_UNSIGNED);
    const uint64_t top = UINT64_MAX << (8 * cpu_dtype_size(by.dtype) - 1);
    return (int64_t)((is_unsigned ? top : 0) ^ (by.descending ? UINT64_MAX : 0));
}

#define BITS 8
#define ELEMENT i8
#define KEY i32
#include "codec_template.h"

#define BITS 16
#define ELEMENT i16
#define KEY i32
#include "codec_template.h"

#define BITS 32
#define ELEMENT i32
#define KEY i32
#include "codec_template.h"

#define BITS 64
#define ELEMENT i64
#define KEY i64
#include "codec_template.h"

static const struct {
    bool (*encode)(void *to, const void *from, int64_t count, ordering by);
    void (*decode)(void *to, const void *from, int64_t count, ordering by);
} codecs[] = {[1] = {encode_8, decode_8},
              [2] = {encode_16, decode_16},
              [4] = {encode_32, decode_32},
              [8] = {encode_64, decode_64}};

bool keys_encode(void *keys, const void *elements, int64_t count, ordering by)
{
    return codecs[cpu_dtype_size(by.dtype)].encode(keys, elements, count, by);
}

void keys_decode(void *elements, const void *keys, int64_t count, ordering by)
{
    codecs[cpu_dtype_size(by.dtype)].decode(elements, keys, count, by);
}

enum { ZERO, NOT_A_NUMBER, OTHER };

static int class_of(const char *element, tn_dtype dtype)
{
    const int64_t size = cpu_dtype_size(dtype);
    const int64_t magnitude = size == 2   ? *(const int16_t *)element & INT16_MAX
                              : size == 4 ? *(const int32_t *)element & INT32_MAX
                                          : *(const int64_t *)element & INT64_MAX;
    return magnitude == 0 ? ZERO : magnitude > infinity_of(dtype) ? NOT_A_NUMBER : OTHER;
}

void keys_restore(void *sorted, const void *original, int64_t count, tn_dtype dtype)
{
    const int64_t size = cpu_dtype_size(dtype);
    char *next[] = {[ZERO] = sorted, [NOT_A_NUMBER] = sorted};
    for (const char *from = original; count > 0; count--, from += size) {
        const int class = class_of(from, dtype);
        if (class != OTHER) {
            while (class_of(next[class], dtype) != class) {
                next[class] += size;
            }
            memcpy(next[class], from, (size_t)size);
            next[class] += size;
        }
    }
}
