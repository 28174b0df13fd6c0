/* A tensor as a value. */
#ifndef TENON_CPP_TENSOR_HPP
#define TENON_CPP_TENSOR_HPP

#include <cmath>
#include <limits>
#include <optional>
#include <ostream>
#include <string>
#include <tenon/cpp/arguments.hpp>
#include <tenon/cpp/runtime.hpp>
#include <tenon/create.h>
#include <tenon/graph.h>
#include <tenon/ops.h>
#include <tenon/scope.h>
#include <tenon/tensor.h>
#include <utility>
#include <vector>

namespace tenon
{

namespace detail
{
class Outputs;
}

/* Owns one handle, which is in no scope. A copy is a second handle on the same storage.
 *
 * One that is default-constructed or moved from has no value. It can be copied, assigned to and
 * destroyed, and what needs its value throws. It does not convert to bool, since `a == b` is a
 * Tensor too. */
class [[nodiscard]] Tensor
{
  public:
    Tensor() noexcept = default;

    /* Takes over a handle, and takes it out of its scope. For NULL it throws the last failure. */
    static Tensor adopt(tn_tensor *handle)
    {
        Tensor owner;
        owner.handle_ = check(tn_keep(check(handle)));
        return owner;
    }

    /* A handle of its own on the same storage. The given one stays with its owner or its scope. */
    static Tensor share(const tn_tensor *handle)
    {
        return adopt(tn_clone(handle));
    }

    Tensor(const Tensor &other) : handle_(other.handle_ ? share(other.handle_).release() : nullptr)
    {
    }
    Tensor(Tensor &&other) noexcept : handle_(other.release())
    {
    }

    /* This changes which tensor a variable holds, and writes no element. It takes no temporary on
     * its left, so `x[0] = y` does not compile; that is x[0].assign(y). */
    Tensor &operator=(Tensor other) &noexcept
    {
        swap(*this, other);
        return *this;
    }

    ~Tensor()
    {
        tn_release(handle_);
    }

    friend void swap(Tensor &a, Tensor &b) noexcept
    {
        std::swap(a.handle_, b.handle_);
    }

    bool has_value() const noexcept
    {
        return handle_ != nullptr;
    }

    /* The handle, borrowed. It is NULL without a value. */
    tn_tensor *get() const noexcept
    {
        return handle_;
    }

    /* The same, but it throws without a value. */
    tn_tensor *handle() const
    {
        if (!handle_) {
            throw Error(TN_ERR_INVALID_ARGUMENT, "expected a Tensor with a value, got one that is "
                                                 "default-constructed or moved from");
        }
        return handle_;
    }

    /* Gives the handle up. It is in no scope, so the caller must release it. */
    [[nodiscard]] tn_tensor *release() noexcept
    {
        return std::exchange(handle_, nullptr);
    }

    tn_dtype dtype() const
    {
        return tn_tensor_dtype(handle());
    }
    tn_kind kind() const
    {
        return tn_tensor_kind(handle());
    }
    Shape shape() const
    {
        return tn_tensor_shape(handle());
    }
    Ints strides() const
    {
        return tn_tensor_strides(handle());
    }
    int rank() const
    {
        return tn_tensor_shape(handle()).rank;
    }

    /* The axis may be negative. */
    int64_t dim(int axis) const
    {
        const int axes = rank();
        if (axis < -axes || axis >= axes) {
            throw Error(TN_ERR_SHAPE, "expected an axis of a tensor of rank " +
                                          std::to_string(axes) + ", got " + std::to_string(axis));
        }
        return tn_tensor_dim(handle_, axis);
    }
    int64_t count() const
    {
        return tn_tensor_count(handle());
    }
    size_t bytes() const
    {
        return tn_tensor_bytes(handle());
    }
    Device device() const
    {
        return Device::share(tn_tensor_device(handle()));
    }
    bool is_contiguous() const
    {
        return tn_tensor_is_contiguous(handle());
    }
    bool is_writable() const
    {
        return tn_tensor_is_writable(handle());
    }
    bool is_phantom() const
    {
        return tn_tensor_is_phantom(handle());
    }
    bool is_traced() const
    {
        return tn_tensor_is_traced(handle());
    }
    bool requires_grad() const
    {
        return tn_is_require_grad(handle());
    }
    void check_shape(const Shape &expected) const
    {
        check(tn_tensor_check_shape(handle(), expected.to_shape()));
    }

    /* As tn_to_device, which on the same device or its twin copies nothing. */
    Tensor to(const Device &destination) const
    {
        return adopt(tn_to_device(handle(), destination.get()));
    }

    /* A view of one slice along the first axis, without that axis. A negative index counts from the
     * end. */
    Tensor operator[](detail::AnyInt index) const
    {
        const int64_t size = dim(0);
        if (index.value < -size || index.value >= size) {
            throw Error(TN_ERR_INDEX, "expected an index into an axis of " + std::to_string(size) +
                                          ", got " + std::to_string(index.value));
        }
        const int64_t start = index.value < 0 ? index.value + size : index.value;
        const Tensor part = adopt(tn_slice(handle_, 0, start, start + 1, 1));
        return adopt(tn_squeeze(part.handle_, TN_AXES(0)));
    }

    /* The only element. An int or bool type must hold it exactly, and a float type rounds it. */
    template <typename T> T item() const;

    /* The elements in row-major order. T must be the dtype's own type. */
    template <typename T> std::vector<T> to_vector() const;

    /* The same for any plain dtype, as bytes. `size` must be bytes(). */
    void to_bytes(void *out, size_t size) const
    {
        check(tn_to_bytes(handle(), out, size));
    }

    std::string to_string() const
    {
        return detail::take_string(tn_to_string(handle()));
    }

