#include "ops/sampling/resize_plan.h"
#include "ops/sampling/operands.h"

#include <math.h>

static tn_status set_length(resized_axis *axis, double length)
{
    if (!(length < 0x1p62)) {
        return misfit("an axis of size %" PRId64 " cannot be scaled by %g", axis->from,
                      axis->scale);
    }
    axis->to = (int64_t)length;
    return TN_OK;
}

/* The product is rounded to f32, so that 10 elements at a scale of 0.7f become 7. */
static tn_status use_scale(resized_axis *axis, double scale)
{
    if (!(scale > 0)) {
        return misfit("expected scales above 0, got %g", scale);
    }
    double length = scale * (double)axis->from;
    axis->scale = scale;
    return set_length(axis, length < 0x1p23 ? (double)(float)length : length);
}

static tn_status use_sizes(const node_call *call, const tn_list *sizes, resized_axis *axes)
{
    enum { STRETCH, NOT_LARGER, NOT_SMALLER };
    int32_t policy = choice_attribute(call, "keep_aspect_ratio_policy");
    double common = NAN;
    for (int32_t i = 0; i < sizes->count; i++) {
        resized_axis *axis = &axes[i];
        axis->to = sizes->values[i];
        if (axis->to < 0 || (axis->from == 0 && axis->to > 0)) {
            return misfit("an axis of size %" PRId64 " cannot be resized to %" PRId64, axis->from,
                          axis->to);
        }
        axis->scale = axis->from ? (double)axis->to / (double)axis->from : 1;
        common = policy == NOT_LARGER ? fmin(common, axis->scale) : fmax(common, axis->scale);
    }
    for (int32_t i = 0; i < sizes->count && policy != STRETCH; i++) {
        axes[i].scale = common;
        TRY(set_length(&axes[i], common * (double)axes[i].from + 0.5));
    }
    return TN_OK;
}

static tn_status read_sizes(node_call *call, bool is_old, int32_t count, resized_axis *axes)
{
    const proto_attribute *attribute = find_attribute(call, "scales");
    double *scales = NULL;
    int64_t scale_count = attribute ? attribute->count : 0;
    tn_list sizes;
    TRY(attribute ? TN_OK : read_doubles(call, is_old ? 1 : 2, &scales, &scale_count));
    TRY(read_list(call, 3, &sizes));
    if ((scale_count && sizes.count) || scale_count + sizes.count != count) {
        return misfit("expected either %d scales or %d sizes, got %" PRId64 " and %d", count, count,
                      scale_count, sizes.count);
    }
    for (int64_t i = 0; i < scale_count; i++) {
        TRY(use_scale(&axes[i], attribute ? attribute->floats[i] : scales[i]));
    }
    return use_sizes(call, &sizes, axes);
}

static tn_status read_crop(node_call *call, int32_t count, resized_axis *axes)
{
    double *roi = NULL;
    int64_t roi_count = 0;
    TRY(read_doubles(call, 1, &roi, &roi_count));
    if (roi_count != 2 * (int64_t)count) {
        return misfit("expected a roi of %d elements, got %" PRId64, 2 * count, roi_count);
    }
    for (int32_t i = 0; i < count; i++) {
        axes[i].start = roi[i];
        axes[i].end = roi[count + i];
        if (!isfinite((float)axes[i].start) || !isfinite((float)axes[i].end)) {
            return misfit("expected a finite roi, got %g to %g", axes[i].start, axes[i].end);
        }
    }
    return TN_OK;
}

tn_status plan_resize(node_call *call, resize_plan *plan)
{
    *plan = (resize_plan){.result = input_shape(call, 0),
                          .is_old = call_variant(call) || call_opset(call) < 11};
    placement placed = plan->is_old
                           ? PLACED_ASYMMETRIC
                           : (placement)choice_attribute(call, "coordinate_transformation_mode");
    tn_list listed;
    resized_axis given[TN_MAX_RANK] = {0};
    TRY(axes_attribute(call, plan->result.rank, &listed));
    for (int32_t i = 0; i < listed.count; i++) {
        int axis = (int)listed.values[i];
        given[i] = (resized_axis){axis, placed, plan->result.dims[axis], .end = 1};
    }
    TRY(read_sizes(call, plan->is_old, listed.count, given));
    TRY(placed == PLACED_IN_CROP ? read_crop(call, listed.count, given) : TN_OK);
    for (int axis = 0; axis < plan->result.rank; axis++) {
        for (const resized_axis *each = given; each < given + listed.count; each++) {
            if (each->axis == axis && (each->scale != 1 || each->start != 0 || each->end != 1)) {
                plan->result.dims[axis] = each->to;
                plan->axes[plan->count++] = *each;
            }
        }
    }
    return TN_OK;
}

float rounded_place(const resized_axis *axis, int64_t index)
{
    float i = (float)index, scale = (float)axis->scale, from = (float)axis->from;
    float start = (float)axis->start, end = (float)axis->end, steps = (float)(axis->to - 1);
    float centre = (i + 0.5F) / scale;
    switch (axis->placed) {
    case PLACED_SYMMETRIC: /* in this form the two middles meet exactly */
        return (from - 1) / 2 + (i - steps / 2) / scale;
    case PLACED_AS_PYTORCH:
        return axis->to > 1 ? centre - 0.5F : 0;
    case PLACED_BY_CORNERS:
        return axis->to > 1 ? i * (from - 1) / steps : 0;
    case PLACED_ASYMMETRIC:
        return i / scale;
    case PLACED_BY_CENTRES:
        return centre;
    case PLACED_IN_CROP:
        return axis->to > 1 ? start * (from - 1) + i * (end - start) * (from - 1) / steps
                            : (start + end) / 2 * (from - 1);
    case PLACED_HALF_PIXEL:
        break;
    }
    return centre - 0.5F;
}
