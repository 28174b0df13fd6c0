/* Adding steps to a formula, with all the checks that need no shapes. */
#ifndef CORE_FORMULA_BUILD_H
#define CORE_FORMULA_BUILD_H

#include "ops/formula/formula.h"

/* A call as it was written. */
typedef struct written_call {
    const char *name;
    int32_t count, input_count; /* the operands after the inputs have names */
    uint8_t operands[MAX_FORMULA_OPERANDS];
    struct {
        const char *text;
        size_t length;
    } names[MAX_FORMULA_OPERANDS];
} written_call;

/* Each adds steps to a formula that has room for the most, and gives the one that is its value. */
tn_status formula_add(formula *self, formula_step step, uint8_t *added);
tn_status formula_add_constant(formula *self, formula_type type, tn_scalar value, uint8_t *added);

/* The call of an op, of one of the custom ops from `earlier` on, or of size, shape or dtype. */
tn_status formula_add_call(formula *self, const custom_op *earlier, written_call *call,
                           uint8_t *added);

/* How many values the step gives, which are those of it and the steps after it. */
int32_t formula_output_count(const formula *self, uint8_t step);

/* TN_OK if the step has that type. `what` is as in "as an output". */
tn_status formula_expect(const formula *self, uint8_t step, formula_type type, const char *what);

#endif
