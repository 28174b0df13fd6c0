#include "support/expect.h"

#include <stdlib.h>
#include <string.h>

void fail_test(const char *file, int line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vprint_error(format, arguments);
    va_end(arguments);
    print_error("\n");
    _fail(file, line);
    abort();
}

void expect_contains(const char *text, const char *part, const char *file, int line)
{
    if (!text || !strstr(text, part)) {
        fail_test(file, line, "expected \"%s\" in \"%s\"", part, text ? text : "(null)");
    }
}

void expect_error(tn_status status, const char *part, const char *file, int line)
{
    if (tn_last_status() != status) {
        fail_test(file, line, "expected %s, got %s: %s", tn_status_name(status),
                  tn_status_name(tn_last_status()), tn_last_error());
    }
    expect_contains(tn_last_error(), part, file, line);
    tn_clear_error();
}
