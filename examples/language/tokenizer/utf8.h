/* Tokens are bytes, so a text need not be valid UTF-8, and a character may span several tokens. */
#ifndef LANGUAGE_UTF8_H
#define LANGUAGE_UTF8_H

#include <stddef.h>

/* How many bytes from the start are whole, valid characters. */
size_t utf8_valid_length(const char *text, size_t length);

/* The bytes of the first character of a text that is not empty, or 1 if it is not valid. */
size_t utf8_first_size(const char *text, size_t length);

/* The bytes of Unicode's white space with which a text starts, and with which it ends. */
size_t utf8_leading_space(const char *text, size_t length);
size_t utf8_trailing_space(const char *text, size_t length);

/* Writes valid UTF-8 to stdout. It holds the start of a character back until the rest comes, and
 * writes U+FFFD for bytes that make none. Start with all zeros. */
typedef struct utf8_writer {
    unsigned char held[4];
    int count;
} utf8_writer;

void utf8_write(utf8_writer *writer, const char *bytes, size_t length);
void utf8_finish(utf8_writer *writer);

#endif
