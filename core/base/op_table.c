#include "base/op_table.h"

#include <tenon/invoke.h>

#define ROW(id, text, number, its_family, its_dtypes, its_inputs, its_attributes)                  \
    [number] = {.name = (text),                                                                    \
                .family = TN_FAMILY_##its_family,                                                  \
                .dtypes = TN_DTYPES_##its_dtypes,                                                  \
                .inputs = (its_inputs),                                                            \
                .attributes = (its_attributes)},

const op_traits op_table[TN_OP_COUNT] = {{.name = ""}, TN_OP_TABLE(ROW)};

const char *tn_op_name(tn_op op)
{
    return op_is_known(op) ? op_table[op].name : NULL;
}

bool op_takes_kernel(tn_op op)
{
    tn_op_family family = op_table[op].family;
    return op != TN_OP_CONTIGUOUS && family != TN_FAMILY_JOIN && family != TN_FAMILY_VIEW &&
           family != TN_FAMILY_CREATE;
}

op_arity op_arity_of(tn_op op)
{
    const char *text = op_table[op].inputs;
    op_arity arity = {*text != '\0', *text != '\0'};
    for (; *text; text++) {
        arity.min += (*text == ' ') - (*text == '?');
        arity.max = *text == '.' ? INT32_MAX : arity.max + (*text == ' ');
    }
    return arity;
}
