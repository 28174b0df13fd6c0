/* Where a save goes, and the ways to put bytes there without a rename. */
#ifndef IO_DESTINATION_H
#define IO_DESTINATION_H

#include <sys/stat.h>
#include <tenon/status.h>

typedef struct destination {
    const char *path; /* as the caller gave it; borrowed */
    char *target;     /* the path after its symbolic links, even if the last one dangles */
    char *folder;     /* the target's */
    bool exists;
    struct stat old; /* if it exists */
    /* Why a rename cannot replace it, as in "it has other hard links"; NULL if one may. */
    const char *obstacle;
} destination;

/* Examines a path, and refuses one that may not be written. Start with {0}, and end with
 * destination_free whatever happens. */
tn_status destination_find(destination *place, const char *path);
void destination_free(destination *place);

/* Whether it is a pipe or a device. */
bool destination_is_special(const destination *place);

/* Whether both are one regular file, or would be. */
bool destination_is_same(const destination *a, const destination *b);

/* Readies a file to be overwritten with this many bytes, without changing its contents: checks for
 * room, and frees this process's tensors from it. */
tn_status destination_prepare(const destination *place, off_t bytes);

/* Writes all of the file `from` to the destination, as fopen with "w" would. */
tn_status destination_overwrite(const destination *place, int from);

#endif
