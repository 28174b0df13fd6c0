/* Making tensors. <tenon/create.h> has the rules. */
#ifndef TENON_CPP_CREATE_HPP
#define TENON_CPP_CREATE_HPP

#include <initializer_list>
#include <optional>
#include <tenon/cpp/tensor.hpp>
#include <tenon/create.h>
#include <vector>

namespace tenon
{

namespace detail
{

/* An int, and not a dtype, which would convert to one. */
struct Seed {
    template <typename T, std::enable_if_t<is_int<T>, int> = 0>
    Seed(T seed) noexcept : value(static_cast<uint64_t>(seed))
    {
    }

    uint64_t value;
};

} // namespace detail

/* Where a new tensor goes, and its dtype or its kind: any one of those, or {device, dtype}. What is
 * left out is chosen as <tenon/options.h> says. */
class Options
{
  public:
    Options() noexcept = default;
    Options(tn_dtype dtype) noexcept
    {
        options_.dtype = dtype;
    }
    Options(tn_kind kind) noexcept
    {
        options_.kind = kind;
    }
    Options(const Device &device, tn_dtype dtype = TN_DTYPE_NONE) noexcept : device_(device)
    {
        options_.device = device.get();
        options_.dtype = dtype;
    }
    Options(const Device &device, tn_kind kind) noexcept : Options(device)
    {
        options_.kind = kind;
    }

    const tn_options *get() const noexcept
    {
        return &options_;
    }

  private:
    std::optional<Device> device_;
    tn_options options_ = detail::sized<tn_options>();
};

inline Tensor empty(const Shape &shape, const Options &options = {})
{
    return Tensor::adopt(tn_empty(shape.to_shape(), options.get()));
}

inline Tensor zeros(const Shape &shape, const Options &options = {})
{
    return Tensor::adopt(tn_zeros(shape.to_shape(), options.get()));
}

inline Tensor ones(const Shape &shape, const Options &options = {})
{
    return Tensor::adopt(tn_ones(shape.to_shape(), options.get()));
}

inline Tensor full(const Shape &shape, Scalar value, const Options &options = {})
{
    return Tensor::adopt(tn_full(shape.to_shape(), value.get(), options.get()));
}

inline Tensor zeros_like(const Tensor &like)
{
    return Tensor::adopt(tn_zeros_like(like.handle()));
}

inline Tensor ones_like(const Tensor &like)
{
    return Tensor::adopt(tn_ones_like(like.handle()));
}

inline Tensor arange(Scalar start, Scalar stop, Scalar step = 1, const Options &options = {})
{
    return Tensor::adopt(tn_arange(start.get(), stop.get(), step.get(), options.get()));
}

inline Tensor arange(Scalar stop, const Options &options = {})
{
    return arange(0, stop, 1, options);
}

inline Tensor uniform(const Shape &shape, detail::Seed seed, const Options &options = {})
{
    return Tensor::adopt(tn_uniform(shape.to_shape(), seed.value, options.get()));
}

inline Tensor normal(const Shape &shape, detail::Seed seed, const Options &options = {})
{
    return Tensor::adopt(tn_normal(shape.to_shape(), seed.value, options.get()));
}

inline Tensor uniform_from(const Shape &shape, const Tensor &seed, tn_dtype dtype = TN_F32)
{
    return Tensor::adopt(tn_uniform_from(shape.to_shape(), seed.handle(), dtype));
}

inline Tensor normal_from(const Shape &shape, const Tensor &seed, tn_dtype dtype = TN_F32)
{
    return Tensor::adopt(tn_normal_from(shape.to_shape(), seed.handle(), dtype));
}

inline Tensor phantom(const Shape &shape, const Options &options = {})
{
    return Tensor::adopt(tn_phantom(shape.to_shape(), options.get()));
}

inline Tensor from_bytes(const void *data, size_t bytes, const Shape &shape, const Options &options)
{
    return Tensor::adopt(tn_from_bytes(data, bytes, shape.to_shape(), options.get()));
}

/* A copy of `count` elements in row-major order. T decides the dtype, so a dtype or a kind in the
 * options is a check, and never a conversion. */
template <typename T>
Tensor from_data(const T *data, size_t count, const Shape &shape, const Options &options = {})
{
    tn_options typed = *options.get();
    if (typed.dtype != TN_DTYPE_NONE && typed.dtype != dtype_of<T>) {
        throw Error(TN_ERR_DTYPE_MISMATCH,
                    std::string("expected elements of ") + tn_dtype_name(typed.dtype) + ", got " +
                        tn_dtype_name(dtype_of<T>) + "; leave the dtype out, and cast the tensor");
    }
    typed.dtype = dtype_of<T>;
    const size_t bytes = count > SIZE_MAX / sizeof(T) ? SIZE_MAX : count * sizeof(T);
    return Tensor::adopt(tn_from_bytes(data, bytes, shape.to_shape(), &typed));
}

template <typename T>
Tensor from_vector(const std::vector<T> &elements, const Shape &shape, const Options &options = {})
{
    if constexpr (std::is_same_v<T, bool>) {
        /* A vector of bools is packed. */
        const auto bools = std::make_unique<bool[]>(elements.size());
        std::copy(elements.begin(), elements.end(), bools.get());
        return from_data(bools.get(), elements.size(), shape, options);
    } else {
        return from_data(elements.data(), elements.size(), shape, options);
    }
}

/* A tensor with one axis. */
template <typename T> Tensor from_vector(const std::vector<T> &elements)
{
    return from_vector(elements, elements.size());
}
template <typename T, typename D, std::enable_if_t<std::is_same_v<D, Device>, int> = 0>
Tensor from_vector(const std::vector<T> &elements, const D &device)
{
    return from_vector(elements, elements.size(), device);
}

} // namespace tenon
#endif
