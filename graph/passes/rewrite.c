#include "graph/passes/rewrite.h"
#include "graph/record/handles.h"
#include "tensor/scope.h"

#include <stdlib.h>

tn_status graph_rewrite(tn_graph *graph, rewrite_fn rewrite, void *context, bool *changed)
{
    node_list old = graph->nodes;
    tn_status status = TN_OK;
    graph->nodes = (node_list){0};
    *changed = false;
    for (int32_t place = 0; place < old.count && status == TN_OK; place++) {
        int32_t before = graph->nodes.count;
        scope temporaries;
        scope_enter(&temporaries);
        status = rewrite(context, &old, place);
        scope_leave(&temporaries, NULL);
        *changed |= status == TN_OK;
        if (status == TN_DECLINED) {
            graph->nodes.count = before;
            status = LIST_PUSH(graph->nodes, old.items[place]);
        }
    }
    free((void *)old.items);
    return status;
}

const tn_tensor *rewrite_input(tn_graph *graph, const tn_view *view)
{
    return view->layout ? traced_new(graph, graph->device, view, false) : &no_tensor;
}

tn_status rewrite_output(tn_graph *graph, const tn_view *output, const tn_tensor *result)
{
    tn_view from;
    TRY(result ? traced_view(graph, result, &from) : failed());
    return graph_add_copy(graph, *output, from, false);
}
