#include "model/link.h"
#include "model/effort.h"
#include "model/functions.h"
#include "model/fuse.h"
#include "model/names.h"
#include "model/order.h"
#include "ops/control/branches.h"
#include "run/call.h"

#include <stdlib.h>
#include <string.h>

/* Before this version every initializer had to be listed as an input too. */
enum { IR_WITH_DEFAULTS = 4 };

enum { MAX_VALUES = 500000 };

typedef struct linker {
    tn_onnx_model *model;
    function_index functions;
    int32_t nodes_begun;
    size_t steps;
    bool blamed;
    /* At each depth, the node that is being linked there, and what it has read of its graph. */
    struct {
        int32_t number;
        list reads;
    } open[MAX_GRAPH_DEPTH + 1];
} linker;

/* One graph, while it is linked. */
typedef struct place {
    const proto_graph *proto;
    linked_graph *graph;
    const call_site *site;
    name_scope names;
    int32_t depth;
} place;

static tn_status link_graph(linker *state, place *here, const linked_node *caller);

static tn_status new_ids(linker *state, value_list *values, int32_t count)
{
    values->ids = ARENA_NEW(&state->model->memory, int32_t, count);
    values->count = count;
    return values->ids ? TN_OK : failed();
}

static tn_status new_value(linker *state, const place *here, linked_value made, int32_t *id)
{
    list *values = &state->model->values;
    if (values->count >= MAX_VALUES) {
        return malformed("the model is past the limit of %d values", MAX_VALUES);
    }
    made.depth = here->depth;
    *id = (int32_t)values->count;
    return list_append(values, &made, sizeof made) ? TN_OK : failed();
}

static tn_status define(linker *state, place *here, linked_value made, int32_t *id)
{
    TRY(new_value(state, here, made, id));
    return names_add(&here->names, made.name, *id);
}

/* The node that reads a value is the one that is open in the value's own graph. */
static tn_status note_read(linker *state, int32_t id)
{
    linked_value *read = model_value(state->model, id);
    if (read->initializer && read->mark == 0) {
        TRY(survey_tensor(&state->model->survey, read->initializer));
    }
    if (read->mark == state->open[read->depth].number) {
        return TN_OK;
    }
    read->mark = state->open[read->depth].number;
    return list_append(&state->open[read->depth].reads, &id, sizeof id) ? TN_OK : failed();
}

static tn_status resolve(linker *state, const place *here, const char *name, int32_t *id)
{
    *id = NO_VALUE;
    if (*name && !names_find(&here->names, name, id)) {
        return malformed("value '%s' is missing: it is no input, initializer or result of a node",
                         shown(name).text);
    }
    return *id == NO_VALUE ? TN_OK : note_read(state, *id);
}

static void begin_reads(linker *state, int32_t depth)
{
    state->open[depth].number = ++state->nodes_begun;
    state->open[depth].reads.count = 0;
}

static tn_status link_inner(linker *state, place inner, const linked_node *caller,
                            linked_graph **graph)
{
    if (inner.depth > MAX_GRAPH_DEPTH) {
        return malformed("graphs and calls of functions are nested past the limit of %d",
                         MAX_GRAPH_DEPTH);
    }
    *graph = inner.graph = ARENA_NEW(&state->model->memory, linked_graph, 1);
    tn_status status = inner.graph ? link_graph(state, &inner, caller) : failed();
    names_free(&inner.names);
    return status;
}

static tn_status link_call(linker *state, const place *here, linked_node *node,
                           const proto_function *function)
{
    for (const call_site *site = here->site; site->function; site = site->outer) {
        if (site->function == function) {
            return malformed("the model has a cycle: function '%s' calls itself",
                             shown(function->name).text);
        }
    }
    const proto_graph *body = &function->body;
    if (node->inputs.count > body->input_count || node->outputs.count > body->output_count) {
        return malformed("its function has only %d inputs and %d outputs", body->input_count,
                         body->output_count);
    }
    const call_site site = {function, node, here->site};
    const place inner = {.proto = body, .site = &site, .depth = here->depth + 1};
    node->mapping = &function_call_mapping;
    TRY(link_inner(state, inner, node, &node->subgraphs[0]));
    node->inputs.count = 0; /* the body reads them itself */
    return TN_OK;
}

