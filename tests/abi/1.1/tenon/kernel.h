/* Kernels: the optional half of the plugin ABI. Include <tenon/plugin.h>, and read it first.
 *
 * The core validates a call, broadcasts, merges axes and allocates the outputs before a kernel
 * runs. A kernel never sees an empty operand, and its outputs are dense, row-major and overlap no
 * input (only an op that writes in place has a strided one). Inputs are dense too unless the kernel
 * sets TN_KERNEL_STRIDED, so a plain loop is a correct kernel. Every operand has an offset.
 *
 * The operands of each family, where O, N and I are the sizes before, along and after an axis:
 *
 *   MAP, TEST, WHERE, CLIP, CAST, assign
 *               All have the same dims, [count] unless the kernel is strided. assign copies the
 *               bits of its one input to its one output.
 *   REDUCE, ARG_REDUCE
 *               [O, N, I] -> [O, 1, I]
 *   ALONG       [O, N, I] -> [O, N, I]; topk gives values and indices, both [O, k, I]
 *   TAKE        take: x [O, N, I], indices [M] -> [O, M, I]
 *               index_add: x, indices, values [O, M, I] -> [O, N, I]
 *   GATHER      gather: x [O, N, I], indices [O, M, I] -> [O, M, I]
 *               scatter: x, indices, values [O, M, I] -> [O, N, I]
 *   NONZERO     a bool tensor of rank R with C true elements -> [C, R]
 *   TRIANGLE    [B, rows, columns] -> the same
 *   MATMUL      [B, M, K], [B, K, N] -> [B, M, N]
 *   LINEAR      x [M, K], weight [N, K], bias [N] -> [M, N]
 *   NORM        x [M, N], weight [N], bias [N] -> [M, N]
 *   ATTENTION   q [B, H, L, D], k [B, G, S, D], v [B, G, S, E], mask [B, H, L, S] -> [B, H, L, E]
 *               Head h uses group h / (H / G). The mask is bool, or of q's dtype.
 *   CONV        x [B, C, H, W], weight [F, C / groups, KH, KW], bias [F] -> [B, F, OH, OW]
 *   POOL        [B, C, H, W] -> [B, C, OH, OW]
 *   LOSS        logits [M, N], classes [M] -> [1]
 *   RANDOM      -> [count]
 *   QUANTIZE    x [R, K] -> bytes [R, B], scales [R, S]; with a block of 0, scales [1, 1]
 *   DEQUANTIZE  bytes [R, B], scales [R, S] -> [R, K]
 *
 * These families came with minor 1:
 *
 *   INDEX_ASSIGN
 *               indices [M], values [M, ...] -> the destination [N, ...], which keeps its other
 *               elements. The indexed axis comes first, and at least one more follows. Of equal
 *               indices the last wins. The kernel must set TN_KERNEL_STRIDED.
 *   ATTENTION_UP_TO
 *               q, k, v, length [B], mask, and otherwise as ATTENTION. The kernel clamps each
 *               length to between 0 and S, and uses it in place of S.
 *   ROPE        x [A, B, C, D], positions [A, B, C] -> [A, B, C, D]
 *   RANDOM_FROM seed [1] -> [count]
 *   DROPOUT     x [count], seed [1] -> [count]
 *   MATMUL_INT8 a [B, M, K], b [B, K, N], a_zero [B, M, 1], b_zero [B, 1, N] -> [B, M, N]
 *   CONV_INT8   x, weight and bias as for CONV, x_zero [1], weight_zero [F] -> [B, F, OH, OW]
 *   CONV_GRADIENT
 *               conv2d_input_gradient: gradient [B, F, OH, OW], weight -> [B, C, H, W]
 *               conv2d_weight_gradient: gradient, x -> [F, C / groups, KH, KW]
 *   POOL_GRADIENT
 *               gradient [B, C, OH, OW], and for max_pool2d_gradient x -> [B, C, H, W]
 *   ATTENTION_GRADIENT
 *               gradient [B, H, L, E], q, k, v, mask as for ATTENTION -> the gradients of q, k and
 *               v, each with that one's dims. Here k and v may have 1 in place of B.
 *   CONV_ND     conv: x [B, C, D, H, W], weight [F, C / groups, KD, KH, KW], bias [F]
 *               conv_transpose: x, weight [C, F / groups, KD, KH, KW], bias
 *               Both give [B, F, OD, OH, OW]. A call with fewer spatial axes has 1 for the first.
 *   POOL_ND     [B, C, D, H, W] -> [B, C, OD, OH, OW], likewise. The output's dims already allow
 *               for ceil_mode and output_padding. A call of these two families that is a conv2d or
 *               a 2-D pool of other views goes to that op's kernel, if the device has one.
 *   RESIZE      [P, H, W] -> [P, OH, OW]; H and OH are 1 where one axis is resized
 *   GRID_SAMPLE x [B, C, and K sizes], grid [B, P, K] -> [B, C, P], where K is 1 to 3
 *   CHANNEL_NORM
 *               x [B, C, I], and each other input [C] -> [B, C, I]
 *   INDEX_ND    gather_nd: x [B, K sizes, I], indices [B, M, K] -> [B, M, I]
 *               scatter_nd: x [K sizes, I], indices [M, K], values [M, I] -> the dims of x
 *   SEARCH      sorted [N], values [M] -> [M]
 *
 * In the two INT8 families a zero point that serves a whole tensor has one element, so all of its
 * dims are 1. The bias and the output are i32, and sums are exact modulo 2^32. Such a kernel names
 * the dtypes of input 0 in `dtypes` and those of input 1 in `to_dtypes`, and gets only those mixes.
 * It declines a call that it cannot do exactly, such as one with zero points of a kind that it
 * lacks.
 *
 * A quantized operand (<tenon/scheme.h>) comes as its rows of bytes (u8) and their scales, with
 * attrs->scheme and attrs->block, which is 1 to K unless the scheme is nested. A kernel for one has
 * `dtypes` of TN_DTYPES_QUANTIZED alone, and names the dtypes of the plain operands in `to_dtypes`:
 *
 *   linear      x [M, K], bytes [N, B], scales [N, S], bias [N] -> [M, N]
 *   matmul      a [M, K], bytes [K, B], scales [K, S] -> [M, N]
 *
 * The schemes of minor 1 also set attrs->bits, and a kernel declines those that it lacks. With a
 * block of 0, QUANTIZE gives affine the scales [1, 2].
 *
 * Indices, lengths, positions and seeds are i64. The kernel wraps a negative index, and fails with
 * TN_ERR_INDEX on one that is out of range. The core does contiguous and the JOIN, VIEW and CREATE
 * families itself, with assign.
 */
