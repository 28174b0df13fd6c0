/* The op table: the one list behind op numbers, names, validation and the reference. */
#ifndef TENON_OP_H
#define TENON_OP_H

#include <tenon/dtype.h>

TN_BEGIN_DECLS

/* X(ID, name, number, family, dtypes, inputs, attributes)
 *
 * `dtypes` ends the name of a TN_DTYPES_ set. An input that ends in `?` is optional, and one that
 * ends in `...` repeats. An attribute without a default is required. */
/* clang-format off */
#define TN_OP_TABLE(X) \
    X(EXP, "exp", 1, MAP, FLOAT, "x", "") \
    X(EXPM1, "expm1", 2, MAP, FLOAT, "x", "") \
    X(LOG, "log", 3, MAP, FLOAT, "x", "") \
    X(LOG1P, "log1p", 4, MAP, FLOAT, "x", "") \
    X(LOG2, "log2", 5, MAP, FLOAT, "x", "") \
    X(SQRT, "sqrt", 6, MAP, FLOAT, "x", "") \
    X(RSQRT, "rsqrt", 7, MAP, FLOAT, "x", "") \
    X(RECIP, "recip", 8, MAP, FLOAT, "x", "") \
    X(SIN, "sin", 9, MAP, FLOAT, "x", "") \
    X(COS, "cos", 10, MAP, FLOAT, "x", "") \
    X(TAN, "tan", 11, MAP, FLOAT, "x", "") \
    X(ASIN, "asin", 12, MAP, FLOAT, "x", "") \
    X(ACOS, "acos", 13, MAP, FLOAT, "x", "") \
    X(ATAN, "atan", 14, MAP, FLOAT, "x", "") \
    X(SINH, "sinh", 15, MAP, FLOAT, "x", "") \
    X(COSH, "cosh", 16, MAP, FLOAT, "x", "") \
    X(TANH, "tanh", 17, MAP, FLOAT, "x", "") \
    X(ASINH, "asinh", 18, MAP, FLOAT, "x", "") \
    X(ACOSH, "acosh", 19, MAP, FLOAT, "x", "") \
    X(ATANH, "atanh", 20, MAP, FLOAT, "x", "") \
    X(ERF, "erf", 21, MAP, FLOAT, "x", "") \
    X(FLOOR, "floor", 22, MAP, FLOAT, "x", "") \
    X(CEIL, "ceil", 23, MAP, FLOAT, "x", "") \
    X(ROUND, "round", 24, MAP, FLOAT, "x", "") \
    X(TRUNC, "trunc", 25, MAP, FLOAT, "x", "") \
    X(ABS, "abs", 26, MAP, NUMERIC, "x", "") \
    X(NEG, "neg", 27, MAP, NUMERIC, "x", "") \
    X(SIGN, "sign", 28, MAP, NUMERIC, "x", "") \
    X(SQUARE, "square", 29, MAP, NUMERIC, "x", "") \
    X(RELU, "relu", 30, MAP, NUMERIC, "x", "") \
    X(SIGMOID, "sigmoid", 31, MAP, FLOAT, "x", "") \
    X(SILU, "silu", 32, MAP, FLOAT, "x", "") \
    X(SOFTPLUS, "softplus", 33, MAP, FLOAT, "x", "") \
    X(LEAKY_RELU, "leaky_relu", 34, MAP, FLOAT, "x", "alpha=0.01") \
    X(GELU, "gelu", 35, MAP, FLOAT, "x", "approximate=false") \
    X(NOT, "not", 36, MAP, BITWISE, "x", "") \
    X(ADD, "add", 37, MAP, NUMERIC, "a b", "") \
    X(SUB, "sub", 38, MAP, NUMERIC, "a b", "") \
    X(MUL, "mul", 39, MAP, NUMERIC, "a b", "") \
    X(DIV, "div", 40, MAP, NUMERIC, "a b", "") \
    X(FLOOR_DIV, "floor_div", 41, MAP, NUMERIC, "a b", "") \
    X(REM, "rem", 42, MAP, NUMERIC, "a b", "") \
    X(POW, "pow", 43, MAP, NUMERIC, "a b", "") \
    X(MAXIMUM, "maximum", 44, MAP, ORDERED, "a b", "") \
    X(MINIMUM, "minimum", 45, MAP, ORDERED, "a b", "") \
    X(ATAN2, "atan2", 46, MAP, FLOAT, "a b", "") \
    X(AND, "and", 47, MAP, BITWISE, "a b", "") \
    X(OR, "or", 48, MAP, BITWISE, "a b", "") \
    X(XOR, "xor", 49, MAP, BITWISE, "a b", "") \
    X(SHL, "shl", 50, MAP, INT, "a b", "") \
    X(SHR, "shr", 51, MAP, INT, "a b", "") \
    X(ISNAN, "isnan", 52, TEST, FLOAT, "x", "") \
    X(ISINF, "isinf", 53, TEST, FLOAT, "x", "") \
    X(EQ, "eq", 54, TEST, ORDERED, "a b", "") \
    X(NE, "ne", 55, TEST, ORDERED, "a b", "") \
    X(LT, "lt", 56, TEST, ORDERED, "a b", "") \
    X(LE, "le", 57, TEST, ORDERED, "a b", "") \
    X(GT, "gt", 58, TEST, ORDERED, "a b", "") \
    X(GE, "ge", 59, TEST, ORDERED, "a b", "") \
    X(WHERE, "where", 60, WHERE, UNPACKED, "condition a b", "") \
    X(CLIP, "clip", 61, CLIP, NUMERIC, "x", "min=none max=none") \
    X(CAST, "cast", 62, CAST, PLAIN, "x", "dtype saturate=true") \
    X(SUM, "sum", 63, REDUCE, ORDERED, "x", "axes=all keepdims=false") \
    X(PROD, "prod", 64, REDUCE, ORDERED, "x", "axes=all keepdims=false") \
    X(MEAN, "mean", 65, REDUCE, FLOAT, "x", "axes=all keepdims=false") \
    X(MAX, "max", 66, REDUCE, ORDERED, "x", "axes=all keepdims=false") \
    X(MIN, "min", 67, REDUCE, ORDERED, "x", "axes=all keepdims=false") \
    X(ANY, "any", 68, REDUCE, ORDERED, "x", "axes=all keepdims=false") \
    X(ALL, "all", 69, REDUCE, ORDERED, "x", "axes=all keepdims=false") \
    X(VAR, "var", 70, REDUCE, FLOAT, "x", "axes=all keepdims=false correction=0") \
    X(ARGMAX, "argmax", 71, ARG_REDUCE, ORDERED, "x", "axis=-1 keepdims=false") \
    X(ARGMIN, "argmin", 72, ARG_REDUCE, ORDERED, "x", "axis=-1 keepdims=false") \
    X(CUMSUM, "cumsum", 73, ALONG, ORDERED, "x", "axis=-1") \
    X(CUMPROD, "cumprod", 74, ALONG, ORDERED, "x", "axis=-1") \
    X(SORT, "sort", 75, ALONG, ORDERED, "x", "axis=-1 descending=false") \
    X(ARGSORT, "argsort", 76, ALONG, ORDERED, "x", "axis=-1 descending=false") \
    X(TOPK, "topk", 77, ALONG, ORDERED, "x", "k axis=-1 largest=true") \
    X(SOFTMAX, "softmax", 78, ALONG, FLOAT, "x", "axis=-1") \
    X(LOG_SOFTMAX, "log_softmax", 79, ALONG, FLOAT, "x", "axis=-1") \
    X(TAKE, "take", 80, TAKE, UNPACKED, "x indices", "axis=0") \
    X(INDEX_ADD, "index_add", 81, TAKE, NUMERIC, "x indices values", "axis=0") \
    X(GATHER, "gather", 82, GATHER, UNPACKED, "x indices", "axis=0") \
    X(SCATTER, "scatter", 83, GATHER, UNPACKED, "x indices values", "axis=0 add=false") \
    X(NONZERO, "nonzero", 84, NONZERO, ORDERED, "x", "") \
    X(TRIL, "tril", 85, TRIANGLE, UNPACKED, "x", "diagonal=0") \
    X(TRIU, "triu", 86, TRIANGLE, UNPACKED, "x", "diagonal=0") \
    X(MATMUL, "matmul", 87, MATMUL, NUMERIC, "a b", "") \
    X(LINEAR, "linear", 88, LINEAR, NUMERIC, "x weight bias?", "") \
    X(LAYER_NORM, "layer_norm", 89, NORM, FLOAT, "x weight? bias?", "eps=1e-5") \
    X(RMS_NORM, "rms_norm", 90, NORM, FLOAT, "x weight?", "eps=1e-5") \
    X(ATTENTION, "attention", 91, ATTENTION, FLOAT, "q k v mask?", "scale=none causal=false") \
    X(CONV2D, "conv2d", 92, CONV, FLOAT, "x weight bias?", \
      "stride=1 padding=0 dilation=1 groups=1") \
    X(MAX_POOL2D, "max_pool2d", 93, POOL, FLOAT, "x", "kernel stride=none padding=0 dilation=1") \
    X(AVG_POOL2D, "avg_pool2d", 94, POOL, FLOAT, "x", "kernel stride=none padding=0") \
    X(CROSS_ENTROPY, "cross_entropy", 95, LOSS, FLOAT, "logits classes", "ignore_index=-100") \
    X(UNIFORM, "uniform", 96, RANDOM, FLOAT, "", "shape seed=0 dtype=none") \
    X(NORMAL, "normal", 97, RANDOM, FLOAT, "", "shape seed=0 dtype=none") \
    X(ASSIGN, "assign", 98, COPY, PLAIN, "destination source", "") \
    X(CONTIGUOUS, "contiguous", 99, COPY, PLAIN, "x", "") \
    X(CONCAT, "concat", 100, JOIN, PLAIN, "parts...", "axis=0") \
    X(STACK, "stack", 101, JOIN, PLAIN, "parts...", "axis=0") \
    X(PAD, "pad", 102, JOIN, UNPACKED, "x", "before after value=0 border=constant") \
    X(RESHAPE, "reshape", 103, VIEW, PLAIN, "x", "shape") \
    X(BROADCAST_TO, "broadcast_to", 104, VIEW, PLAIN, "x", "shape") \
    X(PERMUTE, "permute", 105, VIEW, PLAIN, "x", "axes") \
    X(TRANSPOSE, "transpose", 106, VIEW, PLAIN, "x", "axis0 axis1") \
    X(SLICE, "slice", 107, VIEW, PLAIN, "x", "axis=0 start=none stop=none step=1") \
    X(FLIP, "flip", 108, VIEW, PLAIN, "x", "axes=all") \
    X(SQUEEZE, "squeeze", 109, VIEW, PLAIN, "x", "axes=all") \
    X(UNSQUEEZE, "unsqueeze", 110, VIEW, PLAIN, "x", "axes") \
    X(EMPTY, "empty", 111, CREATE, PLAIN, "", "shape dtype=none") \
    X(ZEROS, "zeros", 112, CREATE, PLAIN, "", "shape dtype=none") \
    X(ONES, "ones", 113, CREATE, PLAIN, "", "shape dtype=none") \
    X(FULL, "full", 114, CREATE, PLAIN, "", "shape value dtype=none") \
    X(ARANGE, "arange", 115, CREATE, NUMERIC, "", "start=0 stop step=1 dtype=none") \
    X(QUANTIZE, "quantize", 116, QUANTIZE, FLOAT, "x", "scheme block=32 bits=0 scale_dtype=none") \
    X(DEQUANTIZE, "dequantize", 117, DEQUANTIZE, QUANTIZED, "x", "dtype=f32") \
    X(MISH, "mish", 118, MAP, FLOAT, "x", "") \
    X(INDEX_ASSIGN, "index_assign", 119, INDEX_ASSIGN, UNPACKED, "destination indices values", \
      "axis=0") \
    X(ATTENTION_UP_TO, "attention_up_to", 120, ATTENTION_UP_TO, FLOAT, "q k v length mask?", \
      "scale=none causal=false") \
    X(ROPE, "rope", 121, ROPE, FLOAT, "x positions", "base=10000 rotary_size=0 interleaved=false") \
    X(UNIFORM_FROM, "uniform_from", 122, RANDOM_FROM, FLOAT, "seed", "shape dtype=f32") \
    X(NORMAL_FROM, "normal_from", 123, RANDOM_FROM, FLOAT, "seed", "shape dtype=f32") \
    X(DROPOUT, "dropout", 124, DROPOUT, FLOAT, "x seed", "probability=0.5") \
    X(MATMUL_INT8, "matmul_int8", 125, MATMUL_INT8, INT8, "a b a_zero? b_zero?", "") \
    X(CONV2D_INT8, "conv2d_int8", 126, CONV_INT8, INT8, "x weight bias? x_zero? weight_zero?", \
      "stride=1 padding=0 dilation=1 groups=1") \
    X(CONV2D_INPUT_GRADIENT, "conv2d_input_gradient", 127, CONV_GRADIENT, FLOAT, \
      "gradient weight", "size stride=1 padding=0 dilation=1 groups=1") \
    X(CONV2D_WEIGHT_GRADIENT, "conv2d_weight_gradient", 128, CONV_GRADIENT, FLOAT, "gradient x", \
      "kernel stride=1 padding=0 dilation=1 groups=1") \
    X(MAX_POOL2D_GRADIENT, "max_pool2d_gradient", 129, POOL_GRADIENT, FLOAT, "gradient x", \
      "kernel stride=none padding=0 dilation=1") \
    X(AVG_POOL2D_GRADIENT, "avg_pool2d_gradient", 130, POOL_GRADIENT, FLOAT, "gradient", \
      "size kernel stride=none padding=0") \
    X(ATTENTION_GRADIENT, "attention_gradient", 131, ATTENTION_GRADIENT, FLOAT, \
      "gradient q k v mask?", "scale=none causal=false") \
    X(CONV, "conv", 132, CONV_ND, FLOAT, "x weight bias?", \
      "stride=1 padding=0 dilation=1 groups=1") \
    X(CONV_TRANSPOSE, "conv_transpose", 133, CONV_ND, FLOAT, "x weight bias?", \
      "stride=1 padding=0 output_padding=0 dilation=1 groups=1") \
    X(MAX_POOL, "max_pool", 134, POOL_ND, FLOAT, "x", \
      "kernel stride=none padding=0 dilation=1 ceil_mode=false") \
    X(AVG_POOL, "avg_pool", 135, POOL_ND, FLOAT, "x", \
      "kernel stride=none padding=0 dilation=1 ceil_mode=false count_padding=true") \
    X(RESIZE, "resize", 136, RESIZE, FLOAT, "x", \
      "size interpolation=linear coordinates=half_pixel antialias=false exclude_outside=false " \
      "alpha=-0.75 scale_y=0 scale_x=0 shift_y=0 shift_x=0") \
    X(GRID_SAMPLE, "grid_sample", 137, GRID_SAMPLE, FLOAT, "x grid", \
      "interpolation=linear coordinates=half_pixel border=constant") \
    X(BATCH_NORM, "batch_norm", 138, CHANNEL_NORM, FLOAT, "x mean variance weight? bias?", \
      "eps=1e-5") \
    X(GROUP_NORM, "group_norm", 139, CHANNEL_NORM, FLOAT, "x weight? bias?", "groups=1 eps=1e-5") \
    X(GATHER_ND, "gather_nd", 140, INDEX_ND, UNPACKED, "x indices", "batch_axes=0") \
    X(SCATTER_ND, "scatter_nd", 141, INDEX_ND, UNPACKED, "x indices values", "reduction=none") \
    X(LOG10, "log10", 142, MAP, FLOAT, "x", "") \
    X(HYPOT, "hypot", 143, MAP, FLOAT, "a b", "") \
    X(LOGADDEXP, "logaddexp", 144, MAP, FLOAT, "a b", "") \
    X(COPYSIGN, "copysign", 145, MAP, FLOAT, "a b", "") \
    X(NEXTAFTER, "nextafter", 146, MAP, FLOAT, "a b", "") \
    X(SIGNBIT, "signbit", 147, TEST, FLOAT, "x", "") \
    X(SEARCHSORTED, "searchsorted", 148, SEARCH, ORDERED, "sorted values", "right=false")
