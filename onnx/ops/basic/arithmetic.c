/* Arithmetic, comparisons and logic, element by element. */
#include "ops/mapping.h"

typedef struct binary_forms {
    tn_tensor *(*of_tensors)(const tn_tensor *a, const tn_tensor *b);
    tn_tensor *(*scalar_last)(const tn_tensor *a, tn_scalar b);
    tn_tensor *(*scalar_first)(tn_scalar a, const tn_tensor *b);
    bool commutes;
} binary_forms;

enum { ADD, SUB, MUL, DIV, MAXIMUM, MINIMUM, EQ, LT, LE, GT, GE, AND, OR, XOR };

static const binary_forms binaries[] = {
    [ADD] = {tn_add, tn_add_scalar, .commutes = true},
    [SUB] = {tn_sub, tn_sub_scalar, tn_scalar_sub, .commutes = false},
    [MUL] = {tn_mul, tn_mul_scalar, .commutes = true},
    [DIV] = {tn_div, tn_div_scalar, tn_scalar_div, .commutes = false},
    [MAXIMUM] = {tn_maximum, tn_maximum_scalar, .commutes = true},
    [MINIMUM] = {tn_minimum, tn_minimum_scalar, .commutes = true},
    [EQ] = {tn_eq, tn_eq_scalar, .commutes = true},
    [LT] = {tn_lt, tn_lt_scalar, .commutes = false},
    [LE] = {tn_le, tn_le_scalar, .commutes = false},
    [GT] = {tn_gt, tn_gt_scalar, .commutes = false},
    [GE] = {tn_ge, tn_ge_scalar, .commutes = false},
    [AND] = {tn_and, .commutes = false},
    [OR] = {tn_or, .commutes = false},
    [XOR] = {tn_xor, .commutes = false},
};

/* Whether an input is a known number, which need not go to the device. */
static bool is_number(const node_call *call, int32_t index, int32_t other)
{
    tn_shape shape = input_shape(call, index);
    return input_is_known(call, index) && dims_product(shape, 0, shape.rank) == 1 &&
           shape.rank <= input_shape(call, other).rank && input_type(call, index) != ONNX_BOOL;
}

static tn_tensor *of_first_two(node_call *call, const binary_forms *op)
{
    tn_scalar number = TN_NO_SCALAR;
    bool alike = input_type(call, 0) == input_type(call, 1);
    if (alike && op->scalar_last && is_number(call, 1, 0)) {
        return read_scalar(call, 1, &number) == TN_OK ? op->scalar_last(input(call, 0), number)
                                                      : NULL;
    }
    if (alike && (op->scalar_first || op->commutes) && is_number(call, 0, 1)) {
        if (read_scalar(call, 0, &number) != TN_OK) {
            return NULL;
        }
        return op->commutes ? op->scalar_last(input(call, 1), number)
                            : op->scalar_first(number, input(call, 1));
    }
    return op->of_tensors(input(call, 0), input(call, 1));
}

static tn_tensor *of_all(node_call *call, const binary_forms *op)
{
    tn_tensor *result = input_count(call) > 1 ? of_first_two(call, op) : tn_clone(input(call, 0));
    for (int32_t i = 2; result && i < input_count(call); i++) {
        result = op->of_tensors(result, input(call, i));
    }
    return result;
}

static tn_status map_binary(node_call *call)
{
    return give(call, 0, of_all(call, &binaries[call_variant(call)]));
}

static tn_status map_mean(node_call *call)
{
    return give(call, 0, tn_div_scalar(of_all(call, &binaries[ADD]), TN_INT(input_count(call))));
}

/* The exponent may be of another type than the base. */
static tn_status map_pow(node_call *call)
{
    const tn_tensor *base = input(call, 0);
    tn_dtype dtype = tn_tensor_dtype(base), given = onnx_type_dtype(input_type(call, 1));
    if (tn_dtype_kind(dtype) == TN_KIND_INT && tn_dtype_kind(given) == TN_KIND_FLOAT) {
        tn_tensor *power = tn_pow(tn_cast(base, TN_F64), as_dtype(input(call, 1), TN_F64));
        return give(call, 0, tn_cast(power, dtype));
    }
    if (is_number(call, 1, 0)) {
        tn_scalar exponent = TN_NO_SCALAR;
        TRY(read_scalar(call, 1, &exponent));
        return give(call, 0, exponent.real == 2 ? tn_square(base) : tn_pow_scalar(base, exponent));
    }
    base = dtype == given ? base : widened(base);
    tn_tensor *power = tn_pow(base, as_dtype(input(call, 1), tn_tensor_dtype(base)));
    return give(call, 0, as_dtype(power, dtype));
}