#ifndef TENON_KERNEL_H
#define TENON_KERNEL_H

#include <tenon/op.h>
#include <tenon/precision.h>
#include <tenon/scalar.h>
#include <tenon/scheme.h>
#include <tenon/shape.h>

TN_BEGIN_DECLS

/* Where work runs. Each function of a plugin that touches a device receives one. */
typedef struct tn_context {
    uint32_t size;
    int32_t index;  /* the device's place in the plugin's list */
    void *instance; /* from create, else NULL */
    void *device;   /* from open_device, else NULL */
    void *stream;   /* from open_stream, else NULL */
    /* Since minor 1. What the user allows on this device. It never changes. */
    tn_precision precision;
} tn_context;

/* A tensor as a kernel sees it. Offset and strides count elements, and a stride may be 0 or
 * negative. A packed dtype is always dense, from a byte boundary. */
typedef struct tn_operand {
    uint32_t size;
    tn_dtype dtype;
    int32_t rank;          /* at least 1 */
    int32_t bits;          /* of one element */
    void *buffer;          /* from allocate; NULL for an immediate */
    const void *immediate; /* else NULL: one value of `dtype` in host memory, for every element */
    int64_t offset;
    int64_t count; /* the product of dims */
    int64_t dims[TN_MAX_RANK];
    int64_t strides[TN_MAX_RANK];
} tn_operand;

/* The window of the families CONV_ND and POOL_ND, along the depth, the height and the width. Along
 * an axis that the call lacks it has one tap, and no padding. This struct never grows. */
typedef struct tn_window {
    int32_t kernel[3], stride[3], dilation[3];
    int32_t before[3], after[3]; /* the padding */
} tn_window;

