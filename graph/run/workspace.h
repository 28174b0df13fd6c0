/* What one run of a program needs for itself: buffers for the temporary values, and each step's
 * call with its operands in place. A program keeps one for each thread that has run it at the same
 * time.
 */
#ifndef GRAPH_WORKSPACE_H
#define GRAPH_WORKSPACE_H

#include "graph/program.h"

/* Where a value is. */
typedef struct value_place {
    storage *storage; /* borrowed */
    size_t start;     /* in bytes, in its buffer */
} value_place;

typedef struct step_call {
    kernel_call frame;
    tn_kernel_fn function; /* NULL if the step is not one call of the plugin */
    call_origin origin;
    struct workspace *space;
} step_call;

/* An operand that is a view of an input or an output, and so moves from run to run. */
typedef struct moving_operand {
    tn_operand *operand;
    const tn_view *view;
} moving_operand;

typedef struct workspace {
    struct workspace *next;
    atomic_bool is_busy;
    tn_program *program;
    value_place *places; /* for each value */
    storage **buffers;
    step_call *calls; /* for each step */
    LIST(moving_operand) moving;
    struct device_graph *device_graph; /* NULL unless its runs are to be captured */
    void *isolated;                    /* what the proxy of an isolated device keeps for it */
    arena memory;
} workspace;

/* One that no other thread is using. NULL on failure, or if the program writes state and is
 * running.
 */
workspace *workspace_acquire(tn_program *program);
void workspace_give_back(workspace *self);

/* For the end of a program. Its device has synced. */
void workspaces_free(tn_program *program);

/* Says where an input or an output is in this run. The tensor is dense. */
void workspace_place(workspace *self, int32_t value, const tn_tensor *tensor);

/* Points the operands at those places. */
void workspace_bind(workspace *self);

/* A new handle on a view of a value, where that is in this run. It suits a handle_maker. */
tn_tensor *workspace_handle(void *self, const tn_view *view);

/* Storage whose contents count as unknown, since steps write to it without counting. */
storage *working_storage_new(tn_device *device, size_t bytes);
void working_storage_release(storage *self);

#endif
