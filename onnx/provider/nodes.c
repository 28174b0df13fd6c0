#include "provider/nodes.h"

#include <string.h>

enum { IR_VERSION = 8 };

static tn_status translate_subgraph(const graph_reader *reader, const OrtGraph *graph,
                                    proto_graph *result)
{
    ort_nodes nodes;
    ort_values inputs, outputs, initializers;
    TRY(list_nodes(reader, graph, &nodes));
    TRY(list_graph_values(reader, graph, GRAPH_INPUTS, &inputs));
    TRY(list_graph_values(reader, graph, GRAPH_OUTPUTS, &outputs));
    TRY(list_graph_values(reader, graph, GRAPH_INITIALIZERS, &initializers));
    TRY(translate_nodes(reader, nodes, result));
    TRY(translate_ports(reader, inputs, outputs, true, result));
    return translate_initializers(reader, initializers, result);
}

static tn_status translate_graph_attribute(const graph_reader *reader, const OrtNode *node,
                                           proto_attribute *result)
{
    ort_subgraphs subgraphs;
    TRY(list_subgraphs(reader, node, &subgraphs));
    for (size_t i = 0; i < subgraphs.count; i++) {
        if (strcmp(subgraphs.names[i], result->name) == 0) {
            proto_graph *graph = ARENA_NEW(reader->memory, proto_graph, 1);
            result->graph = graph;
            return graph ? translate_subgraph(reader, subgraphs.items[i], graph) : failed();
        }
    }
    return malformed("ONNX Runtime has no graph for the attribute '%s'", shown(result->name).text);
}

static tn_status translate_tensor_attribute(const graph_reader *reader, const OrtOpAttr *attribute,
                                            proto_attribute *result)
{
    proto_tensor *tensor = ARENA_NEW(reader->memory, proto_tensor, 1);
    if (!tensor) {
        return failed();
    }
    tensor->name = "";
    result->tensor = tensor;
    OrtValue *value = NULL;
    TRY(ASK(reader->api, OpAttr_GetTensorAttributeAsOrtValue, attribute, &value));
    tn_status status = translate_tensor(reader, value, tensor);
    if (status == TN_OK && tensor->bytes > 0) {
        /* Unlike an initializer, it may be read again in a run. */
        void *copy = arena_array(reader->memory, tensor->bytes, 1);
        tensor->data = copy ? memcpy(copy, tensor->data, tensor->bytes) : NULL;
        tensor->lent = false;
        status = copy ? TN_OK : failed();
    }
    reader->api->ReleaseValue(value);
    return status;
}

/* Each string of a list ends in a NUL. */
static tn_status split_strings(arena *memory, const char *text, size_t bytes,
                               proto_attribute *result)
{
    if (result->type == ATTRIBUTE_STRINGS) {
        result->count = 0;
        for (size_t i = 0; i < bytes; i++) {
            result->count += text[i] == '\0';
        }
    }
    const char **strings = ARENA_NEW(memory, const char *, result->count);
    if (!strings) {
        return failed();
    }
    for (int32_t i = 0; i < result->count; i++) {
        strings[i] = text;
        text += strlen(text) + 1;
    }
    result->strings = strings;
    return TN_OK;
}

static tn_status translate_numbers_or_text(const graph_reader *reader, const OrtOpAttr *attribute,
                                           OrtOpAttrType type, proto_attribute *result)
{
    const OrtApi *api = reader->api;
    size_t bytes = 0;
    /* Without room it fails, and says how much it needs. */
    api->ReleaseStatus(api->ReadOpAttr(attribute, type, NULL, 0, &bytes));
    void *data = arena_array(reader->memory, bytes + 1, 1);
    if (!data) {
        return failed();
    }
    TRY(ASK(api, ReadOpAttr, attribute, type, data, bytes, &bytes));
    if (type == ORT_OP_ATTR_INT || type == ORT_OP_ATTR_INTS) {
        result->ints = data;
        result->count = (int32_t)(bytes / sizeof(int64_t));
    } else if (type == ORT_OP_ATTR_FLOAT || type == ORT_OP_ATTR_FLOATS) {
        result->floats = data;
        result->count = (int32_t)(bytes / sizeof(float));
    } else {
        return split_strings(reader->memory, data, bytes, result);
    }
    return TN_OK;
}

static tn_status translate_attribute(const graph_reader *reader, const OrtNode *node,
                                     const OrtOpAttr *attribute, proto_attribute *result)
{
    static const attribute_type types[] = {
        [ORT_OP_ATTR_INT] = ATTRIBUTE_INT,       [ORT_OP_ATTR_INTS] = ATTRIBUTE_INTS,
        [ORT_OP_ATTR_FLOAT] = ATTRIBUTE_FLOAT,   [ORT_OP_ATTR_FLOATS] = ATTRIBUTE_FLOATS,
        [ORT_OP_ATTR_STRING] = ATTRIBUTE_STRING, [ORT_OP_ATTR_STRINGS] = ATTRIBUTE_STRINGS,
        [ORT_OP_ATTR_GRAPH] = ATTRIBUTE_GRAPH,   [ORT_OP_ATTR_TENSOR] = ATTRIBUTE_TENSOR,
    };
    const char *name = "";
    OrtOpAttrType type = ORT_OP_ATTR_UNDEFINED;
    TRY(ASK(reader->api, OpAttr_GetName, attribute, &name));
    TRY(ASK(reader->api, OpAttr_GetType, attribute, &type));
    if ((size_t)type >= sizeof types / sizeof *types || !types[type]) {
        return unsupported("the type of the attribute '%s'", shown(name).text);
    }
    *result = (proto_attribute){.name = arena_printf(reader->memory, "%s", name),
                                .reference = "",
                                .type = types[type],
                                .count = 1};
    if (!result->name) {
        return failed();
    }
    if (type == ORT_OP_ATTR_GRAPH) {
        return translate_graph_attribute(reader, node, result);
    }
    return type == ORT_OP_ATTR_TENSOR ? translate_tensor_attribute(reader, attribute, result)
                                      : translate_numbers_or_text(reader, attribute, type, result);
}

