/* The plain values that ops take: numbers, shapes and axes. */
#ifndef TENON_CPP_ARGUMENTS_HPP
#define TENON_CPP_ARGUMENTS_HPP

#include <algorithm>
#include <initializer_list>
#include <iterator>
#include <optional>
#include <ostream>
#include <string>
#include <tenon/cpp/error.hpp>
#include <tenon/dtype.h>
#include <tenon/scalar.h>
#include <tenon/shape.h>
#include <type_traits>
#include <utility>

namespace tenon
{

namespace detail
{

template <typename T>
inline constexpr bool is_int = std::is_integral_v<T> && !std::is_same_v<T, bool> && sizeof(T) <= 8;

template <typename Range>
using ElementOf = std::decay_t<decltype(*std::begin(std::declval<const Range &>()))>;

template <typename T> constexpr tn_dtype find_dtype()
{
    static_assert(std::is_same_v<T, float> || std::is_same_v<T, double> ||
                      std::is_same_v<T, bool> || (is_int<T> && !std::is_same_v<T, char>),
                  "expected float, double, bool, or an int type such as int8_t or uint64_t");
    constexpr tn_dtype ints[2][4] = {{TN_U8, TN_U16, TN_U32, TN_U64},
                                     {TN_I8, TN_I16, TN_I32, TN_I64}};
    if constexpr (std::is_same_v<T, bool>) {
        return TN_BOOL;
    } else if constexpr (std::is_floating_point_v<T>) {
        return sizeof(T) == 4 ? TN_F32 : TN_F64;
    } else {
        return ints[std::is_signed_v<T>][sizeof(T) == 8 ? 3 : sizeof(T) / 2];
    }
}

/* An int of any type, so that braces may mix them. */
struct AnyInt {
    template <typename T, std::enable_if_t<is_int<T>, int> = 0>
    AnyInt(T number) : value(static_cast<int64_t>(+number))
    {
        if (std::is_unsigned_v<T> && value < 0) {
            throw Error(TN_ERR_SHAPE,
                        "expected a number below 2^63, got " + std::to_string(number));
        }
    }

    int64_t value;
};

} // namespace detail

/* The dtype whose elements are of the type T. */
template <typename T>
inline constexpr tn_dtype dtype_of = detail::find_dtype<std::remove_cv_t<T>>();

/* Any C++ number, held exactly. std::nullopt stands for an optional one that is absent. */
class Scalar
{
  public:
    template <typename T, std::enable_if_t<std::is_floating_point_v<T>, int> = 0>
    Scalar(T number) noexcept : value_(tn_scalar_float(static_cast<double>(number)))
    {
    }
    template <typename T, std::enable_if_t<detail::is_int<T>, int> = 0>
    Scalar(T number) noexcept
        : value_(std::is_signed_v<T> ? tn_scalar_int(static_cast<int64_t>(number))
                                     : tn_scalar_uint(static_cast<uint64_t>(number)))
    {
    }
    template <typename T, std::enable_if_t<std::is_same_v<T, bool>, int> = 0>
    Scalar(T truth) noexcept : value_(tn_scalar_bool(truth))
    {
    }
    Scalar(std::nullopt_t /*absent*/) noexcept : value_(tn_scalar_none())
    {
    }
    Scalar(const tn_scalar &value) noexcept : value_(value)
    {
    }

    tn_scalar get() const noexcept
    {
        return value_;
    }

  private:
    tn_scalar value_;
};

/* Up to TN_MAX_RANK ints: one int, several in braces, or those of a container. */
class Ints
{
  public:
    using value_type = int64_t;

    Ints() noexcept = default;
    template <typename T, std::enable_if_t<detail::is_int<T>, int> = 0> Ints(T only)
    {
        push_back(detail::AnyInt(only).value);
    }
    Ints(std::initializer_list<detail::AnyInt> ints)
    {
        for (const detail::AnyInt &each : ints) {
            push_back(each.value);
        }
    }
    template <typename Range, std::enable_if_t<detail::is_int<detail::ElementOf<Range>> &&
                                                   !std::is_same_v<detail::ElementOf<Range>, char>,
                                               int> = 0>
    Ints(const Range &ints)
    {
        for (const auto each : ints) {
            push_back(detail::AnyInt(each).value);
        }
    }
    Ints(const tn_shape &shape)
    {
        append(shape.dims, shape.rank);
    }
    Ints(const tn_list &list)
    {
        append(list.values, list.count);
    }

    void push_back(int64_t value)
    {
        if (list_.count == TN_MAX_RANK) {
            throw Error(TN_ERR_SHAPE, "expected at most " + std::to_string(TN_MAX_RANK) +
                                          " dims or axes, got more");
        }
        list_.values[list_.count++] = value;
    }

    size_t size() const noexcept
    {
        return static_cast<size_t>(list_.count);
    }
    bool empty() const noexcept
    {
        return list_.count == 0;
    }
    const int64_t *begin() const noexcept
    {
        return list_.values;
    }
    const int64_t *end() const noexcept
    {
        return list_.values + list_.count;
    }

    /* An index past the end is TN_ERR_INDEX. */
    int64_t operator[](size_t index) const
    {
        return list_.values[checked(index)];
    }
    int64_t &operator[](size_t index)
    {
        return list_.values[checked(index)];
    }

    /* The two forms that C takes. */
    tn_shape to_shape() const noexcept
    {
        return tn_shape_make(list_.count, list_.values);
    }
    tn_list to_list() const noexcept
    {
        return list_;
    }

    friend bool operator==(const Ints &a, const Ints &b) noexcept
    {
        return std::equal(a.begin(), a.end(), b.begin(), b.end());
    }
    friend bool operator!=(const Ints &a, const Ints &b) noexcept
    {
        return !(a == b);
    }
    friend std::ostream &operator<<(std::ostream &stream, const Ints &ints)
    {
        std::string text;
        for (const int64_t each : ints) {
            text += (text.empty() ? "" : ", ") + std::to_string(each);
        }
        return stream << "[" + text + "]";
    }

  private:
    void append(const int64_t *values, int32_t count)
    {
        if (count < 0 || count > TN_MAX_RANK) {
            throw Error(TN_ERR_SHAPE, "expected from 0 to " + std::to_string(TN_MAX_RANK) +
                                          " dims or axes, got " + std::to_string(count));
        }
        std::copy_n(values, count, list_.values);
        list_.count = count;
    }

    size_t checked(size_t index) const
    {
        if (index >= size()) {
            throw Error(TN_ERR_INDEX, "expected an index below " + std::to_string(size()) +
                                          ", got " + std::to_string(index));
        }
        return index;
    }

    tn_list list_{};
};

using Shape = Ints;

struct AllAxes {
    explicit AllAxes() = default;
};
inline constexpr AllAxes all_axes{};

/* Whatever makes Ints, or all_axes. Empty braces are no axis, as an empty tuple is in NumPy. */
class Axes
{
  public:
    Axes(AllAxes /*all*/) noexcept : list_(TN_ALL_AXES)
    {
    }
    Axes(const tn_list &list) noexcept : list_(list)
    {
    }
    Axes(std::initializer_list<detail::AnyInt> axes) : list_(Ints(axes).to_list())
    {
    }
    template <typename T, std::enable_if_t<std::is_convertible_v<const T &, Ints>, int> = 0>
    Axes(const T &axes) : list_(Ints(axes).to_list())
    {
    }

    tn_list to_list() const noexcept
    {
        return list_;
    }

  private:
    tn_list list_;
};

} // namespace tenon
#endif
