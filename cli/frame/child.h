/* Running code that may crash or hang, in a process of its own. The caller should have loaded no
 * plugin, since drivers and thread pools do not survive a fork. */
#ifndef CLI_CHILD_H
#define CLI_CHILD_H

#include <jansson.h>
#include <stdbool.h>

typedef struct child_job {
    /* Runs in the child, whose stdout is the parent's stderr. */
    void (*work)(void *context);
    /* Runs in the parent, for each child_send, and borrows the message. */
    void (*receive)(void *context, json_t *message);
    void *context;
    double timeout;          /* the seconds of silence after which the child is killed */
    bool runs_exit_handlers; /* as a library that the child has started may need */
} child_job;

typedef enum child_ending {
    CHILD_FINISHED, /* `work` returned */
    CHILD_EXITED,   /* something called exit */
    CHILD_CRASHED,
    CHILD_HUNG,
    CHILD_NOT_STARTED
} child_ending;

typedef struct child_result {
    child_ending ending;
    char text[128]; /* "crashed with SIGSEGV (Segmentation fault)", "hung for 10 s" */
} child_result;

child_result child_run(const child_job *job);

/* From `work`: sends an object or an array, and releases it. */
void child_send(json_t *message);

#endif
