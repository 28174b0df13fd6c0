#include "config/text.h"
#include "base/compiler.h"

#include <string.h>

static size_t prefix_length(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);
    return strncmp(text, prefix, length) == 0 ? length : 0;
}

size_t text_blank(const char *text)
{
    /* No-break space (also in Latin-1); en, em, figure, thin, zero-width, narrow and ideographic
     * spaces; the byte order mark. */
    static const char *const wide[] = {"\u00a0", "\xa0",   "\u2002", "\u2003", "\u2007",
                                       "\u2009", "\u200b", "\u202f", "\u3000", "\ufeff"};
    if ((unsigned char)*text < 0x80) {
        return *text == ' ' || *text == '\t' || *text == '\f' || *text == '\v';
    }
    size_t length = 0;
    for (size_t i = 0; i < COUNT_OF(wide) && !length; i++) {
        length = prefix_length(text, wide[i]);
    }
    return length;
}

char *text_step(char *text)
{
    unsigned char first = (unsigned char)*text++;
    int more = (first >= 0xc0) + (first >= 0xe0) + (first >= 0xf0);
    for (; more > 0 && ((unsigned char)*text & 0xc0) == 0x80; more--) {
        text++;
    }
    return text;
}

char *text_skip_blanks(char *text)
{
    while (text_blank(text)) {
        text += text_blank(text);
    }
    return text;
}

char *text_trim(char *text)
{
    char *start = text_skip_blanks(text);
    char *end = start;
    for (char *at = start; *at; at = text_skip_blanks(end)) {
        end = text_step(at);
    }
    *end = '\0';
    return start;
}

char *text_lower(char *text)
{
    for (char *at = text; *at; at++) {
        *at = ascii_lower(*at);
    }
    return text;
}

size_t text_quote(const char *text, const char **closing)
{
    static const char *const pairs[][2] = {
        {"\"", "\""}, {"'", "'"}, {"\u201c", "\u201d"}, {"\u2018", "\u2019"}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        if (prefix_length(text, pairs[i][0])) {
            *closing = pairs[i][1];
            return strlen(pairs[i][0]);
        }
    }
    return 0;
}

char *text_next_item(char **rest)
{
    char *item = strsep(rest, ",");
    if (!item) {
        return NULL;
    }
    item = text_trim(item);
    const char *closing = NULL;
    size_t opening = text_quote(item, &closing);
    char *end = opening ? strstr(item + opening, closing) : NULL;
    if (end && !end[strlen(closing)]) {
        *end = '\0';
        return text_trim(item + opening);
    }
    return item;
}
