/* Ops that join tensors, or take parts of one. */
#include "ops/mapping.h"

/* As in ONNX Runtime, an empty part may have any shape beside one that is not empty. */
static tn_status map_concat(node_call *call)
{
    const tn_tensor **parts = call_memory(call, (size_t)input_count(call), sizeof(void *));
    TRY(parts ? TN_OK : failed());
    int32_t count = 0;
    for (int32_t i = 0; i < input_count(call); i++) {
        parts[count] = input(call, i);
        count += tn_tensor_count(parts[count]) != 0;
    }
    for (int32_t i = 0; count == 0 && i < input_count(call); i++) {
        parts[i] = input(call, i);
    }
    int axis = 0;
    TRY(axis_attribute(call, "axis", 0, rank_of(parts[0]), &axis));
    return give(call, 0, tn_concat(parts, count ? count : input_count(call), axis));
}

/* The ints of an input, or in an old opset those of an attribute. */
static tn_status read_either(node_call *call, int32_t index, const char *name,
                             const int64_t **values, int64_t *count)
{
    const proto_attribute *attribute = find_attribute(call, name);
    if (attribute) {
        *values = attribute->ints;
        *count = attribute->count;
        return TN_OK;
    }
    return read_ints(call, index, (int64_t **)values, count);
}

static tn_status map_split(node_call *call)
{
    const tn_tensor *x = input(call, 0);
    const int64_t *sizes = NULL;
    int64_t count = 0, parts = output_count(call);
    int axis = 0;
    TRY(axis_attribute(call, "axis", 0, rank_of(x), &axis));
    TRY(read_either(call, 1, "split", &sizes, &count));
    int64_t asked = count ? count : int_attribute(call, "num_outputs", parts);
    if (asked != parts) {
        return misfit("it has %" PRId64 " outputs for %" PRId64 " parts", parts, asked);
    }
    int64_t length = tn_tensor_dim(x, axis), even = ceil_div(length, parts), start = 0;
    for (int32_t i = 0; i < parts; i++) {
        int64_t rest = length - start, size = count ? sizes[i] : even < rest ? even : rest;
        if (size < 0 || size > rest || (i == parts - 1 && size != rest)) {
            return misfit("its parts do not add up to the axis's %" PRId64 " elements", length);
        }
        TRY(give(call, i, tn_slice(x, axis, start, start + size, 1)));
        start += size;
    }
    return TN_OK;
}

static tn_status map_slice(node_call *call)
{
    const int64_t *starts = NULL, *ends = NULL, *axes = NULL, *steps = NULL;
    int64_t count = 0, end_count = 0, axis_count = 0, step_count = 0;
    TRY(read_either(call, 1, "starts", &starts, &count));
    TRY(read_either(call, 2, "ends", &ends, &end_count));
    TRY(read_either(call, 3, "axes", &axes, &axis_count));
    TRY(read_either(call, 4, "steps", &steps, &step_count));
    const tn_tensor *x = input(call, 0);
    if (end_count != count || (axis_count && axis_count != count) ||
        (step_count && step_count != count) || count > TN_MAX_RANK) {
        return misfit("expected one start, end, axis and step for each axis that is cut");
    }
    for (int64_t i = 0; i < count; i++) {
        int axis = 0;
        TRY(positive_axis(axis_count ? axes[i] : i, rank_of(x), &axis));
        /* Going backwards too, a start before the first element is the first. */
        int64_t start = starts[i] < -tn_tensor_dim(x, axis) ? 0 : starts[i];
        x = tn_slice(x, axis, start, ends[i], step_count ? steps[i] : 1);
    }
    return give(call, 0, x);
}

