/* Reading the fields of a GGUF header in order. Nothing says how long the header is, so it passes
 * through a window. */
#ifndef IO_GGUF_FIELDS_H
#define IO_GGUF_FIELDS_H

#include "source.h"

#include <stdint.h>

/* It starts with only `file` set, and the caller frees `window`. */
typedef struct fields {
    const source *file;
    size_t at; /* the offset of the next field */
    char *window;
    size_t window_start, window_end, capacity;
} fields;

/* Fails unless `count` items of `bytes` each can still come. `items` names them in the message. */
tn_status fields_expect(const fields *header, uint64_t count, size_t bytes, const char *items);

/* Takes some bytes, which last until the next call; NULL on failure. */
const char *fields_take(fields *header, uint64_t bytes);

/* Goes back to an earlier field. */
void fields_return_to(fields *header, size_t offset);

/* Takes an unsigned number of at most 8 bytes. */
tn_status fields_take_number(fields *header, int bytes, uint64_t *number);

/* Takes a string, as fields_take does. No NUL follows it. */
const char *fields_take_string(fields *header, uint64_t *length);

/* A copy of the next string, to be freed. One with a NUL in it is refused. */
char *fields_take_text(fields *header);

#endif
