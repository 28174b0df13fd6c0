/* Unique and Compress. The shapes of their results depend on values, so they choose the slices on
 * the host, and then take them on the device. */
#include "ops/checks.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Without the attribute `axis`, these ops work on their input's elements in a row. */
static tn_status read_sliced(node_call *call, const tn_tensor **x, int *axis)
{
    if (find_attribute(call, "axis")) {
        return axis_attribute(call, "axis", 0, rank_of(*x), axis);
    }
    *axis = 0;
    *x = tn_reshape(*x, TN_SHAPE(tn_tensor_count(*x)));
    return *x ? TN_OK : failed();
}

static tn_status map_compress(node_call *call)
{
    const tn_tensor *x = input(call, 0);
    int axis = 0;
    TRY(expect_rank(call, 1, "condition", 1));
    TRY(read_sliced(call, &x, &axis));
    int64_t *places = NULL, count = 0, kept = 0;
    TRY(read_ints(call, 1, &places, &count));
    for (int64_t i = 0; i < count; i++) {
        if (places[i]) {
            places[kept++] = i;
        }
    }
    if (kept > 0 && places[kept - 1] >= tn_tensor_dim(x, axis)) {
        return fail(TN_ERR_INDEX, "condition selects slice %" PRId64 ", but there are %" PRId64,
                    places[kept - 1], tn_tensor_dim(x, axis));
    }
    return give(call, 0, tn_take(x, tensor_of_ints(call, places, TN_SHAPE(kept)), axis));
}

/* An int that orders as the float does. Both zeros are one value, and so are all NaNs, the last. */
static int64_t key_of(double value)
{
    double magnitude = fabs(value);
    int64_t bits = 0;
    memcpy(&bits, &magnitude, sizeof bits);
    return isnan(value) ? INT64_MAX : value < 0 ? -bits : bits;
}

/* The input's elements, as ints in the same order. */
static tn_status read_keys(node_call *call, int64_t **keys)
{
    int64_t count = 0;
    if (tn_tensor_kind(input(call, 0)) != TN_KIND_FLOAT) {
        TRY(read_ints(call, 0, keys, &count));
        for (int64_t i = 0; i < count && input_type(call, 0) == ONNX_U64; i++) {
            (*keys)[i] ^= INT64_MIN;
        }
        return TN_OK;
    }
    double *values = NULL;
    TRY(read_doubles(call, 0, &values, &count));
    *keys = call_memory(call, (size_t)count, sizeof(int64_t));
    TRY(*keys ? TN_OK : failed());
    for (int64_t i = 0; i < count; i++) {
        (*keys)[i] = key_of(values[i]);
    }
    return TN_OK;
}

/* The keys, as [outer, length, inner]. */
typedef struct key_block {
    int64_t *keys;
    int64_t outer, length, inner;
} key_block;

typedef struct slice {
    const key_block *block;
    int64_t index;
} slice;

static int compare_keys(const slice *a, const slice *b)
{
    const key_block *block = a->block;
    for (int64_t i = 0; i < block->outer && block->inner; i++) {
        const int64_t *left = block->keys + (i * block->length + a->index) * block->inner;
        const int64_t *right = block->keys + (i * block->length + b->index) * block->inner;
        for (int64_t j = 0; j < block->inner; j++) {
            if (left[j] != right[j]) {
                return left[j] < right[j] ? -1 : 1;
            }
        }
    }
    return 0;
}

static int compare_slices(const void *left, const void *right)
{
    const slice *a = left, *b = right;
    int order = compare_keys(a, b);
    return order ? order : (a->index > b->index) - (a->index < b->index);
}

static tn_status map_unique(node_call *call)
{
    const tn_tensor *x = input(call, 0);
    int axis = 0;
    TRY(read_sliced(call, &x, &axis));
    tn_shape shape = tn_tensor_shape(x);
    int64_t length = shape.dims[axis];
    key_block block = {NULL, dims_product(shape, 0, axis), length,
                       dims_product(shape, axis + 1, shape.rank)};
    TRY(read_keys(call, &block.keys));
    slice *slices = call_memory(call, (size_t)length, sizeof(slice));
    int64_t *lists = slices ? call_memory(call, (size_t)length, 4 * sizeof(int64_t)) : NULL;
    TRY(lists ? TN_OK : failed());
    int64_t *firsts = lists, *groups = lists + length, *counts = lists + 2 * length;
    int64_t *leaders = lists + 3 * length; /* for each slice, the first that equals it */
    for (int64_t i = 0; i < length; i++) {
        slices[i] = (slice){&block, i};
    }
    qsort(slices, (size_t)length, sizeof(slice), compare_slices);
    for (int64_t i = 0; i < length; i++) {
        bool repeats = i > 0 && compare_keys(&slices[i - 1], &slices[i]) == 0;
        leaders[slices[i].index] = repeats ? leaders[slices[i - 1].index] : slices[i].index;
    }
    bool sorted = int_attribute(call, "sorted", 1);
    int64_t count = 0;
    for (int64_t i = 0; i < length; i++) {
        int64_t index = sorted ? slices[i].index : i;
        if (leaders[index] == index) {
            firsts[count] = index;
            groups[index] = count++;
        }
        groups[index] = groups[leaders[index]];
        counts[groups[index]]++;
    }
    tn_tensor *indices = tensor_of_ints(call, firsts, TN_SHAPE(count));
    TRY(give(call, 0, tn_take(x, indices, axis)));
    TRY(give(call, 1, indices));
    TRY(give(call, 2, tensor_of_ints(call, groups, TN_SHAPE(length))));
    return give(call, 3, tensor_of_ints(call, counts, TN_SHAPE(count)));
}

const op_mapping unique_mappings[] = {
    {"Compress", map_compress, INPUTS(2, 2), ATTRIBUTES(INT("axis"))},
    {"Unique", map_unique, INPUTS(1, 1), OUTPUTS(4), ATTRIBUTES(INT("axis"), INT("sorted"))},
    {0},
};
