#include "provider/claim.h"

#include "provider/partition.h"
#include "provider/support.h"
#include "provider/values.h"

#include <string.h>

/* Earlier releases give fused nodes of different graphs the same name, and then refuse them. */
enum { FIRST_TO_FUSE_IN_SEVERAL_GRAPHS = 25 };

/* One graph that ONNX Runtime offers. */
typedef struct offer {
    const provider *owner;
    graph_reader reader;
    ort_nodes nodes;
    node_values *values; /* of each node */
    ort_values results;  /* the set of all the nodes' outputs */
    size_t *makers;      /* the node that makes each of those */
    bool *constant;      /* whether each node reads only constants, or what is made of them */
    partition_plan plan;
} offer;

static tn_status index_results(offer *graph)
{
    arena *memory = graph->reader.memory;
    size_t count = 0;
    for (size_t i = 0; i < graph->nodes.count; i++) {
        TRY(list_node_values(&graph->reader, graph->nodes.items[i], &graph->values[i]));
        count += graph->values[i].outputs.count;
    }
    graph->results.items = ARENA_NEW(memory, const OrtValueInfo *, count);
    graph->makers = ARENA_NEW(memory, size_t, count);
    if (!graph->results.items || !graph->makers) {
        return failed();
    }
    for (size_t i = 0; i < graph->nodes.count; i++) {
        for (size_t j = 0; j < graph->values[i].outputs.count; j++) {
            graph->results.items[graph->results.count++] = graph->values[i].outputs.items[j];
        }
    }
    make_value_set(&graph->results);
    for (size_t i = 0; i < graph->nodes.count; i++) {
        for (size_t j = 0; j < graph->values[i].outputs.count; j++) {
            ptrdiff_t place = find_value(&graph->results, graph->values[i].outputs.items[j]);
            if (place >= 0) {
                graph->makers[place] = i;
            }
        }
    }
    return TN_OK;
}

/* Adds an edge for each value that is no constant. */
static tn_status add_edges(offer *graph, ort_values values, size_t to)
{
    for (size_t i = 0; i < values.count; i++) {
        const OrtValueInfo *value = values.items[i];
        bool needs_no_edge = true;
        if (value) {
            TRY(ASK(graph->reader.api, ValueInfo_IsConstantInitializer, value, &needs_no_edge));
        }
        if (needs_no_edge) {
            continue;
        }
        proto_port port;
        TRY(translate_port(&graph->reader, value, &port));
        ptrdiff_t place = find_value(&graph->results, value);
        size_t from = place < 0 ? OUTSIDE : graph->makers[place];
        bool cannot_cross = port.form != FORM_TENSOR || onnx_type_is_narrow(port.type);
        graph->plan.edges[graph->plan.edge_count++] = (plan_edge){from, to, cannot_cross};
        if (to != OUTSIDE) {
            graph->constant[to] &= from != OUTSIDE && graph->constant[from];
        }
    }
    return TN_OK;
}

static tn_status add_node(offer *graph, size_t index)
{
    const OrtNode *node = graph->nodes.items[index];
    const char *op = "", *name = "";
    TRY(ASK(graph->reader.api, Node_GetOperatorType, node, &op));
    TRY(ASK(graph->reader.api, Node_GetName, node, &name));
    graph->constant[index] = true;
    TRY(add_edges(graph, graph->values[index].reads, index));
    tn_status status = check_node(graph->owner, node);
    if (status == TN_ERR_OUT_OF_MEMORY) {
        return status;
    }
    if (status != TN_OK) {
        tn_runtime_log(graph->owner->runtime, TN_LOG_INFO, PROVIDER_NAME " leaves %s '%s': %s",
                       shown(op).text, shown(name).text, tn_last_error());
        tn_clear_error();
    }
    graph->plan.nodes[index] = (plan_node){.taken = status == TN_OK,
                                           .follows_readers = graph->constant[index] ||
                                                              strcmp(op, "DequantizeLinear") == 0};
    return TN_OK;
}

static tn_status make_plan(offer *graph, const OrtGraph *lent)
{
    arena *memory = graph->reader.memory;
    ort_values outputs;
    TRY(list_nodes(&graph->reader, lent, &graph->nodes));
    TRY(list_graph_values(&graph->reader, lent, GRAPH_OUTPUTS, &outputs));
    size_t count = graph->nodes.count, edges = outputs.count;
    graph->values = ARENA_NEW(memory, node_values, count);
    graph->constant = ARENA_NEW(memory, bool, count);
    if (!graph->values || !graph->constant) {
        return failed();
    }
    TRY(index_results(graph));
    for (size_t i = 0; i < count; i++) {
        edges += graph->values[i].reads.count;
    }
    graph->plan = (partition_plan){ARENA_NEW(memory, plan_node, count),
                                   ARENA_NEW(memory, plan_edge, edges), .node_count = count};
    if (!graph->plan.nodes || !graph->plan.edges) {
        return failed();
    }
    for (size_t i = 0; i < count; i++) {
        TRY(add_node(graph, i));
    }
    TRY(add_edges(graph, outputs, OUTSIDE));
    plan_partitions(&graph->plan);
    return TN_OK;
}

