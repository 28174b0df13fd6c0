/* The traits of each op: every fact about it that is not code. The rest of the library asks this
 * table, and does not keep lists of ops. */
#ifndef CORE_OP_TABLE_H
#define CORE_OP_TABLE_H

#include <tenon/attribute.h>
#include <tenon/op.h>

/* How the dtype of an output follows from the call. */
typedef enum result_rule {
    RESULT_NONE,     /* the op has no such output */
    RESULT_SAME,     /* that of the data */
    RESULT_BOOL,     /* bool */
    RESULT_INDEX,    /* i64 */
    RESULT_I32,      /* i32 */
    RESULT_SUM,      /* that of the data for floats, and 64 bits wide for ints and bools */
    RESULT_CHOSEN,   /* the attribute `dtype` */
    RESULT_QUANTIZED /* qfloat */
} result_rule;

typedef enum op_flag {
    OP_SCALAR_LEFT = 1 << 0,  /* it has the form scalar_NAME */
    OP_SCALAR_RIGHT = 1 << 1, /* it has the form NAME_scalar */
    OP_VIEW = 1 << 2,         /* its output may share the storage of input 0 */
    OP_WRITES = 1 << 3,      /* it writes to input 0, so it must run even if its output is unused */
    OP_UNDEFINED = 1 << 4,   /* its elements are unset, so two equal calls may differ */
    OP_VALUE_SHAPE = 1 << 5, /* the shape of its output depends on the values of an input */
    OP_NO_KERNEL = 1 << 6,   /* the core does it by copying, and a plugin may not offer a kernel */
    OP_COMPOSITE = 1 << 7,   /* its composition defines it, and gives it its gradient */
    OP_NO_IDENTITY = 1 << 8, /* it is a reduction that has no result for an empty axis */
    OP_CONVERTS = 1 << 9,    /* its kernels name the dtypes of their output too */
    OP_ROUNDS = 1 << 10,     /* its f16 or bf16 result is not its f32 result rounded */
    OP_TRUTH_KERNEL = 1 << 11,     /* its kernel sees bools, whatever the input's dtype */
    OP_QUANTIZED_KERNEL = 1 << 12, /* a kernel may take a quantized operand */
    OP_QUANTIZED_ROWS = 1 << 13,   /* it picks rows of a quantized input, and expands only those */
    OP_QUANTIZED_VIEW = 1 << 14,   /* a quantized input may give a quantized output */
    OP_INDEXES = 1 << 15, /* input 1 holds indices, and one that is out of range is TN_ERR_INDEX */
    OP_MIXES = 1 << 16,   /* input 1 has a dtype of its own, which its kernels name too */
    OP_HALF_WEIGHTS = 1 << 17 /* beside f32 in input 0, inputs 1 and 2 may be f16 or bf16 */
} op_flag;

typedef struct op_attribute {
    tn_attribute_info info;
    /* For a list, no scalar is "all" or "none", and an int is a list of one. */
    tn_scalar default_value;
    uint16_t offset;            /* of its field in op_args */
    uint8_t abi_minor;          /* the minor version of the plugin ABI that added it */
    bool is_short;              /* its field is a short_list */
    const char *const *choices; /* for an int that is an enum: its words, up to a NULL */
} op_attribute;

/* The word for a value of an enum, or NULL. */
static inline const char *attribute_word(const op_attribute *attribute, int64_t value)
{
    for (int64_t i = 0; attribute->choices && attribute->choices[i]; i++) {
        if (i == value) {
            return attribute->choices[i];
        }
    }
    return NULL;
}

enum { OP_FAMILY_COUNT = TN_FAMILY_SEARCH + 1 };
enum { MAX_OP_RESULTS = 3, MAX_OP_ATTRIBUTES = 10, ANY_INPUT_COUNT = INT32_MAX };

typedef struct op_traits {
    /* From the op's row of TN_OP_TABLE. */
    const char *name;
    tn_dtype_set dtypes;
    const char *inputs, *attributes_text;
    tn_op_family family;

    int32_t min_inputs, max_inputs;
    uint32_t flags;                  /* op_flag bits */
    uint8_t results[MAX_OP_RESULTS]; /* a result_rule for each output */
    uint8_t abi_minor;               /* the minor version of the plugin ABI that added it */
    uint8_t i64_inputs;              /* see op_i64_input */
    const op_attribute *attributes[MAX_OP_ATTRIBUTES + 1]; /* up to a NULL */
} op_traits;

/* The row of TN_OP_NONE is blank, and stands for custom ops. */
extern const op_traits op_table[TN_OP_COUNT];

/* The attributes of every scalar form: `value`, and a NULL. */
extern const op_attribute *const scalar_form_attributes[];

/* Safe for any number. */
static inline bool op_is_known(tn_op op)
{
    return op != TN_OP_NONE && (uint32_t)op < TN_OP_COUNT;
}

/* Whether the op has any of these op_flag bits. */
static inline bool op_has(tn_op op, uint32_t flags)
{
    return op_table[op].flags & flags;
}

/* Whether a call whose first two inputs have these dtypes is one that OP_HALF_WEIGHTS allows. */
static inline bool op_has_half_weights(tn_op op, tn_dtype first, tn_dtype second)
{
    return op_has(op, OP_HALF_WEIGHTS) && first == TN_F32 &&
           (second == TN_F16 || second == TN_BF16);
}

/* The input that a program may give in any int dtype, and that a kernel gets as i64: the indices, a
 * length, the positions or a seed. It is -1 for an op that has none. */
static inline int32_t op_i64_input(tn_op op)
{
    return __builtin_ffs(op_table[op].i64_inputs) - 1;
}

#endif
