/* The table of tolerances: how close to the reference each op must come. */
#ifndef LAYERS_TOLERANCE_RULES_H
#define LAYERS_TOLERANCE_RULES_H

#include "base/op_args.h"

#include <tenon/tolerance.h>

/* What an op's rounding errors grow with, apart from the size of the result itself. */
typedef enum error_source {
    ERROR_FIXED,      /* nothing */
    ERROR_ACTIVATION, /* nothing, and they are smallest around zero */
    ERROR_GATED,      /* the input, which is multiplied by a gate between 0 and 1 */
    ERROR_LOGITS,     /* the largest logit, which is subtracted from the others */
    ERROR_SHARES,     /* the length of a line, whose sum divides each result */
    ERROR_ANGLE,      /* the input, which a fast sine reduces to one turn less than exactly */
    ERROR_OPERANDS,   /* the inputs, which may be rounded before they cancel */
    ERROR_SUM,
    ERROR_MEAN,
    ERROR_VARIANCE,
    ERROR_FACTORS,
    ERROR_RUNNING_SUM,
    ERROR_SCATTERED_SUM,
    ERROR_MATRIX_PRODUCT,
    ERROR_CONVOLUTION,
    ERROR_NORM,
    ERROR_BATCH_NORM,
    ERROR_RESIZE,
    ERROR_GRID_SAMPLE,
    ERROR_TUPLE_REDUCTION,
    ERROR_ATTENTION,
    ERROR_ROTATION,
    ERROR_WINDOW_GRADIENT,
    ERROR_ATTENTION_GRADIENT,
    ERROR_UNKNOWN /* any input or result, since the op's steps are not known */
} error_source;

/* How the inputs reach the results, which says what a NaN or an infinity among them may spoil. */
typedef enum data_flow {
    FLOW_ORDERS, /* any input may decide any result, as in a sort */
    FLOW_ADDS,   /* results are made of sums */
    FLOW_MAPS,   /* each result comes from the inputs at its own place */
    FLOW_MOVES   /* each result is a copy of an input */
} data_flow;

typedef struct tolerance_rule {
    tn_match match;
    float relative, absolute, per_term; /* as in tn_tolerance */
    error_source source;
    data_flow flow;
} tolerance_rule;

/* A caller's comparison, with its attributes parsed if they were text. It points into itself. */
typedef struct judged_call {
    tn_comparison call;
    tolerance_rule rule; /* at strict */
    op_args parsed;
} judged_call;

tn_status judged_call_read(judged_call *self, const tn_comparison *theirs);

/* How much wider most bounds are at `relaxed`. */
#define RELAXED_FACTOR 16

/* The rule at a level, for results of this dtype. */
tolerance_rule tolerance_rule_at(tolerance_rule strict, tn_op op, tn_precision level,
                                 tn_dtype result);

/* Whether the op is exact but for one rounding of its result. */
bool op_rounds_once(tn_op op);

#endif
