/* Reductions. An op supplies a reducer, which folds dense blocks into one accumulator per lane. One
 * driver cuts the input into blocks by its layout alone, so the thread count changes no bit. */
#ifndef CPU_REDUCE_H
#define CPU_REDUCE_H

#include "kernels/kernels.h"

/* Two arrays with an entry per lane. `extras` has 8-byte entries, which start as 0. */
typedef struct reduce_state {
    void *values, *extras;
    const tn_call *call;
} reduce_state;

/* Steps [first, first + steps) of each lane. Blocks come in order. */
typedef struct reduce_block {
    const void *data;
    int64_t pitch; /* elements from one row to the next */
    int64_t lanes, first, steps;
    int64_t before; /* how many steps the state already holds */
} reduce_block;

typedef struct cpu_reducer {
    tn_dtype input;    /* what the blocks are converted to; NONE leaves them as they are */
    tn_dtype value;    /* of `values`; NONE is the input's. Results are cast from it. */
    uint64_t identity; /* the bits that a value starts as */
    /* With a row for each lane, and with a row for each step. */
    void (*along)(const reduce_state *state, const reduce_block *block);
    void (*across)(const reduce_state *state, const reduce_block *block);
    /* Folds in the state of the steps that `block` describes. */
    void (*merge)(const reduce_state *state, const reduce_state *later, const reduce_block *block);
    /* Optional. Leaves the results in `values`, but an arg reduction's are its `extras`. */
    void (*finish)(const reduce_state *state, int64_t lanes, int64_t steps);
} cpu_reducer;

/* The kernel of an op whose `data` is its cpu_reducer. */
#define cpu_reduce CPU_PER_ISA(cpu_reduce)
tn_status cpu_reduce(const tn_call *call);

#define REDUCE_KERNEL(id, set, reducer)                                                            \
    {                                                                                              \
        .op = TN_OP_##id, .dtypes = (set), .flags = TN_KERNEL_STRIDED, .function = cpu_reduce,     \
        .data = (reducer)                                                                          \
    }

static inline bool reduce_gives_index(tn_op op)
{
    return op == TN_OP_ARGMAX || op == TN_OP_ARGMIN;
}

#endif
