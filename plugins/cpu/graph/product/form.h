/* A node that is a product or a convolution, in the form that its kernel takes. */
#ifndef CPU_PRODUCT_FORM_H
#define CPU_PRODUCT_FORM_H

#include "graph/kinds.h"

enum { FORM_MOST_INPUTS = 4 };

/* The operands have no buffers, and their offsets count from the start of their values. */
typedef struct product_form {
    tn_kernel_fn kernel;
    bool may_redo; /* the kernel may write its output twice */
    int32_t input_count;
    int32_t values[FORM_MOST_INPUTS]; /* TN_NO_VALUE for an input that is absent */
    tn_operand inputs[FORM_MOST_INPUTS], output;
} product_form;

/* The dtypes of data for which an op may have such a form. */
#define product_form_dtypes CPU_PER_ISA(product_form_dtypes)
tn_dtype_set product_form_dtypes(tn_op op);

/* False for any other node, and for one whose kernel would need a copy of an input. */
#define product_form_of CPU_PER_ISA(product_form_of)
bool product_form_of(product_form *form, const tn_node *node);

#endif
