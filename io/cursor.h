/* A place in a header's text, which need not end with a NUL. */
#ifndef IO_CURSOR_H
#define IO_CURSOR_H

#include <stdbool.h>
#include <string.h>

typedef struct cursor {
    const char *start, *at, *end;
} cursor;

/* Skips white space, and gives the next character without taking it; NUL at the end. */
static inline char cursor_peek(cursor *text)
{
    for (; text->at < text->end; text->at++) {
        if (!*text->at || !strchr(" \t\r\n", *text->at)) {
            return *text->at;
        }
    }
    return '\0';
}

/* Takes `word` if it comes next. */
static inline bool cursor_take(cursor *text, const char *word)
{
    size_t length = strlen(word);
    bool found = cursor_peek(text) && (size_t)(text->end - text->at) >= length &&
                 memcmp(text->at, word, length) == 0;
    text->at += found ? length : 0;
    return found;
}

static inline bool cursor_is_done(cursor *text)
{
    return !cursor_peek(text) && text->at == text->end;
}

#endif
