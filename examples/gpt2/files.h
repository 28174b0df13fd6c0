/* The model's text files. A failure is recorded as Tenon's own are, for tn_last_error(). */
#ifndef GPT2_FILES_H
#define GPT2_FILES_H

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

/* calloc, which records its failure. */
void *allocate(size_t count, size_t size);

#endif
