/* A file that takes the place of its path only once it is whole and on the disk. */
#ifndef IO_DRAFT_H
#define IO_DRAFT_H

#include <stdio.h>
#include <tenon/tenon.h>

/* Start with {0}, and end with draft_discard whatever happens. */
typedef struct draft {
    FILE *stream;
    char *target;    /* the path, with symbolic links followed */
    char *folder;    /* the target's */
    char *temporary; /* the draft's own name, while it has one */
} draft;

tn_status draft_begin(draft *file, const char *path);
tn_status draft_write(draft *file, const void *data, size_t bytes);

/* Writes the elements in logical order, holding a bounded part of them in memory at a time. */
tn_status draft_write_tensor(draft *file, const tn_tensor *tensor);

/* Whether two drafts that have begun would take the same place. */
bool draft_collides(const draft *a, const draft *b);

/* Puts the bytes on the disk. After it, only the rename is left to fail. */
tn_status draft_finish(draft *file);
tn_status draft_commit(draft *file);

/* Frees the draft, and removes its file unless it was committed. */
void draft_discard(draft *file);

#endif
