/* Resize and Upsample. */
#include "ops/sampling/operands.h"
#include "ops/sampling/resize_plan.h"

#include <math.h>
#include <string.h>

/* The values of nearest_mode, in the order of the mapping's choices. */
typedef enum rounding { HALVES_DOWN, HALVES_UP, ROUND_DOWN, ROUND_UP } rounding;

/* Resizes one or two axes, which are moved to the end for it. */
static tn_tensor *resize_along(const tn_tensor *x, tn_list axes, tn_list size,
                               const tn_resize_options *options)
{
    int32_t rank = rank_of(x);
    const tn_tensor *moved = x;
    for (int32_t i = axes.count - 1; i >= 0; i--) {
        moved = tn_transpose(moved, (int)axes.values[i], rank - axes.count + i);
    }
    tn_tensor *result = tn_resize_with(moved, size, options);
    for (int32_t i = 0; i < axes.count; i++) {
        result = tn_transpose(result, (int)axes.values[i], rank - axes.count + i);
    }
    return result;
}

/* A place that misses the middle of two elements only by rounding counts as that middle. */
static int64_t nearest_index(const resized_axis *axis, rounding how, int64_t result)
{
    double place = rounded_place(axis, result), tie = 1e-6;
    double index = how == HALVES_DOWN  ? ceil(place - 0.5 - tie)
                   : how == HALVES_UP  ? floor(place + 0.5 + tie)
                   : how == ROUND_DOWN ? floor(place)
                                       : ceil(place);
    return (int64_t)fmin(fmax(index, 0), (double)(axis->from - 1));
}

/* Whether the op `resize`, with asymmetric coordinates, picks the same elements. */
static bool is_evenly_spread(const resized_axis *axis, const int64_t *indices)
{
    for (int64_t i = 0; i < axis->to; i++) {
        if (indices[i] != (int64_t)((double)i * (double)axis->from / (double)axis->to)) {
            return false;
        }
    }
    return true;
}

static tn_status pick_nearest(node_call *call, const resize_plan *plan, const tn_tensor **x)
{
    int32_t rank = plan->result.rank;
    tn_dtype dtype = tn_tensor_dtype(*x);
    bool spreads = false;
    for (int32_t i = 0; i < plan->count; i++) {
        const resized_axis *axis = &plan->axes[i];
        rounding how = !plan->is_old     ? (rounding)choice_attribute(call, "nearest_mode")
                       : axis->scale < 1 ? ROUND_UP
                                         : ROUND_DOWN;
        int64_t *indices = call_memory(call, (size_t)axis->to, sizeof *indices);
        if (!indices) {
            return failed();
        }
        for (int64_t at = 0; at < axis->to; at++) {
            indices[at] = nearest_index(axis, how, at);
        }
        if (dtype == TN_F32 && rank >= 2 && axis->axis >= rank - 2 &&
            is_evenly_spread(axis, indices)) {
            spreads = true;
        } else {
            *x = tn_take(*x, tensor_of_ints(call, indices, TN_SHAPE(axis->to)), axis->axis);
        }
    }
    if (spreads) {
        *x = tn_resize(*x, tn_list_make(2, plan->result.dims + rank - 2), TN_INTERPOLATION_NEAREST,
                       TN_COORDINATES_ASYMMETRIC);
    }
    return TN_OK;
}

/* Sets the scale and the shift for a crop, and gives the size to resize it to. A crop that runs
 * backwards flips x. One that stands still has a single result, which is broadcast later. */
static int64_t place_crop(const resized_axis *axis, const tn_tensor **x, double *scale,
                          double *shift)
{
    double last = (double)(axis->from - 1);
    double step = axis->to > 1 ? (axis->end - axis->start) * last / (double)(axis->to - 1) : 0;
    *shift = (axis->to > 1 ? axis->start : (axis->start + axis->end) / 2) * last;
    if (step < 0) {
        *x = tn_flip(*x, TN_AXES(axis->axis));
        *shift = last - *shift;
    }
    *scale = step == 0 ? 0 : 1 / fabs(step);
    return step == 0 ? 1 : axis->to;
}

static double shift_of(const resized_axis *axis)
{
    if (axis->placed == PLACED_SYMMETRIC) {
        return ((double)axis->from - (double)axis->to / axis->scale) / 2;
    }
    if (axis->placed == PLACED_AS_PYTORCH && axis->to == 1) {
        return 0.5 - 0.5 / axis->scale;
    }
    return axis->placed == PLACED_BY_CENTRES ? 0.5 : 0;
}

static tn_status interpolate_axes(const resized_axis *axes, int32_t count,
                                  tn_resize_options options, const tn_tensor **x)
{
    tn_list along = {.count = count}, size = {.count = count};
    for (int32_t i = 0; i < count; i++) {
        const resized_axis *axis = &axes[i];
        double *scale = &options.scales[2 - count + i], *shift = &options.shifts[2 - count + i];
        bool is_whole = fabs(axis->scale * (double)axis->from / (double)axis->to - 1) < 1e-6;
        along.values[i] = axis->axis;
        size.values[i] = axis->to;
        if (axis->placed == PLACED_IN_CROP) {
            size.values[i] = place_crop(axis, x, scale, shift);
        } else if (axis->placed != PLACED_BY_CORNERS) {
            *scale = axis->scale;
            *shift = shift_of(axis);
        } else if (options.antialias && axis->scale < 1 && !is_whole) {
            return unsupported("antialias with align_corners, at a scale that gives no whole size");
        }
    }
    *x = resize_along(*x, along, size, &options);
    return TN_OK;
}

