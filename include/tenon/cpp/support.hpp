/* What the other headers share. Nothing in `detail` is for programs. */
#ifndef TENON_CPP_SUPPORT_HPP
#define TENON_CPP_SUPPORT_HPP

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <string>
#include <tenon/cpp/error.hpp>
#include <tuple>
#include <utility>
#include <vector>

namespace tenon::detail
{

/* A zeroed C struct whose `size` is set. */
template <typename Struct> Struct sized() noexcept
{
    Struct value{};
    value.size = sizeof value;
    return value;
}

/* C would read only up to a NUL, and so name another thing. */
inline const char *c_string(const std::string &text)
{
    if (text.find('\0') != std::string::npos) {
        throw Error(TN_ERR_INVALID_ARGUMENT, "expected text without a NUL, got one after '" +
                                                 text.substr(0, text.find('\0')) + "'");
    }
    return text.c_str();
}

inline std::vector<const char *> c_strings(const std::vector<std::string> &texts)
{
    std::vector<const char *> pointers(texts.size());
    std::transform(texts.begin(), texts.end(), pointers.begin(), c_string);
    return pointers;
}

/* Takes over a string that a C function allocated. */
inline std::string take_string(char *text)
{
    const auto release = [](char *owned) { std::free(owned); };
    const std::unique_ptr<char, decltype(release)> owner(check(text), release);
    return owner.get();
}

inline int32_t count32(size_t count)
{
    if (count > INT32_MAX) {
        throw Error(TN_ERR_INVALID_ARGUMENT,
                    "expected fewer than 2^31 items, got " + std::to_string(count));
    }
    return static_cast<int32_t>(count);
}

/* The base of a value whose copies all refer to one C object, which the last of them releases. */
template <typename Handle> class Shared
{
  public:
    /* False if it was made without arguments, or was moved from. */
    bool has_value() const noexcept
    {
        return handle_ != nullptr;
    }

    /* The C object, borrowed. It is NULL without a value. */
    Handle *get() const noexcept
    {
        return handle_.get();
    }

  protected:
    Shared() noexcept = default;

    /* Takes over the result of a C call. `needed` is destroyed after the object is released. */
    template <typename... Needed>
    Shared(Handle *handle, void (*release)(Handle *), Needed... needed)
        : handle_(check(handle), Releaser<Needed...>{release, {std::move(needed)...}})
    {
    }

    Handle *given(const char *type) const
    {
        if (!handle_) {
            throw Error(TN_ERR_INVALID_ARGUMENT,
                        std::string("expected the ") + type +
                            " to have a value, but it is default-constructed or moved from");
        }
        return handle_.get();
    }

  private:
    template <typename... Needed> struct Releaser {
        void (*release)(Handle *);
        std::tuple<Needed...> needed;

        void operator()(Handle *handle) const noexcept
        {
            release(handle);
        }
    };

    std::shared_ptr<Handle> handle_;
};

} // namespace tenon::detail
#endif
