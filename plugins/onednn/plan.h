/* A compiled group: steps that run in order, and the regions of memory that they use. Nothing in a
 * plan changes once it is made, so any number of threads may run it. */
#ifndef ONEDNN_PLAN_H
#define ONEDNN_PLAN_H

#include "function.h"
#include "instance.h"

typedef enum region_kind {
    REGION_ARENA,  /* a part of the run's scratch memory */
    REGION_INPUT,  /* an operand of the call */
    REGION_OUTPUT, /* likewise */
    REGION_PACKED, /* a weight in a primitive's own layout, which the core keeps if it can */
    REGION_SCALAR
} region_kind;

typedef struct region {
    struct region *next;
    region_kind kind;
    int32_t number; /* among the plan's regions */
    size_t bytes;
    size_t place; /* the operand's number, or the offset in the arena */
    uint64_t scalar;
    const float *constant; /* its elements, if they are f32 and the same in every run */
    double size;           /* the largest magnitude among those, in a guarded plan */
} region;

/* Elements in a region, as oneDNN sees them. An operand that is absent has no region. */
typedef struct tensor {
    region *region;
    size_t offset; /* in bytes */
    const_dnnl_memory_desc_t desc;
} tensor;

/* The second operand is a weight, a norm's scale, or the right side of a binary op. */
typedef enum role { SOURCE, SECOND, BIAS, RESIDUAL, RESULT, ROLE_COUNT } role;

/* How large a step's result can be before its post-ops, given the sizes of its operands. */
typedef enum growth {
    GROWTH_UNKNOWN,
    GROWTH_COPY,   /* that of the source */
    GROWTH_SUM,    /* terms * (source + second) */
    GROWTH_PRODUCT /* terms * source * second + bias */
} growth;

enum { MOST_POST_OPS = 6 };

typedef struct step step;

/* A plain loop. `data` has the address of each role. */
typedef void (*step_loop)(const step *self, void *const *data);

struct step {
    step *next;
    const char *name;           /* of its first op */
    const char *implementation; /* oneDNN's name for the code that it chose */
    tensor tensors[ROLE_COUNT];
    int32_t threads;

    /* What the primitive is made from. A step that is only a loop has no kind. */
    dnnl_primitive_kind_t kind;
    dnnl_alg_kind_t algorithm;
    union {
        struct {
            dnnl_dims_t kernel, stride, padding, gap; /* a gap is one less than a dilation */
        } window;
        struct {
            int64_t outer, length, inner;
            float eps;
            unsigned flags;
        } lines;
        struct {
            tn_operand from, to; /* of one shape; offsets count from the start of the tensors */
        } copy;
    };

    /* What then happens to each element. One without an algorithm adds the residual. An eltwise
     * primitive has its own function here. */
    function post_ops[MOST_POST_OPS];
    int32_t post_op_count;

    dnnl_primitive_t primitive;
    const_dnnl_memory_desc_t scratchpad;

    /* For run/guard.c, which decides whether the primitive is strict on the data at hand. */
    bool is_guarded;
    growth growth;
    double terms;
    double strict_below; /* as in a function, for the operands of the primitive itself */

    /* If it is not, these run: the primitive without its post-ops, the loop, and the post-ops in
     * plain C. Each may be absent. */
    dnnl_primitive_desc_t bare;
    step_loop loop;

    /* For a step whose result is REGION_PACKED: the bytes that describe that layout. */
    const void *key;
    size_t key_bytes;
};

typedef struct plan {
    step *steps;
    region *regions;
    int32_t region_count;
    bool is_guarded;
    size_t arena_bytes;
    size_t scratchpad_bytes; /* that one primitive needs at most */
    size_t unfused_bytes;    /* for a result before its post-ops */
    struct possession *possessions;
} plan;

/* oneDNN's vectors are at most this long. */
enum { ALIGNMENT = 64 };

static inline size_t aligned_size(size_t bytes)
{
    return (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

static inline size_t tensor_bytes(const tensor *self)
{
    return dnnl_memory_desc_get_size(self->desc);
}

/* Whether the result starts as the residual, and the primitive adds to it. */
static inline bool step_accumulates(const step *self)
{
    return self->tensors[RESIDUAL].region &&
           self->tensors[RESIDUAL].region == self->tensors[RESULT].region;
}

typedef enum possession_kind {
    POSSESSION_BLOCK, /* from malloc */
    POSSESSION_MEMORY_DESC,
    POSSESSION_PRIMITIVE_DESC,
    POSSESSION_PRIMITIVE
} possession_kind;

/* Makes the plan the owner of an object. If there is no memory for that, the object is destroyed
 * and the result is false. */
bool plan_own(plan *self, possession_kind kind, void *object);

void plan_free(plan *self);

#endif
