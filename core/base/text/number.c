#include "base/text/number.h"
#include "base/compiler.h"
#include "base/platform/float_modes.h"
#include "base/text/spelling.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

locale_t c_locale_begin(void)
{
    locale_t c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    return c_locale ? uselocale(c_locale) : (locale_t)0;
}

void c_locale_end(locale_t earlier)
{
    if (earlier) {
        freelocale(uselocale(earlier));
    }
}

static NOINLINE tn_scalar parse(const char *text, const char **end)
{
    text += strspn(text, " ");
    char *real_end = NULL;
    char *int_end = NULL;
    locale_t earlier = c_locale_begin();
    tn_scalar number = TN_FLOAT(strtod(text, &real_end));
    c_locale_end(earlier);

    errno = 0;
    tn_scalar whole =
        *text == '-' ? TN_INT(strtoll(text, &int_end, 10)) : TN_UINT(strtoull(text, &int_end, 10));
    if (errno == 0 && int_end == real_end) {
        number = whole.integer >= 0 ? TN_INT(whole.integer) : whole;
    }
    *end = real_end + strspn(real_end, " ");
    return real_end == text ? TN_NO_SCALAR : number;
}

tn_scalar number_parse(const char *text, const char **end)
{
    float_modes callers = float_modes_enter();
    tn_scalar number = parse(text, end);
    float_modes_leave(callers);
    return number;
}

bool scalar_parse(const char *text, tn_scalar *value)
{
    if (same_word(text, "true") || same_word(text, "false")) {
        *value = tn_scalar_bool(same_word(text, "true"));
        return true;
    }
    const char *end = text;
    *value = number_parse(text, &end);
    return value->type ? *end == '\0' : same_word(text, "none");
}
