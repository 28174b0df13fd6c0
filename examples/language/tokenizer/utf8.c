#include "utf8.h"

#include <stdbool.h>
#include <stdio.h>

/* Of the character that starts with this byte; 0 if none does. */
static int size_of(unsigned char lead)
{
    return lead < 0x80   ? 1
           : lead < 0xC2 ? 0
           : lead < 0xE0 ? 2
           : lead < 0xF0 ? 3
           : lead < 0xF5 ? 4
                         : 0;
}

/* The second byte rules out overlong forms, surrogates and what lies past U+10FFFF. */
static bool continues(unsigned char lead, int position, unsigned char byte)
{
    int first = position == 1 ? lead : 0;
    int least = first == 0xE0 ? 0xA0 : first == 0xF0 ? 0x90 : 0x80;
    int most = first == 0xED ? 0x9F : first == 0xF4 ? 0x8F : 0xBF;
    return position < size_of(lead) && byte >= least && byte <= most;
}

size_t utf8_valid_length(const char *text, size_t length)
{
    size_t valid = 0;
    for (size_t at = 0; at < length; at++) {
        int position = (int)(at - valid);
        if (position > 0 && !continues(text[valid], position, text[at])) {
            break;
        }
        valid = position + 1 == size_of(text[valid]) ? at + 1 : valid;
    }
    return valid;
}

size_t utf8_first_size(const char *text, size_t length)
{
    size_t size = (size_t)size_of(text[0]);
    return size > 1 && size <= length && utf8_valid_length(text, size) == size ? size : 1;
}

static bool is_space(const char *character, size_t size)
{
    unsigned code = (unsigned char)character[0] & (size == 1 ? 0xFF : 0x7F >> size);
    for (size_t i = 1; i < size; i++) {
        code = code << 6 | (character[i] & 0x3F);
    }
    if (size == 1) {
        return code == ' ' || (code >= '\t' && code <= '\r');
    }
    return code == 0x85 || code == 0xA0 || code == 0x1680 || (code >= 0x2000 && code <= 0x200A) ||
           code == 0x2028 || code == 0x2029 || code == 0x202F || code == 0x205F || code == 0x3000;
}

size_t utf8_leading_space(const char *text, size_t length)
{
    size_t at = 0;
    for (size_t size; at < length; at += size) {
        size = utf8_first_size(text + at, length - at);
        if (!is_space(text + at, size)) {
            break;
        }
    }
    return at;
}

size_t utf8_trailing_space(const char *text, size_t length)
{
    size_t end = 0;
    for (size_t at = 0, size; at < length; at += size) {
        size = utf8_first_size(text + at, length - at);
        end = is_space(text + at, size) ? end : at + size;
    }
    return length - end;
}

void utf8_write(utf8_writer *writer, const char *bytes, size_t length)
{
    for (size_t at = 0; at < length; at++) {
        if (writer->count > 0 && !continues(writer->held[0], writer->count, bytes[at])) {
            utf8_finish(writer);
        }
        writer->held[writer->count++] = bytes[at];
        if (writer->count == size_of(writer->held[0])) {
            fwrite(writer->held, 1, (size_t)writer->count, stdout);
            writer->count = 0;
        }
    }
}

void utf8_finish(utf8_writer *writer)
{
    if (writer->count > 0) {
        fputs("\xEF\xBF\xBD", stdout);
    }
    writer->count = 0;
}
