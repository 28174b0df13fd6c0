/* Ops that move blocks of a tensor, or reverse its sequences. */
#include "ops/checks.h"

enum { TO_SPACE, TO_DEPTH };
enum { BLOCK_FIRST, CHANNEL_FIRST };

static tn_status map_blocks(node_call *call)
{
    TRY(expect_rank(call, 0, "the input", 4));
    tn_shape shape = input_shape(call, 0);
    int64_t n = shape.dims[0], c = shape.dims[1], h = shape.dims[2], w = shape.dims[3];
    int64_t block = int_attribute(call, "blocksize", 0);
    bool to_space = call_variant(call) == TO_SPACE;
    bool channel_first = choice_attribute(call, "mode") == CHANNEL_FIRST;
    if (block < 1 || block > INT32_MAX ||
        (to_space ? c % (block * block) != 0 : h % block != 0 || w % block != 0)) {
        return misfit("blocks of size %" PRId64 " do not divide the input's %s", block,
                      to_space ? "channels" : "height and width");
    }
    tn_tensor *y = NULL;
    if (to_space) {
        c /= block * block;
        y = tn_reshape(input(call, 0), channel_first ? TN_SHAPE(n, c, block, block, h, w)
                                                     : TN_SHAPE(n, block, block, c, h, w));
        y = tn_permute(y, channel_first ? TN_AXES(0, 1, 4, 2, 5, 3) : TN_AXES(0, 3, 4, 1, 5, 2));
    } else {
        y = tn_reshape(input(call, 0), TN_SHAPE(n, c, h / block, block, w / block, block));
        y = tn_permute(y, channel_first ? TN_AXES(0, 1, 3, 5, 2, 4) : TN_AXES(0, 3, 5, 1, 2, 4));
    }
    TRY(y ? TN_OK : failed());
    shape = tn_tensor_shape(y);
    shape = to_space ? TN_SHAPE(n, c, dims_product(shape, 2, 4), dims_product(shape, 4, 6))
                     : TN_SHAPE(n, dims_product(shape, 1, 4), h / block, w / block);
    return give(call, 0, tn_reshape(y, shape));
}

static tn_status map_reverse_sequence(node_call *call)
{
    tn_shape shape = input_shape(call, 0);
    int64_t batch = int_attribute(call, "batch_axis", 1),
            time = int_attribute(call, "time_axis", 0);
    if (shape.rank < 2 || batch < 0 || batch > 1 || time != 1 - batch) {
        return misfit("batch_axis and time_axis must be the input's axes 0 and 1, in either order");
    }
    TRY(expect_shape(call, 1, "sequence_lens", TN_SHAPE(shape.dims[batch])));
    if (tn_tensor_count(input(call, 0)) == 0) {
        return give(call, 0, input(call, 0));
    }
    tn_tensor *lengths = bounded_input(call, 1, "sequence_lens", shape.dims[time]);
    lengths = along_axis(lengths, shape.rank, (int)batch);
    tn_tensor *steps = along_axis(counting(call, shape.dims[time], TN_I64), shape.rank, (int)time);
    tn_tensor *mirrored = tn_sub(tn_sub_scalar(lengths, TN_INT(1)), steps);
    tn_tensor *sources = tn_broadcast_to(tn_where(tn_lt(steps, lengths), mirrored, steps), shape);
    return give(call, 0, tn_gather(input(call, 0), sources, (int)time));
}

#define BLOCK_ATTRIBUTES ATTRIBUTES(REQUIRED(INT, "blocksize"), CHOICE("mode", "DCR", "CRD"))

const op_mapping rearrange_mappings[] = {
    {"DepthToSpace", map_blocks, INPUTS(1, 1), BLOCK_ATTRIBUTES, .variant = TO_SPACE},
    {"SpaceToDepth", map_blocks, INPUTS(1, 1), BLOCK_ATTRIBUTES, .variant = TO_DEPTH},
    {"ReverseSequence", map_reverse_sequence, INPUTS(2, 2),
     ATTRIBUTES(INT("batch_axis"), INT("time_axis"))},
    {0},
};
