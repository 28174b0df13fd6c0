/* Operands and attributes as words. They go only from the proxy to the helper. */
#ifndef ISOLATE_OPERANDS_H
#define ISOLATE_OPERANDS_H

#include "isolate/internals.h"
#include "isolate/wire/words.h"

typedef enum operand_flag {
    OPERAND_KNOWN = 1,  /* the plugin may attach to its contents */
    OPERAND_MOVING = 2, /* each run of its program says anew where it is */
} operand_flag;

/* An operand in the helper. It points into itself. */
typedef struct held_operand {
    tn_operand operand; /* with the plugin's own buffer */
    storage *storage;   /* or NULL */
    uint64_t immediate;
    uint32_t flags; /* operand_flag bits */
} held_operand;

/* `operand` may be NULL, and its buffer is a token. */
void put_operand(writer *to, const tn_operand *operand, uint32_t flags);

/* Fills one that is zeros. Gives its operand, or NULL if that is absent. */
const tn_operand *get_operand(reader *from, held_operand *held);

/* Reads a token and an offset. */
void get_place(reader *from, held_operand *held);

typedef struct held_attrs {
    tn_attrs attrs;
    tn_scalar custom[TN_MAX_CUSTOM_ATTRIBUTES];
} held_attrs;

/* `op` is TN_OP_NONE for a custom op or a group. */
void put_attrs(writer *to, tn_op op, const tn_attrs *attrs);

/* Whether the next words hold any. If so, get_attrs comes next. */
bool get_has_attrs(reader *from);
const tn_attrs *get_attrs(reader *from, held_attrs *held);

#endif