static tn_status interpolate(node_call *call, const resize_plan *plan, tn_interpolation how,
                             const tn_tensor **x)
{
    placement placed = plan->axes[0].placed;
    const tn_resize_options options = {
        .size = sizeof options,
        .interpolation = how,
        .coordinates = placed == PLACED_BY_CORNERS ? TN_COORDINATES_CORNERS
                       : placed == PLACED_ASYMMETRIC || placed == PLACED_IN_CROP
                           ? TN_COORDINATES_ASYMMETRIC
                           : TN_COORDINATES_HALF_PIXEL,
        .antialias = int_attribute(call, "antialias", 0),
        .exclude_outside = int_attribute(call, "exclude_outside", 0),
        .alpha = TN_FLOAT(float_attribute(call, "cubic_coeff_a", -0.75))};
    tn_dtype dtype = tn_tensor_dtype(*x);
    if (tn_dtype_kind(dtype) != TN_KIND_FLOAT) {
        *x = tn_cast(*x, tn_dtype_bits(dtype) <= 16 ? TN_F32 : TN_F64);
    } else if (plan->count > 2) {
        *x = widened(*x);
    }
    for (int32_t end = plan->count; end > 0; end -= 2) {
        int32_t count = end > 1 ? 2 : 1;
        TRY(interpolate_axes(plan->axes + end - count, count, options, x));
    }
    *x = tn_broadcast_to(as_first_dtype(call, *x), plan->result);
    return TN_OK;
}

/* Gives extrapolation_value to the results whose places are outside the input. */
static tn_tensor *extrapolate(node_call *call, const resized_axis *axis, const tn_tensor *x)
{
    bool *outside = call_memory(call, (size_t)axis->to, sizeof *outside), any = false;
    if (!outside || !x) {
        return NULL;
    }
    for (int64_t i = 0; i < axis->to; i++) {
        float place = rounded_place(axis, i);
        any |= outside[i] = place < 0 || place > (float)(axis->from - 1);
    }
    if (!any) {
        return tn_clone(x);
    }
    tn_tensor *mask = tn_from_bytes(outside, (size_t)axis->to, TN_SHAPE(axis->to),
                                    TN_OPTIONS(.device = call_device(call), .dtype = TN_BOOL));
    tn_tensor *value = filled(call, TN_SHAPE_SCALAR,
                              TN_FLOAT(float_attribute(call, "extrapolation_value", 0)), TN_F32);
    return tn_where(along_axis(mask, rank_of(x), axis->axis), as_dtype(value, tn_tensor_dtype(x)),
                    x);
}

static tn_status map_resize(node_call *call)
{
    static const tn_interpolation modes[] = {TN_INTERPOLATION_NEAREST, TN_INTERPOLATION_LINEAR,
                                             TN_INTERPOLATION_CUBIC};
    resize_plan plan;
    TRY(plan_resize(call, &plan));
    TRY(expect_result(call, plan.result));
    tn_dtype dtype = onnx_type_dtype(input_type(call, 0));
    int64_t count = dims_product(plan.result, 0, plan.result.rank);
    if (count == 0 || count == INT64_MAX) { /* the core refuses the second */
        return give(call, 0, filled(call, plan.result, TN_INT(0), dtype));
    }
    const tn_tensor *x = input(call, 0);
    if (!x || plan.count == 0) {
        return give(call, 0, x);
    }
    tn_interpolation how = modes[choice_attribute(call, "mode")];
    TRY(how == TN_INTERPOLATION_NEAREST ? pick_nearest(call, &plan, &x)
                                        : interpolate(call, &plan, how, &x));
    for (int32_t i = 0; i < plan.count && plan.axes[i].placed == PLACED_IN_CROP; i++) {
        x = extrapolate(call, &plan.axes[i], x);
    }
    return give(call, 0, x);
}

static const char *resize_lack(const node_call *call)
{
    bool crops = strcmp(string_attribute(call, "coordinate_transformation_mode", ""),
                        "tf_crop_and_resize") == 0;
    return crops && int_attribute(call, "antialias", 0) ? "antialias with tf_crop_and_resize"
                                                        : NULL;
}

const op_mapping resize_mappings[] = {
    {"Resize", map_resize, INPUTS(1, 4),
     ATTRIBUTES(CHOICE("mode", "nearest", "linear", "cubic"),
                CHOICE("coordinate_transformation_mode", "half_pixel", "half_pixel_symmetric",
                       "pytorch_half_pixel", "align_corners", "asymmetric", "tf_half_pixel_for_nn",
                       "tf_crop_and_resize"),
                CHOICE("nearest_mode", "round_prefer_floor", "round_prefer_ceil", "floor", "ceil"),
                CHOICE("keep_aspect_ratio_policy", "stretch", "not_larger", "not_smaller"),
                INT("antialias"), INTS("axes"), FLOAT("cubic_coeff_a"), INT("exclude_outside"),
                FLOAT("extrapolation_value")),
     .lack = resize_lack},
    {"Upsample", map_resize, INPUTS(1, 2),
     ATTRIBUTES(CHOICE("mode", "nearest", "linear"), FLOATS("scales")), .variant = 1},
    {0},
};
