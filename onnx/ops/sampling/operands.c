#include "ops/sampling/operands.h"

tn_status distinct_axes(const int64_t *given, int64_t count, int32_t rank, tn_list *axes)
{
    bool seen[TN_MAX_RANK] = {0};
    axes->count = 0;
    for (int64_t i = 0; i < (count ? count : rank); i++) {
        int axis = 0;
        TRY(positive_axis(count ? given[i] : i, rank, &axis));
        if (seen[axis]) {
            return misfit("expected each axis once, got %d twice", axis);
        }
        seen[axis] = true;
        axes->values[axes->count++] = axis;
    }
    return TN_OK;
}

tn_status axes_attribute(const node_call *call, int32_t rank, tn_list *axes)
{
    tn_list given;
    TRY(list_attribute(call, "axes", &given));
    return distinct_axes(given.values, given.count, rank, axes);
}

tn_dtype common_float_dtype(const node_call *call)
{
    tn_dtype first = onnx_type_dtype(input_type(call, 0));
    bool is_shared = tn_dtype_kind(first) == TN_KIND_FLOAT, fits_f32 = true;
    for (int32_t i = 0; i < input_count(call); i++) {
        tn_dtype dtype = onnx_type_dtype(input_type(call, i));
        is_shared &= dtype == first;
        fits_f32 &= dtype == TN_F32 || tn_dtype_bits(dtype) <= 16;
    }
    return is_shared ? first : fits_f32 ? TN_F32 : TN_F64;
}

tn_tensor *as_first_dtype(const node_call *call, const tn_tensor *result)
{
    tn_dtype dtype = onnx_type_dtype(input_type(call, 0));
    return as_dtype(tn_dtype_kind(dtype) == TN_KIND_FLOAT ? result : tn_round(result), dtype);
}
