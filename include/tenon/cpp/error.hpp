/* Statuses as exceptions, and exceptions as statuses. */
#ifndef TENON_CPP_ERROR_HPP
#define TENON_CPP_ERROR_HPP

#include <new>
#include <stdexcept>
#include <string>
#include <tenon/status.h>
#include <utility>

namespace tenon
{

/* A failure of any call. what() is its message. */
class Error : public std::runtime_error
{
  public:
    Error(tn_status status, const std::string &message)
        : std::runtime_error(message), status_(status)
    {
    }

    tn_status status() const noexcept
    {
        return status_;
    }

  private:
    tn_status status_;
};

/* Throws unless a C function returned TN_OK. */
inline void check(tn_status status)
{
    if (status != TN_OK) {
        throw Error(status, tn_last_status() == status ? tn_last_error() : tn_status_name(status));
    }
}

/* Throws this thread's last failure if a C function returned NULL. Otherwise gives the result. */
template <typename T> T *check(T *result)
{
    if (!result) {
        check(tn_last_status());
        throw Error(TN_ERR_INVALID_ARGUMENT, "expected the result of a call, got NULL");
    }
    return result;
}

/* Runs `function`, and makes what it throws this thread's last failure. This is for code that C
 * calls, which must let no exception out. */
template <typename Function> [[nodiscard]] tn_status status_of(Function &&function) noexcept
{
    try {
        static_cast<void>(std::forward<Function>(function)());
        return TN_OK;
    } catch (const Error &error) {
        return tn_set_error(error.status(), "%s", error.what());
    } catch (const std::bad_alloc &) {
        return tn_set_error(TN_ERR_OUT_OF_MEMORY, "the host has no memory left");
    } catch (const std::exception &error) {
        return tn_set_error(TN_ERR_INVALID_ARGUMENT, "%s", error.what());
    } catch (...) {
        return tn_set_error(TN_ERR_INVALID_ARGUMENT, "an exception of an unknown type was thrown");
    }
}

} // namespace tenon
#endif
