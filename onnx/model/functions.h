/* A model's own functions, and the attributes that their callers hand down. */
#ifndef ONNX_MODEL_FUNCTIONS_H
#define ONNX_MODEL_FUNCTIONS_H

#include "base/arena.h"
#include "model/linked.h"

typedef struct function_index {
    const proto_function **sorted;
    int32_t count;
} function_index;

tn_status index_functions(arena *memory, const proto_model *model, function_index *index);

/* The function that a node calls, or NULL. */
const proto_function *find_function(const function_index *index, const proto_node *node);

/* Where a node is written. Outside any function, all three are NULL. */
typedef struct call_site {
    const proto_function *function;
    const linked_node *caller;
    const struct call_site *outer; /* where the caller is written */
} call_site;

/* Sets the node's attributes, without those that are empty or refer to nothing. */
tn_status resolve_attributes(arena *memory, const call_site *site, linked_node *node);

/* The version of the node's domain, from its function or else from the model. */
tn_status resolve_opset(const proto_model *model, const call_site *site, linked_node *node);

#endif
