#include "tolerance/floats.h"
#include "base/dtype.h"
#include "base/elements.h"
#include "base/scalar.h"

#include <math.h>
#include <tenon/tenon.h>

tn_scalar view_element(tn_host_view view, int64_t index)
{
    return scalar_decode(view.dtype, element_load(view.data, dtype_table[view.dtype].bits, index));
}

double view_finite(tn_host_view view, int64_t index)
{
    double value = view_element(view, index).real;
    return isfinite(value) ? value : 0;
}

double view_largest(tn_host_view view)
{
    double largest = 0;
    for (int64_t i = 0; i < view.length; i++) {
        largest = fmax(largest, fabs(view_finite(view, i)));
    }
    return largest;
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
