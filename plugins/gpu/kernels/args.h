/* What the host code and the kernels agree on: each kernel takes one of these structs by value.
 * This file is compiled as C, CUDA and HIP. */
#ifndef GPU_ARGS_H
#define GPU_ARGS_H

#include <tenon/op.h>

enum {
    GPU_BLOCK_LOG2 = 8,
    GPU_BLOCK = 1 << GPU_BLOCK_LOG2, /* threads in every block */
    GPU_VECTOR_BYTES = 16,           /* the widest access */
    GPU_WALK_RANK = 5,
    GPU_WALK_OPERANDS = 4,
    GPU_MAP_DEPTH = 2,   /* chunks that a thread of an elementwise kernel loads before it works */
    GPU_MOVE_DEPTH = 4,  /* the same for casts and indexing, whose chunks are smaller */
    GPU_CAST_WIDTH = 4,  /* elements in a chunk: whole bytes of every packed dtype */
    GPU_LINE_SHARE = 16, /* elements of a line that a thread takes at a time, at most */
    GPU_LINE_HELD = 32,  /* those of a dense line that it keeps in registers, at most */
    GPU_TILE = 64,       /* the edge of a tile in a transpose or a product */
    GPU_QUANTIZED_GROUP = 8,
    GPU_QUANTIZED_STRIP_LOG2 = 2, /* of the groups across which a block of a matmul works */
    GPU_QUANTIZED_HEIGHT = 4,     /* rows that the threads of a dense linear take at once */
    GPU_SORT_TILE = 2048,
    GPU_SORT_SHARE = 8 /* elements per thread, in a tile and in a merge */
};

/* No struct has padding, so a launch copies no byte that was never set. */
#ifndef __cplusplus
#pragma GCC diagnostic push
#pragma GCC diagnostic warning "-Wpadded"
#endif

/* Elements in device memory. */
typedef struct gpu_array {
    void *data; /* NULL for an immediate, or an operand that is absent */
    int32_t dtype, bits;
} gpu_array;

/* For n below 2^31, n / size is (the high half of n * magic, plus n) >> shift. */
typedef struct gpu_axis {
    uint32_t size, magic, shift, unused;
    int64_t strides[GPU_WALK_OPERANDS];
} gpu_axis;

/* A walk over strided operands in chunks: runs of a few elements along the innermost axis. The host
 * cuts larger work into pieces, so that a kernel counts in 32 bits. */
typedef struct gpu_walk {
    uint32_t chunks; /* in all */
    uint32_t width;  /* elements along the innermost axis */
    uint32_t dense; /* so many chunks from the start are whole, contiguous and aligned throughout */
    int32_t rank;
    int64_t origins[GPU_WALK_OPERANDS];
    gpu_axis axes[GPU_WALK_RANK]; /* innermost first, and that one's size counts chunks */
} gpu_walk;

/* Where a kernel leaves an index that is out of range, in host memory. 0 is never out of range. */
typedef struct gpu_report {
    int64_t index, limit;
} gpu_report;

/* How two values relate. A comparison is a set of these, and its `op`. */
enum { GPU_LESS = 1, GPU_EQUAL = 2, GPU_GREATER = 4, GPU_UNORDERED = 8 };

/* For every kernel that walks. Operand 0 is the output. */
typedef struct gpu_map_args {
    gpu_array operands[GPU_WALK_OPERANDS];
    uint64_t immediate; /* the bits of the input that has no data */
    uint64_t parameter; /* the op's own: the bits of a value, or a flag */
    int64_t limits[2];  /* indexing: the axis's size and stride; transposes: columns and rows */
    gpu_report *report;
    int32_t op, unused;
    gpu_walk walk;
} gpu_map_args;

/* Which threads of a block work together: 2^count_log2 of them, whose numbers are 2^gap_log2 apart.
 */
typedef struct gpu_lanes {
    int32_t gap_log2, count_log2;
} gpu_lanes;

/* The lines along the middle axis of [outer, length, inner], numbered row-major. Each is cut into
 * `parts` of `span` elements, and `lanes` share a part. */
typedef struct gpu_lines {
    gpu_array x;
    int64_t count, length, inner;
    int64_t outer_stride, step, inner_stride;
    int64_t parts;
    int64_t tasks; /* blocks' worth of work */
    int32_t span, unused;
    gpu_lanes lanes;
} gpu_lines;

