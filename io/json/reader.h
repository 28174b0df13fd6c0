/* Reading a large JSON object. Jansson is given one member at a time, since a tree of the whole
 * would take tens of times its size. */
#ifndef IO_JSON_READER_H
#define IO_JSON_READER_H

#include "cursor.h"

#include <jansson.h>
#include <tenon/status.h>

typedef struct json_reader {
    cursor text;
    const char *subject; /* "header" or "index", for messages */
} json_reader;

/* json_loadb, which sets errno to ENOMEM if it fails for want of memory. `error` may be NULL. */
json_t *json_reader_load(const char *text, size_t bytes, size_t flags, json_error_t *error);

/* Takes the value of the member with this key. */
typedef tn_status json_member_taker(void *context, const char *key);

/* Takes a value that starts with `opening`, unless that is NUL, and has at most `limit` bytes. */
json_t *json_reader_take_value(json_reader *reader, char opening, size_t limit, const char *what);

tn_status json_reader_take_object(json_reader *reader, json_member_taker *take, void *context);

/* Takes an object that is all of the text. */
tn_status json_reader_take_all(json_reader *reader, json_member_taker *take, void *context);

#endif
