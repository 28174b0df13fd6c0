/* What gradient rules are made of. Each is written in ordinary ops on the plain device. */
#ifndef LAYERS_RULES_H
#define LAYERS_RULES_H

#include "autodiff/graph.h"
#include "ops/compose/gradients/shares.h"

#include <tenon/tenon.h>

/* What a rule works with. Operands and results that it does not list in `needs` are NULL. */
typedef struct step {
    const node *node;
    tn_op op;
    const op_args *args;
    const tn_tensor *g; /* the gradient of the first result */
    const tn_tensor *x[TN_MAX_CUSTOM_INPUTS], *y[TN_MAX_OUTPUTS], *gradients[TN_MAX_OUTPUTS];
    const tn_shape *part_shapes;       /* of the operands, while the rule runs on one block */
    tn_tensor *shared[TN_MAX_OUTPUTS]; /* for work that the gradients of several operands need */
    int64_t position;                  /* likewise */
} step;

#define OPERAND(index) (1U << (index))
#define OUTPUT(index) (1U << (TN_MAX_CUSTOM_INPUTS + (index)))

enum { X0 = OPERAND(0), X1 = OPERAND(1), X2 = OPERAND(2), X3 = OPERAND(3), Y = OUTPUT(0) };
enum { RULE_OPERANDS = 4 };

/* The flags of a rule. One with a BY_ flag is run on a large job block by block, and sees each
 * block as a whole job. Its temporaries are then small, however many it has. */
enum {
    WIDENS = 1 << 0,         /* it sees f16 and bf16 as f32, so that they round once */
    BY_ELEMENTS = 1 << 1,    /* any axis of the result may be cut */
    BY_LINES = 1 << 2,       /* any axis of the first operand but the attribute `axis` */
    BY_ROWS = 1 << 3,        /* any but the last */
    BY_KEPT_AXES = 1 << 4,   /* any but the attribute `axes`, which a reduction removes */
    BY_PLANES = 1 << 5,      /* the batch and the channels of an image */
    BY_IMAGES = 1 << 6,      /* the batch alone, and the other operands stay whole */
    BY_UNRESIZED = 1 << 7,   /* the axes before those that resize changes */
    FEW_TEMPORARIES = 1 << 8 /* blocks pay only where it must widen */
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order that its rows read */
typedef struct gradient_rule {
    tn_op op;
    /* The gradient of operand number `index`. It may still have the axes of a broadcast. */
    tn_tensor *(*gradient)(step *s, int32_t index);
    unsigned needs[RULE_OPERANDS]; /* by operand; any later ones need what the first does */
    unsigned flags;
} gradient_rule;

/* Each ends with a row that has no function. */
extern const gradient_rule attention_rules[], custom_rules[], elementwise_rules[], image_rules[],
    index_rules[], loss_rules[], movement_rules[], normalise_rules[], product_rules[],
    reduce_rules[], rope_rules[], sampling_rules[];

static inline tn_shape operand_shape(const step *s, int32_t index)
{
    return s->part_shapes ? s->part_shapes[index] : s->node->edges[index].shape;
}

static inline bool is_tracked(const step *s, int32_t index)
{
    return index < s->node->edge_count && s->node->edges[index].source;
}

/* The elements of the result and of the first `operands` operands. */
int64_t job_size(const step *s, int32_t operands);

/* Bit N is set if a reduction removed axis N. The second gives the operand's shape with 1 there. */
uint32_t reduced_axes(const step *s);
tn_shape reduced_shape(const step *s);

/* The dtype that the step computes in: f32 for f16 and bf16, where the device has it. */
tn_dtype wide_dtype(const step *s);

/* A float or quantized tensor in that dtype. Any other stays as it is. */
tn_tensor *widened(const step *s, const tn_tensor *x);

/* A tensor to deposit shares in, on the step's device. Its elements are unset. */
tn_tensor *new_total(const step *s, tn_shape shape, tn_dtype dtype);

/* Whether the step's device runs the op without the host. A rule that has a formula in fewer kinds
 * of op asks, so that a plugin with few kernels keeps its gradients. */
bool runs_on_device(const step *s, tn_op op);

/* Whether the device has a kernel for the op. A rule calls a gradient op only then. Elsewhere it
 * runs that op's formula itself, in blocks, and only the parts that the device lacks fall back. */
bool has_kernel(const step *s, tn_op op);

/* For a rule with BY_PLANES or BY_IMAGES: whether kernels do it, and so need neither blocks nor a
 * wider dtype. */
bool image_rule_runs_whole(const step *s);

/* Each makes a tensor with the device and the dtype of the incoming gradient. */
tn_tensor *filled(const step *s, tn_shape shape, double value);
tn_tensor *constant(const step *s, double value);

/* `x` where `condition` holds, else 0. */
tn_tensor *only_where(const step *s, const tn_tensor *condition, const tn_tensor *x);

/* Short forms for formulas. */
static inline tn_tensor *plus(const tn_tensor *x, double term)
{
    return tn_add_scalar(x, TN_FLOAT(term));
}

static inline tn_tensor *one_minus(const tn_tensor *x)
{
    return tn_scalar_sub(TN_INT(1), x);
}

static inline tn_tensor *is_zero(const tn_tensor *x)
{
    return tn_eq_scalar(x, TN_INT(0));
}

#endif
