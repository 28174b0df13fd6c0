/* The table of tolerances: how close to the reference each op must come. */
#ifndef LAYERS_TOLERANCE_RULES_H
#define LAYERS_TOLERANCE_RULES_H

#include <tenon/tolerance.h>

/* What an op's rounding errors grow with, apart from the size of the result itself. */
typedef enum error_source {
    ERROR_FIXED,      /* nothing */
    ERROR_ACTIVATION, /* nothing, and they are smallest around zero */
    ERROR_GATED,      /* the input, which is multiplied by a gate between 0 and 1 */
    ERROR_LOGITS,     /* the largest logit, which is subtracted from the others */
    ERROR_SUM,
    ERROR_MEAN,
    ERROR_VARIANCE,
    ERROR_FACTORS,
    ERROR_RUNNING_SUM,
    ERROR_SCATTERED_SUM,
    ERROR_MATRIX_PRODUCT,
    ERROR_CONVOLUTION,
    ERROR_NORM,
    ERROR_ATTENTION,
    ERROR_ROTATION,
    ERROR_UNKNOWN /* any input or result, since the op's steps are not known */
} error_source;

typedef struct tolerance_rule {
    tn_match match;
    int16_t relative, absolute, per_term; /* as in tn_tolerance */
    error_source source;
} tolerance_rule;

/* Copies a caller's comparison into `call`, and finds the rule of its op. */
tn_status tolerance_rule_read(const tn_comparison *theirs, tn_comparison *call,
                              tolerance_rule *rule);

#endif
