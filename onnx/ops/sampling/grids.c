/* GridSample and AffineGrid. */
#include "ops/sampling/operands.h"

static tn_status map_grid_sample(node_call *call)
{
    static const tn_interpolation modes[] = {TN_INTERPOLATION_LINEAR, TN_INTERPOLATION_LINEAR,
                                             TN_INTERPOLATION_NEAREST, TN_INTERPOLATION_CUBIC,
                                             TN_INTERPOLATION_CUBIC};
    onnx_type type = input_type(call, 0);
    if (input_shape(call, 0).rank > 5) {
        return unsupported("more than 3 spatial axes");
    }
    if (type == ONNX_I64 || type == ONNX_U64) {
        return unsupported("an X of %s, which no float holds", onnx_type_name(type));
    }
    tn_dtype dtype = common_float_dtype(call);
    tn_tensor *y =
        tn_grid_sample(as_dtype(input(call, 0), dtype), as_dtype(input(call, 1), dtype),
                       modes[choice_attribute(call, "mode")],
                       int_attribute(call, "align_corners", 0) ? TN_COORDINATES_CORNERS
                                                               : TN_COORDINATES_HALF_PIXEL,
                       (tn_border)choice_attribute(call, "padding_mode"));
    return give(call, 0, as_dtype(y, onnx_type_dtype(type)));
}

/* The places of an axis's elements, between -1 and 1. */
static tn_tensor *unit_places(node_call *call, int64_t size, tn_dtype dtype)
{
    double span = (double)size - (size > 1 && int_attribute(call, "align_corners", 0));
    tn_tensor *centred =
        tn_sub_scalar(counting(call, size, dtype), TN_FLOAT((double)(size - 1) / 2));
    return tn_div_scalar(centred, TN_FLOAT(span / 2));
}

/* It adds up theta's columns one by one, since a matmul may run at a reduced precision. */
static tn_status map_affine_grid(node_call *call)
{
    tn_list size;
    TRY(read_list(call, 1, &size));
    if (size.count != 4 && size.count != 5) {
        return misfit("expected a size of 4 or 5 elements, got %d", size.count);
    }
    int32_t axes = size.count - 2;
    tn_shape column = {size.count, {size.values[0], 1, 1, 1}}, result = column;
    column.dims[axes + 1] = result.dims[axes + 1] = axes;
    for (int32_t axis = 1; axis <= axes; axis++) {
        result.dims[axis] = size.values[axis + 1];
    }
    TRY(expect_result(call, result));
    tn_tensor *theta = widened(input(call, 0));
    TRY(tn_tensor_check_shape(theta, TN_SHAPE(size.values[0], axes, axes + 1)));
    tn_tensor *grid = filled(call, result, TN_INT(0), tn_tensor_dtype(theta));
    if (grid && tn_tensor_count(grid) > 0) {
        grid = tn_reshape(tn_slice(theta, 2, axes, axes + 1, 1), column);
        for (int32_t axis = 1; axis <= axes; axis++) {
            tn_tensor *places = unit_places(call, result.dims[axis], tn_tensor_dtype(theta));
            tn_tensor *factors = tn_slice(theta, 2, axes - axis, axes - axis + 1, 1);
            grid = tn_add(
                grid, tn_mul(along_axis(places, result.rank, axis), tn_reshape(factors, column)));
        }
    }
    return give(call, 0, as_first_dtype(call, grid));
}

const op_mapping grids_mappings[] = {
    /* The padding modes are in the order of tn_border. */
    {"GridSample", map_grid_sample, INPUTS(2, 2),
     ATTRIBUTES(CHOICE("mode", "linear", "bilinear", "nearest", "cubic", "bicubic"),
                CHOICE("padding_mode", "zeros", "border", "reflection"), INT("align_corners")),
     .traits = MAPS_FRESH},
    {"AffineGrid", map_affine_grid, INPUTS(2, 2), ATTRIBUTES(INT("align_corners"))},
    {0},
};
