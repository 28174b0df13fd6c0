#include "tolerance/floats.h"
#include "base/error.h"
#include "base/types/dtype.h"
#include "base/types/elements.h"
#include "base/types/scalar.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <tenon/tenon.h>

float_limits limits_of(tn_dtype dtype)
{
    static const float_limits limits[TN_DTYPE_COUNT] = {
        [TN_F64] = {DBL_EPSILON, DBL_MIN, DBL_MAX},
        [TN_F32] = {FLT_EPSILON, FLT_MIN, FLT_MAX},
        [TN_F16] = {0x1p-10, 0x1p-14, 65504},
        [TN_BF16] = {0x1p-7, FLT_MIN, 0x1.fep127},
    };
    return limits[dtype];
}

float_limits judged_range(tn_dtype dtype, tn_precision level)
{
    return limits_of(level == TN_PRECISION_REDUCED && dtype != TN_F64 ? TN_F16 : dtype);
}

tn_scalar view_element(tn_host_view view, int64_t index)
{
    return scalar_decode(view.dtype, element_load(view.data, dtype_table[view.dtype].bits, index));
}

double view_largest(tn_host_view view)
{
    double largest = 0;
    for (int64_t i = 0; i < view.length; i++) {
        largest = fmax(largest, fabs(view_finite(view, i)));
    }
    return largest;
}

tn_status views_check(tn_host_view expected, tn_host_view got)
{
    TRY(dtype_check_plain(expected.dtype));
    TRY(dtype_check_plain(got.dtype));
    if (got.dtype != expected.dtype) {
        return dtype_mismatch(expected.dtype, got.dtype);
    }
    if (got.length != expected.length || got.length < 0) {
        return fail(TN_ERR_SHAPE,
                    "expected two views of one length, got %" PRId64 " and %" PRId64 " elements",
                    expected.length, got.length);
    }
    if (got.length > 0 && (!expected.data || !got.data)) {
        return fail(TN_ERR_INVALID_ARGUMENT, "expected views with data, got NULL");
    }
    return TN_OK;
}

tn_host_buffer *tensor_values(const tn_tensor *tensor)
{
    if (tn_tensor_dtype(tensor) != TN_QFLOAT) {
        return tn_to_host_buffer(tensor);
    }
    tn_tensor *expanded = tn_dequantize(tensor, TN_F32);
    tn_host_buffer *values = tn_to_host_buffer(expanded);
    tn_release(expanded);
    return values;
}
