/* A model in several files. The file that the program opened owns the others, its parts, and takes
 * over their entries. */
#ifndef IO_PARTS_H
#define IO_PARTS_H

#include "file.h"

enum { PARTS_MAX = 10000 };

/* Opens a part, which must have the format of the whole. A failure does not name the path. */
tn_file *parts_open(tn_file *whole, const char *path);

/* Moves one of a part's entries to the whole. The part can then no longer look names up. */
tn_status parts_adopt(tn_file *whole, tn_file *part, int64_t index);

/* Puts the name of the part at this path, which starts with the whole's folder, before the message
 * of the last failure. */
void parts_blame(const tn_file *whole, const char *path);

/* The length of the folder that a path starts with, up to and with its last slash. */
int parts_folder_bytes(const char *path);

#endif
