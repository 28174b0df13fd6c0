#include "graph/ir/usage.h"

value_usage *graph_usage(const tn_graph *graph)
{
    value_usage *usage = array_new((size_t)graph->values.count, sizeof *usage);
    for (int32_t i = 0; usage && i < graph->values.count; i++) {
        usage[i] = (value_usage){NO_NODE, NO_NODE, NO_NODE, NO_NODE, 0};
    }
    for (int32_t place = 0; usage && place < graph->nodes.count; place++) {
        const graph_node *node = graph->nodes.items[place];
        for (int32_t i = 0; i < node_view_count(node); i++) {
            if (node->views[i].value == TN_NO_VALUE) {
                continue;
            }
            value_usage *use = &usage[node->views[i].value];
            use->first = use->first == NO_NODE ? place : use->first;
            use->last = place;
            if (i < node->input_count) {
                use->read_count++;
            } else {
                *(node->in_place ? &use->last_change : &use->producer) = place;
            }
        }
    }
    return usage;
}