static tn_status map_gather(node_call *call)
{
    const tn_tensor *x = input(call, 0);
    tn_shape picks = input_shape(call, 1);
    int axis = 0;
    TRY(axis_attribute(call, "axis", 0, rank_of(x), &axis));
    bool is_one = picks.rank == 0 || (picks.rank == 1 && picks.dims[0] == 1);
    if (!is_one || !input_is_known(call, 1)) {
        return give(call, 0, tn_take(x, input(call, 1), axis));
    }
    int64_t index = 0, length = tn_tensor_dim(x, axis);
    TRY(read_int(call, 1, &index));
    if (index < -length || index >= length) {
        return fail(TN_ERR_INDEX, "index %" PRId64 " is outside an axis of %" PRId64, index,
                    length);
    }
    index += index < 0 ? length : 0;
    tn_tensor *part = tn_slice(x, axis, index, index + 1, 1);
    return give(call, 0, picks.rank == 0 ? tn_squeeze(part, TN_AXES(axis)) : part);
}

/* Along the other axes, the indices may cover only the start of the input. */
static tn_status map_gather_elements(node_call *call)
{
    const tn_tensor *x = input(call, 0), *indices = input(call, 1);
    tn_shape shape = tn_tensor_shape(indices);
    int axis = 0;
    TRY(axis_attribute(call, "axis", 0, rank_of(x), &axis));
    for (int i = 0; i < shape.rank; i++) {
        x = i == axis ? x : tn_slice(x, i, 0, shape.dims[i], 1);
    }
    return give(call, 0, tn_gather(x, indices, axis));
}

static tn_status map_trilu(node_call *call)
{
    int64_t diagonal = 0;
    TRY(read_int(call, 1, &diagonal));
    bool is_upper = int_attribute(call, "upper", 1);
    return give(call, 0, (is_upper ? tn_triu : tn_tril)(input(call, 0), diagonal));
}

/* The result's shape depends on the values, so a program must have them. */
static tn_status map_nonzero(node_call *call)
{
    const tn_tensor *x = input(call, 0);
    x = tn_tensor_is_phantom(x) ? input_values(call, 0) : x;
    x = rank_of(x) == 0 ? tn_reshape(x, TN_SHAPE(1)) : x;
    return give(call, 0, tn_transpose(tn_nonzero(x), 0, 1));
}

static tn_status map_top_k(node_call *call)
{
    int64_t count = int_attribute(call, "k", -1);
    int axis = 0;
    TRY(read_int(call, 1, &count));
    TRY(axis_attribute(call, "axis", -1, input_shape(call, 0).rank, &axis));
    tn_tensor *indices = NULL;
    bool largest = int_attribute(call, "largest", 1);
    TRY(give(call, 0, tn_topk(input(call, 0), count, axis, largest, &indices)));
    return give(call, 1, indices);
}

const op_mapping parts_mappings[] = {
    {"Concat", map_concat, INPUTS(1, ANY_COUNT), ATTRIBUTES(REQUIRED(INT, "axis")),
     .traits = MAPS_KEEPS_TYPE | MAPS_FRESH},
    {"Split", map_split, INPUTS(1, 2), OUTPUTS(ANY_COUNT),
     ATTRIBUTES(INT("axis"), INTS("split"), INT("num_outputs")), .traits = MAPS_KEEPS_TYPE},
    {"Slice", map_slice, INPUTS(1, 5), ATTRIBUTES(INTS("starts"), INTS("ends"), INTS("axes")),
     .traits = MAPS_KEEPS_TYPE},
    {"DynamicSlice", map_slice, INPUTS(3, 4), .traits = MAPS_KEEPS_TYPE},
    {"Gather", map_gather, INPUTS(2, 2), ATTRIBUTES(INT("axis")), .traits = MAPS_KEEPS_TYPE},
    {"GatherElements", map_gather_elements, INPUTS(2, 2), ATTRIBUTES(INT("axis")),
     .traits = MAPS_KEEPS_TYPE | MAPS_FRESH},
    {"Trilu", map_trilu, INPUTS(1, 2), ATTRIBUTES(INT("upper")), .traits = MAPS_FRESH},
    {"NonZero", map_nonzero, INPUTS(1, 1), .traits = MAPS_FRESH},
    {"TopK", map_top_k, INPUTS(1, 2), OUTPUTS(2),
     ATTRIBUTES(INT("axis"), INT("k"), INT("largest"), INT("sorted")), .traits = MAPS_FRESH},
    {0},
};
