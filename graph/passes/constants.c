#include "graph/compile/routes.h"
#include "graph/ir/node_call.h"
#include "graph/ir/usage.h"
#include "graph/passes/passes.h"

#include <stdlib.h>

/* A result may be larger than its inputs up to this size. Beyond it, a fill or a dequantized weight
 * would keep memory that each run only borrows. */
enum { SMALL_BYTES = 4096 };

/* A node that falls back is left for later, where the config is obeyed. */
static bool can_fold(const tn_graph *graph, const graph_node *node, const value_usage *usage)
{
    size_t read = SMALL_BYTES;
    size_t written = 0;
    for (int32_t i = 0; i < node_view_count(node); i++) {
        int32_t number = node->views[i].value;
        if (number == TN_NO_VALUE) {
            continue;
        }
        const graph_value *value = &graph->values.items[number];
        bool is_input = i < node->input_count;
        if (value->kind != (is_input ? VALUE_CONSTANT : VALUE_TEMPORARY) ||
            usage[number].last_change != NO_NODE) {
            return false;
        }
        *(is_input ? &read : &written) += layout_bytes(value->layout);
    }
    return !node->custom && written <= read && node_runs_on_device(graph->device, node);
}

static tn_tensor *constant_handle(void *graph, const tn_view *view)
{
    const graph_value *value = &((tn_graph *)graph)->values.items[view->value];
    return view_handle(view, value->tensor->storage, value->start);
}

static tn_status compute(tn_graph *graph, const graph_node *node)
{
    for (int32_t i = 0; i < node->output_count; i++) {
        graph_value *value = &graph->values.items[node_outputs(node)[i].value];
        const tn_operand *layout = value->layout;
        value->tensor = tensor_new(graph->device, layout->dtype, layout->rank, layout->dims);
        TRY(value->tensor ? TN_OK : failed());
        tensor_move(value->tensor, NULL);
    }
    return node_run_eagerly(graph->device, node, (handle_maker){constant_handle, graph});
}

/* A node that fails stays, and each run reports that failure as eager code would. */
static bool fold(tn_graph *graph, const graph_node *node)
{
    saved_error earlier = error_suspend();
    bool folded = compute(graph, node) == TN_OK && tn_device_sync(graph->device) == TN_OK;
    error_resume(earlier, true);
    for (int32_t i = 0; i < node->output_count; i++) {
        graph_value *value = &graph->values.items[node_outputs(node)[i].value];
        if (folded) {
            value->kind = VALUE_CONSTANT;
        } else {
            tn_release(value->tensor);
            value->tensor = NULL;
        }
    }
    return folded;
}

/* So that a long chain holds only the links that are still to be read. */
static void release_spent_inputs(tn_graph *graph, const graph_node *folded, value_usage *usage)
{
    for (int32_t i = 0; i < folded->input_count; i++) {
        int32_t number = folded->views[i].value;
        if (number != TN_NO_VALUE && --usage[number].read_count == 0) {
            tn_release(graph->values.items[number].tensor);
            graph->values.items[number].tensor = NULL;
        }
    }
}

tn_status pass_fold_constants(tn_graph *graph)
{
    value_usage *usage = graph_usage(graph);
    if (!usage) {
        return failed();
    }
    tn_status status = TN_OK;
    bool has_synced = false;
    int32_t kept = 0;
    for (int32_t place = 0; place < graph->nodes.count && status == TN_OK; place++) {
        graph_node *node = graph->nodes.items[place];
        bool foldable = can_fold(graph, node, usage);
        if (foldable && !has_synced) { /* so that no failure of earlier work is taken for its own */
            status = tn_device_sync(graph->device);
            has_synced = true;
        }
        if (foldable && status == TN_OK && fold(graph, node)) {
            release_spent_inputs(graph, node, usage);
        } else {
            graph->nodes.items[kept++] = node;
        }
    }
    graph->nodes.count = kept;
    free(usage);
    return status;
}
