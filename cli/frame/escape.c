#include "frame/escape.h"
#include "frame/output.h"

#include <stdlib.h>
#include <string.h>

/* The length of the UTF-8 character at `text`, or 0 if there is none. */
static size_t decode(const char *text, unsigned *code)
{
    static const unsigned least[] = {0, 0, 0x80, 0x800, 0x10000};
    unsigned first = (unsigned char)*text;
    *code = first;
    if (first < 0xc0 || first >= 0xf8) {
        return first < 0x80;
    }
    size_t length = 2 + (size_t)(first >= 0xe0) + (first >= 0xf0);
    *code &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if (((unsigned char)text[i] & 0xc0) != 0x80) {
            return 0;
        }
        *code = *code << 6 | ((unsigned char)text[i] & 0x3f);
    }
    bool surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code < least[length] || *code > 0x10ffff || surrogate ? 0 : length;
}

static bool is_hidden(unsigned code)
{
    return (code >= 0x80 && code <= 0x9f) || code == 0x61c || code == 0x200e || code == 0x200f ||
           (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

static char *escape(const char *text, bool keep_lines)
{
    size_t capacity = strlen(text) * 4 + 1;
    char *safe = must(malloc(capacity));
    size_t used = 0;
    while (*text) {
        unsigned code = 0;
        size_t length = decode(text, &code);
        bool kept = keep_lines && strncmp(text, "\n  ", 3) == 0;
        if (!kept && (*text == '\n' || *text == '\t')) {
            used += (size_t)snprintf(safe + used, capacity - used, *text == '\n' ? "\\n" : "\\t");
        } else if (!kept && (!length || code < 0x20 || code == 0x7f)) {
            used += (size_t)snprintf(safe + used, capacity - used, "\\x%02x", (unsigned char)*text);
        } else if (is_hidden(code)) {
            used += (size_t)snprintf(safe + used, capacity - used, "\\u%04x", code);
        } else {
            memcpy(safe + used, text, length);
            used += length;
        }
        text += length ? length : 1;
    }
    safe[used] = '\0';
    return safe;
}

char *escape_text(const char *text)
{
    return escape(text, false);
}

char *escape_message(const char *text)
{
    return escape(text, true);
}

json_t *json_text(const char *text)
{
    if (!text) {
        return json_null();
    }
    char *valid = must(malloc(strlen(text) * 3 + 1));
    char *end = valid;
    while (*text) {
        unsigned code = 0;
        size_t length = decode(text, &code);
        end = length ? mempcpy(end, text, length) : mempcpy(end, "\ufffd", 3);
        text += length ? length : 1;
    }
    json_t *string = json_stringn(valid, (size_t)(end - valid));
    free(valid);
    return string;
}
