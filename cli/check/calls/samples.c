#include "check/calls/sample_rows.h"

#include <string.h>

/* Sizes lie just off the multiples of vector widths (4 to 64), of warps and blocks (32 to 1,024),
 * of the 65,535 limit on a grid's axis, and of the amounts that a thread pool splits. */
/* clang-format off */
const sample sample_table[] = {
    {ELEMENTWISE, "small", "3x5x19", .flags = MAIN},
    {ELEMENTWISE, "rank-0", "s"},
    {ELEMENTWISE, "empty", "3x0"},
    {ELEMENTWISE, "short", "7"},
    {ELEMENTWISE, "aligned", "1024"},
    {ELEMENTWISE, "special", "529", .edge = EDGE_PAIRS},
    {ELEMENTWISE, "large", "66601", .flags = SAMPLE_LARGE},
    {ELEMENTWISE, "rank-7", "2x3x1x2x3x2x5", .flags = SAMPLE_LAYOUTS | SAMPLE_ONE_DTYPE},
    {ELEMENTWISE, "wide", "67x1031", .flags = SAMPLE_LAYOUTS | LARGE_ONCE, .only = "add exp lt where"},
    {ELEMENTWISE, "huge", "2100013", .flags = LARGE_ONCE, .only = "add relu exp lt"},
    {ELEMENTWISE, "row", "9x68 68", .flags = SAMPLE_BINARY},
    {ELEMENTWISE, "outer", "9x1 1x35", .flags = SAMPLE_BINARY},
    {ELEMENTWISE, "one-value", "s 131", .flags = SAMPLE_BINARY},
    {IN(MAP), "alpha", "529", "alpha=-0.3", .edge = EDGE_PAIRS},
    {IN(MAP), "tanh-form", "1031", "approximate=true"},
    {IN(MAP), "tanh-form-special", "23", "approximate=true", .edge = EDGE_PAIRS},
    {PAIRWISE, "three", "5x53", "value=3", .flags = SAMPLE_SCALAR | MAIN,
     .dtypes = TN_DTYPES_NUMERIC},
    {PAIRWISE, "zero", "69", "value=0", 1, SAMPLE_SCALAR, EDGE_PAIRS},
    {PAIRWISE, "two", "69", "value=2", 1, SAMPLE_SCALAR, EDGE_PAIRS, .dtypes = TN_DTYPES_NUMERIC},
    {PAIRWISE, "minus-one", "69", "value=-1", 1, SAMPLE_SCALAR, EDGE_PAIRS,
     .dtypes = TN_DTYPES_FLOAT | TN_DTYPES_SIGNED},
    {PAIRWISE, "fraction", "1031", "value=0.999", 1, SAMPLE_SCALAR, .dtypes = TN_DTYPES_FLOAT},
    {PAIRWISE, "nan", "69", "value=nan", 1, SAMPLE_SCALAR, EDGE_PAIRS, .dtypes = TN_DTYPES_FLOAT},
    {PAIRWISE, "wide-int", "69", "value=9007199254740993", 1, SAMPLE_SCALAR,
     .dtypes = TN_DTYPE_BIT(TN_I64) | TN_DTYPE_BIT(TN_U64)},

    {IN(CLIP), "small", "3x5x19", "min=1 max=5", .flags = MAIN},
    {IN(CLIP), "min", "69", "min=2", .edge = EDGE_PAIRS},
    {IN(CLIP), "max", "69", "max=2", .edge = EDGE_PAIRS},
    {IN(CLIP), "crossed", "69", "min=5 max=1", .edge = EDGE_PAIRS},
    {IN(CLIP), "fractions", "1031", "min=-0.3 max=0.999", .dtypes = TN_DTYPES_FLOAT},
    {IN(CLIP), "empty", "0", "min=1"},
    {IN(CLIP), "large", "66601", "min=1 max=5", .flags = SAMPLE_LARGE},

    {IN(CAST), "small", "3x5x19", .flags = MAIN | SAMPLE_PACKED},
    {IN(CAST), "one", "1", .flags = SAMPLE_PACKED},
    {IN(CAST), "empty", "0x3", .flags = SAMPLE_PACKED},
    {IN(CAST), "boundaries", "8203", .flags = SAMPLE_PACKED},
    {IN(CAST), "unsaturated", "1031", "saturate=false", .flags = SAMPLE_PACKED},
    {IN(CAST), "every-code", "65536", NULL, 1, SAMPLE_LARGE, EDGE_EVERY_CODE,
     .dtypes = TN_DTYPES_HALF},
    {IN(CAST), "large", "270001", .flags = LARGE_ONCE | SAMPLE_PACKED},

    {IN(REDUCE), "last", "3x5x37", "axes=-1", 37, .flags = MAIN},
    {IN(REDUCE), "first", "37x3x5", "axes=0 keepdims=true", 37, .flags = SAMPLE_LAYOUTS},
    {IN(REDUCE), "middle", "3x37x20", "axes=1", 37},
    {IN(REDUCE), "apart", "5x3x7x2", "axes=0,2", 35, .flags = SAMPLE_LAYOUTS},
    {IN(REDUCE), "all", "3x7x49", NULL, 1029},
    {IN(REDUCE), "rank-0", "s"},
    {IN(REDUCE), "empty", "0x3", "axes=1"},
    {IN(REDUCE), "empty-axis", "3x0", "axes=1", .only = "sum prod mean any all"},
    {IN(REDUCE), "special", "40x67", "axes=1", 67, 0, .edge = EDGE_SPRINKLED},
    {IN(REDUCE), "special-first", "67x40", "axes=0", 67, 0, .edge = EDGE_SPRINKLED},
    {IN(REDUCE), "long-rows", "3x4099", "axes=1", 4099},
    {IN(REDUCE), "long-columns", "4099x3", "axes=0", 4099},
    {IN(REDUCE), "short-rows", "66601x3", "axes=1", 3, .flags = LARGE_ONCE},
    {IN(REDUCE), "wide-columns", "259x1031", "axes=0", 259, .flags = LARGE_ONCE},
    {IN(REDUCE), "ones", "4096x2", "axes=0", 4096, 0, EDGE_ONES, .only = "sum mean"},
    {IN(REDUCE), "many-ones", "70000", NULL, 70000, SAMPLE_LARGE, EDGE_ONES, .only = "mean"},
    {IN(REDUCE), "corrected", "5x37", "axes=1 correction=1", 37},
    {FOLDS, "large", "66601", NULL, 66601, .flags = SAMPLE_LARGE},
    {FOLDS, "huge", "530003", NULL, 530003, .flags = LARGE_ONCE, .only = "sum max argmin any"},
    {FOLDS, "nan-first", "1031", NULL, 1031, 0, .edge = EDGE_NAN_FIRST},
    {FOLDS, "nan-inside", "140009", NULL, 140009, LARGE_ONCE, .edge = EDGE_NAN_INSIDE},
    {FOLDS, "nan-last", "1031", NULL, 1031, 0, .edge = EDGE_NAN_LAST},

    {IN(ARG_REDUCE), "last", "3x5x37", NULL, 37, .flags = MAIN},
    {IN(ARG_REDUCE), "first", "37x3x5", "axis=0 keepdims=true", 37, .flags = SAMPLE_LAYOUTS},
    {IN(ARG_REDUCE), "ties", "9x1031", NULL, 1031, 0, .edge = EDGE_TIES},
    {IN(ARG_REDUCE), "ties-first", "1031x9", "axis=0", 1031, 0, .edge = EDGE_TIES},
    {IN(ARG_REDUCE), "special", "40x300", NULL, 100, 0, .edge = EDGE_SPRINKLED},
    {IN(ARG_REDUCE), "special-first", "67x40", "axis=0", 30, 0, .edge = EDGE_SPRINKLED},
    {IN(ARG_REDUCE), "short-rows", "66601x3", NULL, 3, .flags = LARGE_ONCE},
    {IN(ARG_REDUCE), "empty", "0x3"},

    {IN(ALONG), "last", "3x5x37", NULL, 37, MAIN},
    {IN(ALONG), "middle", "3x37x5", "axis=1", 37, SAMPLE_LAYOUTS},
    {IN(ALONG), "single", "5x1"},
    {IN(ALONG), "empty", "3x0"},
    {IN(ALONG), "special", "24x67", NULL, 67, 0, EDGE_SPRINKLED},
    {IN(ALONG), "aligned", "3x1024", NULL, 1024},
    {IN(ALONG), "long", "2x4099", NULL, 4099, SAMPLE_LARGE},
    {IN(ALONG), "large", "33001", NULL, 33001, LARGE_ONCE},
    {IN(ALONG), "short-rows", "66601x2", NULL, 2, LARGE_ONCE, .only = "cumsum softmax"},
    {IN(ALONG), "ties", "3x300", NULL, 300, 0, EDGE_TIES, .only = "sort argsort"},
    {IN(ALONG), "descending", "3x300", "descending=true", 300, 0, EDGE_TIES},
    {IN(ALONG), "descending-special", "5x67", "descending=true", 9, 0, EDGE_SPRINKLED},
    {IN(ALONG), "masked", "9x131", NULL, 131, 0, EDGE_MASKED, .only = "softmax log_softmax"},
    {IN(ALONG), "near-1e30", "9x37", NULL, 37, 0, EDGE_HUGE, .only = "softmax log_softmax"},
    {IN(ALONG), "last", "3x5x37", "k=4", 37, MAIN},
    {IN(ALONG), "smallest", "37x5", "k=9 axis=0 largest=false", 9, 0, EDGE_SPRINKLED},
    {IN(ALONG), "special", "5x67", "k=67", 9, 0, EDGE_SPRINKLED},
    {IN(ALONG), "ties", "2x1031", "k=300", 1031, 0, EDGE_TIES},
    {IN(ALONG), "empty", "3x5", "k=0"},

    {IN(TAKE), "rows", "11x35 17 17x35", .flags = MAIN},
    {IN(TAKE), "middle", "3x11x5 17 3x17x5", "axis=1"},
    {IN(TAKE), "last", "5x11 300 5x300", "axis=1", .flags = SAMPLE_I32_INDICES},
    {IN(TAKE), "index-matrix", "11x16 3x5", .only = "take"},
    {IN(TAKE), "long-sums", "2x3 20000 20000x3", .edge = EDGE_ONES, .only = "index_add",
     .dtypes = TN_DTYPES_HALF},
    {IN(TAKE), "empty", "11x3 0 0x3"},
    {IN(TAKE), "large", "1031x67 2053 2053x67", .flags = LARGE_ONCE},
    {IN(TAKE), "index-past-end", "11x5 17 17x5", .edge = EDGE_INDEX_HIGH},
    {IN(TAKE), "index-before-start", "11x5 17 17x5", .edge = EDGE_INDEX_LOW},
    {IN(TAKE), "index-far", "11x5 17 17x5", .edge = EDGE_INDEX_FAR},

    {IN(GATHER), "middle", "3x11x9 3x7x9", "axis=1", .flags = MAIN},
    {IN(GATHER), "first", "11x35 11x35", .flags = SAMPLE_I32_INDICES},
    {IN(GATHER), "last", "5x300 5x259", "axis=1"},
    {IN(GATHER), "adding", "5x11 5x67 5x67", "axis=1 add=true", .flags = SAMPLE_LAYOUTS,
     .dtypes = TN_DTYPES_NUMERIC},
    {IN(GATHER), "empty", "11x3 0x3"},
    {IN(GATHER), "large", "259x521 259x300", "axis=1", .flags = LARGE_ONCE},
    {IN(GATHER), "index-past-end", "11x5 7x5", .edge = EDGE_INDEX_HIGH},
    {IN(GATHER), "index-before-start", "11x5 7x5", .edge = EDGE_INDEX_LOW},
    {IN(GATHER), "index-far", "11x5 7x5", .edge = EDGE_INDEX_FAR},

    {IN(INDEX_ASSIGN), "rows", "19x35 7 7x35", .flags = MAIN},
    {IN(INDEX_ASSIGN), "cache", "2x3x11x8 1 2x3x1x8", "axis=2", .flags = SAMPLE_LAYOUTS},
    {IN(INDEX_ASSIGN), "last", "5x300 259 259", "axis=1", .flags = SAMPLE_I32_INDICES},
    {IN(INDEX_ASSIGN), "repeated", "3x5x19 200 3x200x19", "axis=1", .flags = SAMPLE_REPEATS},
    {IN(INDEX_ASSIGN), "empty", "11x3 0 0x3"},
    {IN(INDEX_ASSIGN), "large", "2053x67 1031 1031x67", .flags = LARGE_ONCE},
    {IN(INDEX_ASSIGN), "index-past-end", "11x5 7 7x5", .edge = EDGE_INDEX_HIGH},
    {IN(INDEX_ASSIGN), "index-before-start", "11x5 7 7x5", .edge = EDGE_INDEX_LOW},
    {IN(INDEX_ASSIGN), "index-far", "11x5 1 1x5", .edge = EDGE_INDEX_FAR},

    {IN(NONZERO), "small", "3x5x19", NULL, 2, .flags = MAIN},
    {IN(NONZERO), "special", "69", .edge = EDGE_PAIRS},
    {IN(NONZERO), "none", "67", NULL, 1 << 30},
    {IN(NONZERO), "empty", "0x3"},
    {IN(NONZERO), "large", "259x521", NULL, 9, .flags = LARGE_ONCE},

    {IN(TRIANGLE), "small", "3x9x19", .flags = MAIN},
    {IN(TRIANGLE), "above", "35x19", "diagonal=2", 5, .edge = EDGE_SPRINKLED},
    {IN(TRIANGLE), "below", "35x19", "diagonal=-3"},
    {IN(TRIANGLE), "outside", "5x7", "diagonal=5000000000"},
    {IN(TRIANGLE), "empty", "0x3"},
    {IN(TRIANGLE), "large", "259x521", .flags = LARGE_ONCE},

    {IN(MATMUL), "small", "13x19 19x11", NULL, 19, .flags = MAIN},
    {IN(MATMUL), "batched", "3x5x7 3x7x9", NULL, 7, .flags = SAMPLE_LAYOUTS},
    {IN(MATMUL), "one-row", "1x67 67x35", NULL, 67, .flags = SAMPLE_LAYOUTS},
    {IN(MATMUL), "one-column", "35x67 67", NULL, 67, .flags = SAMPLE_LAYOUTS},
    {IN(MATMUL), "dot", "1031 1031", NULL, 1031},
    {IN(MATMUL), "outer", "35x1 1x19"},
    {IN(MATMUL), "shared", "2x3x5x7 7x9", NULL, 7},
    {IN(MATMUL), "crossed", "2x1x5x7 3x7x9", NULL, 7},
    {IN(MATMUL), "special", "19x13 13x11", NULL, 26, 0, .edge = EDGE_SPRINKLED},
    {IN(MATMUL), "ones", "2x4096 4096x3", NULL, 4096, 0, .edge = EDGE_ONES},
    {IN(MATMUL), "inner-0", "2x0 0x3"},
    {IN(MATMUL), "empty", "0x3 3x5"},
    {IN(MATMUL), "tiles", "67x131 131x69", NULL, 131, .flags = SAMPLE_LARGE},
    {IN(MATMUL), "large", "259x263 263x261", NULL, 263, .flags = LARGE_ONCE},
    {IN(MATMUL), "many-batches", "300x2x3 300x3x2", NULL, 3, .flags = LARGE_ONCE},

    {IN(LINEAR), "small", "13x19 11x19 11", NULL, 20, .flags = MAIN},
    {IN(LINEAR), "no-bias", "2x3x19 35x19", NULL, 19},
    {IN(LINEAR), "one-row", "131 67x131 67", NULL, 132, .flags = SAMPLE_LAYOUTS},
    {IN(LINEAR), "inner-0", "2x0 3x0 3"},
    {IN(LINEAR), "large", "131x259 133x259 133", NULL, 260, .flags = LARGE_ONCE},

    {IN(SEARCH), "small", "37 5x19", .flags = MAIN},
    {IN(SEARCH), "right", "64 131", "right=true"},
    {IN(SEARCH), "special", "69 529", .edge = EDGE_PAIRS},
    {IN(SEARCH), "special-right", "69 529", "right=true", .edge = EDGE_PAIRS},
    {IN(SEARCH), "one", "1 s"},
    {IN(SEARCH), "empty", "0 7"},
    {IN(SEARCH), "large", "259 66601", .flags = LARGE_ONCE},

    {IN(INDEX_ND), "small", "7x6x19 5x2 5x19", .flags = MAIN},
    {IN(INDEX_ND), "elements", "9x8x7 6x3 6", .flags = SAMPLE_I32_INDICES},
    {IN(INDEX_ND), "rows", "11x3x5 7x1 3x1"},
    {IN(INDEX_ND), "batched", "3x7x6x5 3x4x9x2", "batch_axes=1", .flags = SAMPLE_LAYOUTS},
    {IN(INDEX_ND), "add", "4x3x19 37x2 37x19", "reduction=add", .dtypes = TN_DTYPES_NUMERIC},
    {IN(INDEX_ND), "mul", "4x3x19 17x2 17x19", "reduction=mul", .dtypes = TN_DTYPES_NUMERIC},
    {IN(INDEX_ND), "max", "4x3x19 37x2 37x19", "reduction=max", 19, 0, EDGE_SPRINKLED,
     .dtypes = TN_DTYPES_ORDERED},
    {IN(INDEX_ND), "min", "11 37x1 37", "reduction=min", .dtypes = TN_DTYPES_ORDERED},
    {IN(INDEX_ND), "empty", "4x3x5 0x2 0x5"},
    {IN(INDEX_ND), "index-past-end", "7x7x5 5x2 5x5", .edge = EDGE_INDEX_HIGH},
    {IN(INDEX_ND), "index-before-start", "7x7x5 5x2 5x5", .edge = EDGE_INDEX_LOW},
    {IN(INDEX_ND), "large", "259x259x3 257x2 257x3", .flags = LARGE_ONCE},

    {IN(CHANNEL_NORM), "small", "2x6x3x7 6 6 6 6", "groups=2", 63, .flags = MAIN},
    {IN(CHANNEL_NORM), "small", "2x6x3x7 6 6 6 6", NULL, 21, MAIN, .only = "batch_norm"},
    {IN(CHANNEL_NORM), "plain", "3x5x37 5 5", "eps=0.01", 185},
    {IN(CHANNEL_NORM), "vectors", "9x37 37 37 37 37", NULL, 37},
    {IN(CHANNEL_NORM), "instances", "2x5x67 - 5", "groups=5", 67},
    {IN(CHANNEL_NORM), "large-mean", "2x4x67 4 4", "groups=2", 134, 0, EDGE_FAR_ABOVE},
    {IN(CHANNEL_NORM), "empty", "0x4x5 4 4"},
    {IN(CHANNEL_NORM), "large", "5x32x23x19 32 32 32 32", NULL, 437, .flags = LARGE_ONCE},

    {IN(RESIZE), "small", "2x3x5x9", "size=8,19", .flags = MAIN},
    {IN(RESIZE), "nearest", "3x5x19", "size=10,38 interpolation=nearest coordinates=asymmetric"},
    {IN(RESIZE), "nearest-shrinking", "3x9x67", "size=4,19 interpolation=nearest"},
    {IN(RESIZE), "corners", "3x7x35", "size=13,19 coordinates=corners"},
    {IN(RESIZE), "cubic", "3x5x9", "size=11,35 interpolation=cubic"},
    {IN(RESIZE), "antialias", "2x23x67", "size=5,19 antialias=true exclude_outside=true"},
    {IN(RESIZE), "scaled-line", "5x23",
     "size=35 interpolation=cubic alpha=-0.5 scale_x=1.55 shift_x=-2.25"},
    {IN(RESIZE), "height", "2x5x19", "size=7,19 scale_y=1.5 shift_y=0.25"},
    {IN(RESIZE), "empty", "0x3x4", "size=5,2"},
    {IN(RESIZE), "large", "2x9x35x37", "size=70,74", .flags = LARGE_ONCE},

    {IN(GRID_SAMPLE), "small", "2x3x5x9 2x7x11x2", .flags = MAIN},
    {IN(GRID_SAMPLE), "nearest", "2x3x5x9 2x67x2", "interpolation=nearest border=edge"},
    {IN(GRID_SAMPLE), "cubic", "1x2x7x6 1x67x2", "interpolation=cubic border=reflect"},
    {IN(GRID_SAMPLE), "volume", "2x2x3x4x5 2x3x5x3", "coordinates=corners border=reflect"},
    {IN(GRID_SAMPLE), "line", "2x3x19 2x35x1", "interpolation=cubic coordinates=corners"},
    {IN(GRID_SAMPLE), "empty", "2x3x5x9 2x0x2"},
    {IN(GRID_SAMPLE), "large", "2x9x35x37 2x67x35x2", .flags = LARGE_ONCE},

    {IN(NORM), "small", "3x5x37 37 37", NULL, 37, .flags = MAIN},
    {IN(NORM), "plain", "5x1024", "eps=0.01", 1024},
    {IN(NORM), "bias-only", "5x67 - 67", NULL, 67, .only = "layer_norm"},
    {IN(NORM), "special", "24x37 37 37", NULL, 74, 0, .edge = EDGE_SPRINKLED},
    {IN(NORM), "empty", "0x5 5 5"},
    {IN(NORM), "long", "2x9001 9001 9001", NULL, 9001, .flags = SAMPLE_LARGE},
    {IN(NORM), "large", "1031x131 131 131", NULL, 131, .flags = LARGE_ONCE},

    {IN(ATTENTION), "small", "2x2x5x8 2x2x7x8 2x2x7x8", NULL, 7, .flags = MAIN},
    {IN(ATTENTION), "causal", "1x2x19x16 1x2x35x16 1x2x35x16", "causal=true", 35},
    {IN(ATTENTION), "grouped", "2x6x3x8 2x2x9x8 2x2x9x5", "scale=1.5", 9},
    {IN(ATTENTION), "one-query", "1x3x1x64 1x3x131x64 1x3x131x64", "causal=true", 131},
    {IN(ATTENTION), "bool-mask", "2x2x5x8 2x2x9x8 2x2x9x8 2x1x5x9", NULL, 9,
     .flags = SAMPLE_BOOL_MASK | SAMPLE_LAYOUTS},
    {IN(ATTENTION), "added-mask", "2x2x5x8 2x2x9x8 2x2x9x8 5x9", "causal=true", 9},
    {IN(ATTENTION), "empty", "1x2x0x8 1x2x7x8 1x2x7x8"},
    {IN(ATTENTION), "large", "1x2x131x32 1x1x521x32 1x1x521x32", "causal=true", 521,
     .flags = LARGE_ONCE},

    {IN(ATTENTION_UP_TO), "small", "3x2x5x8 3x2x9x8 3x2x9x8 3", NULL, 9, .flags = MAIN},
    {IN(ATTENTION_UP_TO), "one-query", "1x3x1x64 1x3x300x64 1x3x300x64 s", "causal=true", 300,
     .edge = EDGE_NAN_UNUSED},
    {IN(ATTENTION_UP_TO), "causal", "9x2x19x16 9x2x35x16 9x2x35x16 9", "causal=true", 35,
     SAMPLE_I32_INDICES, EDGE_NAN_UNUSED},
    {IN(ATTENTION_UP_TO), "grouped", "9x6x3x8 9x2x4x8 9x2x4x5 9", "scale=1.5", 4,
     .edge = EDGE_NAN_UNUSED},
    {IN(ATTENTION_UP_TO), "bool-mask", "3x2x5x8 3x2x9x8 3x2x9x8 3 3x1x5x9", NULL, 9,
     .flags = SAMPLE_BOOL_MASK | SAMPLE_LAYOUTS},
    {IN(ATTENTION_UP_TO), "added-mask", "3x2x5x8 3x2x9x8 3x2x9x8 3 5x9", "causal=true", 9,
     .edge = EDGE_NAN_UNUSED},
    {IN(ATTENTION_UP_TO), "empty", "1x2x0x8 1x2x7x8 1x2x7x8 1"},
    {IN(ATTENTION_UP_TO), "large", "2x2x131x32 2x1x521x32 2x1x521x32 2", "causal=true", 521,
     LARGE_ONCE, EDGE_NAN_UNUSED},

    {IN(ROPE), "small", "2x3x5x18 5", NULL, 30, .flags = MAIN},
    {IN(ROPE), "interleaved", "2x3x5x18 2x1x5", "interleaved=true", 30, .flags = SAMPLE_LAYOUTS},
    {IN(ROPE), "part", "7x3x35 7x1", "rotary_size=16 base=500", 30, .flags = SAMPLE_I32_INDICES},
    {IN(ROPE), "interleaved-part", "7x35 s", "rotary_size=2 interleaved=true", 30},
    {IN(ROPE), "far", "3x9x128 9", "base=500000", 10000000,
     .dtypes = TN_DTYPES_FLOAT & ~TN_DTYPE_BIT(TN_F64)},
    {IN(ROPE), "empty", "3x0x8 0", NULL, 30},
    {IN(ROPE), "large", "5x259x66 259", NULL, 30, .flags = LARGE_ONCE},

    {IN(CONV), "small", "2x3x9x8 5x3x3x2 5", "padding=1", 19, .flags = MAIN},
    {IN(CONV), "strided", "1x2x13x11 3x2x3x3", "stride=2,3 padding=0,2 dilation=2,1", 18},
    {IN(CONV), "grouped", "2x4x7x7 6x2x3x3 6", "groups=2", 19},
    {IN(CONV), "depthwise", "1x5x9x19 5x1x3x3", "groups=5 padding=1", 9},
    {IN(CONV), "pointwise", "2x19x5x7 9x19x1x1 9", NULL, 20},
    {IN(CONV), "empty", "0x3x5x5 2x3x3x3"},
    {IN(CONV), "large", "2x9x35x37 17x9x3x3 17", "padding=1", 82, .flags = LARGE_ONCE},

    {IN(MATMUL_INT8), "small", "13x19 19x11 s s", .flags = MAIN},
    {IN(MATMUL_INT8), "no-zeros", "13x67 67x35", .flags = SAMPLE_LAYOUTS},
    {IN(MATMUL_INT8), "left-zero", "13x67 67x35 1"},
    {IN(MATMUL_INT8), "row-zeros", "13x67 67x35 13"},
    {IN(MATMUL_INT8), "column-zeros", "13x67 67x35 - 35"},
    {IN(MATMUL_INT8), "batched", "3x5x7 3x7x9 3x5x1 3x1x9", .flags = SAMPLE_LAYOUTS},
    {IN(MATMUL_INT8), "one-row", "1x131 131x67 s 67", .flags = SAMPLE_LAYOUTS},
    {IN(MATMUL_INT8), "one-column", "35x67 67 35 s"},
    {IN(MATMUL_INT8), "shared", "2x3x5x7 7x9 5 9"},
    {IN(MATMUL_INT8), "crossed", "2x1x5x7 3x7x9 2x1x1x1 9"},
    {IN(MATMUL_INT8), "limits", "7x1031 1031x19", .edge = EDGE_LIMITS},
    {IN(MATMUL_INT8), "limits-zeros", "7x1031 1031x19 7 19", .edge = EDGE_LIMITS},
    {IN(MATMUL_INT8), "farthest", "2x8209 8209x3", .edge = EDGE_FARTHEST},
    {IN(MATMUL_INT8), "farthest-zeros", "5x8209 8209x3 s s", .edge = EDGE_FARTHEST},
    {IN(MATMUL_INT8), "wraps", "2x40009 40009x3 s s", .flags = SAMPLE_LARGE, .edge = EDGE_FARTHEST},
    {IN(MATMUL_INT8), "inner-0", "2x0 0x3 s s"},
    {IN(MATMUL_INT8), "empty", "0x3 3x5"},
    {IN(MATMUL_INT8), "large", "131x1031 1031x133 s 133", .flags = SAMPLE_LARGE},

    {IN(CONV_INT8), "small", "2x3x9x8 5x3x3x2 5 s s", "padding=1", .flags = MAIN},
    {IN(CONV_INT8), "no-zeros", "2x3x9x8 5x3x3x3", "padding=1"},
    {IN(CONV_INT8), "strided", "1x2x13x11 3x2x3x3 - 1", "stride=2,3 padding=0,2 dilation=2,1"},
    {IN(CONV_INT8), "grouped", "2x4x7x7 6x2x3x3 6 s 6", "groups=2 padding=1"},
    {IN(CONV_INT8), "depthwise", "1x5x9x19 5x1x3x3 5 s 5", "groups=5 padding=1"},
    {IN(CONV_INT8), "pointwise", "2x19x5x7 9x19x1x1 - - 9"},
    {IN(CONV_INT8), "only-padding", "1x2x2x3 3x2x2x2 3 s s", "padding=4,3"},
    {IN(CONV_INT8), "limits", "1x67x5x5 5x67x3x3", "padding=1", .edge = EDGE_LIMITS},
    {IN(CONV_INT8), "farthest", "1x259x4x5 5x259x3x3 - s s", "padding=1", .edge = EDGE_FARTHEST},
    {IN(CONV_INT8), "empty", "0x3x5x5 2x3x3x3"},
    {IN(CONV_INT8), "large", "2x9x35x37 17x9x3x3 17 s 17", "padding=1", .flags = SAMPLE_LARGE},

    {IN(POOL), "small", "2x3x9x11", "kernel=2", 4, .flags = MAIN},
    {IN(POOL), "padded", "1x2x13x11", "kernel=3,2 stride=2,1 padding=1", 6},
    {IN(POOL), "dilated", "1x2x13x11", "kernel=3 stride=1 dilation=2", 9},
    {IN(POOL), "special", "1x3x12x12", "kernel=3", 18, 0, .edge = EDGE_SPRINKLED},
    {IN(POOL), "empty", "0x3x4x4", "kernel=2"},
    {IN(POOL), "large", "3x11x67x69", "kernel=3 stride=2", 9, .flags = LARGE_ONCE},

    {IN(CONV_ND), "small", "2x3x9x8 3x3x3x2 3", "padding=0,1,2,0", 19, .flags = MAIN},
    {IN(CONV_ND), "line", "2x5x37 5x5x5 5", "padding=4 dilation=2", 26},
    {IN(CONV_ND), "causal", "1x6x19 6x1x4 6", "padding=3,0 groups=6", 5},
    {IN(CONV_ND), "halving", "1x4x10x12 4x2x3x3 4", "stride=2 padding=0,0,1,1 groups=2", 19},
    {IN(CONV_ND), "volume", "2x2x5x6x7 2x2x3x2x3 2",
     "stride=2,1,3 padding=1,0,2,0,1,1 dilation=1,2,1", 37},
    {IN(CONV_ND), "more-filters", "1x3x23 7x3x3", "stride=3 padding=2,5", 9, .only = "conv"},
    {IN(CONV_ND), "lengthened", "1x3x5x4 3x5x4x2 5", "stride=2,3 padding=1,0 output_padding=1,4", 25},
    {IN(CONV_ND), "empty", "0x3x5 3x3x3"},
    {IN(CONV_ND), "large", "1x33x2051 33x33x7 33", "stride=2 padding=9,8 dilation=3", 232,
     .flags = LARGE_ONCE},

    {IN(POOL_ND), "small", "2x3x9x11", "kernel=3,2 stride=2 padding=0,1,1,0", 6, .flags = MAIN},
    {IN(POOL_ND), "line", "2x3x38", "kernel=3 stride=2 ceil_mode=true", 3},
    {IN(POOL_ND), "dilated", "1x2x13x11", "kernel=3 stride=1 padding=2 dilation=2", 9},
    {IN(POOL_ND), "volume", "1x2x5x6x7", "kernel=3,2,2 stride=2,1,3 padding=1,0,1 ceil_mode=true", 12},
    {IN(POOL_ND), "uncounted", "1x2x7x9", "kernel=3 stride=1 padding=1,2 count_padding=false", 9},
    {IN(POOL_ND), "special", "1x3x13x13", "kernel=3 ceil_mode=true", 18, 0, .edge = EDGE_SPRINKLED},
    {IN(POOL_ND), "empty", "0x3x4", "kernel=2"},
    {IN(POOL_ND), "large", "3x11x68x70", "kernel=3 stride=2 ceil_mode=true", 9, .flags = LARGE_ONCE},

    {IN(CONV_GRADIENT), "small", "2x5x9x9 5x3x3x2", "size=9,8 padding=1", 30, .flags = MAIN},
    {IN(CONV_GRADIENT), "strided", "1x3x5x5 3x2x3x3",
     "size=13,11 stride=2,3 padding=0,2 dilation=2,1", 27},
    {IN(CONV_GRADIENT), "halving", "2x17x4x5 17x9x3x3", "size=8,9 stride=2 padding=1", 68},
    {IN(CONV_GRADIENT), "gaps", "2x9x3x3 9x5x1x1", "size=6,5 stride=2", 9},
    {IN(CONV_GRADIENT), "grouped", "2x6x5x5 6x2x3x3", "size=7 groups=2", 27},
    {IN(CONV_GRADIENT), "depthwise", "1x5x9x19 5x1x3x3", "size=9,19 groups=5 padding=1", 9},
    {IN(CONV_GRADIENT), "empty", "0x2x3x3 2x3x3x3", "size=5"},
    {IN(CONV_GRADIENT), "large", "2x33x19x21 33x17x3x3", "size=19,21 padding=1", 297,
     .flags = LARGE_ONCE},
    {IN(CONV_GRADIENT), "small", "2x5x9x9 2x3x9x8", "kernel=3,2 padding=1", 162, .flags = MAIN},
    {IN(CONV_GRADIENT), "strided", "1x3x5x5 1x2x13x11",
     "kernel=3 stride=2,3 padding=0,2 dilation=2,1", 25},
    {IN(CONV_GRADIENT), "pointwise", "2x9x5x7 2x19x5x7", "kernel=1", 70},
    {IN(CONV_GRADIENT), "grouped", "2x6x5x5 2x4x7x7", "kernel=3 groups=2", 50},
    {IN(CONV_GRADIENT), "depthwise", "1x5x9x19 1x5x9x19", "kernel=3 groups=5 padding=1", 171},
    {IN(CONV_GRADIENT), "empty", "0x2x3x3 0x3x5x5", "kernel=3"},
    {IN(CONV_GRADIENT), "large", "2x33x19x21 2x17x19x21", "kernel=3 padding=1", 798,
     .flags = LARGE_ONCE},

    {IN(POOL_GRADIENT), "small", "2x3x4x5 2x3x9x11", "kernel=2", .flags = MAIN},
    {IN(POOL_GRADIENT), "halving", "2x3x4x19 2x3x8x38", "kernel=2", .edge = EDGE_SPRINKLED},
    {IN(POOL_GRADIENT), "padded", "1x2x7x12 1x2x13x11", "kernel=3,2 stride=2,1 padding=1", 4},
    {IN(POOL_GRADIENT), "dilated", "1x2x9x7 1x2x13x11", "kernel=3 stride=1 dilation=2", 9},
    {IN(POOL_GRADIENT), "ties", "1x3x6x6 1x3x12x12", "kernel=3 stride=2 padding=1", 4,
     .edge = EDGE_TIES},
    {IN(POOL_GRADIENT), "special", "1x3x4x4 1x3x12x12", "kernel=3", .edge = EDGE_SPRINKLED},
    {IN(POOL_GRADIENT), "empty", "0x3x2x2 0x3x4x4", "kernel=2"},
    {IN(POOL_GRADIENT), "large", "3x11x33x34 3x11x67x69", "kernel=3 stride=2", 4,
     .flags = LARGE_ONCE},
    {IN(POOL_GRADIENT), "small", "2x3x4x5", "size=9,11 kernel=2", .flags = MAIN},
    {IN(POOL_GRADIENT), "padded", "1x2x7x12", "size=13,11 kernel=3,2 stride=2,1 padding=1", 4},
    {IN(POOL_GRADIENT), "global", "2x35x1x1", "size=7 kernel=7"},
    {IN(POOL_GRADIENT), "empty", "0x3x2x2", "size=4 kernel=2"},
    {IN(POOL_GRADIENT), "large", "3x11x33x34", "size=67,69 kernel=3 stride=2", 4,
     .flags = LARGE_ONCE},

    {IN(ATTENTION_GRADIENT), "small", "2x3x5x7 2x3x5x8 2x3x9x8 2x3x9x7", NULL, 9, .flags = MAIN},
    {IN(ATTENTION_GRADIENT), "causal", "1x2x19x16 1x2x19x16 1x2x35x16", "causal=true", 35},
    {IN(ATTENTION_GRADIENT), "few-keys", "1x2x9x8 1x2x9x8 1x2x4x8", "causal=true", 9},
    {IN(ATTENTION_GRADIENT), "grouped", "2x6x3x5 2x6x3x8 1x2x4x8 1x2x4x5", "scale=1.5", 18},
    {IN(ATTENTION_GRADIENT), "bool-mask", "3x2x5x8 3x2x5x8 3x2x9x8 3x2x9x8 3x1x5x9", NULL, 9,
     SAMPLE_BOOL_MASK, EDGE_MASKED_ROWS},
    {IN(ATTENTION_GRADIENT), "added-mask", "3x2x5x8 3x2x5x8 3x2x9x8 3x2x9x8 5x9", NULL, 9},
    {IN(ATTENTION_GRADIENT), "empty", "1x2x0x8 1x2x0x8 1x2x7x8"},
    {IN(ATTENTION_GRADIENT), "large", "1x2x131x32 1x2x131x32 1x1x521x32", "causal=true", 521,
     .flags = LARGE_ONCE},

    {IN(LOSS), "small", "13x37 13", "", 37, .flags = MAIN},
    {IN(LOSS), "wide", "3x4099 3", "", 4099, .flags = SAMPLE_I32_INDICES},
    {IN(LOSS), "large", "4099x10 4099", "", 10, .flags = SAMPLE_LARGE},
    {IN(LOSS), "ignored", "40x5 40", "ignore_index=2", 5},
    {IN(LOSS), "index-past-end", "13x5 13", .edge = EDGE_INDEX_HIGH},
    {IN(LOSS), "index-far", "13x5 13", .edge = EDGE_INDEX_FAR},

    {IN(RANDOM), "small", "", "shape=3,5,19 seed=7", .flags = SAMPLE_STRESS},
    {IN(RANDOM), "one", "", "shape=1"},
    {IN(RANDOM), "empty", "", "shape=0"},
    {IN(RANDOM), "large", "", "shape=66601 seed=1234567890123456789", .flags = SAMPLE_LARGE},
    {IN(RANDOM_FROM), "small", "s", "shape=3,5,19", .flags = MAIN},
    {IN(RANDOM_FROM), "narrow-seed", "1", "shape=7", .flags = SAMPLE_I32_INDICES},
    {IN(RANDOM_FROM), "empty", "1", "shape=0"},
    {IN(RANDOM_FROM), "large", "1", "shape=66601", .flags = SAMPLE_LARGE},

    {IN(DROPOUT), "small", "3x5x19 s", "probability=0.3", .flags = MAIN},
    {IN(DROPOUT), "special", "529 1", NULL, 1, SAMPLE_I32_INDICES, EDGE_PAIRS},
    {IN(DROPOUT), "none", "69 1", "probability=0"},
    {IN(DROPOUT), "all", "69 1", "probability=1", .edge = EDGE_PAIRS},
    {IN(DROPOUT), "empty", "3x0 1"},
    {IN(DROPOUT), "large", "66601 1", .flags = LARGE_ONCE},

    {IN(COPY), "small", "3x5x19", .flags = MAIN},
    {IN(COPY), "whole-bytes", "4x67", .flags = SAMPLE_PACKED},
    {IN(COPY), "tiles", "2x67x35", .flags = SAMPLE_LAYOUTS},
    {IN(COPY), "rank-7", "2x3x1x2x3x2x5", .flags = SAMPLE_LAYOUTS | SAMPLE_ONE_DTYPE},
    {IN(COPY), "large", "259x521", .flags = SAMPLE_LAYOUTS | LARGE_ONCE},
    {IN(COPY), "empty", "3x0"},
    {IN(COPY), "row", "9x35 35", .flags = SAMPLE_LAYOUTS, .only = "assign"},
    {IN(COPY), "one-value", "9x35 s", .flags = SAMPLE_LAYOUTS, .only = "assign"},

    {IN(JOIN), "last", "5x3 5x19 5x0 5x1", "axis=1", .flags = MAIN, .only = "concat"},
    {IN(JOIN), "first", "3x8 5x8", .flags = SAMPLE_PACKED, .only = "concat"},
    {IN(JOIN), "middle", "5x7 5x7 5x7", "axis=1", .flags = MAIN | SAMPLE_OTHERS},
    {IN(JOIN), "small", "5x7", "before=1,2 after=0,3 value=1", .flags = MAIN},
    {IN(JOIN), "edge", "5x7", "before=1,2 after=0,3 border=edge"},
    {IN(JOIN), "reflect", "2x5x3", "before=0,2,7 after=1,0,5 border=reflect"},
    {IN(JOIN), "wrap", "5x3", "before=1,7 after=2,4 border=wrap"},

    {IN(VIEW), "small", "3x4x5", "shape=5,-1", .flags = SAMPLE_LAYOUTS, .only = "reshape"},
    {IN(VIEW), "small", "3x1x5", "shape=2,3,4,5", .only = "broadcast_to"},
    {IN(VIEW), "small", "3x4x5", "axes=2,0,1", .only = "permute"},
    {IN(VIEW), "small", "3x4x5", "axis0=0 axis1=2", .only = "transpose"},
    {IN(VIEW), "small", "3x19", "axis=1 start=17 stop=2 step=-3", .only = "slice"},
    {IN(VIEW), "small", "3x1x5", "axes=1", .only = "squeeze unsqueeze"},
    {IN(VIEW), "small", "3x4x5", "axes=0,2", .only = "flip"},
    {IN(VIEW), "small", "3x4x5", .flags = SAMPLE_LAYOUTS | SAMPLE_OTHERS},

    {IN(CREATE), "small", "", "shape=4,67", .flags = SAMPLE_PACKED},
    {IN(CREATE), "large", "", "shape=530003", .flags = LARGE_ONCE, .only = "zeros ones"},
    {IN(CREATE), "small", "", "shape=1031 value=2",
     .dtypes = TN_DTYPES_UNPACKED & ~TN_DTYPE_BIT(TN_BOOL)},
    {IN(CREATE), "small", "", "start=3 stop=120 step=2"},

    {IN(QUANTIZE), "small", "3x5x64", .flags = Q | MAIN, .block = 32},
    {IN(QUANTIZE), "short-block", "7x77", .flags = Q, .block = 32},
    {IN(QUANTIZE), "odd-block", "7x77", .flags = Q, .block = 5},
    {IN(QUANTIZE), "long-block", "3x1031", .flags = Q, .block = 300},
    {IN(QUANTIZE), "one-scale", "7x77", .flags = Q},
    {IN(QUANTIZE), "special", "9x128", NULL, 64, Q, EDGE_SPRINKLED, .block = 32},
    {IN(QUANTIZE), "zeros", "9x128", NULL, 64, Q, EDGE_SPARSE, .block = 32},
    {IN(QUANTIZE), "near-1e30", "3x64", .flags = Q, .edge = EDGE_HUGE, .block = 32},
    {IN(QUANTIZE), "empty", "0x32", .flags = Q, .block = 32},
    {IN(QUANTIZE), "large", "259x521", .flags = Q | LARGE_ONCE, .block = 32},
    {IN(QUANTIZE), "large-one-scale", "259x521", .flags = Q | LARGE_ONCE},

    {IN(DEQUANTIZE), "small", "3x5x64", .flags = Q | MAIN, .block = 32},
    {IN(DEQUANTIZE), "short-block", "7x77", .flags = Q, .block = 32},
    {IN(DEQUANTIZE), "odd-block", "7x77", .flags = Q, .block = 5},
    {IN(DEQUANTIZE), "one-scale", "7x77", .flags = Q},
    {IN(DEQUANTIZE), "special", "9x256", .flags = Q, .edge = EDGE_SPRINKLED, .block = 32},
    {IN(DEQUANTIZE), "empty", "0x32", .flags = Q, .block = 32},
    {IN(DEQUANTIZE), "large", "259x521", .flags = Q | LARGE_ONCE, .block = 32},

    {IN(LINEAR), "one-row", "1x160 35x160 35", NULL, 161, Q | MAIN, .block = 32},
    {IN(LINEAR), "rows", "13x96 19x96", NULL, 96, Q, .block = 32},
    {IN(LINEAR), "short-block", "1x77 9x77 9", NULL, 78, Q, .block = 32},
    {IN(LINEAR), "odd-block", "1x77 9x77", NULL, 77, Q, .block = 5},
    {IN(LINEAR), "one-scale", "2x77 9x77", NULL, 77, Q},
    {IN(LINEAR), "long-row", "1x1056 521x1056 521", NULL, 1057, Q | LARGE_ONCE, .block = 32},
    {IN(LINEAR), "large", "67x521 131x521 131", NULL, 522, Q | LARGE_ONCE, .block = 64},
    {IN(MATMUL), "one-row", "1x35 35x160", NULL, 35, Q | MAIN, .block = 32},
    {IN(MATMUL), "rows", "13x19 19x96", NULL, 19, Q, .block = 32},
    {IN(MATMUL), "short-block", "1x9 9x77", NULL, 9, Q, .block = 32},
    {IN(MATMUL), "odd-block", "1x9 9x77", NULL, 9, Q, .block = 5},
    {IN(MATMUL), "one-scale", "2x9 9x77", NULL, 9, Q},
    {IN(MATMUL), "long-row", "1x521 521x1056", NULL, 521, Q | LARGE_ONCE, .block = 32},
    {IN(MATMUL), "large", "67x131 131x521", NULL, 131, Q | LARGE_ONCE, .block = 64},
    {IN(TAKE), "rows", "11x77 17", NULL, 1, Q | SAMPLE_LAYOUTS, EDGE_NONE, "take", F32_ONLY, 32},
    {IN(TAKE), "within-rows", "5x77 17", "axis=1", 1, Q, EDGE_NONE, "take", F32_ONLY, 32},
    {IN(TAKE), "index-past-end", "11x32 17", NULL, 1, Q, EDGE_INDEX_HIGH, "take", F32_ONLY, 32},
    {0},
};
/* clang-format on */

