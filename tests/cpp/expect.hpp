/* cmocka for C++. Its assertions jump over destructors, so these throw, and only TEST calls it. */
#ifndef TESTS_CPP_EXPECT_HPP
#define TESTS_CPP_EXPECT_HPP

#include <csetjmp>
#include <cstdarg>
#include <cstring>
#include <stdexcept>
#include <string>
#include <tenon/tenon.hpp>
#include <vector>

extern "C" {
#include "support/sandbox.h"
#include <cmocka.h>
}

/* Streams have a function of this name. */
#undef fail

inline void run_body(void (*body)())
{
    try {
        body();
        return;
    } catch (const std::exception &error) {
        print_error("%s\n", error.what());
    }
    _fail(__FILE__, __LINE__);
}

#define TEST(name)                                                                                 \
    static void name##_body();                                                                     \
    static void name(void ** /*state*/)                                                            \
    {                                                                                              \
        run_body(name##_body);                                                                     \
    }                                                                                              \
    static void name##_body()

inline void expect(bool holds, const char *what, int line)
{
    if (!holds) {
        throw std::logic_error("line " + std::to_string(line) + ": " + what);
    }
}

template <typename Function>
void expect_error(tn_status status, const char *part, Function function, int line)
{
    try {
        function();
    } catch (const tenon::Error &error) {
        expect(error.status() == status && std::strstr(error.what(), part), error.what(), line);
        return;
    }
    expect(false, "nothing was thrown", line);
}

#define require(...) expect(__VA_ARGS__, #__VA_ARGS__, __LINE__)

/* The expression throws a tenon::Error with this status, and `part` in its message. */
#define assert_throws(status, part, ...)                                                           \
    expect_error(                                                                                  \
        status, part, [&] { static_cast<void>(__VA_ARGS__); }, __LINE__)

/* Whether a tensor of any dtype has these elements. */
inline bool has(const tenon::Tensor &tensor, const std::vector<double> &elements)
{
    return cast(tensor, TN_F64).to_vector<double>() == elements;
}

/* A runtime of its own, so that its memory statistics count one test's tensors. */
inline tenon::Device fresh_cpu()
{
    return tenon::Runtime::open().device("cpu");
}

inline uint64_t in_use(const tenon::Device &device)
{
    return device.memory_stats().in_use;
}

/* The config of the default runtime may prefer another device. */
inline int use_the_cpu(void ** /*state*/)
{
    return tenon::status_of([] {
        set_default_runtime(tenon::Runtime::open(std::nullopt, {{"tenon", "device", "cpu"}}));
    });
}

#endif
