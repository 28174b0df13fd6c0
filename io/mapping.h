/* A file's bytes, mapped read-only for as long as anyone holds a reference. */
#ifndef IO_MAPPING_H
#define IO_MAPPING_H

#include <stdatomic.h>
#include <tenon/base.h>

typedef struct mapping {
    atomic_long references;
    char *bytes;
    size_t size; /* not 0 */
} mapping;

mapping *mapping_open(const char *path);
void mapping_retain(mapping *map);

/* A tn_deleter. */
void mapping_release(void *map);

/* Takes a range that has been copied out of the resident set. It can still be read. */
void mapping_evict(const mapping *map, size_t offset, size_t bytes);

#endif
