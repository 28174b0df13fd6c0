/* GroupedMatMul, which multiplies each token by the weights that it selects. */
#include "ops/checks.h"

enum { TOKENS, WEIGHTS, GROUPS, BIAS };

/* Up to so many multiplications, working out every group costs less than waiting for the indices.
 */
#define SMALL_PRODUCT 0x1p22

/* Both ways take weights [groups, inner, columns], and give [tokens, selections, columns]. */
static tn_tensor *from_every_group(node_call *call, const tn_tensor *weights, tn_shape shape)
{
    tn_tensor *groups = bounded_input(call, GROUPS, "group_indices", tn_tensor_dim(weights, 0) - 1);
    tn_tensor *all = tn_transpose(tn_matmul(input(call, TOKENS), weights), 0, 1);
    return tn_gather(all, tn_broadcast_to(tn_unsqueeze(groups, TN_AXES(2)), shape), 1);
}

/* Sorts the selections by group, and makes one product for each group that has any. */
static tn_status from_chosen_groups(node_call *call, const tn_tensor *weights, tn_shape shape,
                                    tn_tensor **y)
{
    int64_t *groups = NULL, count = 0, group_count = tn_tensor_dim(weights, 0);
    TRY(read_ints(call, GROUPS, &groups, &count));
    int64_t *ends = call_memory(call, (size_t)group_count + 1, sizeof(int64_t));
    int64_t *tokens = call_memory(call, (size_t)count, 2 * sizeof(int64_t));
    const tn_tensor **parts = call_memory(call, (size_t)count, sizeof(void *));
    TRY(ends && tokens && parts ? TN_OK : failed());
    for (int64_t i = 0; i < count; i++) {
        if (groups[i] < 0 || groups[i] >= group_count) {
            return fail(TN_ERR_INDEX,
                        "group_indices holds %" PRId64 ", but there are %" PRId64 " groups",
                        groups[i], group_count);
        }
        ends[groups[i] + 1]++;
    }
    for (int64_t group = 1; group < group_count; group++) {
        ends[group] += ends[group - 1];
    }
    int64_t *places = tokens + count;
    for (int64_t i = 0; i < count; i++) {
        places[i] = ends[groups[i]]++;
        tokens[places[i]] = i / shape.dims[1];
    }
    tn_tensor *rows =
        tn_take(input(call, TOKENS), tensor_of_ints(call, tokens, TN_SHAPE(count)), 0);
    int32_t part_count = 0;
    for (int64_t group = 0, start = 0; group < group_count; start = ends[group++]) {
        if (ends[group] > start) {
            tn_tensor *weight = tn_squeeze(tn_slice(weights, 0, group, group + 1, 1), TN_AXES(0));
            parts[part_count++] = tn_matmul(tn_slice(rows, 0, start, ends[group], 1), weight);
        }
    }
    tn_tensor *order = tensor_of_ints(call, places, TN_SHAPE(shape.dims[0], shape.dims[1]));
    *y = tn_take(tn_concat(parts, part_count, 0), order, 0);
    return TN_OK;
}

static tn_status map_grouped_matmul(node_call *call)
{
    TRY(expect_rank(call, WEIGHTS, "weights", 3));
    TRY(expect_rank(call, GROUPS, "group_indices", 2));
    TRY(expect_kind(call, GROUPS, "group_indices", TN_KIND_INT));
    const tn_tensor *weights = input(call, WEIGHTS);
    weights = int_attribute(call, "transB", 0) ? tn_transpose(weights, 1, 2) : weights;
    TRY(weights ? TN_OK : failed());
    tn_shape stack = tn_tensor_shape(weights), shape = input_shape(call, GROUPS);
    TRY(expect_shape(call, TOKENS, "input", TN_SHAPE(shape.dims[0], stack.dims[1])));
    TRY(expect_shape(call, BIAS, "bias", TN_SHAPE(stack.dims[0], stack.dims[2])));
    shape.dims[shape.rank++] = stack.dims[2];
    tn_tensor *y = NULL;
    if (tn_tensor_count(input(call, GROUPS)) == 0 || stack.dims[1] == 0 || stack.dims[2] == 0) {
        y = filled(call, shape, TN_FLOAT(0), tn_tensor_dtype(weights));
    } else if (stack.dims[0] <= shape.dims[1] ||
               (double)tn_tensor_count(weights) * (double)shape.dims[0] <= SMALL_PRODUCT) {
        y = from_every_group(call, weights, shape);
    } else {
        TRY(from_chosen_groups(call, weights, shape, &y));
    }
    if (y && has_input(call, BIAS)) {
        y = tn_add(y, tn_take(input(call, BIAS), input(call, GROUPS), 0));
    }
    return give(call, 0, y);
}

const op_mapping grouped_matmul_mappings[] = {
    {"GroupedMatMul", map_grouped_matmul, INPUTS(3, 4), ATTRIBUTES(INT("transB"))},
    {0},
};
