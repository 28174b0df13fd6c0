/* The syntax of an INI file, whatever its sections and keys mean. */
#ifndef CORE_CONFIG_INI_FILE_H
#define CORE_CONFIG_INI_FILE_H

#include "base/arena.h"

#include <tenon/status.h>

enum { INI_MAX_KEY_BYTES = 128, INI_MAX_ITEMS = 10000 };

/* A section header, or a key and its value. */
typedef struct ini_item {
    struct ini_item *next;
    int32_t line;
    char *name;  /* in lower case */
    char *value; /* without quotes or a comment; NULL for a header */
} ini_item;

/* Lists a file's items in order. A failure names the file and the line. With a `text`, that is read
 * in place of a file, and `path` is only its name. */
tn_status ini_file_read(arena *memory, const char *path, const char *text, ini_item **items);

#endif
