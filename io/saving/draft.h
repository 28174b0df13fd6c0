/* A temporary file that takes the place of its destination only once it is whole. That is a rename
 * where a rename changes nothing but the bytes, and otherwise a copy. */
#ifndef IO_DRAFT_H
#define IO_DRAFT_H

#include "saving/destination.h"

#include <stdio.h>
#include <tenon/tenon.h>

/* Start with zeros and `runtime`, and end with draft_discard whatever happens. */
typedef struct draft {
    destination place;
    FILE *stream;    /* a draft without a name stays open until it is discarded */
    char *temporary; /* the draft's own name, while it has one */
    off_t bytes;
    const tn_runtime *runtime; /* that of the tensors, or NULL if there are none */
} draft;

/* The path is borrowed until the draft is discarded. */
tn_status draft_begin(draft *file, const char *path);
tn_status draft_write(draft *file, const void *data, size_t bytes);

/* Writes the elements in logical order, holding a bounded part of them in memory at a time. */
tn_status draft_write_tensor(draft *file, const tn_tensor *tensor);

/* Does all that can be done, and that can fail, without changing the destination. */
tn_status draft_finish(draft *file);
tn_status draft_commit(draft *file);

/* Frees the draft, and removes its own file. */
void draft_discard(draft *file);

#endif