/* clang-format on */

#define TN_OP_ENUM_(id, name, number, family, dtypes, inputs, attributes) TN_OP_##id = (number),
typedef enum tn_op { TN_OP_NONE = 0, TN_OP_TABLE(TN_OP_ENUM_) } tn_op;
#undef TN_OP_ENUM_

/* One more than the highest op number in this release. */
#define TN_OP_COUNT 149

/* The most that any op gives. */
#define TN_MAX_OUTPUTS 8

/* Ops of one family share a shape rule, and their kernels get operands of one form. */
typedef enum tn_op_family {
    TN_FAMILY_NONE = 0,
    TN_FAMILY_MAP = 1,
    TN_FAMILY_TEST = 2,
    TN_FAMILY_WHERE = 3,
    TN_FAMILY_CLIP = 4,
    TN_FAMILY_CAST = 5,
    TN_FAMILY_REDUCE = 6,
    TN_FAMILY_ARG_REDUCE = 7,
    TN_FAMILY_ALONG = 8,
    TN_FAMILY_TAKE = 9,
    TN_FAMILY_GATHER = 10,
    TN_FAMILY_NONZERO = 11,
    TN_FAMILY_TRIANGLE = 12,
    TN_FAMILY_MATMUL = 13,
    TN_FAMILY_LINEAR = 14,
    TN_FAMILY_NORM = 15,
    TN_FAMILY_ATTENTION = 16,
    TN_FAMILY_CONV = 17,
    TN_FAMILY_POOL = 18,
    TN_FAMILY_LOSS = 19,
    TN_FAMILY_RANDOM = 20,
    TN_FAMILY_COPY = 21,
    TN_FAMILY_JOIN = 22,
    TN_FAMILY_VIEW = 23,
    TN_FAMILY_CREATE = 24,
    TN_FAMILY_QUANTIZE = 25,
    TN_FAMILY_DEQUANTIZE = 26,
    TN_FAMILY_INDEX_ASSIGN = 27,
    TN_FAMILY_ATTENTION_UP_TO = 28,
    TN_FAMILY_ROPE = 29,
    TN_FAMILY_RANDOM_FROM = 30,
    TN_FAMILY_DROPOUT = 31,
    TN_FAMILY_MATMUL_INT8 = 32,
    TN_FAMILY_CONV_INT8 = 33,
    TN_FAMILY_CONV_GRADIENT = 34,
    TN_FAMILY_POOL_GRADIENT = 35,
    TN_FAMILY_ATTENTION_GRADIENT = 36,
    TN_FAMILY_CONV_ND = 37,
    TN_FAMILY_POOL_ND = 38,
    TN_FAMILY_RESIZE = 39,
    TN_FAMILY_GRID_SAMPLE = 40,
    TN_FAMILY_CHANNEL_NORM = 41,
    TN_FAMILY_INDEX_ND = 42,
    TN_FAMILY_SEARCH = 43
} tn_op_family;

