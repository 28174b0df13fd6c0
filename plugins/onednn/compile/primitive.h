/* From a step's description to oneDNN's primitive. */
#ifndef ONEDNN_PRIMITIVE_H
#define ONEDNN_PRIMITIVE_H

#include "compile/builder.h"

/* oneDNN's choice for the step, or NULL if it has none, which is no failure. The plan owns it. */
dnnl_primitive_desc_t primitive_propose(builder *b, const step *wanted);

/* Whether a choice is more than one of oneDNN's reference loops, which are very slow. */
bool primitive_is_quick(const_dnnl_primitive_desc_t choice);

/* Whether a choice is code that oneDNN generates. */
bool primitive_is_generated(const_dnnl_primitive_desc_t choice);

/* The layout that a choice wants for a role. Without a choice, the group is declined. */
const_dnnl_memory_desc_t primitive_layout(builder *b, const_dnnl_primitive_desc_t choice, role of);

/* Makes the primitive, and appends the step. Without a choice, the group is declined. */
void primitive_append(builder *b, step *made, const_dnnl_primitive_desc_t choice);

#endif
