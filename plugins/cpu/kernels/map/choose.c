/* Comparisons, and the ops that choose between values: where and clip. */
#include <math.h>

#include "map.h"

/* a > b is b < a. */
static tn_status map_swapped(const tn_call *call)
{
    const tn_call swapped = {
        .size = sizeof swapped,
        .op = call->op,
        .context = call->context,
        .data = call->data,
        .attrs = call->attrs,
        .input_count = 2,
        .output_count = 1,
        .inputs = (const tn_operand *const[]){call->inputs[1], call->inputs[0]},
        .outputs = call->outputs,
    };
    return cpu_map(&swapped);
}

#define WHERE(type, name)                                                                          \
    MAP_ELEMENT(name##_##type##_element)                                                           \
    {                                                                                              \
        const type a = ((const type *)y)[i], b = ((const type *)z)[i];                             \
        ((type *)out)[i] = ((const u8 *)x)[i] ? a : b;                                             \
    }                                                                                              \
    MAP_LOOP(name##_##type)                                                                        \
    {                                                                                              \
        each_element(name##_##type##_element, out, in[0], in[1], in[2], count);                    \
    }

static bool is_set(const tn_scalar *bound)
{
    return bound->type != TN_SCALAR_NONE;
}

/* A NaN in x stays, as it fails both comparisons, and one in a bound goes everywhere. */
#define AT_LEAST(x, low) ((((x) < (low)) | isnan((double)(low))) ? (low) : (x))
#define AT_MOST(x, high) ((((x) > (high)) | isnan((double)(high))) ? (high) : (x))
#define CLIP(type, name, field, lowest, highest)                                                   \
    WITH_PARAMETERS(type, name, is_set(&attrs->min) ? (T)attrs->min.field : (lowest),              \
                    is_set(&attrs->max) ? (T)attrs->max.field : (highest),                         \
                    AT_MOST(AT_LEAST(a, p), q))

/* NOLINTBEGIN(bugprone-signed-char-misuse): an i8 is a number */
/* clang-format off */
EACH_FLOAT(UNARY_TEST, is_nan, isnan(a))
EACH_FLOAT(UNARY_TEST, is_inf, (a == (T)INFINITY) | (a == (T)-INFINITY))
EACH_FLOAT(BINARY_TEST, eq, a == b)
EACH_FLOAT(BINARY_TEST, ne, a != b)
EACH_UNSIGNED(BINARY_TEST, eq, a == b)
EACH_UNSIGNED(BINARY_TEST, ne, a != b)
EACH_NUMBER(BINARY_TEST, lt, a < b)
EACH_NUMBER(BINARY_TEST, le, a <= b)
EACH_UNSIGNED(WHERE, where)
EACH_FLOAT(CLIP, clip, real, (T)-INFINITY, (T)INFINITY)
EACH_INT(CLIP, clip, integer, TYPE_MIN(T), TYPE_MAX(T))
/* clang-format on */
/* NOLINTEND(bugprone-signed-char-misuse) */

cpu_loop cpu_where_loop(tn_dtype dtype)
{
    static const cpu_loop by_size[] = {
        [1] = where_u8, [2] = where_u16, [4] = where_u32, [8] = where_u64};
    return by_size[cpu_dtype_size(dtype)];
}

static tn_status where(const tn_call *call)
{
    return cpu_map_as_is(call, cpu_where_loop(call->outputs[0]->dtype));
}

#define FOR_ORDERED(name) FOR_FLOATS(name), FOR_INTS(name), FOR_BOOL(name)

static const cpu_kernel kernels[] = {
    MAP_KERNEL(ISNAN, FLOAT, LIGHT, FOR_FLOATS(is_nan)),
    MAP_KERNEL(ISINF, FLOAT, LIGHT, FOR_FLOATS(is_inf)),
    MAP_KERNEL(EQ, ORDERED, LIGHT, FOR_FLOATS(eq), FOR_WIDTHS(eq), FOR_BOOL(eq)),
    MAP_KERNEL(NE, ORDERED, LIGHT, FOR_FLOATS(ne), FOR_WIDTHS(ne), FOR_BOOL(ne)),
    MAP_KERNEL(LT, ORDERED, LIGHT, FOR_ORDERED(lt)),
    MAP_KERNEL(LE, ORDERED, LIGHT, FOR_ORDERED(le)),
    MAP_KERNEL_WITH(map_swapped, GT, ORDERED, LIGHT, FOR_ORDERED(lt)),
    MAP_KERNEL_WITH(map_swapped, GE, ORDERED, LIGHT, FOR_ORDERED(le)),
    MAP_KERNEL(CLIP, NUMERIC, LIGHT, FOR_FLOATS(clip), FOR_INTS(clip)),
    {.op = TN_OP_WHERE,
     .dtypes = TN_DTYPES_UNPACKED,
     .flags = TN_KERNEL_STRIDED,
     .function = where},
};
CPU_KERNEL_GROUP(map_choose, kernels)
