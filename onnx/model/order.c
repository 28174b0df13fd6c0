#include "model/order.h"

#include <stdlib.h>
#include <string.h>

typedef struct visit {
    int32_t next_read; /* how many of the node's reads have been followed */
    int32_t caller;    /* the node that waits for this one */
    enum { UNSEEN, OPEN, PLACED } state;
} visit;

/* A walk in depth, which needs no stack however long a chain is. */
static tn_status place_from(const tn_onnx_model *model, linked_graph *graph, linked_node *nodes,
                            visit *visits, int32_t at)
{
    visits[at] = (visit){0, NO_NODE, OPEN};
    while (at != NO_NODE) {
        if (visits[at].next_read == nodes[at].reads.count) {
            visits[at].state = PLACED;
            graph->nodes[graph->node_count++] = &nodes[at];
            at = visits[at].caller;
            continue;
        }
        const linked_value *read = model_value(model, nodes[at].reads.ids[visits[at].next_read++]);
        if (read->producer == NO_NODE || visits[read->producer].state == PLACED) {
            continue;
        }
        if (visits[read->producer].state == OPEN) {
            return malformed("the graph has a cycle: value '%s' depends on itself",
                             shown(read->name).text);
        }
        visits[read->producer] = (visit){0, at, OPEN};
        at = read->producer;
    }
    return TN_OK;
}

enum { NEEDED = -1 };

static bool is_needed(const tn_onnx_model *model, int32_t id)
{
    return id != NO_VALUE && model_value(model, id)->mark == NEEDED;
}

static bool gives_needed_value(const tn_onnx_model *model, const linked_node *node)
{
    for (int32_t i = 0; i < node->outputs.count; i++) {
        if (is_needed(model, node->outputs.ids[i])) {
            return true;
        }
    }
    return false;
}

/* Going backwards, the first node that is met with a value is the last to need it. */
static void free_unless_needed(const tn_onnx_model *model, linked_node *node, value_list values)
{
    for (int32_t i = 0; i < values.count; i++) {
        if (values.ids[i] != NO_VALUE && !is_needed(model, values.ids[i])) {
            model_value(model, values.ids[i])->mark = NEEDED;
            node->frees.ids[node->frees.count++] = values.ids[i];
        }
    }
}

static tn_status prune(tn_onnx_model *model, linked_graph *graph)
{
    for (int32_t i = 0; i < graph->outputs.count; i++) {
        int32_t id = graph->outputs.ids[i];
        if (id != NO_VALUE && model_value(model, id)->depth == graph->depth) {
            model_value(model, id)->mark = NEEDED;
        }
    }
    int32_t first = graph->node_count;
    for (int32_t i = graph->node_count - 1; i >= 0; i--) {
        linked_node *node = graph->nodes[i];
        if (!gives_needed_value(model, node)) {
            continue;
        }
        graph->nodes[--first] = node;
        node->frees.ids =
            ARENA_NEW(&model->memory, int32_t, node->reads.count + node->outputs.count);
        if (!node->frees.ids) {
            return failed();
        }
        free_unless_needed(model, node, node->outputs);
        free_unless_needed(model, node, node->reads);
    }
    graph->nodes += first;
    graph->node_count -= first;
    return TN_OK;
}

tn_status order_nodes(tn_onnx_model *model, linked_graph *graph, linked_node *nodes, int32_t count)
{
    graph->nodes = ARENA_NEW(&model->memory, linked_node *, count);
    if (!graph->nodes) {
        return failed();
    }
    visit *visits = calloc((size_t)count + 1, sizeof *visits);
    tn_status status = visits ? TN_OK : out_of_memory();
    for (int32_t i = 0; status == TN_OK && i < count; i++) {
        status = visits[i].state == UNSEEN ? place_from(model, graph, nodes, visits, i) : TN_OK;
    }
    free(visits);
    return status == TN_OK ? prune(model, graph) : status;
}
