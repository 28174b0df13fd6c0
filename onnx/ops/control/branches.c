#include "ops/control/branches.h"
#include "run/call.h"
#include "run/interpret.h"

/* A fresh result of the subgraph stays fresh, so that the model can hand it out without a copy. */
static tn_status run_once(node_call *call, const linked_graph *graph)
{
    pass *walk = call->walk;
    if (graph->inputs.count > 0 || graph->outputs.count < output_count(call)) {
        return misfit("expected a graph with no input and %d outputs, got %d and %d",
                      output_count(call), graph->inputs.count, graph->outputs.count);
    }
    TRY(run_graph(walk, graph));
    for (int32_t i = 0; i < output_count(call); i++) {
        int32_t id = graph->outputs.ids[i];
        if (id == NO_VALUE || !has_output(call, i)) {
            continue;
        }
        value *result = pass_value(walk, id);
        TRY(give_value(call, i, result));
        if (result->is_fresh) {
            walk->values[call->node->outputs.ids[i]].is_fresh = true;
            result->is_fresh = false;
        }
    }
    clear_graph(walk, graph);
    return TN_OK;
}

static tn_status map_function_call(node_call *call)
{
    return run_once(call, call->node->subgraphs[0]);
}

const op_mapping function_call_mapping = {"", map_function_call, .traits = MAPS_CONTAINERS};

static tn_status map_if(node_call *call)
{
    tn_scalar condition = TN_NO_SCALAR;
    TRY(read_scalar(call, 0, &condition));
    return run_once(call, call->node->subgraphs[condition.real != 0 ? 0 : 1]);
}

const op_mapping branches_mappings[] = {
    {"If", map_if, INPUTS(1, 1), OUTPUTS(ANY_COUNT),
     ATTRIBUTES(REQUIRED(GRAPH, "then_branch"), REQUIRED(GRAPH, "else_branch")),
     .traits = MAPS_CONTAINERS},
    {0},
};