/* The graphs of an op that Tenon lacks are linked too, so that all that is lacking is found. */
static tn_status link_subgraphs(linker *state, const place *here, linked_node *node)
{
    for (int32_t i = 0; i < node->attribute_count; i++) {
        const proto_attribute *attribute = &node->attributes[i];
        if (attribute->type != ATTRIBUTE_GRAPH) {
            continue;
        }
        const place inner = {
            attribute->graph, NULL, here->site, {.outer = &here->names}, here->depth + 1};
        linked_graph *graph = NULL;
        TRY(link_inner(state, inner, NULL, &graph));
        int32_t slot = 0;
        const attribute_rule *rule = node->mapping ? node->mapping->attributes : NULL;
        for (; rule && rule->name && slot < MAX_SUBGRAPHS;
             slot += rule++->type == ATTRIBUTE_GRAPH) {
            if (strcmp(rule->name, attribute->name) == 0) {
                node->subgraphs[slot] = graph;
            }
        }
    }
    return TN_OK;
}

static tn_status link_node(linker *state, const place *here, linked_node *node)
{
    tn_onnx_model *model = state->model;
    const proto_node *proto = node->proto;
    begin_reads(state, here->depth);
    TRY(new_ids(state, &node->inputs, proto->input_count));
    for (int32_t i = 0; i < proto->input_count; i++) {
        TRY(resolve(state, here, proto->inputs[i], &node->inputs.ids[i]));
    }
    while (node->inputs.count > 0 && node->inputs.ids[node->inputs.count - 1] == NO_VALUE) {
        node->inputs.count--;
    }
    TRY(resolve_attributes(&model->memory, here->site, node));
    TRY(count_attribute_steps(&state->steps, node));
    const proto_function *function = find_function(&state->functions, proto);
    if (function) {
        TRY(link_call(state, here, node, function));
    } else {
        node->mapping = find_mapping(proto->domain, proto->op);
        TRY(node->mapping ? resolve_opset(&model->source.model, here->site, node) : TN_OK);
        TRY(survey_node(&model->survey, node));
        TRY(link_subgraphs(state, here, node));
        model->has_random_ops |= node->mapping && node->mapping->traits & MAPS_RANDOM;
    }
    const list *reads = &state->open[here->depth].reads;
    TRY(new_ids(state, &node->reads, (int32_t)reads->count));
    if (reads->count > 0) {
        memcpy(node->reads.ids, reads->items, reads->count * sizeof(int32_t));
    }
    return TN_OK;
}

/* An input with an initializer is a constant, unless the caller of the model may replace it. */
static tn_status define_inputs(linker *state, place *here, const name_scope *initializers)
{
    tn_onnx_model *model = state->model;
    bool has_defaults = here->depth == 0 && model->source.model.ir_version >= IR_WITH_DEFAULTS;
    value_list *inputs = &here->graph->inputs;
    TRY(new_ids(state, inputs, here->proto->input_count));
    inputs->count = 0;
    for (int32_t i = 0; i < here->proto->input_count; i++) {
        const proto_port *port = &here->proto->inputs[i];
        int32_t id = NO_VALUE;
        if (!names_find(initializers, port->name, &id)) {
            TRY(define(state, here, (linked_value){port->name, .producer = NO_NODE}, &id));
        } else if (!has_defaults) {
            continue;
        }
        if (model_value(model, id)->is_input) {
            return malformed("input '%s' is listed twice", shown(port->name).text);
        }
        model_value(model, id)->is_input = true;
        if (here->depth == 0) {
            model->input_ports[inputs->count] = port;
            TRY(survey_port(&model->survey, "input", port));
        }
        inputs->ids[inputs->count++] = id;
    }
    return TN_OK;
}

static tn_status define_initializers(linker *state, place *here, name_scope *initializers)
{
    for (int32_t i = 0; i < here->proto->initializer_count; i++) {
        const proto_tensor *tensor = &here->proto->initializers[i];
        int32_t id = NO_VALUE;
        TRY(define(state, here, (linked_value){tensor->name, tensor, .producer = NO_NODE}, &id));
        TRY(names_add(initializers, tensor->name, id));
        state->model->weight_bytes += tensor->bytes;
    }
    return names_seal(initializers);
}

