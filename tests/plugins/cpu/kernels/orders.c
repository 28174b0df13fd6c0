/* sort, argsort and topk against a stable comparison sort, bit for bit. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "samples.h"

typedef struct entry {
    double value;  /* for floats */
    uint64_t rank; /* for ints, which a double cannot tell apart */
    int64_t index, direction;
} entry;

typedef enum pattern {
    ANY_BITS,
    FEW_VALUES,
    SPECIALS,
    RISING,
    FALLING,
    CLUSTERS,
    PATTERNS
} pattern;

static int compare(const void *first, const void *second)
{
    const entry *a = first, *b = second;
    int order =
        (a->value > b->value) - (a->value < b->value) + !!isnan(a->value) - !!isnan(b->value);
    order += (a->rank > b->rank) - (a->rank < b->rank);
    return order != 0 ? order * (int)a->direction : (a->index > b->index) - (a->index < b->index);
}

static uint64_t draw_bits(pattern kind, int bits, int64_t position)
{
    const uint64_t sign = (uint64_t)1 << (bits - 1), ones = UINT64_MAX >> (64 - bits);
    /* As floats: both zeros, three NaNs, and the least subnormals. As ints: both ends. */
    const uint64_t specials[] = {0, sign, ones, ones - 1, sign - 1, 1, sign + 1};
    const uint64_t any =
        (uint64_t)draw_int(0, UINT32_MAX) << 32 | (uint64_t)draw_int(0, UINT32_MAX);
    switch (kind) {
    case FEW_VALUES:
        return any % 3;
    case SPECIALS:
        return specials[any % COUNT_OF(specials)];
    case RISING:
        return (uint64_t)position;
    case FALLING:
        return sign - 1 - (uint64_t)position;
    case CLUSTERS:
        return any & (sign | sign >> 2 | 0x3f);
    default:
        return any;
    }
}

static tn_tensor *draw_tensor(tn_dtype dtype, tn_shape shape, pattern kind)
{
    const int64_t count = shape.dims[0] * shape.dims[1] * shape.dims[2];
    const size_t size = tn_dtype_bytes(dtype, 1);
    char *bytes = (char *)new_zeros(count);
    for (int64_t i = 0; i < count; i++) {
        const uint64_t bits =
            draw_bits(kind, tn_dtype_bits(dtype), i) & (dtype == TN_BOOL ? 1 : UINT64_MAX);
        memcpy(bytes + i * size, &bits, size);
    }
    return tn_from_bytes(bytes, count * size, shape, TN_OPTIONS(.dtype = dtype));
}

/* The indices that order axis 1 of x. */
static int64_t *plain_order(const tn_tensor *x, bool descending)
{
    const tn_dtype dtype = tn_tensor_dtype(x);
    const bool is_float = tn_dtype_kind(dtype) == TN_KIND_FLOAT;
    const int64_t count = tn_tensor_count(x), length = tn_tensor_dim(x, 1),
                  inner = tn_tensor_dim(x, 2);
    const double *values = values_of(x);
    const uint64_t *words = bytes_of(tn_cast(x, TN_U64));
    const uint64_t bias = tn_dtype_is_signed(dtype) ? (uint64_t)1 << 63 : 0;
    int64_t *order = (int64_t *)new_zeros(count);
    entry *line = (entry *)new_zeros(4 * length);
    for (int64_t l = 0; l < count / length; l++) {
        const int64_t first = l / inner * length * inner + l % inner;
        for (int64_t i = 0, at = first; i < length; i++, at += inner) {
            line[i] = (entry){is_float ? values[at] : 0, is_float ? 0 : words[at] ^ bias, i,
                              descending ? -1 : 1};
        }
        qsort(line, (size_t)length, sizeof *line, compare);
        for (int64_t i = 0; i < length; i++) {
            order[first + i * inner] = line[i].index;
        }
    }
    return order;
}

static void assert_same_bits(const tn_tensor *got, const tn_tensor *expected)
{
    require(got && expected && tn_tensor_bytes(got) == tn_tensor_bytes(expected));
    require(memcmp(bytes_of(got), bytes_of(expected), tn_tensor_bytes(got)) == 0);
}

static void check(tn_dtype dtype, tn_shape shape, pattern kind)
{
    const bool descending = draw_int(0, 1);
    tn_tensor *x = draw_tensor(dtype, shape, kind);
    tn_tensor *order = tn_from_bytes(plain_order(x, descending), (size_t)tn_tensor_count(x) * 8,
                                     shape, TN_OPTIONS(.dtype = TN_I64));
    tn_tensor *sorted = tn_gather(x, order, 1);
    assert_same_bits(tn_argsort(x, 1, descending), order);
    assert_same_bits(tn_sort(x, 1, descending), sorted);
    const int64_t counts[] = {1, draw_int(1, 1 + shape.dims[1] / 8), draw_int(1, shape.dims[1])};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        tn_tensor *indices = NULL, *values = tn_topk(x, counts[i], 1, descending, &indices);
        assert_same_bits(values, tn_slice(sorted, 1, 0, counts[i], 1));
        assert_same_bits(indices, tn_slice(order, 1, 0, counts[i], 1));
    }
    forget_samples();
}

TEST(every_length_around_the_network_is_ordered)
{
    for (int64_t length = 1; length <= 300; length++) {
        check(TN_F32, TN_SHAPE(2, length, 1), ANY_BITS);
        check(TN_I64, TN_SHAPE(2, length, 1), (pattern)(length % PATTERNS));
    }
}

TEST(every_dtype_and_pattern_is_ordered_stably)
{
    for (size_t i = 0; i <= COUNT_OF(numeric_dtypes); i++) {
        const tn_dtype dtype = i < COUNT_OF(numeric_dtypes) ? numeric_dtypes[i] : TN_BOOL;
        for (pattern kind = ANY_BITS; kind < PATTERNS; kind++) {
            check(dtype, TN_SHAPE(2, draw_int(300, 1500), 1), kind);
            check(dtype, TN_SHAPE(2, draw_int(1, 90), 19), kind);
        }
    }
}

TEST(one_long_line_is_ordered_by_all_threads)
{
    for (pattern kind = ANY_BITS; kind < PATTERNS; kind++) {
        check(TN_F32, TN_SHAPE(1, 40001, 1), kind);
        check(kind % 2 ? TN_F64 : TN_BF16, TN_SHAPE(1, 17000, 2), kind);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(every_length_around_the_network_is_ordered),
        SAMPLE_TEST(every_dtype_and_pattern_is_ordered_stably),
        SAMPLE_TEST(one_long_line_is_ordered_by_all_threads),
    };
    return RUN_ON_EACH_ISA(tests);
}
