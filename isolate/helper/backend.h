/* The helper's runtime, and the backend that it serves. The plugin is loaded as in any program, and
 * gets the core's own services. */
#ifndef HELPER_BACKEND_H
#define HELPER_BACKEND_H

#include "isolate/helper/inbox.h"
#include "isolate/internals.h"

typedef struct label {
    char text[LABEL_BYTES];
} label;

/* A kernel, a custom op or a group. */
typedef struct callable {
    kernel kernel; /* its function and its data */
    label label;
    tn_kernel listed;   /* for a kernel */
    const bool *writes; /* for a group: whether it writes to each input */
} callable;

/* An open device, or NULL. */
tn_device *served_device(int32_t index);

/* NULL if there is none of that number. */
const callable *served_kernel(int32_t device, uint64_t number);
const callable *served_custom_op(uint64_t number, const custom_op **op);

/* The scratch that the running call has asked for. */
typedef struct scratch_count {
    uint64_t bytes;
    bool was_refused;
} scratch_count;

extern scratch_count scratch_taken;

tn_status serve_load(task *asked);
tn_status serve_open(task *asked);
tn_status serve_at_exit(task *asked);
tn_status serve_release(task *asked);

static inline tn_status out_of_memory(void)
{
    return tn_set_error(TN_ERR_OUT_OF_MEMORY, "the helper process has no memory left");
}

#endif
