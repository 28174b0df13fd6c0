/* Ops that read a shape, or give the same elements another. */
#include "ops/mapping.h"
#include "run/values.h"

static tn_status map_identity(node_call *call)
{
    return give_value(call, 0, input_value(call, 0));
}

static int64_t clamped_axis(int64_t axis, int32_t rank)
{
    axis = axis < 0 ? axis + rank : axis;
    return axis < 0 ? 0 : axis > rank ? rank : axis;
}

static tn_status map_shape(node_call *call)
{
    tn_shape shape = input_shape(call, 0);
    int64_t start = clamped_axis(int_attribute(call, "start", 0), shape.rank);
    int64_t end = clamped_axis(int_attribute(call, "end", shape.rank), shape.rank);
    return give(call, 0,
                tensor_of_ints(call, shape.dims + start, TN_SHAPE(end > start ? end - start : 0)));
}

static tn_status map_size(node_call *call)
{
    tn_shape shape = input_shape(call, 0);
    int64_t count = dims_product(shape, 0, shape.rank);
    return give(call, 0, tensor_of_ints(call, &count, TN_SHAPE_SCALAR));
}

/* A dim of 0 copies the input's. Beside a -1, the copies of an empty dim count as 1. */
static int64_t product_without_zeros(tn_shape shape)
{
    for (int i = 0; i < shape.rank; i++) {
        shape.dims[i] = shape.dims[i] == 0 ? 1 : shape.dims[i];
    }
    return dims_product(shape, 0, shape.rank);
}

/* ONNX forbids a -1 beside a 0 with allowzero, but PyTorch's exports meet that with an empty batch.
 * As in ONNX Runtime, the -1 then follows from the dims that are not 0. */
static tn_status map_reshape(node_call *call)
{
    tn_list asked;
    TRY(read_list(call, 1, &asked));
    tn_shape given = input_shape(call, 0), shape = tn_shape_make(asked.count, asked.values);
    tn_shape rest = given, known = shape;
    int free_axis = -1;
    for (int i = 0; i < shape.rank; i++) {
        if (shape.dims[i] == 0 && !int_attribute(call, "allowzero", 0)) {
            TRY(i < given.rank ? TN_OK : misfit("dim %d is 0, but the input has no such dim", i));
            shape.dims[i] = given.dims[i];
            rest.dims[i] = known.dims[i] = 1;
        } else if (shape.dims[i] == -1 && free_axis < 0) {
            free_axis = i;
            known.dims[i] = 1;
        }
    }
    int64_t others = dims_product(known, 0, known.rank);
    if (free_axis >= 0 && dims_product(given, 0, given.rank) == 0) {
        int64_t whole = others ? dims_product(rest, 0, rest.rank) : product_without_zeros(given);
        others = product_without_zeros(known);
        shape.dims[free_axis] = others > 0 && whole % others == 0 ? whole / others : -1;
    }
    return give(call, 0, tn_reshape(input(call, 0), shape));
}

static tn_status map_flatten(node_call *call)
{
    tn_shape shape = input_shape(call, 0);
    int axis = shape.rank;
    if (int_attribute(call, "axis", 1) != shape.rank) {
        TRY(axis_attribute(call, "axis", 1, shape.rank, &axis));
    }
    return give(call, 0, as_matrix(input(call, 0), axis));
}

static tn_status map_squeeze(node_call *call)
{
    tn_list axes;
    TRY(read_axes(call, 1, &axes));
    tn_shape shape = input_shape(call, 0);
    for (int i = 0, given = axes.count; given == 0 && i < shape.rank; i++) {
        if (shape.dims[i] == 1) {
            axes.values[axes.count++] = i;
        }
    }
    return give(call, 0, tn_squeeze(input(call, 0), axes));
}

static tn_status map_unsqueeze(node_call *call)
{
    tn_list axes;
    TRY(read_axes(call, 1, &axes));
    return give(call, 0, tn_unsqueeze(input(call, 0), axes));
}

static tn_status map_transpose(node_call *call)
{
    tn_list order;
    TRY(list_attribute(call, "perm", &order));
    if (order.count == 0) {
        order.count = input_shape(call, 0).rank;
        for (int i = 0; i < order.count; i++) {
            order.values[i] = order.count - 1 - i;
        }
    }
    return give(call, 0, tn_permute(input(call, 0), order));
}

static tn_status map_expand(node_call *call)
{
    tn_shape asked, given = input_shape(call, 0);
    TRY(read_shape(call, 1, &asked));
    tn_shape shape = given.rank > asked.rank ? given : asked;
    for (int i = 1; i <= given.rank && i <= asked.rank; i++) {
        int64_t dim = asked.dims[asked.rank - i];
        shape.dims[shape.rank - i] = dim == 1 ? given.dims[given.rank - i] : dim;
    }
    if (dims_product(shape, 0, shape.rank) > dims_product(given, 0, given.rank)) {
        TRY(expect_result(call, shape));
    }
    return give(call, 0, tn_broadcast_to(input(call, 0), shape));
}

static tn_status map_tile(node_call *call)
{
    tn_shape repeats, shape = input_shape(call, 0), whole = shape;
    TRY(read_shape(call, 1, &repeats));
    if (repeats.rank != shape.rank) {
        return misfit("expected %d repeats, got %d", shape.rank, repeats.rank);
    }
    for (int i = 0; i < shape.rank; i++) {
        whole.dims[i] = dims_product(TN_SHAPE(shape.dims[i], repeats.dims[i]), 0, 2);
    }
    TRY(expect_result(call, whole));
    const tn_tensor *x = input(call, 0);
    for (int i = shape.rank - 1; i >= 0; i--) {
        if (repeats.dims[i] != 1) {
            tn_tensor *split = tn_unsqueeze(x, TN_AXES(i));
            tn_shape spread = tn_tensor_shape(split);
            spread.dims[i] = repeats.dims[i];
            shape.dims[i] = whole.dims[i];
            x = tn_reshape(tn_broadcast_to(split, spread), shape);
        }
    }
    return give(call, 0, x);
}

#define VIEW .traits = MAPS_KEEPS_TYPE

const op_mapping shapes_mappings[] = {
    {"Identity", map_identity, INPUTS(1, 1), .traits = MAPS_CONTAINERS | MAPS_ALWAYS_FOLDED},
    {"Shape", map_shape, INPUTS(1, 1), ATTRIBUTES(INT("start"), INT("end")),
     .traits = MAPS_SHAPE_ONLY | MAPS_FRESH},
    {"Size", map_size, INPUTS(1, 1), .traits = MAPS_SHAPE_ONLY | MAPS_FRESH},
    {"Reshape", map_reshape, INPUTS(2, 2), ATTRIBUTES(INT("allowzero")), VIEW},
    {"Flatten", map_flatten, INPUTS(1, 1), ATTRIBUTES(INT("axis")), VIEW},
    {"Squeeze", map_squeeze, INPUTS(1, 2), ATTRIBUTES(INTS("axes")), VIEW},
    {"Unsqueeze", map_unsqueeze, INPUTS(1, 2), ATTRIBUTES(INTS("axes")), VIEW},
    {"Transpose", map_transpose, INPUTS(1, 1), ATTRIBUTES(INTS("perm")), VIEW},
    {"Expand", map_expand, INPUTS(2, 2), VIEW},
    {"Tile", map_tile, INPUTS(2, 2), VIEW},
    {0},
};
