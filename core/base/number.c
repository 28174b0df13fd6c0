#include "base/number.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

locale_t plain_numbers_begin(void)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    return plain ? uselocale(plain) : (locale_t)0;
}

void plain_numbers_end(locale_t earlier)
{
    if (earlier) {
        freelocale(uselocale(earlier));
    }
}

tn_scalar number_parse(const char *text, const char **end)
{
    text += strspn(text, " ");
    char *real_end = NULL;
    char *int_end = NULL;
    locale_t earlier = plain_numbers_begin();
    tn_scalar number = TN_FLOAT(strtod(text, &real_end));
    plain_numbers_end(earlier);

    errno = 0;
    tn_scalar whole =
        *text == '-' ? TN_INT(strtoll(text, &int_end, 10)) : TN_UINT(strtoull(text, &int_end, 10));
    if (errno == 0 && int_end == real_end) {
        number = whole.integer >= 0 ? TN_INT(whole.integer) : whole;
    }
    *end = real_end + strspn(real_end, " ");
    return real_end == text ? TN_NO_SCALAR : number;
}
