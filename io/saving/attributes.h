/* What a file has beside its bytes: owner, group, mode, inode flags and extended attributes, of
 * which an access control list is one. */
#ifndef IO_ATTRIBUTES_H
#define IO_ATTRIBUTES_H

#include <stdbool.h>
#include <sys/stat.h>

/* Gives a new, empty file those of the file at `path`, whose stat is `old`. False if the system
 * does not allow all of that. */
bool attributes_copy(const char *path, const struct stat *old, int descriptor);

#endif
