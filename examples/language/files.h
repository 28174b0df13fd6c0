/* A model's text files. A failure is recorded as Tenon's own are, for tn_last_error(). */
#ifndef LANGUAGE_FILES_H
#define LANGUAGE_FILES_H

#include <jansson.h>
#include <limits.h>
#include <tenon/tenon.h>

/* Records that some input is wrong, and is false. */
#define refuse(...) (tn_set_error(TN_ERR_FORMAT, __VA_ARGS__), false)

/* Puts a file's name before the last error, and is false. */
#define blame(name) refuse("%s: %s", name, tn_last_error())

/* One byte more than the system takes, so that a path which was cut short does not open. */
typedef struct path {
    char text[PATH_MAX + 1];
} path;

path path_in(const char *folder, const char *name);

/* A file's bytes with a NUL after them, for the caller to free. A pipe will do. */
char *read_text(const char *name, size_t *length);

json_t *read_json_object(const char *name);

/* Whether anything has this name. A broken link counts, so that reading it says what is wrong. */
bool exists(const char *name);

/* The string under a key, or "". */
const char *text_in(const json_t *object, const char *key);

/* Whether a key is there, and is not null. */
bool has_value(const json_t *object, const char *key);

/* Refuses a key that has a value other than `usual`, which is JSON text. */
bool expect_value(const json_t *object, const char *key, const char *usual);

/* The start of a value as JSON on one line, for a message. NULL is "nothing". */
typedef struct excerpt {
    char text[64];
} excerpt;

excerpt excerpt_of(const json_t *value);

/* The same for a name from a file, which may hold any bytes. */
excerpt excerpt_of_text(const char *text);

/* calloc, which records its failure. */
void *allocate(size_t count, size_t size);

/* Gives an array with room for `wanted` items, which doubles as it grows. If this fails, it gives
 * NULL, and the old array stays. */
void *grow(void *items, size_t *capacity, size_t wanted, size_t size);

#endif
