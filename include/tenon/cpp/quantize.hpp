/* Quantized tensors. <tenon/quantize.h> has the rules. */
#ifndef TENON_CPP_QUANTIZE_HPP
#define TENON_CPP_QUANTIZE_HPP

#include <tenon/cpp/tensor.hpp>
#include <tenon/quantize.h>

namespace tenon
{

inline Tensor quantize(const Tensor &x, tn_scheme scheme, int64_t block = TN_DEFAULT_BLOCK)
{
    return Tensor::adopt(tn_quantize(x.handle(), scheme, block));
}

/* With `bits` of 0, or without a dtype for the scales, it takes the scheme's default. */
inline Tensor quantize(const Tensor &x, tn_scheme scheme, int64_t block, int32_t bits,
                       tn_dtype scale_dtype = TN_DTYPE_NONE)
{
    auto how = detail::sized<tn_quantization>();
    how.scheme = scheme;
    how.block = block;
    how.bits = bits;
    how.scale_dtype = scale_dtype;
    return Tensor::adopt(tn_quantize_with(x.handle(), &how));
}

inline Tensor dequantize(const Tensor &x, tn_dtype dtype = TN_F32)
{
    return Tensor::adopt(tn_dequantize(x.handle(), dtype));
}

inline tn_quantization quantization(const Tensor &x)
{
    auto how = detail::sized<tn_quantization>();
    check(tn_tensor_quantization(x.handle(), &how));
    return how;
}

inline Tensor quantized_values(const Tensor &x)
{
    return Tensor::adopt(tn_quantized_values(x.handle()));
}

inline Tensor quantized_scales(const Tensor &x)
{
    return Tensor::adopt(tn_quantized_scales(x.handle()));
}

/* The `size` of `how` need not be set. */
inline Tensor from_quantized(const Tensor &values, const Tensor &scales, const Shape &shape,
                             tn_quantization how)
{
    how.size = sizeof how;
    return Tensor::adopt(
        tn_from_quantized(values.handle(), scales.handle(), shape.to_shape(), &how));
}

} // namespace tenon
#endif
