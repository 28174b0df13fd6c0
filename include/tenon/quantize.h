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

/* Quantizes along the last axis, with one scale for each `block` elements, or with 0 for all. */
TN_API tn_tensor *tn_quantize(const tn_tensor *x, tn_scheme scheme, int64_t block);

/* Gives f64, f32, f16 or bf16. */
TN_API tn_tensor *tn_dequantize(const tn_tensor *x, tn_dtype dtype);

typedef struct tn_quantization {
    uint32_t size; /* set by the caller */
    tn_scheme scheme;
    int32_t axis;
    int64_t block;
} tn_quantization;

/* TN_ERR_KIND_MISMATCH for a tensor that is not quantized. */
TN_API TN_MUST_USE tn_status tn_tensor_quantization(const tn_tensor *tensor,
                                                    tn_quantization *quantization);

/* The two plain tensors that a quantized one consists of, with the quantized axis last. That axis
 * of the values is padded to whole bytes, and of the scales counts blocks; with one scale for all,
 * the scales have rank 0. They share its storage, unless packed values must be made dense. */
TN_API tn_tensor *tn_quantized_values(const tn_tensor *tensor);
TN_API tn_tensor *tn_quantized_scales(const tn_tensor *tensor);

/* The reverse: a quantized tensor of this shape on the storage of both. */
TN_API tn_tensor *tn_from_quantized(const tn_tensor *values, const tn_tensor *scales,
                                    tn_shape shape, const tn_quantization *quantization);

/* "q8" and so on, or "none"; and the scheme of a name in any letter case, or NONE with an error. */
TN_API const char *tn_scheme_name(tn_scheme scheme);
TN_API tn_scheme tn_scheme_from_name(const char *name);

TN_END_DECLS
#endif
