/* Ops that turn floats into codes, and codes into floats. */
#include "ops/quantized.h"

tn_tensor *round_to_codes(const tn_tensor *scaled, const tn_tensor *zero, onnx_type type)
{
    tn_dtype dtype = onnx_type_dtype(type);
    tn_tensor *codes = tn_round(widened(scaled));
    codes = zero == TN_NO_TENSOR ? codes : tn_add(codes, tn_cast(zero, tn_tensor_dtype(codes)));
    if (onnx_type_is_narrow(type)) {
        int64_t span = (int64_t)1 << onnx_type_bits(type);
        int64_t least = tn_dtype_is_signed(dtype) ? -span / 2 : 0;
        codes = tn_clip(codes, TN_INT(least), TN_INT(least + span - 1));
    }
    return tn_cast(codes, dtype);
}

static bool holds_f32_as_f16(const tn_tensor *x)
{
    return x && tn_device_held_dtype(tn_tensor_device(x), TN_F32) == TN_F16;
}

tn_tensor *sums_times(const tn_tensor *sums, const tn_tensor *factor)
{
    if (!holds_f32_as_f16(sums)) {
        return tn_mul(tn_cast(sums, TN_F32), factor);
    }
    /* Each sum is high * unit + low, and both parts fit f16. */
    const tn_scalar unit = TN_INT(49152);
    tn_tensor *high = tn_div_scalar(sums, unit), *low = tn_sub(sums, tn_mul_scalar(high, unit));
    return tn_add(tn_mul_scalar(tn_mul(tn_cast(high, TN_F32), factor), unit),
                  tn_mul(tn_cast(low, TN_F32), factor));
}

/* A scale or a zero point, which is for the whole of input 0, for each place along an axis, or for
 * each block along it. The result broadcasts to that input. */
static const tn_tensor *spread(node_call *call, int32_t index, tn_dtype dtype)
{
    const tn_tensor *given = as_dtype(optional_input(call, index), dtype);
    if (!given || given == TN_NO_TENSOR) {
        return given;
    }
    if (tn_tensor_count(given) == 1) {
        return tn_reshape(given, TN_SHAPE_SCALAR);
    }
    tn_shape shape = input_shape(call, 0);
    int64_t block = int_attribute(call, "block_size", 0);
    int axis = 0;
    if (axis_attribute(call, "axis", 1, shape.rank, &axis) != TN_OK) {
        return NULL;
    }
    int64_t length = shape.dims[axis];
    if (block <= 0) {
        return tn_tensor_check_shape(given, TN_SHAPE(length)) == TN_OK
                   ? along_axis(given, shape.rank, axis)
                   : NULL;
    }
    shape.dims[axis] = ceil_div(length, block);
    return tn_tensor_check_shape(given, shape) == TN_OK
               ? tn_take(given, tn_div_scalar(counting(call, length, TN_I64), TN_INT(block)), axis)
               : NULL;
}

static tn_status map_quantize(node_call *call)
{
    onnx_type type = (onnx_type)int_attribute(call, "output_dtype", ONNX_UNDEFINED);
    if (type == ONNX_UNDEFINED) {
        type = has_input(call, 2) ? input_type(call, 2) : ONNX_U8;
    }
    tn_dtype precision = onnx_type_dtype(int_attribute(call, "precision", ONNX_UNDEFINED));
    precision = precision != TN_DTYPE_NONE ? precision : onnx_type_dtype(input_type(call, 1));
    if (tn_dtype_kind(precision) != TN_KIND_FLOAT || tn_dtype_bits(precision) < 16) {
        precision = TN_F32;
    }
    tn_tensor *scaled = tn_div(as_dtype(input(call, 0), precision), spread(call, 1, precision));
    const tn_tensor *zero = spread(call, 2, TN_F32);
    if (tn_dtype_kind(onnx_type_dtype(type)) == TN_KIND_INT) {
        return give_as(call, 0, round_to_codes(scaled, zero, type), type);
    }
    scaled = zero == TN_NO_TENSOR ? scaled : tn_add(as_dtype(scaled, TN_F32), zero);
    return give(call, 0,
                tn_cast_with(scaled, onnx_type_dtype(type), int_attribute(call, "saturate", 1)));
}

static tn_status map_dequantize(node_call *call)
{
    tn_dtype dtype = onnx_type_dtype(int_attribute(call, "output_dtype", ONNX_UNDEFINED));
    dtype = dtype != TN_DTYPE_NONE ? dtype : onnx_type_dtype(input_type(call, 1));
    if (input_type(call, 0) == ONNX_I32 && holds_f32_as_f16(input(call, 0))) {
        const tn_tensor *sums = input(call, 0);
        sums = has_input(call, 2) ? tn_sub(sums, spread(call, 2, TN_I32)) : sums;
        return give(call, 0, as_dtype(sums_times(sums, spread(call, 1, TN_F32)), dtype));
    }
    tn_tensor *x = tn_cast(input(call, 0), TN_F32);
    x = has_input(call, 2) ? tn_sub(x, spread(call, 2, TN_F32)) : x;
    x = tn_mul(x, spread(call, 1, TN_F32));
    return give(call, 0, dtype == TN_F8E8M0 ? x : as_dtype(x, dtype));
}

dynamic_codes quantize_dynamically(node_call *call, const tn_tensor *x)
{
    tn_tensor *zero = filled(call, TN_SHAPE_SCALAR, TN_INT(0), tn_tensor_dtype(x));
    bool is_empty = tn_tensor_count(x) == 0;
    tn_tensor *low = is_empty ? zero : tn_minimum(tn_min(x, TN_ALL_AXES, false), zero);
    tn_tensor *high = is_empty ? zero : tn_maximum(tn_max(x, TN_ALL_AXES, false), zero);
    tn_tensor *span = tn_sub(high, low);
    dynamic_codes result;
    result.scale = tn_where(tn_eq(span, zero), tn_add_scalar(zero, TN_INT(1)),
                            tn_div_scalar(span, TN_INT(255)));
    result.zero = round_to_codes(tn_div(tn_neg(low), result.scale), TN_NO_TENSOR, ONNX_U8);
    result.codes = round_to_codes(tn_div(x, result.scale), result.zero, ONNX_U8);
    return result;
}

static tn_status map_dynamic_quantize(node_call *call)
{
    dynamic_codes result = quantize_dynamically(call, input(call, 0));
    TRY(give(call, 0, result.codes));
    TRY(give(call, 1, result.scale));
    return give(call, 2, result.zero);
}

#define LAYOUT INT("axis"), INT("block_size"), TYPE("output_dtype")
#define QUANTIZE                                                                                   \
    map_quantize, INPUTS(2, 3), ATTRIBUTES(LAYOUT, INT("saturate"), TYPE("precision")),            \
        .traits = MAPS_FRESH
#define DEQUANTIZE map_dequantize, INPUTS(2, 3), ATTRIBUTES(LAYOUT), .traits = MAPS_FRESH

const op_mapping codes_mappings[] = {
    {"QuantizeLinear", QUANTIZE},
    {"DequantizeLinear", DEQUANTIZE},
    {"com.microsoft.QuantizeLinear", QUANTIZE},
    {"com.microsoft.DequantizeLinear", DEQUANTIZE},
    {"DynamicQuantizeLinear", map_dynamic_quantize, INPUTS(1, 1), OUTPUTS(3), .traits = MAPS_FRESH},
    {0},
};
