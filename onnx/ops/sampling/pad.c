/* Pad and CenterCropPad. */
#include "ops/sampling/operands.h"

/* What is added at the two ends of each axis. A negative count cuts elements off. */
typedef struct margins {
    tn_list before, after;
} margins;

static margins no_margins(int32_t rank)
{
    return (margins){{.count = rank}, {.count = rank}};
}

static tn_status add_margins(tn_shape *shape, const margins *counts)
{
    for (int32_t axis = 0; axis < shape->rank; axis++) {
        int64_t before = counts->before.values[axis], after = counts->after.values[axis], size = 0;
        if (__builtin_add_overflow(before, after, &size) ||
            __builtin_add_overflow(size, shape->dims[axis], &size) || size < 0) {
            return misfit("an axis of size %" PRId64 " cannot be padded by %" PRId64
                          " and %" PRId64,
                          shape->dims[axis], before, after);
        }
        shape->dims[axis] = size;
    }
    return TN_OK;
}

/* Gives input 0 without what the negative counts cut off, and leaves the counts still to add. */
static tn_status crop(node_call *call, margins *counts, const tn_tensor **x)
{
    tn_shape shape = input_shape(call, 0), result = shape;
    TRY(add_margins(&result, counts));
    TRY(expect_result(call, result));
    *x = input(call, 0);
    for (int32_t axis = 0; axis < shape.rank; axis++) {
        int64_t *before = &counts->before.values[axis], *after = &counts->after.values[axis];
        if (*before < -shape.dims[axis] || *after < -shape.dims[axis]) {
            *x = tn_slice(*x, axis, 0, 0, 1);
            *before = result.dims[axis];
            *after = 0;
        } else if (*before < 0 || *after < 0) {
            *x = tn_slice(*x, axis, *before < 0 ? -*before : 0, *after < 0 ? *after : INT64_MAX, 1);
            *before = *before < 0 ? 0 : *before;
            *after = *after < 0 ? 0 : *after;
        }
    }
    return *x ? TN_OK : failed();
}

static bool adds_nothing(const margins *counts)
{
    for (int32_t axis = 0; axis < counts->before.count; axis++) {
        if (counts->before.values[axis] || counts->after.values[axis]) {
            return false;
        }
    }
    return true;
}

static tn_status read_margins(node_call *call, int32_t rank, margins *counts)
{
    int64_t *read = NULL, *given_axes = NULL, count = 0, axis_count = 0;
    tn_list axes;
    TRY(read_ints(call, 1, &read, &count));
    TRY(read_ints(call, 3, &given_axes, &axis_count));
    TRY(distinct_axes(given_axes, axis_count, rank, &axes));
    const int64_t *pads = read;
    const proto_attribute *attribute = find_attribute(call, "pads");
    if (attribute && !has_input(call, 1)) {
        pads = attribute->ints;
        count = attribute->count;
    }
    if (has_input(call, 3) && axis_count == 0 && count == 0) {
        axes.count = 0;
    }
    if (count != 2 * (int64_t)axes.count) {
        return misfit("expected %d pads, got %" PRId64, 2 * axes.count, count);
    }
    *counts = no_margins(rank);
    for (int32_t i = 0; i < axes.count; i++) {
        counts->before.values[axes.values[i]] = pads[i];
        counts->after.values[axes.values[i]] = pads[axes.count + i];
    }
    return TN_OK;
}

/* For a value that stays on the device. */
static tn_tensor *pad_with_tensor(node_call *call, const tn_tensor *x, const margins *counts)
{
    const tn_tensor *inside = filled(call, tn_tensor_shape(x), TN_TRUE, TN_BOOL);
    return tn_where(tn_pad(inside, counts->before, counts->after, TN_FALSE),
                    tn_pad(x, counts->before, counts->after, TN_INT(0)),
                    tn_reshape(input(call, 2), TN_SHAPE_SCALAR));
}

static tn_status map_pad(node_call *call)
{
    tn_shape shape = input_shape(call, 0), value_shape = input_shape(call, 2);
    tn_border border = (tn_border)choice_attribute(call, "mode");
    margins counts;
    TRY(read_margins(call, shape.rank, &counts));
    const tn_tensor *x = NULL;
    TRY(crop(call, &counts, &x));
    if (adds_nothing(&counts)) {
        return give(call, 0, x);
    }
    if (border != TN_BORDER_CONSTANT) {
        return give(call, 0, tn_pad_with(x, counts.before, counts.after, border));
    }
    tn_scalar value =
        find_attribute(call, "value") ? TN_FLOAT(float_attribute(call, "value", 0)) : TN_INT(0);
    if (has_input(call, 2) && dims_product(value_shape, 0, value_shape.rank) > 0) {
        if (!input_is_known(call, 2)) {
            return give(call, 0, pad_with_tensor(call, x, &counts));
        }
        TRY(read_scalar(call, 2, &value));
    }
    return give(call, 0, tn_pad(x, counts.before, counts.after, value));
}

static tn_status map_center_crop_pad(node_call *call)
{
    tn_shape shape = input_shape(call, 0);
    tn_list axes, sizes;
    TRY(axes_attribute(call, shape.rank, &axes));
    TRY(read_list(call, 1, &sizes));
    if (sizes.count != axes.count) {
        return misfit("expected %d sizes, got %d", axes.count, sizes.count);
    }
    margins counts = no_margins(shape.rank);
    for (int32_t i = 0; i < axes.count; i++) {
        if (sizes.values[i] < 0) {
            return misfit("expected sizes of 0 or more, got %" PRId64, sizes.values[i]);
        }
        int64_t axis = axes.values[i], growth = sizes.values[i] - shape.dims[axis];
        counts.before.values[axis] = growth / 2;
        counts.after.values[axis] = growth - growth / 2;
    }
    const tn_tensor *x = NULL;
    TRY(crop(call, &counts, &x));
    return give(call, 0,
                adds_nothing(&counts) ? x : tn_pad(x, counts.before, counts.after, TN_INT(0)));
}

const op_mapping pad_mappings[] = {
    /* The modes are in the order of tn_border. */
    {"Pad", map_pad, INPUTS(1, 4),
     ATTRIBUTES(CHOICE("mode", "constant", "edge", "reflect", "wrap"), INTS("pads"),
                FLOAT("value")),
     .traits = MAPS_KEEPS_TYPE},
    {"CenterCropPad", map_center_crop_pad, INPUTS(2, 2), ATTRIBUTES(INTS("axes"))},
    {0},
};
