/* A plan says how one kernel will see a request's operands, and which must be copied first. Making
 * a plan touches no device and allocates nothing. ops/run/launch.h carries one out. */
#ifndef CORE_PLAN_H
#define CORE_PLAN_H

#include "ops/request.h"

enum { MAX_KERNEL_INPUTS = 5, MAX_KERNEL_OUTPUTS = 3 };

typedef struct op_plan {
    uint32_t kernel_flags; /* the tn_kernel_flag bits of the kernel that it is for */
    uint32_t copies;       /* with bit N, input N is to read a row-major copy of sources[N] */
    kernel_call run;       /* what the kernel is given, which points to the fields below */
    const tn_operand *inputs[MAX_KERNEL_INPUTS]; /* into input_views, or NULL for an absent one */
    const tn_operand *outputs[MAX_KERNEL_OUTPUTS];
    tn_operand input_views[MAX_KERNEL_INPUTS];
    tn_operand
        output_views[MAX_KERNEL_OUTPUTS]; /* without buffers, unless the op writes in place */
    tn_operand sources[MAX_KERNEL_INPUTS];

    /* Room for what the fields above may point to. */
    uint64_t immediate;
    tn_attrs own_attrs;
} op_plan;

/* As the last two arguments of the functions below: DIMS(rows, columns). */
#define DIMS(...) (int32_t) COUNT_OF(((int64_t[]){__VA_ARGS__})), ((int64_t[]){__VA_ARGS__})

/* Starts a plan without operands, for a request that has passed its shape rule. */
void plan_init(op_plan *plan, const op_request *request, uint32_t kernel_flags);

/* Adds the next input with these dims. It is to be copied if no view that the kernel takes has
 * them. A NULL view is an optional input that is absent. */
void plan_input(op_plan *plan, const tn_operand *view, int32_t rank, const int64_t *dims);

/* Adds the next output, which is row-major. */
void plan_output(op_plan *plan, tn_dtype dtype, int32_t rank, const int64_t *dims);

/* Adds each of the request's outputs with these dims. */
void plan_outputs(op_plan *plan, const op_request *request, int32_t rank, const int64_t *dims);

/* The sizes before, along and after an axis. Rank 0 counts as one axis of size 1. */
typedef struct axis_sizes {
    int64_t outer, length, inner;
} axis_sizes;

axis_sizes sizes_around(const tn_operand *view, int64_t axis);

#endif
