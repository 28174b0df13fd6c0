#include "groups.h"

#include <stdio.h>
#include <string.h>

op_label group_label(const program_call *call)
{
    graph_node *const *nodes = step_nodes(call->space->program, call->step);
    int32_t count = call->step->node_count;
    op_label label = {""};
    size_t used = 0;
    for (int32_t i = 0; i < count && used < sizeof label.text; i++) {
        used += (size_t)snprintf(label.text + used, sizeof label.text - used, "%s%s", i ? "+" : "",
                                 node_name(nodes[i]));
    }
    if (used >= sizeof label.text) {
        snprintf(label.text, sizeof label.text, "%.13s+%.13s+...+%.13s (%d ops)",
                 node_name(nodes[0]), node_name(nodes[count > 1]), node_name(nodes[count - 1]),
                 count);
    }
    return label;
}
