/* Ops that mark one place in each line. */
#include "ops/checks.h"

/* Whether each place along `axis`, where `places` has size 1, is the one that `places` holds. */
static tn_tensor *marks(node_call *call, const tn_tensor *places, int axis, int64_t depth)
{
    if (!places) {
        return NULL;
    }
    tn_shape shape = tn_tensor_shape(places);
    if (tn_tensor_count(places) == 0) {
        shape.dims[axis] = depth;
        return filled(call, shape, TN_FALSE, TN_BOOL);
    }
    return tn_eq(places, along_axis(counting(call, depth, TN_I64), shape.rank, axis));
}

static tn_status map_one_hot(node_call *call)
{
    int axis = 0;
    tn_scalar given = {0};
    TRY(axis_attribute(call, "axis", -1, input_shape(call, 0).rank + 1, &axis));
    TRY(expect_shape(call, 2, "values", TN_SHAPE(2)));
    TRY(read_scalar(call, 1, &given));
    if (!(given.real >= 1 && given.real < 0x1p53)) {
        return misfit("depth is %g, but must be from 1 to 2^53", given.real);
    }
    int64_t depth = (int64_t)given.real;
    TRY(expect_result(call, TN_SHAPE(depth)));
    tn_tensor *places = tn_unsqueeze(as_dtype(input(call, 0), TN_I64), TN_AXES(axis));
    places =
        tn_where(tn_lt_scalar(places, TN_INT(0)), tn_add_scalar(places, TN_INT(depth)), places);
    tn_tensor *off = tn_slice(input(call, 2), 0, 0, 1, 1),
              *on = tn_slice(input(call, 2), 0, 1, 2, 1);
    return give(call, 0, tn_where(marks(call, places, axis, depth), on, off));
}

/* Before opset 13, all the axes from `axis` on count as one. */
static tn_status map_hardmax(node_call *call)
{
    const tn_tensor *x = input(call, 0);
    tn_shape shape = tn_tensor_shape(x);
    bool flattens = call_opset(call) < 13;
    int axis = 0;
    TRY(axis_attribute(call, "axis", flattens ? 1 : -1, shape.rank, &axis));
    if (tn_tensor_count(x) == 0) {
        return give(call, 0, x);
    }
    if (flattens) {
        x = tn_reshape(x, TN_SHAPE(dims_product(shape, 0, axis), -1));
        axis = 1;
    }
    tn_tensor *best = marks(call, tn_argmax(x, axis, true), axis, tn_tensor_dim(x, axis));
    return give(call, 0, tn_reshape(as_dtype(best, tn_tensor_dtype(x)), shape));
}

static tn_status map_eye_like(node_call *call)
{
    TRY(expect_rank(call, 0, "the input", 2));
    tn_shape shape = input_shape(call, 0);
    int64_t diagonal = int_attribute(call, "k", 0), type = int_attribute(call, "dtype", 0);
    tn_dtype dtype = onnx_type_dtype(type ? type : input_type(call, 0));
    TRY(expect_result(call, shape));
    if (diagonal >= shape.dims[1] || diagonal <= -shape.dims[0] || shape.dims[1] == 0) {
        return give(call, 0, filled(call, shape, TN_INT(0), dtype));
    }
    tn_tensor *columns = tn_add_scalar(counting(call, shape.dims[0], TN_I64), TN_INT(diagonal));
    return give(call, 0, as_dtype(marks(call, along_axis(columns, 2, 0), 1, shape.dims[1]), dtype));
}

const op_mapping one_hot_mappings[] = {
    {"OneHot", map_one_hot, INPUTS(3, 3), ATTRIBUTES(INT("axis"))},
    {"Hardmax", map_hardmax, INPUTS(1, 1), ATTRIBUTES(INT("axis"))},
    {"EyeLike", map_eye_like, INPUTS(1, 1), ATTRIBUTES(INT("k"), TYPE("dtype"))},
    {0},
};
