#include "trace/json_text.h"

#include <stdio.h>
#include <string.h>

/* The length of the UTF-8 character of several bytes that starts here, or 0. */
static size_t wide_length(const unsigned char *at)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    size_t length = *at >= 0xf8 ? 0 : *at >= 0xf0 ? 4 : *at >= 0xe0 ? 3 : *at >= 0xc0 ? 2 : 0;
    uint32_t point = *at & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80) {
            return 0;
        }
        point = point << 6 | (at[i] & 0x3fU);
    }
    bool is_surrogate = point >= 0xd800 && point <= 0xdfff;
    return point < least[length] || point > 0x10ffff || is_surrogate ? 0 : length;
}

const char *json_escape(json_text *to, const char *bytes)
{
    char *end = to->text;
    for (size_t done = 0; bytes[done];) {
        const unsigned char *at = (const unsigned char *)bytes + done;
        size_t length = *at < 0x80 ? 1 : wide_length(at);
        done += length ? length : 1;
        if (done > TN_MAX_TRACE_TEXT) {
            break;
        }
        if (!length || *at < ' ' || *at == '"' || *at == '\\' || *at == 0x7f) {
            end += snprintf(end, sizeof "\\ufffd", "\\u%04x", length ? *at : 0xfffdU);
        } else {
            memcpy(end, at, length);
            end += length;
        }
    }
    *end = '\0';
    return to->text;
}
