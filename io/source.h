/* The bytes of a file that is being read. Copies use system calls, and report a file that has
 * changed. Only tensors that use the file in place touch its mapping. */
#ifndef IO_SOURCE_H
#define IO_SOURCE_H

#include <stdatomic.h>
#include <sys/stat.h>
#include <tenon/status.h>

typedef struct source {
    atomic_long references;
    size_t size;              /* when it was opened */
    struct timespec modified; /* likewise */
    char *mapping;            /* read-only, or NULL */
    char *_Atomic snapshot;   /* the contents in memory, once a save has overwritten the file */
    bool was_rewritten;       /* by someone else, before the snapshot was taken */
    int descriptor;           /* -1 where `path` is opened for each read instead */
    char *path;
    dev_t device;
    ino_t inode;
    struct source *next, **link; /* in the process's list of sources */
} source;

/* The result has one reference, which source_close gives up along with the descriptor. */
source *source_open(const char *path);
void source_close(source *file);

/* Call it once the header is read. It maps the file if `in_place` and the system can, and gives up
 * the descriptor if the process is running short of them. */
void source_settle(source *file, const char *path, bool in_place);

/* References that keep the mapping. source_release is a tn_deleter. */
void source_retain(source *file);
void source_release(void *file);

/* Gives up the pages that lie wholly inside a range of the mapping. Reading them brings them back.
 */
void source_page_out(void *file, void *start, size_t bytes);

/* Copies a range that lay inside the file when it was opened. */
tn_status source_read(const source *file, size_t offset, size_t bytes, void *out);

/* Fails if the file has changed, as source_read does. */
tn_status source_check(const source *file);

/* A copy of the first bytes, to be freed; NULL on failure. */
char *source_read_start(const source *file, size_t bytes);

/* Before a file is overwritten: moves all the process's sources of it into memory, at the addresses
 * that they have, so that its tensors and open files keep their values. */
tn_status source_detach_all(const char *path);

#endif