/* The attributes of a call, checked and with defaults filled in. Only those in the op's row of
 * TN_OP_TABLE mean anything. Later releases add fields at the end. A new field is zero when the
 * op does what it did without it, and a call in which it is not zero goes only to kernels whose
 * `abi_minor` is recent enough. */
typedef struct tn_attrs { /* NOLINT(clang-analyzer-optin.performance.Padding): the ABI */
    uint32_t size;
    bool approximate, saturate, descending, largest, add, causal;
    int64_t k, diagonal, groups;
    uint64_t seed;
    double alpha, eps, correction, scale;
    tn_scalar min, max; /* NONE, or of the tensor's kind and within its range */
    int64_t kernel[2], stride[2], padding[2], dilation[2]; /* height, width */
    tn_scheme scheme;
    int64_t block;
    const tn_scalar *custom; /* a custom op's own */
    /* Since minor 1. NONE, or an int: cross_entropy leaves out the rows that have this class. */
    tn_scalar ignore_index;
    double probability; /* of dropout */
    double base;        /* of rope, as are the next two */
    bool interleaved;
    int64_t rotary_size; /* even, and from 2 to the size of the last axis */
    int64_t bits;        /* of a code, in the schemes that have codes */
    bool ceil_mode, count_padding;
    tn_window window;
    /* A tn_interpolation, a tn_coordinates, a tn_border and a tn_reduction, of <tenon/op.h>. */
    int64_t interpolation, coordinates, border, reduction;
    bool antialias, exclude_outside;
    double scales[2], shifts[2]; /* of resize: height, width */
    bool right;                  /* of searchsorted */
} tn_attrs;

/* One run of a kernel. All of it is borrowed until the kernel returns. */
typedef struct tn_call {
    uint32_t size;
    tn_op op;
    const tn_context *context;
    const void *data; /* the kernel's own `data` */
    const tn_attrs *attrs;
    int32_t input_count, output_count;
    const tn_operand *const *inputs; /* an optional input that is absent is NULL */
    const tn_operand *const *outputs;
} tn_call;

/* Does the work, or puts it on the stream. Before it has written anything it may return
 * TN_DECLINED, and the core tries the next way to run the op. */
typedef tn_status (*tn_kernel_fn)(const tn_call *call);

typedef enum tn_kernel_flag {
    TN_KERNEL_NONE = 0,
    TN_KERNEL_STRIDED = 1, /* takes any strides; an assign kernel must */
    /* Takes an immediate, with strides of 0, as one input of a MAP, TEST or assign call. Its dtype
     * is the other operands', except that it is f32 beside f16 and bf16 in MAP and TEST. */
    TN_KERNEL_IMMEDIATE = 2,
    /* Since minor 1, for an f32 kernel of LINEAR or of the ATTENTION families. It takes a weight,
     * or keys and values, in f16 or bf16. The bias is then f32 or of the weight's dtype. */
    TN_KERNEL_HALF_WEIGHTS = 4
} tn_kernel_flag;

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the ABI fixes the order */
typedef struct tn_kernel {
    uint32_t size;
    tn_op op;
    tn_dtype_set dtypes;    /* of the data: where's `a`, a random op's output, else input 0 */
    tn_dtype_set to_dtypes; /* of the output for a cast or quantized data; of input 1 for INT8 */
    uint32_t flags;         /* tn_kernel_flag bits */
    tn_kernel_fn function;
    const void *data; /* handed back in each call, so that one function can serve many ops */
    /* The minor version of the ABI that the function was written for. It is never given an op or an
     * attribute that came later. Write a number here and not a macro, so that compiling the plugin
     * against newer headers claims nothing new. For ABI 1.1 it is 1, and not TN_ABI_VERSION. */
    uint32_t abi_minor;
    /* The level that it needs. Below that it is passed over, and `tenon check` holds it to that
     * level's bounds. A 1.0 host ignores this, so list such a kernel only if the context has the
     * field `precision`. */
    tn_precision precision;
} tn_kernel;

/* The address of an operand's first element, for a plugin whose buffer handles are addresses. */
static inline void *tn_operand_data(const tn_operand *operand)
{
    if (operand->immediate) {
        return (void *)operand->immediate;
    }
    return (char *)operand->buffer + (uint64_t)operand->offset * (uint64_t)operand->bits / 8;
}

TN_END_DECLS
#endif
