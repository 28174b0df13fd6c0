/* A bound on the time that linking takes. Each call links its function's body anew, so a small file
 * could ask for any amount of work that keeps no memory. A step is about one search for a name. */
#ifndef ONNX_MODEL_EFFORT_H
#define ONNX_MODEL_EFFORT_H

#include "model/functions.h"
#include "model/names.h"

#define MAX_LINKING_STEPS 2000000

/* Both add to `steps`, and fail once that is past the limit. The first comes before a graph is
 * linked, and counts all its names, but not those of its subgraphs. */
tn_status count_graph_steps(size_t *steps, const proto_model *model, const proto_graph *graph,
                            const call_site *site, const name_scope *scope);

/* For checking the values of a node's attributes, once they are resolved. */
tn_status count_attribute_steps(size_t *steps, const linked_node *node);

#endif
