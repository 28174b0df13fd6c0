/* Putting a request's operands into the form that one kernel takes. */
#ifndef CORE_LAUNCH_H
#define CORE_LAUNCH_H

#include "ops/request.h"

enum { MAX_KERNEL_INPUTS = 4, MAX_KERNEL_OUTPUTS = 2 };

typedef struct launch {
    op_request *request;
    const kernel *kernel;
    int32_t input_count, output_count;
    const tn_operand *inputs[MAX_KERNEL_INPUTS];
    tn_operand input_views[MAX_KERNEL_INPUTS], output_views[MAX_KERNEL_OUTPUTS];
    uint64_t immediate;
} launch;

/* As the last two arguments of the functions below: DIMS(rows, columns). */
#define DIMS(...)                                                                                  \
    (int32_t)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), ((int64_t[]){__VA_ARGS__})

/* Adds the next input with these dims, copied if no view that the kernel takes has them. A NULL
 * view is an optional input that is absent. */
tn_status launch_input(launch *self, const tn_operand *view, int32_t rank, const int64_t *dims);

/* Adds a dense tensor as the next output, with these dims. */
void launch_output(launch *self, const tn_tensor *tensor, int32_t rank, const int64_t *dims);

/* Makes the request's outputs, which the kernel sees with these dims. */
tn_status launch_outputs(launch *self, int32_t rank, const int64_t *dims);

tn_status launch_run(launch *self);

/* The sizes before, along and after an axis. Rank 0 counts as one axis of size 1. */
typedef struct axis_split {
    int64_t outer, length, inner;
} axis_split;

axis_split split_at(const tn_operand *view, int64_t axis);

#endif
