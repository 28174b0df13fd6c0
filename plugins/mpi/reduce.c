#include "reduce.h"

#include "../cpu/kernels/simd/half.h"

#include <math.h>
#include <string.h>

/* result = a OP b, where `result` may be `a`. */
typedef void combiner(void *result, const void *a, const void *b, size_t count);

#define COMBINER(name, type, formula)                                                              \
    static void name(void *result, const void *first, const void *second, size_t count)            \
    {                                                                                              \
        for (size_t i = 0; i < count; i++) {                                                       \
            type a = ((const type *)first)[i], b = ((const type *)second)[i];                      \
            ((type *)result)[i] = (type)(formula);                                                 \
        }                                                                                          \
    }

/* Signed ints use the sum and the product of unsigned ones, which wrap around. */
#define ARITHMETIC(name, type)                                                                     \
    COMBINER(sum_##name, type, a + b)                                                              \
    COMBINER(product_##name, type, (a) * (b))
#define INT_ORDER(name, type)                                                                      \
    COMBINER(min_##name, type, b < a ? b : a)                                                      \
    COMBINER(max_##name, type, b > a ? b : a)
#define FLOAT_ORDER(name, type)                                                                    \
    COMBINER(min_##name, type, b < a || isnan(b) ? b : a)                                          \
    COMBINER(max_##name, type, b > a || isnan(b) ? b : a)

/* clang-format off */
ARITHMETIC(f32, float)    FLOAT_ORDER(f32, float)
ARITHMETIC(f64, double)   FLOAT_ORDER(f64, double)
ARITHMETIC(u8, uint8_t)   INT_ORDER(u8, uint8_t)   INT_ORDER(i8, int8_t)
ARITHMETIC(u32, uint32_t) INT_ORDER(u32, uint32_t) INT_ORDER(i32, int32_t)
ARITHMETIC(u64, uint64_t) INT_ORDER(u64, uint64_t) INT_ORDER(i64, int64_t)

#define COMBINERS(arithmetic, order) { \
    [TN_REDUCE_SUM] = sum_##arithmetic, [TN_REDUCE_PROD] = product_##arithmetic, \
    [TN_REDUCE_MIN] = min_##order, [TN_REDUCE_MAX] = max_##order}

static const struct {
    size_t bytes;
    combiner *combine[TN_REDUCE_MEAN];
} DTYPES[] = {
    [TN_F16] = {2, COMBINERS(f32, f32)}, [TN_BF16] = {2, COMBINERS(f32, f32)},
    [TN_F32] = {4, COMBINERS(f32, f32)}, [TN_F64] = {8, COMBINERS(f64, f64)},
    [TN_U8] = {1, COMBINERS(u8, u8)},    [TN_I8] = {1, COMBINERS(u8, i8)},
    [TN_U32] = {4, COMBINERS(u32, u32)}, [TN_I32] = {4, COMBINERS(u32, i32)},
    [TN_U64] = {8, COMBINERS(u64, u64)}, [TN_I64] = {8, COMBINERS(u64, i64)},
};
/* clang-format on */

size_t reduce_element_bytes(tn_dtype dtype, tn_reduce_op op)
{
    bool known = (size_t)dtype < sizeof DTYPES / sizeof *DTYPES && op >= TN_REDUCE_SUM &&
                 op < TN_REDUCE_MEAN;
    return known ? DTYPES[dtype].bytes : 0;
}

/* Halves are widened a tile at a time. A tile is a whole number of vectors. */
enum { TILE = 256, TILE_STEP = VECTOR_BYTES / sizeof(float) };

static void widen(tn_dtype dtype, float *to, const uint16_t *from, size_t count)
{
    uint16_t padded[TILE] = {0};
    memcpy(padded, from, count * sizeof *from);
    for (size_t i = 0; i < count; i += TILE_STEP) {
        vf32_store(to + i,
                   dtype == TN_F16 ? vf32_load_f16(padded + i) : vf32_load_bf16(padded + i));
    }
}

static void narrow(tn_dtype dtype, uint16_t *to, const float *from, size_t count)
{
    uint16_t padded[TILE];
    for (size_t i = 0; i < count; i += TILE_STEP) {
        if (dtype == TN_F16) {
            vf32_store_f16(padded + i, vf32_load(from + i));
        } else {
            vf32_store_bf16(padded + i, vf32_load(from + i));
        }
    }
    memcpy(to, padded, count * sizeof *to);
}

static void reduce_halves(tn_dtype dtype, combiner *combine, uint16_t *result,
                          const void *const *terms, int term_count, size_t count)
{
    for (size_t start = 0; start < count; start += TILE) {
        size_t length = count - start < TILE ? count - start : TILE;
        float total[TILE], term[TILE];
        widen(dtype, total, (const uint16_t *)terms[0] + start, length);
        for (int i = 1; i < term_count; i++) {
            widen(dtype, term, (const uint16_t *)terms[i] + start, length);
            combine(total, total, term, length);
        }
        narrow(dtype, result + start, total, length);
    }
}

void reduce(tn_dtype dtype, tn_reduce_op op, void *result, const void *const *terms, int term_count,
            size_t bytes)
{
    combiner *combine = DTYPES[dtype].combine[op];
    size_t count = bytes / DTYPES[dtype].bytes;
    if (term_count == 1) {
        memcpy(result, terms[0], bytes);
    } else if (dtype == TN_F16 || dtype == TN_BF16) {
        reduce_halves(dtype, combine, result, terms, term_count, count);
    } else {
        for (int i = 1; i < term_count; i++) {
            combine(result, i == 1 ? terms[0] : result, terms[i], count);
        }
    }
}