static tn_status map_mod(node_call *call)
{
    const tn_tensor *a = input(call, 0), *b = input(call, 1);
    if (!int_attribute(call, "fmod", 0)) {
        return give(call, 0, tn_rem(a, b));
    }
    if (tn_tensor_kind(a) != TN_KIND_FLOAT) {
        return give(call, 0, tn_sub(a, tn_mul(tn_div(a, b), b)));
    }
    tn_tensor *size = tn_rem(tn_abs(a), tn_abs(b));
    return give(call, 0, tn_where(tn_lt_scalar(a, TN_INT(0)), tn_neg(size), size));
}

static tn_status map_shift(node_call *call)
{
    bool is_left = choice_attribute(call, "direction") == 0;
    return give(call, 0, (is_left ? tn_shl : tn_shr)(input(call, 0), input(call, 1)));
}

static tn_status map_where(node_call *call)
{
    return give(call, 0, tn_where(input(call, 0), input(call, 1), input(call, 2)));
}

static tn_status map_clip(node_call *call)
{
    tn_scalar low = TN_NO_SCALAR, high = TN_NO_SCALAR;
    if (find_attribute(call, "min")) {
        low = TN_FLOAT(float_attribute(call, "min", 0));
    }
    if (find_attribute(call, "max")) {
        high = TN_FLOAT(float_attribute(call, "max", 0));
    }
    const tn_tensor *x = input(call, 0);
    if (input_is_known(call, 1) && input_is_known(call, 2)) {
        TRY(read_scalar(call, 1, &low));
        TRY(read_scalar(call, 2, &high));
        bool is_open = low.type == TN_SCALAR_NONE && high.type == TN_SCALAR_NONE;
        return give(call, 0, is_open ? x : tn_clip(x, low, high));
    }
    x = has_input(call, 1) ? tn_maximum(x, tn_reshape(input(call, 1), TN_SHAPE_SCALAR)) : x;
    x = has_input(call, 2) ? tn_minimum(x, tn_reshape(input(call, 2), TN_SHAPE_SCALAR)) : x;
    return give(call, 0, x);
}

#define BINARY(name, op)                                                                           \
    {                                                                                              \
        name, map_binary, INPUTS(2, 2), .traits = MAPS_FRESH, .variant = (op)                      \
    }

const op_mapping arithmetic_mappings[] = {
    BINARY("Add", ADD),
    BINARY("Sub", SUB),
    BINARY("Mul", MUL),
    BINARY("Div", DIV),
    BINARY("Equal", EQ),
    BINARY("Less", LT),
    BINARY("LessOrEqual", LE),
    BINARY("Greater", GT),
    BINARY("GreaterOrEqual", GE),
    BINARY("And", AND),
    BINARY("Or", OR),
    BINARY("Xor", XOR),
    BINARY("BitwiseAnd", AND),
    BINARY("BitwiseOr", OR),
    BINARY("BitwiseXor", XOR),
    {"Sum", map_binary, INPUTS(1, ANY_COUNT), .variant = ADD},
    {"Max", map_binary, INPUTS(1, ANY_COUNT), .variant = MAXIMUM},
    {"Min", map_binary, INPUTS(1, ANY_COUNT), .variant = MINIMUM},
    {"Mean", map_mean, INPUTS(1, ANY_COUNT), .traits = MAPS_FRESH},
    {"Pow", map_pow, INPUTS(2, 2), .traits = MAPS_FRESH},
    {"Mod", map_mod, INPUTS(2, 2), ATTRIBUTES(INT("fmod")), .traits = MAPS_FRESH},
    {"BitShift", map_shift, INPUTS(2, 2), ATTRIBUTES(CHOICE("direction", "LEFT", "RIGHT")),
     .traits = MAPS_FRESH},
    {"Where", map_where, INPUTS(3, 3), .traits = MAPS_FRESH},
    {"Clip", map_clip, INPUTS(1, 3), ATTRIBUTES(FLOAT("min"), FLOAT("max"))},
    {0},
};
