/* Making foreign text safe to show. */
#ifndef CLI_ESCAPE_H
#define CLI_ESCAPE_H

#include <jansson.h>

/* A copy for a terminal, to be freed. Control characters, marks that change the direction of text
 * and bytes that are not UTF-8 are written as \n, \x1b or \u202e. */
char *escape_text(const char *text);

/* The same, but it keeps each line end that two spaces follow. */
char *escape_message(const char *text);

/* A JSON string of any bytes, with U+FFFD for those that are not UTF-8. NULL gives null. */
json_t *json_text(const char *text);

#endif
