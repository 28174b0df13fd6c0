/* The ops of neural networks. Each takes the arguments of its function in <tenon/ops.h>, with the
 * defaults of docs/ops.md. A pool whose stride is {} moves by its kernel. */
#ifndef TENON_CPP_NETWORKS_HPP
#define TENON_CPP_NETWORKS_HPP

#include <tenon/cpp/tensor.hpp>
#include <tenon/ops.h>

namespace tenon
{

namespace detail
{

inline tn_list or_kernel(const Ints &stride, const Ints &kernel_size) noexcept
{
    return (stride.empty() ? kernel_size : stride).to_list();
}

} // namespace detail

inline Tensor matmul(const Tensor &a, const Tensor &b)
{
    return Tensor::adopt(tn_matmul(a.handle(), b.handle()));
}

inline Tensor linear(const Tensor &x, const Tensor &weight, OptionalTensor bias = {})
{
    return Tensor::adopt(tn_linear(x.handle(), weight.handle(), bias.handle()));
}

inline Tensor matmul_int8(const Tensor &a, const Tensor &b, OptionalTensor a_zero = {},
                          OptionalTensor b_zero = {})
{
    return Tensor::adopt(tn_matmul_int8(a.handle(), b.handle(), a_zero.handle(), b_zero.handle()));
}

inline Tensor softmax(const Tensor &x, int axis = -1)
{
    return Tensor::adopt(tn_softmax(x.handle(), axis));
}

inline Tensor log_softmax(const Tensor &x, int axis = -1)
{
    return Tensor::adopt(tn_log_softmax(x.handle(), axis));
}

inline Tensor layer_norm(const Tensor &x, OptionalTensor weight = {}, OptionalTensor bias = {},
                         double eps = 1e-5)
{
    return Tensor::adopt(tn_layer_norm(x.handle(), weight.handle(), bias.handle(), eps));
}

inline Tensor rms_norm(const Tensor &x, OptionalTensor weight = {}, double eps = 1e-5)
{
    return Tensor::adopt(tn_rms_norm(x.handle(), weight.handle(), eps));
}

inline Tensor batch_norm(const Tensor &x, const Tensor &means, const Tensor &variance,
                         OptionalTensor weight = {}, OptionalTensor bias = {}, double eps = 1e-5)
{
    return Tensor::adopt(tn_batch_norm(x.handle(), means.handle(), variance.handle(),
                                       weight.handle(), bias.handle(), eps));
}

inline Tensor group_norm(const Tensor &x, OptionalTensor weight = {}, OptionalTensor bias = {},
                         int64_t groups = 1, double eps = 1e-5)
{
    return Tensor::adopt(tn_group_norm(x.handle(), weight.handle(), bias.handle(), groups, eps));
}

inline Tensor attention(const Tensor &q, const Tensor &k, const Tensor &v, OptionalTensor mask = {},
                        Scalar scale = std::nullopt, bool causal = false)
{
    return Tensor::adopt(
        tn_attention(q.handle(), k.handle(), v.handle(), mask.handle(), scale.get(), causal));
}

inline Tensor attention_up_to(const Tensor &q, const Tensor &k, const Tensor &v,
                              const Tensor &length, OptionalTensor mask = {},
                              Scalar scale = std::nullopt, bool causal = false)
{
    return Tensor::adopt(tn_attention_up_to(q.handle(), k.handle(), v.handle(), length.handle(),
                                            mask.handle(), scale.get(), causal));
}

struct AttentionGradients {
    Tensor q, k, v;
};

inline AttentionGradients attention_gradient(const Tensor &gradient, const Tensor &q,
                                             const Tensor &k, const Tensor &v,
                                             OptionalTensor mask = {}, Scalar scale = std::nullopt,
                                             bool causal = false)
{
    detail::Outputs outputs(3);
    std::vector<Tensor> results =
        outputs.take(tn_attention_gradient(gradient.handle(), q.handle(), k.handle(), v.handle(),
                                           mask.handle(), scale.get(), causal, outputs.data()));
    return {std::move(results[0]), std::move(results[1]), std::move(results[2])};
}

inline Tensor rope(const Tensor &x, const Tensor &positions, double base = 10000,
                   int64_t rotary_size = 0, bool interleaved = false)
{
    return Tensor::adopt(tn_rope(x.handle(), positions.handle(), base, rotary_size, interleaved));
}

inline Tensor dropout(const Tensor &x, const Tensor &seed, double probability = 0.5)
{
    return Tensor::adopt(tn_dropout(x.handle(), seed.handle(), probability));
}

inline Tensor cross_entropy(const Tensor &logits, const Tensor &classes)
{
    return Tensor::adopt(tn_cross_entropy(logits.handle(), classes.handle()));
}

inline Tensor cross_entropy(const Tensor &logits, const Tensor &classes, Scalar ignore_index)
{
    return Tensor::adopt(
        tn_cross_entropy_with(logits.handle(), classes.handle(), ignore_index.get()));
}

inline Tensor conv2d(const Tensor &x, const Tensor &weight, OptionalTensor bias = {},
                     const Ints &stride = 1, const Ints &padding = 0, const Ints &dilation = 1,
                     int64_t groups = 1)
{
    return Tensor::adopt(tn_conv2d(x.handle(), weight.handle(), bias.handle(), stride.to_list(),
                                   padding.to_list(), dilation.to_list(), groups));
}

inline Tensor conv2d_int8(const Tensor &x, const Tensor &weight, OptionalTensor bias = {},
                          OptionalTensor x_zero = {}, OptionalTensor weight_zero = {},
                          const Ints &stride = 1, const Ints &padding = 0, const Ints &dilation = 1,
                          int64_t groups = 1)
{
    return Tensor::adopt(tn_conv2d_int8(x.handle(), weight.handle(), bias.handle(), x_zero.handle(),
                                        weight_zero.handle(), stride.to_list(), padding.to_list(),
                                        dilation.to_list(), groups));
}

inline Tensor max_pool2d(const Tensor &x, const Ints &kernel_size, const Ints &stride = {},
                         const Ints &padding = 0, const Ints &dilation = 1)
{
    return Tensor::adopt(tn_max_pool2d(x.handle(), kernel_size.to_list(),
                                       detail::or_kernel(stride, kernel_size), padding.to_list(),
                                       dilation.to_list()));
}

inline Tensor avg_pool2d(const Tensor &x, const Ints &kernel_size, const Ints &stride = {},
                         const Ints &padding = 0)
{
    return Tensor::adopt(tn_avg_pool2d(x.handle(), kernel_size.to_list(),
                                       detail::or_kernel(stride, kernel_size), padding.to_list()));
}

inline Tensor conv2d_input_gradient(const Tensor &gradient, const Tensor &weight, const Ints &size,
                                    const Ints &stride = 1, const Ints &padding = 0,
                                    const Ints &dilation = 1, int64_t groups = 1)
{
    return Tensor::adopt(tn_conv2d_input_gradient(gradient.handle(), weight.handle(),
                                                  size.to_list(), stride.to_list(),
                                                  padding.to_list(), dilation.to_list(), groups));
}

inline Tensor conv2d_weight_gradient(const Tensor &gradient, const Tensor &x,
                                     const Ints &kernel_size, const Ints &stride = 1,
                                     const Ints &padding = 0, const Ints &dilation = 1,
                                     int64_t groups = 1)
{
    return Tensor::adopt(tn_conv2d_weight_gradient(gradient.handle(), x.handle(),
                                                   kernel_size.to_list(), stride.to_list(),
                                                   padding.to_list(), dilation.to_list(), groups));
}

inline Tensor max_pool2d_gradient(const Tensor &gradient, const Tensor &x, const Ints &kernel_size,
                                  const Ints &stride = {}, const Ints &padding = 0,
                                  const Ints &dilation = 1)
{
    return Tensor::adopt(tn_max_pool2d_gradient(
        gradient.handle(), x.handle(), kernel_size.to_list(),
        detail::or_kernel(stride, kernel_size), padding.to_list(), dilation.to_list()));
}

inline Tensor avg_pool2d_gradient(const Tensor &gradient, const Ints &size, const Ints &kernel_size,
                                  const Ints &stride = {}, const Ints &padding = 0)
{
    return Tensor::adopt(
        tn_avg_pool2d_gradient(gradient.handle(), size.to_list(), kernel_size.to_list(),
                               detail::or_kernel(stride, kernel_size), padding.to_list()));
}

inline Tensor conv(const Tensor &x, const Tensor &weight, OptionalTensor bias = {},
                   const Ints &stride = 1, const Ints &padding = 0, const Ints &dilation = 1,
                   int64_t groups = 1)
{
    return Tensor::adopt(tn_conv(x.handle(), weight.handle(), bias.handle(), stride.to_list(),
                                 padding.to_list(), dilation.to_list(), groups));
}

inline Tensor conv_transpose(const Tensor &x, const Tensor &weight, OptionalTensor bias = {},
                             const Ints &stride = 1, const Ints &padding = 0,
                             const Ints &output_padding = 0, const Ints &dilation = 1,
                             int64_t groups = 1)
{
    return Tensor::adopt(tn_conv_transpose(x.handle(), weight.handle(), bias.handle(),
                                           stride.to_list(), padding.to_list(),
                                           output_padding.to_list(), dilation.to_list(), groups));
}

inline Tensor max_pool(const Tensor &x, const Ints &kernel_size, const Ints &stride = {},
                       const Ints &padding = 0, const Ints &dilation = 1, bool ceil_mode = false)
{
    return Tensor::adopt(tn_max_pool(x.handle(), kernel_size.to_list(),
                                     detail::or_kernel(stride, kernel_size), padding.to_list(),
                                     dilation.to_list(), ceil_mode));
}

inline Tensor avg_pool(const Tensor &x, const Ints &kernel_size, const Ints &stride = {},
                       const Ints &padding = 0, const Ints &dilation = 1, bool ceil_mode = false,
                       bool count_padding = true)
{
    return Tensor::adopt(tn_avg_pool(x.handle(), kernel_size.to_list(),
                                     detail::or_kernel(stride, kernel_size), padding.to_list(),
                                     dilation.to_list(), ceil_mode, count_padding));
}

inline Tensor resize(const Tensor &x, const Ints &size,
                     tn_interpolation interpolation = TN_INTERPOLATION_LINEAR,
                     tn_coordinates coordinates = TN_COORDINATES_HALF_PIXEL)
{
    return Tensor::adopt(tn_resize(x.handle(), size.to_list(), interpolation, coordinates));
}

/* The options' own `size` need not be set. */
inline Tensor resize(const Tensor &x, const Ints &size, tn_resize_options options)
{
    options.size = sizeof options;
    return Tensor::adopt(tn_resize_with(x.handle(), size.to_list(), &options));
}

inline Tensor grid_sample(const Tensor &x, const Tensor &grid,
                          tn_interpolation interpolation = TN_INTERPOLATION_LINEAR,
                          tn_coordinates coordinates = TN_COORDINATES_HALF_PIXEL,
                          tn_border border = TN_BORDER_CONSTANT)
{
    return Tensor::adopt(
        tn_grid_sample(x.handle(), grid.handle(), interpolation, coordinates, border));
}

} // namespace tenon
#endif
