#include "graph/compile/routes.h"
#include "base/layout.h"
#include "base/shape.h"
#include "base/types/dtype.h"
#include "graph/ir/node_call.h"
#include "graph/passes/rewrite.h"
#include "graph/record/copies.h"
#include "ops/compose/compose.h"
#include "ops/infer.h"
#include "ops/run/frame.h"
#include "ops/run/launch.h"
#include "runtime/runtime.h"

#include <tenon/invoke.h>

static bool has_views_of_own_dtypes(const tn_graph *graph, const graph_node *node)
{
    for (const tn_view *view = node->views; view < node->views + node_view_count(node); view++) {
        if (view->value != TN_NO_VALUE &&
            view->layout->dtype != graph->values.items[view->value].layout->dtype) {
            return false;
        }
    }
    return true;
}

bool node_is_offered(const tn_graph *graph, const graph_node *node)
{
    const graph_backend *plugin = &graph->device->hardware->graphs;
    tn_dtype_set others = plugin->to_dtypes[node->op][node->dtype];
    if (!dtype_in(node->dtype, plugin->dtypes[node->op]) || node->is_irregular ||
        (node->custom && !custom_op_is_offered(node->custom, graph->device, node->dtype)) ||
        (op_has(node->op, OP_CONVERTS) && !dtype_in(node_outputs(node)->layout->dtype, others)) ||
        (op_has(node->op, OP_MIXES) && !dtype_in(node->views[1].layout->dtype, others))) {
        return false;
    }
    op_request outline;
    node_outline(&outline, graph->device, node);
    return launch_abi_minor(&outline) <= plugin->table.abi_minor &&
           (!request_has_half_weights(&outline) || plugin->table.flags & TN_GRAPH_HALF_WEIGHTS) &&
           has_views_of_own_dtypes(graph, node);
}

static bool has_empty_operand(const graph_node *node)
{
    for (const tn_view *view = node->views; view < node->views + node_view_count(node); view++) {
        if (view->layout && view->layout->count == 0) {
            return true;
        }
    }
    return false;
}

/* A loss whose kernel or composition does not know padding rows has them taken out in each run. */
static bool drops_padding_rows(const graph_node *node)
{
    return op_table[node->op].family == TN_FAMILY_LOSS && node->args->attrs.ignore_index.type;
}

bool node_has_own_route(tn_device *device, const graph_node *node, bool graph_kernels)
{
    if (node->custom) {
        return node->custom->effect || custom_op_has_kernel(node->custom, device, node->dtype);
    }
    if (node->op == TN_OP_ASSIGN || (node->is_irregular && has_empty_operand(node))) {
        return true;
    }
    op_request outline;
    node_outline(&outline, device, node);
    const kernel *first = launch_next_kernel(&outline, NULL);
    if (first) {
        return !first->is_graph || graph_kernels || node->is_irregular;
    }
    if (device_composes_from_values(device, node->op, node->dtype, node->args)) {
        return true;
    }
    if (op_has(node->op, OP_WRITES)) { /* each run copies the slices, as eager code does */
        return !device_can_run(device, node->op, node->dtype);
    }
    return drops_padding_rows(node) && device_can_run(device, node->op, node->dtype);
}

bool node_runs_on_device(tn_device *device, const graph_node *node)
{
    return node_has_own_route(device, node, true) || node->op == TN_OP_CONCAT ||
           (!node->custom && !op_has(node->op, OP_CONVERTS) && node->dtype != TN_QFLOAT &&
            device_can_run(device, node->op, node->dtype));
}

static tn_tensor *traced_handle(void *graph, const tn_view *view)
{
    return (tn_tensor *)rewrite_input(graph, view);
}

static tn_status compose(op_request *request)
{
    request->is_probe = true;
    TRY(op_infer(request));
    if (request_has_quantized(request)) {
        request->dtype = TN_QFLOAT;
    }
    return op_compose(request);
}

tn_status node_expand(tn_graph *graph, const graph_node *node)
{
    if (node->op == TN_OP_CONCAT) {
        return record_parts(graph, node);
    }
    if ((node->custom && !custom_op_formula(node->custom)) || node->op == TN_OP_QUANTIZE ||
        drops_padding_rows(node)) {
        return TN_DECLINED;
    }
    graph->rounds_to_half |=
        graph->device->hardware->lacks_f32 &&
        tn_device_route_precision(graph->device, node->op, node->dtype) == TN_PRECISION_REDUCED;
    node_call call;
    tn_status status =
        node_call_open(&call, graph->device, node, (handle_maker){traced_handle, graph});
    status = status == TN_OK ? op_in_frame(&call.request, compose) : status;
    for (int32_t i = 0; i < node->output_count && !node->in_place && status == TN_OK; i++) {
        status = rewrite_output(graph, &node_outputs(node)[i], call.request.outputs[i]);
    }
    node_call_close(&call);
    return status == TN_DECLINED ? status : named_status(status, node_name(node));
}

tn_status node_expand_broadcasts(tn_graph *graph, graph_node *node)
{
    tn_op_family family = op_table[node->op].family;
    if ((family != TN_FAMILY_MAP && family != TN_FAMILY_TEST && family != TN_FAMILY_WHERE) ||
        runtime_fallback(graph->device->runtime) != FALLBACK_ERROR ||
        !node_is_offered(graph, node)) {
        return TN_DECLINED;
    }
    const tn_operand *result = node_outputs(node)->layout;
    bool copied = false;
    for (tn_view *view = node->views; view < node_outputs(node); view++) {
        if (view->value != TN_NO_VALUE &&
            !shape_equal(view->layout->rank, view->layout->dims, result->rank, result->dims)) {
            tn_operand full = *view->layout;
            layout_broadcast(&full, result->rank, result->dims);
            TRY(graph_view(graph, view->value, &full, view));
            TRY(record_copy(graph, view, VALUE_TEMPORARY, view));
            copied = true;
        }
    }
    return copied ? LIST_PUSH(graph->nodes, node) : TN_DECLINED;
}