/* The values of the attributes that have these names. Each is an int, and as text it is the last
 * part of its name in lower case, such as "half_pixel". */

/* How a value between elements is found. */
typedef enum tn_interpolation {
    TN_INTERPOLATION_NEAREST = 0,
    TN_INTERPOLATION_LINEAR = 1,
    TN_INTERPOLATION_CUBIC = 2
} tn_interpolation;

/* How two grids are laid on each other. */
typedef enum tn_coordinates {
    TN_COORDINATES_HALF_PIXEL = 0, /* the outer edges of their cells meet */
    TN_COORDINATES_CORNERS = 1,    /* their first elements meet, and so do their last ones */
    TN_COORDINATES_ASYMMETRIC = 2  /* their first elements meet */
} tn_coordinates;

/* What lies past the ends of an axis, shown here for the elements 1 2 3. */
typedef enum tn_border {
    TN_BORDER_CONSTANT = 0, /* 0 0 | 1 2 3 | 0 0 */
    TN_BORDER_EDGE = 1,     /* 1 1 | 1 2 3 | 3 3 */
    TN_BORDER_REFLECT = 2,  /* 3 2 | 1 2 3 | 2 1 */
    TN_BORDER_WRAP = 3      /* 2 3 | 1 2 3 | 1 2 */
} tn_border;

/* How a value is combined with the element that it is written to. */
typedef enum tn_reduction {
    TN_REDUCTION_NONE = 0, /* it replaces it */
    TN_REDUCTION_ADD = 1,
    TN_REDUCTION_MUL = 2,
    TN_REDUCTION_MAX = 3,
    TN_REDUCTION_MIN = 4
} tn_reduction;

TN_END_DECLS
#endif
