/* A custom op's composition, once its text has been read: a list of steps, each of which gives one
 * value from those of earlier steps. It never changes, so any thread may use it. */
#ifndef CORE_FORMULA_H
#define CORE_FORMULA_H

#include "ops/request.h"

enum {
    MAX_FORMULA_TEXT = 4096,
    MAX_FORMULA_STEPS = 255,
    MAX_FORMULA_OPERANDS = 16, /* of one step */
    MAX_FORMULA_DEPTH = 8,     /* of compositions that call others */
    MAX_FORMULA_CALLS = 4096   /* with those of the compositions that it calls */
};

/* A number may be a bool, or `none`. */
typedef enum formula_type { IS_TENSOR, IS_NUMBER, IS_LIST, IS_DTYPE } formula_type;

typedef enum formula_kind {
    FORMULA_INPUT,      /* the op's input number `index` */
    FORMULA_ATTRIBUTE,  /* the op's attribute number `index` */
    FORMULA_CONSTANT,   /* `constant`, which for a dtype is its number */
    FORMULA_LIST,       /* of its operands */
    FORMULA_SIZE,       /* of a tensor along an axis */
    FORMULA_SHAPE,      /* of a tensor */
    FORMULA_DTYPE,      /* of a tensor */
    FORMULA_ARITHMETIC, /* `op` on numbers */
    FORMULA_CALL,       /* the first output of `op` or `custom` */
    FORMULA_OUTPUT      /* the next output of the call before it */
} formula_kind;

typedef struct formula_step {
    formula_kind kind;
    formula_type type;
    tn_op op;
    tn_side side;
    const custom_op *custom;
    tn_scalar constant;
    uint8_t index;
    uint8_t last_use; /* the last step that reads it, or MAX_FORMULA_STEPS for an output */
    /* The operands are steps. A call has its inputs first, and then the attributes that it sets,
     * each with its place among those of the op. */
    uint8_t operand_count, input_count;
    uint8_t operands[MAX_FORMULA_OPERANDS], attributes[MAX_FORMULA_OPERANDS];
} formula_step;

typedef struct formula {
    int32_t step_count, depth, call_count;
    uint8_t outputs[TN_MAX_OUTPUTS];
    const char *text; /* which its op holds */
    formula_step steps[];
} formula;

/* A request for a call's op, which has no inputs yet. */
static inline void formula_outline(const formula_step *call, op_args *args, op_request *request)
{
    request_init(request, call->op, NULL, 0, args);
    request->side = call->side;
    request->custom = call->custom;
}

#endif
