/* The backend of plain loops, with the one bug that its key `bug` names. Most bugs are a fast path:
 * a kernel that is listed before the loop, and declines the calls that it was not made for. */
#ifndef TESTS_PLANTED_H
#define TESTS_PLANTED_H

#include "plain.h"

typedef struct bug {
    const char *name;
    tn_kernel_fn kernel;
    tn_op op;
    tn_dtype_set dtypes, to_dtypes; /* f32 if `dtypes` is 0 */
    uint32_t flags;
    bool host_memory;
    /* The memory functions that are not NULL take the place of the plain ones. */
    tn_plugin memory;
    void (*at_open)(void), (*at_close)(void);
} bug;

/* A row whose kernel has the bug's name. */
/* clang-format off */
#define BUG(name, ...) {#name, name, TN_OP_##__VA_ARGS__}
/* clang-format on */

/* Each ends with a row whose name is NULL. */
extern const bug elementwise_bugs[], image_bugs[], line_bugs[], memory_bugs[], product_bugs[],
    state_bugs[];

/* Leaves a call to the plain loop unless it is one for the fast path. */
#define ONLY_IF(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            return TN_DECLINED;                                                                    \
        }                                                                                          \
    } while (0)

/* A size of an input, and the output's count. */
#define DIM(index, axis) (call->inputs[index]->dims[axis])
#define COUNT (call->outputs[0]->count)

/* A copy of a call's arguments, which a bug may get wrong before it runs a loop on them. */
typedef struct draft {
    tn_attrs attrs;
    tn_operand in[4], out;
    bool absent[4];
} draft;

draft draft_of(const tn_call *call);
tn_status draft_run(const tn_call *call, const draft *d, tn_kernel_fn loop);

/* Gives the draft a copy of an f32 input in scratch, to change. NULL if there is no memory. */
float *draft_own(const tn_call *call, draft *d, int32_t index);

/* Runs a loop with inputs 0 and 1 cut to so many bits of fraction: 10 for TF32, and 7 for bf16. */
tn_status run_rounded(const tn_call *call, int bits, tn_kernel_fn loop);

/* Runs a loop on the first `count` elements of an elementwise call. */
tn_status run_first(const tn_call *call, int64_t count, tn_kernel_fn loop);

#endif
