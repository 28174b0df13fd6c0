/* GatherND, and the ops that write into a copy of their first input. */
#include "ops/mapping.h"

#include <string.h>

/* The choices of `reduction` are in the order of tn_reduction, and this one follows them. */
enum { REDUCTION_MEAN = TN_REDUCTION_MIN + 1 };

static bool same_shape(tn_shape a, tn_shape b)
{
    return a.rank == b.rank && memcmp(a.dims, b.dims, (size_t)a.rank * sizeof *a.dims) == 0;
}

static tn_status map_gather_nd(node_call *call)
{
    int64_t batch_axes = int_attribute(call, "batch_dims", 0);
    if (batch_axes < 0 || batch_axes >= TN_MAX_RANK) {
        return misfit("expected a batch_dims below the rank, got %" PRId64, batch_axes);
    }
    return give(call, 0, tn_gather_nd(input(call, 0), input(call, 1), (int)batch_axes));
}

static tn_tensor *scatter_sum(const tn_tensor *x, const tn_tensor *tuples, const tn_tensor *values)
{
    return tn_scatter_nd(x, tuples, values, TN_REDUCTION_ADD);
}

/* A sum may overflow where the mean does not. So ints are divided before they are added, and floats
 * are too wherever their plain sum is not finite. */
static tn_tensor *scatter_mean(node_call *call, const tn_tensor *x, const tn_tensor *tuples,
                               const tn_tensor *values)
{
    tn_dtype dtype = tn_tensor_dtype(x);
    bool is_float = tn_dtype_kind(dtype) == TN_KIND_FLOAT;
    tn_dtype wide = dtype == TN_F64 || dtype == TN_U64 ? dtype : is_float ? TN_F32 : TN_I64;
    x = as_dtype(x, wide);
    values = as_dtype(values, wide);
    tn_tensor *counts = scatter_sum(filled(call, tn_tensor_shape(x), TN_INT(1), wide), tuples,
                                    filled(call, TN_SHAPE_SCALAR, TN_INT(1), wide));
    tn_tensor *shares = tn_gather_nd(counts, tuples, 0);
    if (is_float) {
        tn_tensor *sum = scatter_sum(x, tuples, values);
        tn_tensor *safe = scatter_sum(tn_div(x, counts), tuples, tn_div(values, shares));
        return as_dtype(tn_where(tn_or(tn_isinf(sum), tn_isnan(sum)), safe, tn_div(sum, counts)),
                        dtype);
    }
    tn_tensor *whole = scatter_sum(tn_floor_div(x, counts), tuples, tn_floor_div(values, shares));
    tn_tensor *rest = scatter_sum(tn_rem(x, counts), tuples, tn_rem(values, shares));
    return as_dtype(tn_add(whole, tn_floor_div(rest, counts)), dtype);
}

static tn_status give_scattered(node_call *call, const tn_tensor *x, const tn_tensor *tuples,
                                const tn_tensor *values)
{
    int32_t reduction = choice_attribute(call, "reduction");
    if (input_type(call, 0) != input_type(call, 2)) {
        return misfit("expected updates of the type of the data, %s, got %s",
                      onnx_type_name(input_type(call, 0)), onnx_type_name(input_type(call, 2)));
    }
    if (input_type(call, 0) == ONNX_BOOL) {
        if (reduction == REDUCTION_MEAN) {
            return misfit("expected numbers to take a mean of, got bools");
        }
        reduction = reduction == TN_REDUCTION_ADD   ? TN_REDUCTION_MAX
                    : reduction == TN_REDUCTION_MUL ? TN_REDUCTION_MIN
                                                    : reduction;
    }
    tn_tensor *result = reduction == REDUCTION_MEAN
                            ? scatter_mean(call, x, tuples, values)
                            : tn_scatter_nd(x, tuples, values, (tn_reduction)reduction);
    return give(call, 0, tn_reshape(result, input_shape(call, 0)));
}

static tn_status map_scatter_nd(node_call *call)
{
    tn_shape data = input_shape(call, 0), indices = input_shape(call, 1), picked = indices;
    int64_t length = picked.rank > 0 ? picked.dims[--picked.rank] : -1;
    if (length < 0 || length > data.rank || picked.rank + data.rank - length > TN_MAX_RANK) {
        return misfit("expected indices whose last axis has a size of %d or less", data.rank);
    }
    for (int64_t axis = length; axis < data.rank; axis++) {
        picked.dims[picked.rank++] = data.dims[axis];
    }
    const tn_tensor *x = input(call, 0), *tuples = input(call, 1), *values = input(call, 2);
    TRY(tn_tensor_check_shape(values, picked));
    if (length == 0) { /* each tuple picks all of x */
        indices.dims[indices.rank - 1] = 1;
        tuples = filled(call, indices, TN_INT(0), TN_I64);
        x = tn_unsqueeze(x, TN_AXES(0));
    }
    return give_scattered(call, x, tuples, values);
}