static tn_status hand_over(const offer *graph, OrtEpGraphSupportInfo *claims)
{
    const OrtApi *api = graph->reader.api;
    /* Tenon copies the weights, so ONNX Runtime may free its own. */
    const OrtNodeFusionOptions options = {.ort_version_supported = PROVIDER_API_VERSION,
                                          .drop_constant_initializers = true};
    const OrtNode **members = ARENA_NEW(graph->reader.memory, const OrtNode *, graph->nodes.count);
    if (!members) {
        return failed();
    }
    size_t taken = 0, partitions = 0;
    for (size_t stage = 0, last = 0; stage <= last; stage++) {
        size_t count = 0;
        for (size_t i = 0; i < graph->nodes.count; i++) {
            const plan_node *node = &graph->plan.nodes[i];
            last = node->stage > last ? node->stage : last;
            if (node->taken && node->stage == stage) {
                members[count++] = graph->nodes.items[i];
            }
        }
        if (count > 0) {
            TRY(from_ort_status(api, api->GetEpApi()->EpGraphSupportInfo_AddNodesToFuse(
                                         claims, members, count, &options)));
            taken += count;
            partitions++;
        }
    }
    tn_runtime_log(graph->owner->runtime, TN_LOG_INFO,
                   PROVIDER_NAME " takes %zu of %zu nodes in %zu partition%s on %s", taken,
                   graph->nodes.count, partitions, partitions == 1 ? "" : "s",
                   tn_device_name(graph->owner->device));
    return TN_OK;
}

static bool reads_outer_values(const graph_reader *reader, const OrtGraph *graph)
{
    ort_nodes nodes = {0};
    bool outer = false, listed = list_nodes(reader, graph, &nodes) == TN_OK;
    for (size_t i = 0; listed && !outer && i < nodes.count; i++) {
        node_values values;
        listed = list_node_values(reader, nodes.items[i], &values) == TN_OK;
        for (size_t j = 0; listed && !outer && j < values.reads.count; j++) {
            const OrtValueInfo *value = values.reads.items[j];
            listed = !value || ASK(reader->api, ValueInfo_IsFromOuterScope, value, &outer) == TN_OK;
        }
    }
    return outer;
}

/* ONNX Runtime later copies such a body into a Loop, which fails if it has a fused node. */
static bool is_in_sequence_map(const OrtApi *api, const OrtNode *parent)
{
    const char *op = "";
    const OrtGraph *outer = NULL;
    while (parent && ASK(api, Node_GetOperatorType, parent, &op) == TN_OK) {
        if (strcmp(op, "SequenceMap") == 0) {
            return true;
        }
        if (ASK(api, Node_GetGraph, parent, &outer) != TN_OK || !outer ||
            ASK(api, Graph_GetParentNode, outer, &parent) != TN_OK) {
            break;
        }
    }
    return false;
}

/* ONNX Runtime offers the body of an If or a Loop before the graph around it. Taking any of the
 * body then would keep Tenon from taking the whole node. Where only one graph may have partitions,
 * that should be the main one, though 1.23 does not name a body's parent. */
static bool passes_over(const provider *self, const graph_reader *reader, const OrtGraph *graph)
{
    const OrtNode *parent = NULL;
    bool is_body = ASK(self->api, Graph_GetParentNode, graph, &parent) == TN_OK && parent;
    bool passes = self->release < FIRST_TO_FUSE_IN_SEVERAL_GRAPHS
                      ? self->has_compiled || is_body || reads_outer_values(reader, graph)
                      : is_body && (is_in_sequence_map(self->api, parent) ||
                                    check_node(self, parent) == TN_OK);
    tn_clear_error();
    return passes;
}

tn_status claim_partitions(const provider *self, const OrtGraph *graph,
                           OrtEpGraphSupportInfo *claims)
{
    arena memory = {0};
    offer offered = {.owner = self, .reader = {self->api, &memory}};
    tn_status status = TN_OK;
    if (!passes_over(self, &offered.reader, graph)) {
        status = make_plan(&offered, graph);
        status = status == TN_OK ? hand_over(&offered, claims) : status;
    }
    arena_free(&memory);
    return status;
}