const char *next_word(const char *word)
{
    word += strcspn(word, " ");
    return word + strspn(word, " ");
}

bool has_name(const char *list, const char *word)
{
    size_t length = strcspn(word, "= ");
    for (const char *at = list ? list : ""; *at; at = next_word(at)) {
        if (strcspn(at, "= ") == length && strncmp(at, word, length) == 0) {
            return true;
        }
    }
    return false;
}

/* The attributes that come from the case and not from its sample. */
static const char *case_attributes(tn_op_family family)
{
    if (family == TN_FAMILY_CAST || family == TN_FAMILY_DEQUANTIZE) {
        return "dtype";
    }
    return family == TN_FAMILY_QUANTIZE ? "scheme block" : "";
}

static bool attributes_fit(const sample *row, const tn_op_info *op)
{
    for (const char *at = row->attributes ? row->attributes : ""; *at; at = next_word(at)) {
        if (!has_name(op->attributes, at)) {
            return false;
        }
    }
    return sample_has_required(row, op);
}

bool sample_has_required(const sample *row, const tn_op_info *op)
{
    for (const char *at = op->attributes; *at; at = next_word(at)) {
        bool required = at[strcspn(at, "= ")] != '=';
        if (required && !has_name(row->attributes, at) &&
            !has_name(case_attributes(op->family), at)) {
            return false;
        }
    }
    return true;
}

static bool has_own_row(const char *name)
{
    for (const sample *row = sample_table; row->name; row++) {
        if (has_name(row->only, name)) {
            return true;
        }
    }
    return false;
}

bool sample_serves(const sample *row, const char *name, const tn_op_info *op)
{
    if (!(row->families >> op->family & 1) || op->min_inputs > CALL_MAX_INPUTS ||
        (row->only && !has_name(row->only, name)) ||
        ((row->flags & SAMPLE_OTHERS) && has_own_row(name)) ||
        ((row->flags & SAMPLE_BINARY) && op->max_inputs < 2)) {
        return false;
    }
    return attributes_fit(row, op);
}