    /* These write to the storage, so every copy and view of the tensor sees the change. */
    void assign(const Tensor &source)
    {
        check(tn_assign(handle(), source.handle()));
    }
    void fill(Scalar value);
    void index_assign(const Tensor &indices, const Tensor &values, int axis = 0)
    {
        check(tn_index_assign(handle(), indices.handle(), values.handle(), axis));
    }
    void assign_bytes(const void *data, size_t size)
    {
        check(tn_assign_bytes(handle(), data, size));
    }
    void freeze()
    {
        check(tn_freeze(handle()));
    }

  private:
    friend class detail::Outputs;

    tn_tensor *handle_ = nullptr;
};

inline std::ostream &operator<<(std::ostream &stream, const Tensor &tensor)
{
    return stream << tensor.to_string();
}

/* An argument that is a Tensor, or that is absent: {}, std::nullopt or an empty std::optional. It
 * borrows for the call. A Tensor without a value is a mistake here too, and throws. */
class OptionalTensor
{
  public:
    OptionalTensor() noexcept = default;
    OptionalTensor(std::nullopt_t /*absent*/) noexcept
    {
    }
    OptionalTensor(const Tensor &tensor) : handle_(tensor.handle())
    {
    }
    OptionalTensor(const std::optional<Tensor> &tensor)
        : handle_(tensor ? tensor->handle() : TN_NO_TENSOR)
    {
    }

    const tn_tensor *handle() const noexcept
    {
        return handle_;
    }

  private:
    const tn_tensor *handle_ = TN_NO_TENSOR;
};

namespace detail
{

/* Room for the results of one C call. It is made before the call, so that nothing can throw between
 * the call and the moment at which each result has an owner. */
class Outputs
{
  public:
    explicit Outputs(int32_t count)
        : handles_(static_cast<size_t>(count)), tensors_(static_cast<size_t>(count))
    {
    }

    tn_tensor **data() noexcept
    {
        return handles_.data();
    }

    /* Gives the results of a call that returned `status`. */
    std::vector<Tensor> take(tn_status status)
    {
        size_t count = 0;
        for (; count < handles_.size() && handles_[count]; count++) {
            tensors_[count].handle_ = tn_keep(handles_[count]);
        }
        check(status);
        tensors_.resize(count);
        return std::move(tensors_);
    }

  private:
    std::vector<tn_tensor *> handles_;
    std::vector<Tensor> tensors_;
};

template <typename Tensors> auto handles_of(const Tensors &tensors)
{
    std::vector<decltype(tensors.front().handle())> handles;
    handles.reserve(tensors.size());
    for (const auto &tensor : tensors) {
        handles.push_back(tensor.handle());
    }
    return handles;
}

/* A number as a tensor of rank 0 that can meet `other`, for an op that has no scalar form. */
inline Tensor beside(const Tensor &other, Scalar value)
{
    auto options = sized<tn_options>();
    options.device = tn_tensor_device(other.handle());
    options.dtype = other.dtype() == TN_QFLOAT ? TN_F32 : other.dtype();
    return Tensor::adopt(tn_full(TN_SHAPE_SCALAR, value.get(), &options));
}

/* Whether the int type T holds a value exactly. */
template <typename T> bool holds(const tn_scalar &value) noexcept
{
    using Limits = std::numeric_limits<T>;
    if (value.type == TN_SCALAR_FLOAT) {
        const double end = std::ldexp(1.0, Limits::digits);
        return value.real >= (Limits::is_signed ? -end : 0) && value.real < end &&
               !std::islessgreater(std::trunc(value.real), value.real);
    }
    if (value.integer < 0 && value.type != TN_SCALAR_UINT) {
        return value.integer >= static_cast<int64_t>(Limits::min());
    }
    return static_cast<uint64_t>(value.integer) <= static_cast<uint64_t>(Limits::max());
}

} // namespace detail

inline void Tensor::fill(Scalar value)
{
    assign(detail::beside(*this, value));
}

template <typename T> T Tensor::item() const
{
    constexpr tn_dtype wanted = dtype_of<T>;
    tn_scalar value{};
    check(tn_to_scalar(handle(), &value));
    if constexpr (wanted == TN_F32 || wanted == TN_F64) {
        return static_cast<T>(value.real);
    } else {
        if (!detail::holds<T>(value)) {
            throw Error(TN_ERR_DTYPE_MISMATCH, std::string("item: expected a value that ") +
                                                   tn_dtype_name(wanted) + " holds, got " +
                                                   to_string());
        }
        return value.type == TN_SCALAR_FLOAT ? static_cast<T>(value.real)
                                             : static_cast<T>(value.integer);
    }
}

template <typename T> std::vector<T> Tensor::to_vector() const
{
    if (is_phantom() || dtype() == TN_QFLOAT) {
        to_bytes(nullptr, 0); /* which tells why there are no elements to read */
    }
    if (dtype() != dtype_of<T>) {
        throw Error(TN_ERR_DTYPE_MISMATCH, std::string("to_vector: expected a tensor of ") +
                                               tn_dtype_name(dtype_of<T>) + ", got " +
                                               tn_dtype_name(dtype()) + "; cast it first");
    }
    /* A vector of bools is packed. */
    std::vector<std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>> elements;
    try {
        elements.resize(static_cast<size_t>(count()));
    } catch (const std::exception &) {
        throw Error(TN_ERR_OUT_OF_MEMORY, "to_vector: the host has no memory for " +
                                              std::to_string(count()) + " elements");
    }
    to_bytes(elements.data(), elements.size() * sizeof(T));
    if constexpr (std::is_same_v<T, bool>) {
        return std::vector<bool>(elements.begin(), elements.end());
    } else {
        return elements;
    }
}

} // namespace tenon
#endif
