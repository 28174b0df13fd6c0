/* The lazy backend's streams. One lock covers all of them. */
#ifndef TESTS_QUEUES_H
#define TESTS_QUEUES_H

#include "lazy.h"

typedef struct queue queue;

/* A place in a queue: the count of the jobs before it. */
typedef struct moment {
    queue *in;
    long jobs;
} moment;

/* A sum if it has `other`, else a copy of `bytes`. It starts once `after` is reached. */
typedef struct job {
    char *to;
    const char *from, *other;
    size_t bytes;
    void *owned; /* freed when it has run */
    moment after;
    struct job *next;
} job;

queue *queue_new(lazy_state *state);
void queue_free(queue *self);
void queue_add(queue *self, job work);
moment queue_end(queue *self);

void moment_reach(moment place);
bool moment_is_reached(moment place);

/* Whether any queued job reads or writes these bytes. */
bool queues_use(const char *start, size_t bytes);

#endif