/* The coordinates of each index, with the index itself along the axis. */
static tn_tensor *tuples_along(node_call *call, const tn_tensor *indices, tn_shape shape, int axis)
{
    const tn_tensor *columns[TN_MAX_RANK] = {0};
    for (int i = 0; i < shape.rank; i++) {
        const tn_tensor *column =
            i == axis ? as_dtype(indices, TN_I64)
                      : along_axis(counting(call, shape.dims[i], TN_I64), shape.rank, i);
        columns[i] = tn_broadcast_to(column, shape);
    }
    return tn_stack(columns, shape.rank, -1);
}

static tn_status map_scatter_elements(node_call *call)
{
    tn_shape data = input_shape(call, 0), shape = input_shape(call, 1);
    int axis = 0;
    TRY(axis_attribute(call, "axis", 0, data.rank, &axis));
    if (input_type(call, 1) != ONNX_I64 && input_type(call, 1) != ONNX_I32) {
        return misfit("expected indices of i32 or i64, got %s",
                      onnx_type_name(input_type(call, 1)));
    }
    if (shape.rank != data.rank || !same_shape(shape, input_shape(call, 2))) {
        return misfit("expected indices and updates of one shape, and of rank %d", data.rank);
    }
    const tn_tensor *x = input(call, 0), *indices = input(call, 1), *values = input(call, 2);
    if (dims_product(shape, 0, shape.rank) == 0) {
        return give(call, 0, x);
    }
    int32_t reduction = choice_attribute(call, "reduction");
    bool adds = reduction == TN_REDUCTION_ADD && input_type(call, 0) != ONNX_BOOL;
    data.dims[axis] = shape.dims[axis];
    if (same_shape(data, shape) && (adds || reduction == TN_REDUCTION_NONE)) {
        return give(call, 0, tn_scatter(x, indices, values, axis, adds));
    }
    return give_scattered(call, x, tuples_along(call, indices, shape, axis), values);
}

static tn_status map_tensor_scatter(node_call *call)
{
    tn_shape cache = input_shape(call, 0), update = input_shape(call, 1), places = cache;
    int axis = 0;
    TRY(axis_attribute(call, "axis", -2, cache.rank, &axis));
    places.dims[axis] = update.dims[axis];
    if (axis == 0 || !same_shape(places, update) || update.dims[axis] > cache.dims[axis]) {
        return misfit("expected an axis after the first, and an update of the cache's shape that "
                      "is no longer along that axis");
    }
    if (dims_product(update, 0, update.rank) == 0) {
        return give(call, 0, input(call, 0));
    }
    tn_tensor *positions = along_axis(counting(call, update.dims[axis], TN_I64), cache.rank, axis);
    if (has_input(call, 2)) {
        const tn_tensor *starts = input(call, 2);
        tn_scalar length = TN_INT(cache.dims[axis]);
        TRY(tn_tensor_check_shape(starts, TN_SHAPE(cache.dims[0])));
        starts = along_axis(starts, cache.rank, 0);
        if (choice_attribute(call, "mode")) {
            positions = tn_rem_scalar(tn_add(tn_rem_scalar(starts, length), positions), length);
        } else { /* a negative start must be out of range, and not count from the end */
            starts = tn_where(tn_lt_scalar(starts, TN_INT(0)),
                              filled(call, TN_SHAPE_SCALAR, length, TN_I64), starts);
            positions = tn_add(starts, positions);
        }
    }
    return give(call, 0, tn_scatter(input(call, 0), positions, input(call, 1), axis, false));
}

#define REDUCTIONS CHOICE("reduction", "none", "add", "mul", "max", "min", "mean")

const op_mapping scatter_mappings[] = {
    {"GatherND", map_gather_nd, INPUTS(2, 2), ATTRIBUTES(INT("batch_dims")), .traits = MAPS_FRESH},
    {"ScatterND", map_scatter_nd, INPUTS(3, 3), ATTRIBUTES(REDUCTIONS), .traits = MAPS_FRESH},
    {"ScatterElements", map_scatter_elements, INPUTS(3, 3), ATTRIBUTES(INT("axis"), REDUCTIONS)},
    {"Scatter", map_scatter_elements, INPUTS(3, 3), ATTRIBUTES(INT("axis"))},
    {"TensorScatter", map_tensor_scatter, INPUTS(2, 3),
     ATTRIBUTES(INT("axis"), CHOICE("mode", "linear", "circular")), .traits = MAPS_KEEPS_TYPE},
    {0},
};
