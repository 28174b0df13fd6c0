/* One node, while its mapping runs. run/call.c, run/attributes.c and run/reading.c have the
 * functions that ops/mapping.h declares on it. */
#ifndef ONNX_RUN_CALL_H
#define ONNX_RUN_CALL_H

#include "base/list.h"
#include "model/linked.h"
#include "run/values.h"

struct node_call {
    linked_node *node;
    struct pass *walk; /* NULL while the model is linked */
    bool on_host;
    origin_set origins; /* of its results */
    list blocks;        /* of call_memory */
};

void call_end(node_call *call);

/* Puts the node's op and name before the message of the last failure. */
void blame_node(const proto_node *node);

/* The place of a string in a list that ends with NULL, or -1. */
int32_t place_among(const char *const *choices, const char *text);

#endif
