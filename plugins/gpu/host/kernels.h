/* The kernels, and the images that hold them. An image is one file of kernels/, compiled for every
 * target and embedded. It is loaded when one of its kernels is first needed. */
#ifndef GPU_KERNELS_H
#define GPU_KERNELS_H

#include <tenon/plugin.h>

/* The build reads this list too. */
#define GPU_IMAGES(X)                                                                              \
    X(arithmetic)                                                                                  \
    X(attention)                                                                                   \
    X(cast)                                                                                        \
    X(float_bits)                                                                                  \
    X(functions)                                                                                   \
    X(fused)                                                                                       \
    X(index)                                                                                       \
    X(matmul)                                                                                      \
    X(move)                                                                                        \
    X(normalize)                                                                                   \
    X(quantized)                                                                                   \
    X(codes)                                                                                       \
    X(quantized_dense)                                                                             \
    X(random)                                                                                      \
    X(reduce)                                                                                      \
    X(rope)                                                                                        \
    X(scores)                                                                                      \
    X(sort)                                                                                        \
    X(window)                                                                                      \
    X(window_gradients)

/* X(ID, name, image, how the instance NAME_SUFFIX follows from a dtype) */
#define GPU_KERNELS(X)                                                                             \
    X(ARITHMETIC, arithmetic, arithmetic, EXACT)                                                   \
    X(COMPARE, compare, arithmetic, EXACT)                                                         \
    X(COMMON, common, functions, EXACT)                                                            \
    X(RARE, rare, functions, EXACT)                                                                \
    X(SIGNBIT, signbit, float_bits, SIZE)                                                          \
    X(FLOAT_BITS, float_bits, float_bits, SIZE)                                                    \
    X(FUSED, fused, fused, SIZE)                                                                   \
    X(FUSED_RARE, fused_rare, fused, SIZE)                                                         \
    X(CAST, cast, cast, GROUP)                                                                     \
    X(COPY, copy, move, SIZE)                                                                      \
    X(WHERE, where, move, SIZE)                                                                    \
    X(TRIANGLE, triangle, move, SIZE)                                                              \
    X(TRANSPOSE, transpose, move, SIZE)                                                            \
    X(GATHER, gather, index, SIZE)                                                                 \
    X(TAKE_ROWS, take_rows, index, SIZE)                                                           \
    X(SCATTER, scatter, index, SIZE)                                                               \
    X(SCATTER_ADD, scatter_add, index, COMPUTE)                                                    \
    X(NONZERO, nonzero, index, SIZE)                                                               \
    X(SUM, sum, reduce, GROUP)                                                                     \
    X(SUM_DENSE, sum_dense, reduce, EXACT)                                                         \
    X(PRODUCT, product, reduce, GROUP)                                                             \
    X(BEST, best, reduce, GROUP)                                                                   \
    X(BEST_DENSE, best_dense, reduce, EXACT)                                                       \
    X(SCAN, scan, reduce, GROUP)                                                                   \
    X(SOFTMAX, softmax, normalize, EXACT)                                                          \
    X(SOFTMAX_DENSE, softmax_dense, normalize, EXACT)                                              \
    X(NORM, norm, normalize, EXACT)                                                                \
    X(NORM_DENSE, norm_dense, normalize, EXACT)                                                    \
    X(SORT_TILES, sort_tiles, sort, SIZE)                                                          \
    X(MERGE_RUNS, merge_runs, sort, SIZE)                                                          \
    X(MATMUL, matmul, matmul, COMPUTE)                                                             \
    X(ATTEND, attend, attention, EXACT)                                                            \
    X(CONVEY, convey, scores, COMPUTE)                                                             \
    X(WEIGH, weigh, scores, COMPUTE)                                                               \
    X(FIND_LARGEST, find_largest, quantized, EXACT)                                                \
    X(QUANTIZE, quantize, quantized, EXACT)                                                        \
    X(DEQUANTIZE, dequantize, quantized, EXACT)                                                    \
    X(FIND_RANGES, find_ranges, codes, EXACT)                                                      \
    X(QUANTIZE_CODES, quantize_codes, codes, EXACT)                                                \
    X(DEQUANTIZE_CODES, dequantize_codes, codes, EXACT)                                            \
    X(CODES_LINEAR, codes_linear, codes, EXACT)                                                    \
    X(CODES_MATMUL, codes_matmul, codes, EXACT)                                                    \
    X(QUANTIZED_LINEAR_DENSE, quantized_linear_dense, quantized_dense, EXACT)                      \
    X(QUANTIZED_LINEAR, quantized_linear, quantized, EXACT)                                        \
    X(QUANTIZED_MATMUL, quantized_matmul, quantized, EXACT)                                        \
    X(POOL, pool, window, COMPUTE)                                                                 \
    X(CONVOLVE, convolve, window, COMPUTE)                                                         \
    X(UNFOLD, unfold, window, SIZE)                                                                \
    X(SPREAD, spread, window_gradients, COMPUTE)                                                   \
    X(COLLECT, collect, window_gradients, COMPUTE)                                                 \
    X(FIND_WINNERS, find_winners, window_gradients, COMPUTE)                                       \
    X(CORRELATE, correlate, window_gradients, COMPUTE)                                             \
    X(ROPE, rope, rope, EXACT)                                                                     \
    X(DRAW, draw, random, EXACT)

#define GPU_IMAGE_ENUM(name) GPU_IMAGE_##name,
typedef enum gpu_image { GPU_IMAGES(GPU_IMAGE_ENUM) GPU_IMAGE_COUNT } gpu_image;

#define GPU_KERNEL_ENUM(id, name, image, instances) GPU_KERNEL_##id,
typedef enum gpu_kernel { GPU_KERNELS(GPU_KERNEL_ENUM) GPU_KERNEL_COUNT } gpu_kernel;

const void *gpu_image_bytes(gpu_image image, size_t *size);

/* Queues the kernel's instance for `dtype` on an entered device. Every kernel strides over its
 * grid, so `blocks` is the most that it could use. */
tn_status gpu_launch(const tn_context *at, gpu_kernel kernel, tn_dtype dtype, int64_t blocks,
                     void *args, size_t bytes);

/* The size of a dtype's elements, and the dtype in which kernels do its sums and products. */
int32_t gpu_dtype_bits(tn_dtype dtype);
tn_dtype gpu_compute_dtype(tn_dtype dtype);

static inline bool gpu_dtype_in(tn_dtype dtype, tn_dtype_set set)
{
    return (set & TN_DTYPE_BIT(dtype)) != 0;
}

#endif