/* A function's parameters are other names for the caller's values. */
static tn_status define_parameters(place *here, const linked_node *caller)
{
    for (int32_t i = 0; i < here->proto->input_count; i++) {
        int32_t id = i < caller->inputs.count ? caller->inputs.ids[i] : NO_VALUE;
        TRY(names_add(&here->names, here->proto->inputs[i].name, id));
    }
    return TN_OK;
}

static tn_status define_results(linker *state, place *here, linked_node *nodes)
{
    for (int32_t n = 0; n < here->proto->node_count; n++) {
        const proto_node *proto = nodes[n].proto = &here->proto->nodes[n];
        TRY(new_ids(state, &nodes[n].outputs, proto->output_count));
        for (int32_t i = 0; i < proto->output_count; i++) {
            const linked_value made = {proto->outputs[i], .producer = n};
            nodes[n].outputs.ids[i] = NO_VALUE;
            TRY(*made.name ? define(state, here, made, &nodes[n].outputs.ids[i]) : TN_OK);
        }
    }
    return names_seal(&here->names);
}

static tn_status link_outputs(linker *state, const place *here)
{
    begin_reads(state, here->depth);
    TRY(new_ids(state, &here->graph->outputs, here->proto->output_count));
    for (int32_t i = 0; i < here->proto->output_count; i++) {
        const proto_port *port = &here->proto->outputs[i];
        TRY(*port->name ? resolve(state, here, port->name, &here->graph->outputs.ids[i])
                        : malformed("output %d of a graph has no name", i));
        TRY(here->depth == 0 ? survey_port(&state->model->survey, "output", port) : TN_OK);
    }
    return TN_OK;
}

static tn_status link_graph(linker *state, place *here, const linked_node *caller)
{
    TRY(count_graph_steps(&state->steps, &state->model->source.model, here->proto, here->site,
                          &here->names));
    here->graph->proto = here->proto;
    here->graph->depth = here->depth;
    name_scope initializers = {0};
    tn_status status = define_initializers(state, here, &initializers);
    if (status == TN_OK) {
        status =
            caller ? define_parameters(here, caller) : define_inputs(state, here, &initializers);
    }
    names_free(&initializers);
    TRY(status);
    linked_node *nodes = ARENA_NEW(&state->model->memory, linked_node, here->proto->node_count);
    TRY(nodes ? define_results(state, here, nodes) : failed());
    for (int32_t i = 0; i < here->proto->node_count; i++) {
        if (link_node(state, here, &nodes[i]) != TN_OK) {
            if (!state->blamed) {
                blame_node(nodes[i].proto);
            }
            state->blamed = true;
            return failed();
        }
    }
    TRY(link_outputs(state, here));
    fuse_scaled_sums(state->model, nodes, here->proto->node_count, here->depth);
    return order_nodes(state->model, here->graph, nodes, here->proto->node_count);
}

tn_status link_model(tn_onnx_model *model)
{
    const proto_model *proto = &model->source.model;
    linker state = {.model = model};
    const call_site top = {0};
    place main = {.proto = &proto->graph, .graph = &model->main, .site = &top};
    /* What was read from a file and what is linked share one limit. */
    model->memory.limit = MAX_DESCRIPTION_BYTES;
    model->memory.taken = model->source.memory.limit ? model->source.memory.taken : 0;
    model->survey.memory = &model->memory;
    model->input_ports = ARENA_NEW(&model->memory, const proto_port *, proto->graph.input_count);
    TRY(model->input_ports ? index_functions(&model->memory, proto, &state.functions) : failed());
    tn_status status = link_graph(&state, &main, NULL);
    names_free(&main.names);
    for (int depth = 0; depth <= MAX_GRAPH_DEPTH; depth++) {
        free(state.open[depth].reads.items);
    }
    if (status == TN_OK) {
        survey_finish(&model->survey);
    }
    return status;
}
