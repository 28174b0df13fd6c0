/* Text as people type and paste it: with no-break spaces, curly quotes and any letter case. */
#ifndef CORE_CONFIG_TEXT_H
#define CORE_CONFIG_TEXT_H

#include "base/text/spelling.h"

/* The length of the space, tab or invisible character that `text` starts with, or 0. */
size_t text_blank(const char *text);

/* The start of the next character, whether or not the text is valid UTF-8. */
char *text_step(char *text);

/* These work in place. */
char *text_skip_blanks(char *text);
char *text_trim(char *text);
char *text_lower(char *text);

/* The length of the opening quote that `text` starts with, or 0. `*closing` becomes its partner. */
size_t text_quote(const char *text, const char **closing);

/* Cuts the next item off a list with commas, without its blanks and quotes; NULL at the end. Start
 * with `*rest` at a copy of the list. */
char *text_next_item(char **rest);

#endif