static tn_status translate_attributes(const graph_reader *reader, const OrtNode *node,
                                      proto_node *result)
{
    size_t count = 0;
    TRY(ASK(reader->api, Node_GetNumAttributes, node, &count));
    const OrtOpAttr **lent = ARENA_NEW(reader->memory, const OrtOpAttr *, count);
    proto_attribute *attributes = ARENA_NEW(reader->memory, proto_attribute, count);
    if (!lent || !attributes) {
        return failed();
    }
    TRY(ASK(reader->api, Node_GetAttributes, node, lent, count));
    for (size_t i = 0; i < count; i++) {
        TRY(translate_attribute(reader, node, lent[i], &attributes[i]));
    }
    result->attributes = attributes;
    result->attribute_count = (int32_t)count;
    return TN_OK;
}

static tn_status translate_names(const graph_reader *reader, const OrtValueInfo *const *values,
                                 size_t count, const char *const **result)
{
    const char **names = ARENA_NEW(reader->memory, const char *, count);
    if (!names) {
        return failed();
    }
    for (size_t i = 0; i < count; i++) {
        TRY(read_value_name(reader, values[i], &names[i]));
    }
    *result = names;
    return TN_OK;
}

/* With its attributes and its subgraphs. */
static tn_status translate_node(const graph_reader *reader, const OrtNode *node, proto_node *result)
{
    const OrtApi *api = reader->api;
    const char *name = "", *domain = "", *op = "";
    int since = 0;
    node_values values;
    TRY(ASK(api, Node_GetName, node, &name));
    TRY(ASK(api, Node_GetDomain, node, &domain));
    TRY(ASK(api, Node_GetOperatorType, node, &op));
    TRY(ASK(api, Node_GetSinceVersion, node, &since));
    TRY(list_node_values(reader, node, &values));
    bool standard = !*domain || strcmp(domain, "ai.onnx") == 0;
    *result = (proto_node){.name = arena_printf(reader->memory, "%s", name),
                           .domain = standard ? "" : arena_printf(reader->memory, "%s", domain),
                           .op = arena_printf(reader->memory, "%s", op),
                           .overload = "",
                           .input_count = (int32_t)values.input_count,
                           .output_count = (int32_t)values.outputs.count,
                           .opset = since > 0 ? since : 1};
    if (!result->name || !result->domain || !result->op) {
        return failed();
    }
    TRY(translate_names(reader, values.reads.items, values.input_count, &result->inputs));
    TRY(translate_names(reader, values.outputs.items, values.outputs.count, &result->outputs));
    return translate_attributes(reader, node, result);
}

tn_status translate_nodes(const graph_reader *reader, ort_nodes nodes, proto_graph *graph)
{
    proto_node *results = ARENA_NEW(reader->memory, proto_node, nodes.count);
    if (!results) {
        return failed();
    }
    for (size_t i = 0; i < nodes.count; i++) {
        TRY(translate_node(reader, nodes.items[i], &results[i]));
    }
    graph->nodes = results;
    graph->node_count = (int32_t)nodes.count;
    return TN_OK;
}

tn_status translate_ports(const graph_reader *reader, ort_values inputs, ort_values outputs,
                          bool declared, proto_graph *graph)
{
    proto_port *ports = ARENA_NEW(reader->memory, proto_port, inputs.count + outputs.count);
    if (!ports) {
        return failed();
    }
    for (size_t i = 0; i < inputs.count + outputs.count; i++) {
        const OrtValueInfo *value =
            i < inputs.count ? inputs.items[i] : outputs.items[i - inputs.count];
        ports[i].rank = -1;
        TRY(declared ? translate_port(reader, value, &ports[i])
                     : read_value_name(reader, value, &ports[i].name));
    }
    graph->inputs = ports;
    graph->outputs = ports + inputs.count;
    graph->input_count = (int32_t)inputs.count;
    graph->output_count = (int32_t)outputs.count;
    return TN_OK;
}

tn_status translate_initializers(const graph_reader *reader, ort_values values, proto_graph *graph)
{
    proto_tensor *tensors = ARENA_NEW(reader->memory, proto_tensor, values.count);
    if (!tensors) {
        return failed();
    }
    for (size_t i = 0; i < values.count; i++) {
        TRY(translate_initializer(reader, values.items[i], &tensors[i]));
    }
    graph->initializers = tensors;
    graph->initializer_count = (int32_t)values.count;
    return TN_OK;
}

proto_model model_of(proto_graph graph)
{
    return (proto_model){
        .ir_version = IR_VERSION, .producer = "", .producer_version = "", .graph = graph};
}
