/* One file of the compile cache: a header with its key and a checksum, and what a plugin saved. A
 * failure here is never the caller's, so none of these records an error. */
#ifndef GRAPH_CACHE_FILE_H
#define GRAPH_CACHE_FILE_H

#include "graph/plugin/digest.h"

#include <limits.h>
#include <tenon/status.h>

typedef struct cache_contents {
    void *bytes; /* for the caller to free; NULL if there is no usable file */
    size_t count;
    const char *flaw; /* what is wrong with a file that is there, else NULL */
} cache_contents;

/* Reads the file, and marks it as used. Any kind of thing may be at the path. */
cache_contents cache_file_read(const char *path, digest key);

/* A file that is being written under a temporary name, which begins with its final one. */
typedef struct cache_draft {
    hasher checksum;
    int file;
    uint64_t bytes, most_bytes; /* of the whole file */
    int error;                  /* the first errno, or EFBIG */
    char path[PATH_MAX];
} cache_draft;

/* Gives 0 or an errno. After 0 the caller either commits the draft or discards it. */
int cache_draft_open(cache_draft *self, const char *path, uint64_t most_bytes);

/* A tn_write_fn. After one failure it writes nothing more. */
tn_status cache_draft_write(void *draft, const void *bytes, size_t count);

/* Puts the file in the place of whatever is at `path`, in one step. Gives 0 or an errno. */
int cache_draft_commit(cache_draft *self, const char *path, digest key);

void cache_draft_discard(cache_draft *self);

#endif
