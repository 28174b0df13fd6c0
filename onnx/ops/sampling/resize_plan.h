/* The sizes that a Resize or an Upsample asks for, and where its results lie in its input. */
#ifndef ONNX_OPS_SAMPLING_RESIZE_PLAN_H
#define ONNX_OPS_SAMPLING_RESIZE_PLAN_H

#include "ops/mapping.h"

/* The values of coordinate_transformation_mode, in the order of the mapping's choices. */
typedef enum placement {
    PLACED_HALF_PIXEL,
    PLACED_SYMMETRIC,
    PLACED_AS_PYTORCH,
    PLACED_BY_CORNERS,
    PLACED_ASYMMETRIC,
    PLACED_BY_CENTRES,
    PLACED_IN_CROP
} placement;

typedef struct resized_axis {
    int axis;
    placement placed;
    int64_t from, to;
    double scale;      /* from * scale need not be whole */
    double start, end; /* of the crop, where 0 and 1 are the first and the last element */
} resized_axis;

typedef struct resize_plan {
    tn_shape result;
    bool is_old; /* Upsample, or Resize before opset 11 */
    int32_t count;
    resized_axis axes[TN_MAX_RANK]; /* only those that change, in rising order */
} resize_plan;

tn_status plan_resize(node_call *call, resize_plan *plan);

/* The place of a result in the input. It is computed in f32, as ONNX Runtime does, since the
 * rounding decides which element is the nearest and which places are outside a crop. */
float rounded_place(const resized_axis *axis, int64_t index);

#endif
