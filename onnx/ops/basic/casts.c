/* Cast and CastLike. */
#include "ops/mapping.h"

#include <math.h>

/* An int of 2 or 4 bits wraps, as the wider ones do. */
static tn_tensor *to_narrow(const tn_tensor *x, onnx_type type)
{
    int64_t span = (int64_t)1 << onnx_type_bits(type);
    tn_scalar half = TN_INT(tn_dtype_is_signed(onnx_type_dtype(type)) ? span / 2 : 0);
    tn_tensor *wrapped = tn_rem_scalar(tn_add_scalar(tn_cast(x, TN_I32), half), TN_INT(span));
    return tn_cast(tn_sub_scalar(wrapped, half), onnx_type_dtype(type));
}

enum { ROUND_UP, ROUND_DOWN, ROUND_NEAREST };

/* Tenon rounds to the nearest power of two, which is at most one step from the one asked for. */
static tn_tensor *to_power_of_two(node_call *call, const tn_tensor *given, bool saturate)
{
    tn_tensor *x = tn_abs(as_dtype(given, TN_F32));
    tn_tensor *power = tn_cast(tn_cast(x, TN_F8E8M0), TN_F32);
    int32_t mode = choice_attribute(call, "round_mode");
    if (mode != ROUND_NEAREST) {
        tn_tensor *missed = mode == ROUND_UP ? tn_lt(power, x) : tn_gt(power, x);
        power = tn_where(missed, tn_mul_scalar(power, TN_FLOAT(mode == ROUND_UP ? 2 : 0.5)), power);
    }
    if (!saturate) {
        tn_tensor *outside =
            tn_or(tn_lt_scalar(x, TN_FLOAT(0x1p-127)), tn_gt_scalar(x, TN_FLOAT(0x1p127)));
        power = tn_where(outside, filled(call, TN_SHAPE_SCALAR, TN_FLOAT(NAN), TN_F32), power);
    }
    return tn_cast(power, TN_F8E8M0);
}

static tn_status cast_to(node_call *call, onnx_type type)
{
    const tn_tensor *x = input(call, 0);
    bool saturate = int_attribute(call, "saturate", 1);
    if (type == ONNX_UNDEFINED) {
        return misfit("it has no type to cast to");
    }
    if (type == input_type(call, 0)) {
        return give_as(call, 0, x, type);
    }
    if (onnx_type_is_narrow(type)) {
        return give_as(call, 0, to_narrow(x, type), type);
    }
    return give(call, 0,
                type == ONNX_F8E8M0 ? to_power_of_two(call, x, saturate)
                                    : tn_cast_with(x, onnx_type_dtype(type), saturate));
}

static tn_status map_cast(node_call *call)
{
    return cast_to(call, (onnx_type)int_attribute(call, "to", ONNX_UNDEFINED));
}

static tn_status map_cast_like(node_call *call)
{
    return cast_to(call, input_type(call, 1));
}

#define ROUNDING INT("saturate"), CHOICE("round_mode", "up", "down", "nearest")

const op_mapping casts_mappings[] = {
    {"Cast", map_cast, INPUTS(1, 1),
     ATTRIBUTES({"to", ATTRIBUTE_INT, .required = true, .names_type = true}, ROUNDING)},
    {"CastLike", map_cast_like, INPUTS(2, 2), ATTRIBUTES(ROUNDING), .traits = MAPS_TYPE_OF_SECOND},
    {0},
};
