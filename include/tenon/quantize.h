/* Quantized tensors: of kind Float and dtype TN_QFLOAT, and never written to.
 *
 * matmul and linear with a quantized matrix, and take, do not expand all of it. transpose, permute,
 * and slice along any other axis than the quantized one, give quantized views. Every other op
 * dequantizes first, to the dtype of its plain float inputs or else to f32.
 */
#ifndef TENON_QUANTIZE_H
#define TENON_QUANTIZE_H

#include <tenon/scheme.h>
#include <tenon/shape.h>

TN_BEGIN_DECLS

/* Quantizes along the last axis, with one scale for each `block` elements. A block of 0 gives the
 * whole tensor a single scale, in any scheme but nested. */
TN_API tn_tensor *tn_quantize(const tn_tensor *x, tn_scheme scheme, int64_t block);

/* Gives f64, f32, f16 or bf16. */
TN_API tn_tensor *tn_dequantize(const tn_tensor *x, tn_dtype dtype);

typedef struct tn_quantization {
    uint32_t size; /* set by the caller */
    tn_scheme scheme;
    int32_t axis;
    int64_t block;
    /* Where you fill these in, 0 stands for the scheme's default. */
    int32_t bits;         /* of a value */
    tn_dtype scale_dtype; /* tn_from_quantized takes it from the scales */
} tn_quantization;

/* tn_quantize with a choice of bits and of the scales' dtype. It does not read `axis`. */
TN_API tn_tensor *tn_quantize_with(const tn_tensor *x, const tn_quantization *quantization);

/* TN_ERR_KIND_MISMATCH for a tensor that is not quantized. */
TN_API TN_MUST_USE tn_status tn_tensor_quantization(const tn_tensor *tensor,
                                                    tn_quantization *quantization);

/* The two plain tensors that a quantized one consists of, with the quantized axis last. In the
 * values that axis is padded to whole bytes, and in the scales it holds what <tenon/scheme.h> says,
 * which is usually one element for each block. If the tensor has a single scale, the scales have
 * rank 0, or are [scale, offset]. Both share the tensor's storage, unless packed values must be
 * made dense. */
TN_API tn_tensor *tn_quantized_values(const tn_tensor *tensor);
TN_API tn_tensor *tn_quantized_scales(const tn_tensor *tensor);

/* The reverse: a quantized tensor of this shape on the storage of both. */
TN_API tn_tensor *tn_from_quantized(const tn_tensor *values, const tn_tensor *scales,
                                    tn_shape shape, const tn_quantization *quantization);

/* A scheme's name is "q8" and so on, or "none". tn_scheme_from_name takes any letter case, and for
 * an unknown name gives NONE and an error. */
TN_API const char *tn_scheme_name(tn_scheme scheme);
TN_API tn_scheme tn_scheme_from_name(const char *name);

TN_END_DECLS
#endif
