/* Reading a small text file whole. */
#ifndef CORE_CONFIG_TEXT_FILE_H
#define CORE_CONFIG_TEXT_FILE_H

#include "base/arena.h"

enum { TEXT_FILE_MAX_BYTES = 1 << 20 };

/* The file's text as UTF-8, with "\n" for every kind of line end; NULL with an error that names the
 * file. A pipe will do. */
char *text_file_read(arena *memory, const char *path);

/* The same for a text in memory, which errors call `name`. */
char *text_file_copy(arena *memory, const char *name, const char *text);

#endif
