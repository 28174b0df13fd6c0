#include "ops/sequence/rotary.h"
#include "ops/checks.h"
#include "ops/sequence/heads.h"

/* The cosines or the sines of each token, as [batch, 1, length, pairs]. */
static tn_tensor *angles_of(const tn_tensor *table, const tn_tensor *positions, tn_shape shape)
{
    table = positions == TN_NO_TENSOR ? table : tn_take(table, positions, 0);
    return tn_unsqueeze(tn_broadcast_to(widened(table), shape), TN_AXES(1));
}

tn_tensor *rotate_pairs(const tn_tensor *x, const rotation *by)
{
    if (!x || !by->cosines || !by->sines || !by->positions) {
        return NULL;
    }
    tn_shape shape = tn_tensor_shape(x);
    int32_t rank = by->positions == TN_NO_TENSOR ? 3 : 2;
    int64_t size = shape.dims[3],
            pairs = rank_of(by->cosines) == rank ? tn_tensor_dim(by->cosines, -1) : 0;
    if (pairs < 1 || pairs > size / 2 ||
        tn_tensor_check_shape(by->sines, tn_tensor_shape(by->cosines)) != TN_OK) {
        tn_set_error(
            TN_ERR_SHAPE,
            "cos_cache and sin_cache must have one shape, of rank %d, with from 1 to %" PRId64
            " angles",
            rank, size / 2);
        return NULL;
    }
    tn_shape tokens = TN_SHAPE(shape.dims[0], shape.dims[2], pairs);
    tn_tensor *c = angles_of(by->cosines, by->positions, tokens);
    tn_tensor *s = angles_of(by->sines, by->positions, tokens);
    int64_t turned = 2 * pairs, step = by->interleaved ? 2 : 1;
    tn_tensor *wide = widened(x);
    tn_tensor *first = tn_slice(wide, 3, 0, step * pairs, step);
    tn_tensor *second = tn_slice(wide, 3, by->interleaved ? 1 : pairs, turned, step);
    const tn_tensor *parts[] = {tn_sub(tn_mul(c, first), tn_mul(s, second)),
                                tn_add(tn_mul(s, first), tn_mul(c, second))};
    shape.dims[3] = turned;
    tn_tensor *y = tn_reshape(tn_stack(parts, 2, by->interleaved ? 4 : 3), shape);
    y = as_dtype(y, tn_tensor_dtype(x));
    return turned == size
               ? y
               : tn_concat((const tn_tensor *[]){y, tn_slice(x, 3, turned, size, 1)}, 2, 3);
}

static tn_status give_rotated(node_call *call, const rotation *by, int64_t heads)
{
    const tn_tensor *x = input(call, 0);
    bool merged = rank_of(x) != 4;
    x = merged ? split_heads(x, "X", heads) : x;
    tn_tensor *y = rotate_pairs(x, by);
    TRY(y ? TN_OK : failed());
    int64_t turned = int_attribute(call, "rotary_embedding_dim", 0);
    turned = turned ? turned : tn_tensor_dim(x, 3);
    if (turned != 2 * tn_tensor_dim(by->cosines, -1)) {
        return misfit("cos_cache must have one angle for each pair of the %" PRId64
                      " elements that turn",
                      turned);
    }
    return give(call, 0, merged ? merge_heads(y) : y);
}

static tn_status map_rotary_embedding(node_call *call)
{
    TRY(expect_rank(call, 3, "position_ids", 2));
    const rotation by = {input(call, 1), input(call, 2), optional_input(call, 3),
                         int_attribute(call, "interleaved", 0)};
    return give_rotated(call, &by, int_attribute(call, "num_heads", 0));
}

/* Here one position stands for that of the first token, and the tables can tell the head size. */
static tn_status map_runtime_rotary_embedding(node_call *call)
{
    tn_shape shape = input_shape(call, 0);
    TRY(shape.rank == 4 ? TN_OK : expect_rank(call, 0, "X", 3));
    TRY(expect_rank(call, 2, "cos_cache", 2));
    rotation by = {input(call, 2), input(call, 3), as_dtype(input(call, 1), TN_I64),
                   int_attribute(call, "interleaved", 0)};
    if (tn_tensor_count(by.positions) == 1) {
        by.positions = tn_add(by.positions, counting(call, shape.dims[shape.rank - 2], TN_I64));
    }
    int64_t heads = int_attribute(call, "num_heads", 0), pairs = input_shape(call, 2).dims[1];
    return give_rotated(call, &by, heads || !pairs ? heads : shape.dims[2] / 2 / pairs);
}

static const char *runtime_rotary_lack(const node_call *call)
{
    return int_attribute(call, "is_packed_batching", 0) ? "is_packed_batching"
           : float_attribute(call, "scale", 1) != 1     ? "scale other than 1"
                                                        : NULL;
}

#define ROTARY_ATTRIBUTES INT("interleaved"), INT("num_heads"), INT("rotary_embedding_dim")

const op_mapping rotary_mappings[] = {
    {"RotaryEmbedding", map_rotary_embedding, INPUTS(3, 4), ATTRIBUTES(ROTARY_ATTRIBUTES)},
    {"com.microsoft.RotaryEmbedding", map_runtime_rotary_embedding, INPUTS(4, 4),
     ATTRIBUTES(ROTARY_ATTRIBUTES, INT("is_packed_batching"), FLOAT("scale")),
     .lack = runtime_rotary_lack},
    {0},
};
