/* Reading the floats of an input or a result, whatever their dtype and device. */
#ifndef LAYERS_TOLERANCE_FLOATS_H
#define LAYERS_TOLERANCE_FLOATS_H

#include <math.h>
#include <tenon/host_buffer.h>
#include <tenon/precision.h>
#include <tenon/scalar.h>
#include <tenon/status.h>

typedef struct float_limits {
    double epsilon, smallest, largest; /* the smallest normal value, and the largest finite one */
} float_limits;

/* Of f64, f32, f16 or bf16. */
float_limits limits_of(tn_dtype dtype);

/* The values of such a dtype that a level above strict judges lie within these limits. */
float_limits judged_range(tn_dtype dtype, tn_precision level);

tn_scalar view_element(tn_host_view view, int64_t index);

static inline double view_real(tn_host_view view, int64_t index)
{
    return view.dtype == TN_F32 ? ((const float *)view.data)[index]
                                : view_element(view, index).real;
}

/* An element as a double. An infinity or NaN counts as 0, since it has no rounding error. */
static inline double view_finite(tn_host_view view, int64_t index)
{
    double value = view_real(view, index);
    return isfinite(value) ? value : 0;
}

/* The largest magnitude among the finite elements, or 0 if there are none. */
double view_largest(tn_host_view view);

/* TN_OK if both have data, one plain dtype and one length. */
tn_status views_check(tn_host_view expected, tn_host_view got);

/* A host copy of a tensor's values, dequantized if need be. The caller releases it. */
tn_host_buffer *tensor_values(const tn_tensor *tensor);

#endif
