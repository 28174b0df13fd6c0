#include "base/op_table.h"
#include "base/op_args.h"

#include <tenon/invoke.h>

/* clang-format off */

/* The attributes. One name has several entries where ops differ in its default. */
#define REQUIRED(text, its_type, field) \
    {.info = {text, TN_ATTRIBUTE_##its_type, true}, .offset = offsetof(op_args, field)}
#define SINCE(minor, text, its_type, field, ...) \
    {{text, TN_ATTRIBUTE_##its_type, false}, __VA_ARGS__, offsetof(op_args, field), minor, false, \
     NULL}
#define OPTIONAL(text, its_type, field, ...) \
    SINCE(0, text, its_type, field, __VA_ARGS__)
#define CHOICE(minor, field, first, ...) \
    {{#field, TN_ATTRIBUTE_INT, false}, WHOLE(first), offsetof(op_args, attrs.field), minor, \
     false, (const char *const[]){__VA_ARGS__, NULL}}
#define WINDOW_LIST(text, field, is_required, ...) \
    {{text, TN_ATTRIBUTE_LIST, is_required}, __VA_ARGS__, offsetof(op_args, window.field), 0, \
     true, NULL}
#define NOTHING {TN_SCALAR_NONE, 0, 0}
#define WHOLE(value) {TN_SCALAR_INT, value, value}
#define REAL(value) {TN_SCALAR_FLOAT, value, 0}
#define TRUTH(value) {TN_SCALAR_BOOL, value, value}

static const op_attribute
    add = OPTIONAL("add", BOOL, attrs.add, TRUTH(false)),
    after = REQUIRED("after", LIST, after),
    all_axes = OPTIONAL("axes", LIST, axes, NOTHING),
    alpha = OPTIONAL("alpha", FLOAT, attrs.alpha, REAL(0.01)),
    antialias = OPTIONAL("antialias", BOOL, attrs.antialias, TRUTH(false)),
    approximate = OPTIONAL("approximate", BOOL, attrs.approximate, TRUTH(false)),
    axes = REQUIRED("axes", LIST, axes),
    axis0 = REQUIRED("axis0", INT, axis),
    axis1 = REQUIRED("axis1", INT, axis1),
    base = OPTIONAL("base", FLOAT, attrs.base, REAL(10000)),
    batch_axes = OPTIONAL("batch_axes", INT, axis, WHOLE(0)),
    before = REQUIRED("before", LIST, before),
    bits = SINCE(1, "bits", INT, attrs.bits, WHOLE(0)),
    block = OPTIONAL("block", INT, block, WHOLE(32)),
    border = CHOICE(1, border, TN_BORDER_CONSTANT, "constant", "edge", "reflect", "wrap"),
    causal = OPTIONAL("causal", BOOL, attrs.causal, TRUTH(false)),
    ceil_mode = OPTIONAL("ceil_mode", BOOL, attrs.ceil_mode, TRUTH(false)),
    coordinates = CHOICE(0, coordinates, TN_COORDINATES_HALF_PIXEL,
                         "half_pixel", "corners", "asymmetric"),
    correction = OPTIONAL("correction", FLOAT, attrs.correction, REAL(0)),
    count_padding = OPTIONAL("count_padding", BOOL, attrs.count_padding, TRUTH(true)),
    cubic_alpha = OPTIONAL("alpha", FLOAT, attrs.alpha, REAL(-0.75)),
    descending = OPTIONAL("descending", BOOL, attrs.descending, TRUTH(false)),
    diagonal = OPTIONAL("diagonal", INT, attrs.diagonal, WHOLE(0)),
    dilation = OPTIONAL("dilation", PAIR, dilation, WHOLE(1)),
    dtype = REQUIRED("dtype", DTYPE, dtype),
    dtype_or_f32 = OPTIONAL("dtype", DTYPE, dtype, WHOLE(TN_F32)),
    dtype_or_policy = OPTIONAL("dtype", DTYPE, dtype, WHOLE(TN_DTYPE_NONE)),
    eps = OPTIONAL("eps", FLOAT, attrs.eps, REAL(1e-5)),
    exclude_outside = OPTIONAL("exclude_outside", BOOL, attrs.exclude_outside, TRUTH(false)),
    first_axis = OPTIONAL("axis", INT, axis, WHOLE(0)),
    groups = OPTIONAL("groups", INT, attrs.groups, WHOLE(1)),
    ignore_index = SINCE(1, "ignore_index", SCALAR, attrs.ignore_index, WHOLE(-100)),
    interleaved = OPTIONAL("interleaved", BOOL, attrs.interleaved, TRUTH(false)),
    interpolation = CHOICE(0, interpolation, TN_INTERPOLATION_LINEAR, "nearest", "linear", "cubic"),
    k = REQUIRED("k", INT, attrs.k),
    keepdims = OPTIONAL("keepdims", BOOL, keepdims, TRUTH(false)),
    kernel = REQUIRED("kernel", PAIR, kernel),
    largest = OPTIONAL("largest", BOOL, attrs.largest, TRUTH(true)),
    last_axis = OPTIONAL("axis", INT, axis, WHOLE(-1)),
    max = OPTIONAL("max", SCALAR, attrs.max, NOTHING),
    min = OPTIONAL("min", SCALAR, attrs.min, NOTHING),
    output_padding = WINDOW_LIST("output_padding", output_padding, false, WHOLE(0)),
    padding = OPTIONAL("padding", PAIR, padding, WHOLE(0)),
    probability = OPTIONAL("probability", FLOAT, attrs.probability, REAL(0.5)),
    reduction = CHOICE(0, reduction, TN_REDUCTION_NONE, "none", "add", "mul", "max", "min"),
    right = OPTIONAL("right", BOOL, attrs.right, TRUTH(false)),
    rotary_size = OPTIONAL("rotary_size", INT, attrs.rotary_size, WHOLE(0)),
    saturate = OPTIONAL("saturate", BOOL, attrs.saturate, TRUTH(true)),
    scale = OPTIONAL("scale", SCALAR, scale, NOTHING),
    scale_dtype = SINCE(1, "scale_dtype", DTYPE, dtype, WHOLE(TN_DTYPE_NONE)),
    scale_x = OPTIONAL("scale_x", FLOAT, attrs.scales[1], REAL(0)),
    scale_y = OPTIONAL("scale_y", FLOAT, attrs.scales[0], REAL(0)),
    scheme = REQUIRED("scheme", SCHEME, attrs.scheme),
    seed = OPTIONAL("seed", UINT, attrs.seed, WHOLE(0)),
    shape = REQUIRED("shape", SHAPE, shape),
    shift_x = OPTIONAL("shift_x", FLOAT, attrs.shifts[1], REAL(0)),
    shift_y = OPTIONAL("shift_y", FLOAT, attrs.shifts[0], REAL(0)),
    size = REQUIRED("size", PAIR, size),
    size_list = REQUIRED("size", LIST, axes),
    start_or_edge = OPTIONAL("start", SCALAR, start, NOTHING),
    start_or_zero = OPTIONAL("start", SCALAR, start, WHOLE(0)),
    step = OPTIONAL("step", SCALAR, step, WHOLE(1)),
    stop = REQUIRED("stop", SCALAR, stop),
    stop_or_edge = OPTIONAL("stop", SCALAR, stop, NOTHING),
    stride_or_kernel = OPTIONAL("stride", PAIR, stride, NOTHING),
    stride_or_one = OPTIONAL("stride", PAIR, stride, WHOLE(1)),
    value = REQUIRED("value", SCALAR, value),
    value_or_zero = OPTIONAL("value", SCALAR, value, WHOLE(0)),
    window_dilation = WINDOW_LIST("dilation", dilation, false, WHOLE(1)),
    window_kernel = WINDOW_LIST("kernel", kernel, true, NOTHING),
    window_padding = WINDOW_LIST("padding", padding, false, WHOLE(0)),
    window_stride_or_kernel = WINDOW_LIST("stride", stride, false, NOTHING),
    window_stride_or_one = WINDOW_LIST("stride", stride, false, WHOLE(1));

const op_attribute *const scalar_form_attributes[] = {&value, NULL};

#define PUBLIC_ROW(id, text, number, its_family, its_dtypes, its_inputs, its_attributes) \
    [number].name = (text), [number].family = TN_FAMILY_##its_family, \
    [number].dtypes = TN_DTYPES_##its_dtypes, [number].inputs = (its_inputs), \
    [number].attributes_text = (its_attributes),

/* ROW(op, fewest inputs, most inputs, the first output's dtype, flags, attributes...) */
#define ROW(op, fewest, most, result, its_flags, ...) \
    [TN_OP_##op].min_inputs = (fewest), [TN_OP_##op].max_inputs = (most), \
    [TN_OP_##op].results[0] = RESULT_##result, [TN_OP_##op].flags = (its_flags), \
    [TN_OP_##op].attributes = {__VA_ARGS__}
#define UNARY(op) ROW(op, 1, 1, SAME, 0, NULL)
#define BINARY(op, its_flags) ROW(op, 2, 2, SAME, its_flags, NULL)
#define COMPARISON(op) ROW(op, 2, 2, BOOL, OP_SCALAR_RIGHT, NULL)
#define I64_INPUT(op, index) [TN_OP_##op].i64_inputs = 1 << (index)
#define ADDED_IN(minor, op) [TN_OP_##op].abi_minor = (minor)

enum {
    BOTH_SCALARS = OP_SCALAR_LEFT | OP_SCALAR_RIGHT,
    VIEW = OP_VIEW | OP_NO_KERNEL,
    QUANTIZED_VIEW = VIEW | OP_QUANTIZED_VIEW
};

const op_traits op_table[TN_OP_COUNT] = {
    [TN_OP_NONE].name = "",
    TN_OP_TABLE(PUBLIC_ROW)

    UNARY(EXP), UNARY(EXPM1), UNARY(LOG), UNARY(LOG1P), UNARY(LOG2), UNARY(SQRT), UNARY(RSQRT),
    UNARY(RECIP), UNARY(SIN), UNARY(COS), UNARY(TAN), UNARY(ASIN), UNARY(ACOS), UNARY(ATAN),
    UNARY(SINH), UNARY(COSH), UNARY(TANH), UNARY(ASINH), UNARY(ACOSH), UNARY(ATANH), UNARY(ERF),
    UNARY(FLOOR), UNARY(CEIL), UNARY(ROUND), UNARY(TRUNC), UNARY(ABS), UNARY(NEG), UNARY(SIGN),
    UNARY(SQUARE), UNARY(RELU), UNARY(SIGMOID), UNARY(SILU), UNARY(SOFTPLUS), UNARY(NOT),
    ROW(LEAKY_RELU, 1, 1, SAME, 0, &alpha),
    ROW(GELU, 1, 1, SAME, 0, &approximate),
    ROW(MISH, 1, 1, SAME, OP_COMPOSITE, NULL), ADDED_IN(1, MISH),
    UNARY(LOG10), ADDED_IN(1, LOG10),

    BINARY(SUB, BOTH_SCALARS), BINARY(DIV, BOTH_SCALARS), BINARY(POW, BOTH_SCALARS),
    BINARY(ADD, OP_SCALAR_RIGHT), BINARY(MUL, OP_SCALAR_RIGHT), BINARY(FLOOR_DIV, OP_SCALAR_RIGHT),
    BINARY(REM, OP_SCALAR_RIGHT), BINARY(MAXIMUM, OP_SCALAR_RIGHT),
    BINARY(MINIMUM, OP_SCALAR_RIGHT), BINARY(ATAN2, OP_SCALAR_RIGHT),
    BINARY(AND, 0), BINARY(OR, 0), BINARY(XOR, 0), BINARY(SHL, 0), BINARY(SHR, 0),
    BINARY(HYPOT, 0), BINARY(LOGADDEXP, 0), BINARY(COPYSIGN, 0), BINARY(NEXTAFTER, OP_ROUNDS),
    ADDED_IN(1, HYPOT), ADDED_IN(1, LOGADDEXP), ADDED_IN(1, COPYSIGN), ADDED_IN(1, NEXTAFTER),

    ROW(ISNAN, 1, 1, BOOL, 0, NULL),
    ROW(ISINF, 1, 1, BOOL, 0, NULL),
    ROW(SIGNBIT, 1, 1, BOOL, 0, NULL), ADDED_IN(1, SIGNBIT),
    COMPARISON(EQ), COMPARISON(NE), COMPARISON(LT), COMPARISON(LE), COMPARISON(GT), COMPARISON(GE),
    ROW(WHERE, 3, 3, SAME, 0, NULL),
    ROW(CLIP, 1, 1, SAME, 0, &min, &max),
    ROW(CAST, 1, 1, CHOSEN, OP_CONVERTS | OP_ROUNDS, &dtype, &saturate),

    ROW(SUM, 1, 1, SUM, 0, &all_axes, &keepdims),
    ROW(PROD, 1, 1, SUM, 0, &all_axes, &keepdims),
    ROW(MEAN, 1, 1, SAME, 0, &all_axes, &keepdims),
    ROW(MAX, 1, 1, SAME, OP_NO_IDENTITY, &all_axes, &keepdims),
    ROW(MIN, 1, 1, SAME, OP_NO_IDENTITY, &all_axes, &keepdims),
    ROW(ANY, 1, 1, BOOL, 0, &all_axes, &keepdims),
    ROW(ALL, 1, 1, BOOL, 0, &all_axes, &keepdims),
    ROW(VAR, 1, 1, SAME, 0, &all_axes, &keepdims, &correction),
    ROW(ARGMAX, 1, 1, INDEX, OP_NO_IDENTITY, &last_axis, &keepdims),
    ROW(ARGMIN, 1, 1, INDEX, OP_NO_IDENTITY, &last_axis, &keepdims),

    ROW(CUMSUM, 1, 1, SUM, 0, &last_axis),
    ROW(CUMPROD, 1, 1, SUM, 0, &last_axis),
    ROW(SORT, 1, 1, SAME, 0, &last_axis, &descending),
    ROW(ARGSORT, 1, 1, INDEX, 0, &last_axis, &descending),
    ROW(TOPK, 1, 1, SAME, 0, &k, &last_axis, &largest), [TN_OP_TOPK].results[1] = RESULT_INDEX,
    ROW(SEARCHSORTED, 2, 2, INDEX, 0, &right), ADDED_IN(1, SEARCHSORTED),
    ROW(SOFTMAX, 1, 1, SAME, 0, &last_axis),
    ROW(LOG_SOFTMAX, 1, 1, SAME, 0, &last_axis),

    ROW(TAKE, 2, 2, SAME, OP_INDEXES | OP_QUANTIZED_ROWS, &first_axis), I64_INPUT(TAKE, 1),
    ROW(INDEX_ADD, 3, 3, SAME, OP_INDEXES, &first_axis), I64_INPUT(INDEX_ADD, 1),
    ROW(GATHER, 2, 2, SAME, OP_INDEXES, &first_axis), I64_INPUT(GATHER, 1),
    ROW(SCATTER, 3, 3, SAME, OP_INDEXES, &first_axis, &add), I64_INPUT(SCATTER, 1),
    ROW(GATHER_ND, 2, 2, SAME, OP_COMPOSITE | OP_INDEXES, &batch_axes),
        I64_INPUT(GATHER_ND, 1), ADDED_IN(1, GATHER_ND),
    ROW(SCATTER_ND, 3, 3, SAME, OP_COMPOSITE | OP_INDEXES, &reduction),
        I64_INPUT(SCATTER_ND, 1), ADDED_IN(1, SCATTER_ND),
    ROW(NONZERO, 1, 1, INDEX, OP_VALUE_SHAPE | OP_TRUTH_KERNEL, NULL),
    ROW(TRIL, 1, 1, SAME, 0, &diagonal),
    ROW(TRIU, 1, 1, SAME, 0, &diagonal),

    ROW(MATMUL, 2, 2, SAME, OP_QUANTIZED_KERNEL, NULL),
    ROW(LINEAR, 2, 3, SAME, OP_QUANTIZED_KERNEL | OP_HALF_WEIGHTS, NULL),
    ROW(LAYER_NORM, 1, 3, SAME, 0, &eps),
    ROW(RMS_NORM, 1, 2, SAME, 0, &eps),
    ROW(BATCH_NORM, 3, 5, SAME, OP_COMPOSITE, &eps), ADDED_IN(1, BATCH_NORM),
    ROW(GROUP_NORM, 1, 3, SAME, OP_COMPOSITE, &groups, &eps), ADDED_IN(1, GROUP_NORM),
    ROW(ATTENTION, 3, 4, SAME, OP_HALF_WEIGHTS, &scale, &causal),
    ROW(ATTENTION_UP_TO, 4, 5, SAME, OP_COMPOSITE | OP_HALF_WEIGHTS, &scale, &causal),
        I64_INPUT(ATTENTION_UP_TO, 3), ADDED_IN(1, ATTENTION_UP_TO),
    ROW(ROPE, 2, 2, SAME, 0, &base, &rotary_size, &interleaved),
        I64_INPUT(ROPE, 1), ADDED_IN(1, ROPE),
    ROW(CONV2D, 2, 3, SAME, 0, &stride_or_one, &padding, &dilation, &groups),
    ROW(MATMUL_INT8, 2, 4, I32, OP_MIXES, NULL), ADDED_IN(1, MATMUL_INT8),
    ROW(CONV2D_INT8, 2, 5, I32, OP_MIXES, &stride_or_one, &padding, &dilation, &groups),
        ADDED_IN(1, CONV2D_INT8),
    ROW(MAX_POOL2D, 1, 1, SAME, 0, &kernel, &stride_or_kernel, &padding, &dilation),
    ROW(AVG_POOL2D, 1, 1, SAME, 0, &kernel, &stride_or_kernel, &padding),
    ROW(CONV2D_INPUT_GRADIENT, 2, 2, SAME, 0, &size, &stride_or_one, &padding, &dilation, &groups),
    ROW(CONV2D_WEIGHT_GRADIENT, 2, 2, SAME, 0, &kernel, &stride_or_one, &padding, &dilation,
        &groups),
    ROW(MAX_POOL2D_GRADIENT, 2, 2, SAME, 0, &kernel, &stride_or_kernel, &padding, &dilation),
    ROW(AVG_POOL2D_GRADIENT, 1, 1, SAME, 0, &size, &kernel, &stride_or_kernel, &padding),
    ROW(ATTENTION_GRADIENT, 4, 5, SAME, OP_COMPOSITE, &scale, &causal),
        [TN_OP_ATTENTION_GRADIENT].results[1] = RESULT_SAME,
        [TN_OP_ATTENTION_GRADIENT].results[2] = RESULT_SAME,
    ADDED_IN(1, CONV2D_INPUT_GRADIENT), ADDED_IN(1, CONV2D_WEIGHT_GRADIENT),
    ADDED_IN(1, MAX_POOL2D_GRADIENT), ADDED_IN(1, AVG_POOL2D_GRADIENT),
    ADDED_IN(1, ATTENTION_GRADIENT),
    ROW(CONV, 2, 3, SAME, OP_COMPOSITE, &window_stride_or_one, &window_padding, &window_dilation,
        &groups),
    ROW(CONV_TRANSPOSE, 2, 3, SAME, OP_COMPOSITE, &window_stride_or_one, &window_padding,
        &output_padding, &window_dilation, &groups),
    ROW(MAX_POOL, 1, 1, SAME, OP_COMPOSITE, &window_kernel, &window_stride_or_kernel,
        &window_padding, &window_dilation, &ceil_mode),
    ROW(AVG_POOL, 1, 1, SAME, OP_COMPOSITE, &window_kernel, &window_stride_or_kernel,
        &window_padding, &window_dilation, &ceil_mode, &count_padding),
    ADDED_IN(1, CONV), ADDED_IN(1, CONV_TRANSPOSE), ADDED_IN(1, MAX_POOL), ADDED_IN(1, AVG_POOL),
    ROW(RESIZE, 1, 1, SAME, OP_COMPOSITE, &size_list, &interpolation, &coordinates, &antialias,
        &exclude_outside, &cubic_alpha, &scale_y, &scale_x, &shift_y, &shift_x),
    ROW(GRID_SAMPLE, 2, 2, SAME, OP_COMPOSITE, &interpolation, &coordinates, &border),
    ADDED_IN(1, RESIZE), ADDED_IN(1, GRID_SAMPLE),
    ROW(CROSS_ENTROPY, 2, 2, SAME, OP_INDEXES, &ignore_index), I64_INPUT(CROSS_ENTROPY, 1),
    ROW(UNIFORM, 0, 0, CHOSEN, OP_ROUNDS, &shape, &seed, &dtype_or_policy),
    ROW(NORMAL, 0, 0, CHOSEN, OP_ROUNDS, &shape, &seed, &dtype_or_policy),
    ROW(UNIFORM_FROM, 1, 1, CHOSEN, OP_ROUNDS, &shape, &dtype_or_f32),
        I64_INPUT(UNIFORM_FROM, 0), ADDED_IN(1, UNIFORM_FROM),
    ROW(NORMAL_FROM, 1, 1, CHOSEN, OP_ROUNDS, &shape, &dtype_or_f32),
        I64_INPUT(NORMAL_FROM, 0), ADDED_IN(1, NORMAL_FROM),
    ROW(DROPOUT, 2, 2, SAME, OP_COMPOSITE, &probability),
        I64_INPUT(DROPOUT, 1), ADDED_IN(1, DROPOUT),

    ROW(ASSIGN, 2, 2, SAME, OP_VIEW | OP_WRITES, NULL),
    ROW(INDEX_ASSIGN, 3, 3, SAME, OP_VIEW | OP_WRITES | OP_INDEXES, &first_axis),
        I64_INPUT(INDEX_ASSIGN, 1), ADDED_IN(1, INDEX_ASSIGN),
    ROW(CONTIGUOUS, 1, 1, SAME, QUANTIZED_VIEW, NULL),
    ROW(CONCAT, 1, ANY_INPUT_COUNT, SAME, OP_NO_KERNEL, &first_axis),
    ROW(STACK, 1, ANY_INPUT_COUNT, SAME, OP_NO_KERNEL, &first_axis),
    ROW(PAD, 1, 1, SAME, OP_NO_KERNEL, &before, &after, &value_or_zero, &border),

    ROW(RESHAPE, 1, 1, SAME, VIEW, &shape),
    ROW(BROADCAST_TO, 1, 1, SAME, VIEW, &shape),
    ROW(PERMUTE, 1, 1, SAME, QUANTIZED_VIEW, &axes),
    ROW(TRANSPOSE, 1, 1, SAME, QUANTIZED_VIEW, &axis0, &axis1),
    ROW(SLICE, 1, 1, SAME, QUANTIZED_VIEW, &first_axis, &start_or_edge, &stop_or_edge, &step),
    ROW(FLIP, 1, 1, SAME, VIEW, &all_axes),
    ROW(SQUEEZE, 1, 1, SAME, VIEW, &all_axes),
    ROW(UNSQUEEZE, 1, 1, SAME, VIEW, &axes),

    ROW(EMPTY, 0, 0, CHOSEN, OP_NO_KERNEL | OP_UNDEFINED, &shape, &dtype_or_policy),
    ROW(ZEROS, 0, 0, CHOSEN, OP_NO_KERNEL, &shape, &dtype_or_policy),
    ROW(ONES, 0, 0, CHOSEN, OP_NO_KERNEL, &shape, &dtype_or_policy),
    ROW(FULL, 0, 0, CHOSEN, OP_NO_KERNEL, &shape, &value, &dtype_or_policy),
    ROW(ARANGE, 0, 0, CHOSEN, OP_NO_KERNEL, &start_or_zero, &stop, &step, &dtype_or_policy),

    ROW(QUANTIZE, 1, 1, QUANTIZED, 0, &scheme, &block, &bits, &scale_dtype),
    ROW(DEQUANTIZE, 1, 1, CHOSEN, OP_QUANTIZED_KERNEL, &dtype_or_f32),
};
/* clang-format on */

const char *tn_op_name(tn_op op)
{
    return op_is_known(op) ? op_table[op].name : NULL;
}
