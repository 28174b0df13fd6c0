/* cmocka, and assertions about Tenon's results. */
#ifndef TESTS_EXPECT_H
#define TESTS_EXPECT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <tenon/tenon.h>

/* Declares a test, and hides cmocka's unused argument. */
#define TEST(name) static void name(void **state __attribute__((unused)))

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* A failed cmocka assertion jumps out of the test, which the analyser cannot see. */
_Noreturn void fail_test(const char *file, int line, const char *format, ...) TN_PRINTF(3);

#define require(condition)                                                                         \
    ((condition) ? (void)0 : fail_test(__FILE__, __LINE__, "%s: %s", #condition, tn_last_error()))

#define assert_ok(call) require((call) == TN_OK)

#define assert_contains(text, part) expect_contains(text, part, __FILE__, __LINE__)

/* The thread's last error has this code, and `part` in its message. Then it is cleared. */
#define assert_error(status, part) expect_error(status, part, __FILE__, __LINE__)

/* The same, for a call that must return NULL, and for one that must return `status`. */
#define assert_refused(call, status, part)                                                         \
    (tn_clear_error(), require((call) == NULL), assert_error(status, part))
#define assert_fails(call, status, part)                                                           \
    (tn_clear_error(), require((call) == (status)), assert_error(status, part))

void expect_contains(const char *text, const char *part, const char *file, int line);
void expect_error(tn_status status, const char *part, const char *file, int line);

#endif