/* What a sum adds up for each element. */
typedef enum gpu_term {
    GPU_TERM_VALUE,
    GPU_TERM_DEVIATION,
    GPU_TERM_TRUE,
    GPU_TERM_FALSE
} gpu_term;

/* Results are [lines, parts]. */
typedef struct gpu_reduce_args {
    gpu_lines lines;
    gpu_array out;
    double divisor;        /* sums of floats */
    const void *count;     /* unless NULL, one number in the compute type that divides instead */
    const void *centres;   /* GPU_TERM_DEVIATION: each line's mean, in the compute type */
    int64_t *indices;      /* best: where it is, unless NULL */
    const int64_t *places; /* best: where each element stood before an earlier pass, unless NULL */
    int32_t term;
    int32_t invert; /* best: find the least; a sum into bools: true if it is 0 */
} gpu_reduce_args;

typedef struct gpu_scan_args {
    gpu_lines lines;
    void *out;
    const void *carries; /* [lines, parts]: the scan of the parts' totals, in the compute type */
    int32_t op, unused;
} gpu_scan_args;

/* softmax, log_softmax, the norms, and cross_entropy's loss per row. */
typedef struct gpu_normalize_args {
    gpu_lines lines;
    void *out;
    const void *weight, *bias;
    const int64_t *classes;
    void *
        counted; /* unless NULL, gets 0 for each row whose class is `ignored`, and 1 for the rest */
    int64_t weight_step, bias_step, class_step, ignored;
    gpu_report *report;
    double eps;
    int32_t op, unused;
} gpu_normalize_args;

/* Sorted runs of `run` elements along each line, as keys and their places in it. */
typedef struct gpu_sort_args {
    gpu_lines lines;
    const uint64_t *from_keys;
    const uint32_t *from_places;
    uint64_t *keys;
    uint32_t *places;
    void *values;     /* results, [outer, keep, inner], or NULL */
    int64_t *indices; /* likewise */
    int64_t run;      /* a power of two, and at least GPU_SORT_SHARE */
    int64_t keep;     /* only this many from the start of a run are needed */
    int32_t descending, unused;
} gpu_sort_args;

typedef struct gpu_nonzero_args {
    const uint8_t *mask;
    const int64_t *totals; /* the running count of true elements */
    int64_t *out;
    int64_t count;
    int64_t dims[16];
    int32_t rank, unused;
} gpu_nonzero_args;

typedef struct gpu_matrix {
    void *data;
    int64_t row, column, batch[2]; /* strides */
} gpu_matrix;

/* c = a b + bias, for each of batch[0] x batch[1]. The rows of c are contiguous. */
typedef struct gpu_product {
    gpu_matrix a, b, c, bias;
    int64_t m, n, k, batch[2];
    int32_t dtype, bits;
} gpu_product;

/* The batch axes are the batch and the head. Both sizes are at most GPU_BLOCK. */
typedef struct gpu_attention_args {
    gpu_matrix q, k, v, mask;
    void *out;
    const int64_t *key_counts; /* unless NULL, how many of its keys each of the batch uses */
    int64_t queries, heads, heads_per_group, length, keys, key_count_step;
    double scale;
    int32_t size, value_size;
    int32_t columns_log2; /* of the first power of two that is at least value_size */
    int32_t causal, mask_is_bool, unused;
} gpu_attention_args;

/* A quantized matrix of `rows` x `length`, and the plain operands beside it. Rows are contiguous.
 */
typedef struct gpu_quantized_args {
    gpu_array values, scales;
    const void *x, *bias;
    void *out;
    uint32_t *largest; /* quantize: the bits of each block's largest magnitude */
    int64_t rows, row_bytes, byte_stride, scale_stride, x_rows, x_stride;
    uint32_t length, groups, block, scheme;
} gpu_quantized_args;

/* Windows that slide over dense images. Each pair is height, width. */
typedef struct gpu_window_args {
    gpu_array x;
    void *out;
    const void *weight, *bias;
    int64_t planes; /* of the output; of the input when unfolding */
    int64_t channels, filters, groups;
    int32_t in[2], size[2], kernel[2], stride[2], padding[2], dilation[2];
    int32_t op, unused;
} gpu_window_args;

typedef struct gpu_random_args {
    gpu_array out;
    int64_t count;
    uint64_t seed;
    const uint64_t *held_seed; /* unless NULL, it stands in for `seed` */
    int32_t op, unused;
} gpu_random_args;

#ifndef __cplusplus
#pragma GCC diagnostic pop
#endif

#endif
