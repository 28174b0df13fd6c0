/* Opening a file by its contents. */
#ifndef IO_OPEN_H
#define IO_OPEN_H

#include "file.h"

/* As tn_file_open, but it follows no index and opens no other part, and a failure does not name
 * the path. */
tn_file *open_alone(const char *path);

#endif
