#include "graph/ir/usage.h"
#include "graph/passes/passes.h"

#include <stdlib.h>
#include <string.h>

static bool is_needed(const tn_graph *graph, const graph_node *node, const bool *is_read)
{
    for (int32_t i = 0; i < node->output_count; i++) {
        int32_t value = node_outputs(node)[i].value;
        if (is_read[value] || graph->values.items[value].kind != VALUE_TEMPORARY) {
            return true;
        }
    }
    return op_has_effect(node->custom);
}

tn_status pass_remove_dead(tn_graph *graph)
{
    bool *is_read = array_new((size_t)graph->values.count, sizeof *is_read);
    if (!is_read) {
        return failed();
    }
    graph_node **nodes = graph->nodes.items;
    int32_t first_kept = graph->nodes.count;
    for (int32_t place = graph->nodes.count - 1; place >= 0; place--) {
        graph_node *node = nodes[place];
        if (!is_needed(graph, node, is_read)) {
            continue;
        }
        nodes[--first_kept] = node;
        for (int32_t i = 0; i < node->input_count; i++) {
            if (node->views[i].value != TN_NO_VALUE) {
                is_read[node->views[i].value] = true;
            }
        }
    }
    graph->nodes.count -= first_kept;
    if (first_kept > 0) {
        memmove((void *)nodes, (void *)(nodes + first_kept),
                (size_t)graph->nodes.count * sizeof(graph_node *));
    }
    free(is_read);
    return TN_OK;
}

/* Lets go of the tensors of the values that no node touches. */
static tn_status pass_release_unused(tn_graph *graph)
{
    value_usage *usage = graph_usage(graph);
    if (!usage) {
        return failed();
    }
    for (int32_t i = 0; i < graph->values.count; i++) {
        if (usage[i].first == NO_NODE) {
            tn_release(graph->values.items[i].tensor);
            graph->values.items[i].tensor = NULL;
        }
    }
    free(usage);
    return TN_OK;
}

tn_status pass_tidy(tn_graph *graph)
{
    TRY(pass_remove_dead(graph));
    TRY(pass_remove_repeats(graph));
    TRY(pass_fold_constants(graph));
    TRY(pass_remove_dead(graph));
    return pass_release_unused(graph);
}
