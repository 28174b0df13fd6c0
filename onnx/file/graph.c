#include "file/graph.h"
#include "base/message.h"
#include "file/port.h"
#include "file/read.h"
#include "file/tensor.h"

#include <string.h>

enum { OPSET_DOMAIN = 1, OPSET_VERSION = 2 };
enum { ATTRIBUTE_NAME = 1, ATTRIBUTE_KIND = 20, ATTRIBUTE_REFERENCE = 21 };
enum {
    NODE_INPUT = 1,
    NODE_OUTPUT = 2,
    NODE_NAME = 3,
    NODE_OP = 4,
    NODE_ATTRIBUTE = 5,
    NODE_DOMAIN = 7,
    NODE_OVERLOAD = 8
};
enum {
    GRAPH_NODE = 1,
    GRAPH_INITIALIZER = 5,
    GRAPH_INPUT = 11,
    GRAPH_OUTPUT = 12,
    GRAPH_SPARSE_INITIALIZER = 15
};
enum {
    FUNCTION_NAME = 1,
    FUNCTION_INPUT = 4,
    FUNCTION_OUTPUT = 5,
    FUNCTION_NODE = 7,
    FUNCTION_OPSET = 9,
    FUNCTION_DOMAIN = 10,
    FUNCTION_DEFAULT = 11,
    FUNCTION_OVERLOAD = 13
};

/* The field that holds the value of each type of attribute. */
static const uint32_t value_fields[] = {
    [ATTRIBUTE_FLOAT] = 2,          [ATTRIBUTE_INT] = 3,
    [ATTRIBUTE_STRING] = 4,         [ATTRIBUTE_TENSOR] = 5,
    [ATTRIBUTE_GRAPH] = 6,          [ATTRIBUTE_FLOATS] = 7,
    [ATTRIBUTE_INTS] = 8,           [ATTRIBUTE_STRINGS] = 9,
    [ATTRIBUTE_TENSORS] = 10,       [ATTRIBUTE_GRAPHS] = 11,
    [ATTRIBUTE_SPARSE_TENSOR] = 22, [ATTRIBUTE_SPARSE_TENSORS] = 23,
    [ATTRIBUTE_TYPE_PROTO] = 14,    [ATTRIBUTE_TYPE_PROTOS] = 15};

static const char *domain_of(decoder *in, const field *found)
{
    const char *domain = name_of(in, found);
    return strcmp(domain, "ai.onnx") == 0 ? "" : domain;
}

proto_opset read_opset(decoder *in, span message)
{
    proto_opset opset = {.domain = ""};
    count_fields(in, message);
    for (field each; next_field(in, &message, &each);) {
        if (each.number == OPSET_DOMAIN) {
            opset.domain = domain_of(in, &each);
        } else if (each.number == OPSET_VERSION) {
            opset.version = int_of(in, &each);
        }
    }
    return opset;
}

/* Early files do not say an attribute's type, and leave it to the field that they fill. */
static attribute_type type_by_value(const field_counts *counts)
{
    for (int type = ATTRIBUTE_FLOAT; type <= ATTRIBUTE_TYPE_PROTOS; type++) {
        if (counts->of[value_fields[type]]) {
            return (attribute_type)type;
        }
    }
    return ATTRIBUTE_UNDEFINED;
}

static void read_strings(decoder *in, span message, int32_t count, proto_attribute *attribute)
{
    list strings = new_list(in, count, sizeof(char *));
    for (field each; next_field(in, &message, &each);) {
        if (each.number == value_fields[attribute->type]) {
            const char *text = text_of(in, &each);
            append(in, &strings, (const void *)&text);
        }
    }
    attribute->strings = (const char *const *)strings.items;
    attribute->count = strings.count;
}

/* A writer may leave out a number that is 0 or a string that is empty. Of several, the last counts.
 */
static void keep_one_value(proto_attribute *attribute)
{
    static const float no_float = 0;
    static const int64_t no_int = 0;
    static const char *const no_string = "";
    int32_t last = attribute->count - 1;
    if (attribute->type == ATTRIBUTE_FLOAT) {
        attribute->floats = last < 0 ? &no_float : attribute->floats + last;
    } else if (attribute->type == ATTRIBUTE_INT) {
        attribute->ints = last < 0 ? &no_int : attribute->ints + last;
    } else {
        attribute->strings = last < 0 ? &no_string : attribute->strings + last;
    }
    attribute->count = 1;
}

static void read_tensor_or_graph(decoder *in, span message, int depth, proto_attribute *attribute)
{
    bool is_tensor = attribute->type == ATTRIBUTE_TENSOR;
    for (field each; next_field(in, &message, &each);) {
        if (each.number != value_fields[attribute->type]) {
            continue;
        }
        attribute->count++;
        if (is_tensor) {
            proto_tensor *tensor = allocate(in, 1, sizeof *tensor);
            if ((attribute->tensor = tensor)) {
                *tensor = read_tensor(in, span_of(in, &each));
            }
        } else {
            proto_graph *graph = allocate(in, 1, sizeof *graph);
            if ((attribute->graph = graph)) {
                *graph = read_graph(in, span_of(in, &each), depth + 1);
            }
        }
    }
    if (in->status == TN_OK && attribute->count != 1) {
        proceed(in,
                malformed("attribute '%s': expected one %s, got %d", shown(attribute->name).text,
                          is_tensor ? "tensor" : "graph", attribute->count));
    }
}

static void read_value(decoder *in, span message, const field_counts *counts, int depth,
                       proto_attribute *attribute)
{
    uint32_t number = value_fields[attribute->type];
    switch (attribute->type) {
    case ATTRIBUTE_FLOAT:
    case ATTRIBUTE_FLOATS:
        attribute->floats = numbers_of(in, message, number, FIXED32, &attribute->count);
        break;
    case ATTRIBUTE_INT:
    case ATTRIBUTE_INTS:
        attribute->ints = numbers_of(in, message, number, VARINT, &attribute->count);
        break;
    case ATTRIBUTE_STRING:
    case ATTRIBUTE_STRINGS:
        read_strings(in, message, counts->of[number], attribute);
        break;
    case ATTRIBUTE_TENSOR:
    case ATTRIBUTE_GRAPH:
        read_tensor_or_graph(in, message, depth, attribute);
        break;
    default:
        break;
    }
    if (attribute->type <= ATTRIBUTE_STRING) {
        keep_one_value(attribute);
    }
}

static proto_attribute read_attribute(decoder *in, span message, int depth)
{
    proto_attribute attribute = {.name = "", .reference = ""};
    field_counts counts = count_fields(in, message);
    int64_t type = ATTRIBUTE_UNDEFINED;
    span rest = message;
    for (field each; next_field(in, &rest, &each);) {
        if (each.number == ATTRIBUTE_NAME) {
            attribute.name = name_of(in, &each);
        } else if (each.number == ATTRIBUTE_REFERENCE) {
            attribute.reference = name_of(in, &each);
        } else if (each.number == ATTRIBUTE_KIND) {
            type = int_of(in, &each);
        }
    }
    if (in->status != TN_OK) {
        return attribute;
    }
    attribute_type held = type_by_value(&counts);
    if (type < 0 || type > ATTRIBUTE_TYPE_PROTOS) {
        proceed(in, malformed("attribute '%s' has the unknown type %" PRId64,
                              shown(attribute.name).text, type));
    } else if (type && held && !counts.of[value_fields[type]]) {
        proceed(in, malformed("attribute '%s' has a value of another type than it declares",
                              shown(attribute.name).text));
    } else {
        attribute.type = type ? (attribute_type)type : held;
    }
    if (attribute.type && !attribute.reference[0]) {
        read_value(in, message, &counts, depth, &attribute);
    }
    return attribute;
}

static void append_attribute(decoder *in, list *attributes, const field *found, int depth)
{
    proto_attribute attribute = read_attribute(in, span_of(in, found), depth);
    append(in, attributes, &attribute);
}

static void append_node(decoder *in, list *nodes, const field *found, int depth)
{
    span message = span_of(in, found);
    proto_node node = {.name = "", .domain = "", .op = "", .overload = ""};
    field_counts counts = count_fields(in, message);
    list inputs = new_list(in, counts.of[NODE_INPUT], sizeof(char *));
    list outputs = new_list(in, counts.of[NODE_OUTPUT], sizeof(char *));
    list attributes = new_list(in, counts.of[NODE_ATTRIBUTE], sizeof(proto_attribute));
    for (field each; next_field(in, &message, &each);) {
        if (each.number == NODE_INPUT || each.number == NODE_OUTPUT) {
            const char *name = name_of(in, &each);
            append(in, each.number == NODE_INPUT ? &inputs : &outputs, (const void *)&name);
        } else if (each.number == NODE_NAME) {
            node.name = name_of(in, &each);
        } else if (each.number == NODE_OP) {
            node.op = name_of(in, &each);
        } else if (each.number == NODE_DOMAIN) {
            node.domain = domain_of(in, &each);
        } else if (each.number == NODE_OVERLOAD) {
            node.overload = name_of(in, &each);
        } else if (each.number == NODE_ATTRIBUTE) {
            append_attribute(in, &attributes, &each, depth);
        }
    }
    if (in->status == TN_OK && !node.op[0]) {
        proceed(in, malformed("the node at byte %zu has no op", found->value.start));
    }
    /* Naming every node on the way to a subgraph would push the cause out of the message. */
    if (in->status != TN_OK && depth == 0 && node.name[0]) {
        blame("node", node.name);
    }
    node.inputs = (const char *const *)inputs.items;
    node.input_count = inputs.count;
    node.outputs = (const char *const *)outputs.items;
    node.output_count = outputs.count;
    node.attributes = attributes.items;
    node.attribute_count = attributes.count;
    append(in, nodes, &node);
}

static proto_graph graph_of(list nodes, list inputs, list outputs, list initializers)
{
    return (proto_graph){.nodes = nodes.items,
                         .node_count = nodes.count,
                         .inputs = inputs.items,
                         .input_count = inputs.count,
                         .outputs = outputs.items,
                         .output_count = outputs.count,
                         .initializers = initializers.items,
                         .initializer_count = initializers.count};
}

proto_graph read_graph(decoder *in, span message, int depth)
{
    if (depth > MAX_GRAPH_DEPTH && in->status == TN_OK) {
        proceed(in, malformed("graphs are nested past the limit of %d levels", MAX_GRAPH_DEPTH));
    }
    field_counts counts = count_fields(in, message);
    list nodes = new_list(in, counts.of[GRAPH_NODE], sizeof(proto_node));
    list inputs = new_list(in, counts.of[GRAPH_INPUT], sizeof(proto_port));
    list outputs = new_list(in, counts.of[GRAPH_OUTPUT], sizeof(proto_port));
    list initializers =
        new_list(in, counts.of[GRAPH_INITIALIZER] + counts.of[GRAPH_SPARSE_INITIALIZER],
                 sizeof(proto_tensor));
    for (field each; next_field(in, &message, &each);) {
        if (each.number == GRAPH_NODE) {
            append_node(in, &nodes, &each, depth);
        } else if (each.number == GRAPH_INPUT || each.number == GRAPH_OUTPUT) {
            proto_port port = read_port(in, span_of(in, &each));
            append(in, each.number == GRAPH_INPUT ? &inputs : &outputs, &port);
        } else if (each.number == GRAPH_INITIALIZER) {
            proto_tensor tensor = read_tensor(in, span_of(in, &each));
            append(in, &initializers, &tensor);
        } else if (each.number == GRAPH_SPARSE_INITIALIZER) {
            proto_tensor tensor = read_sparse_tensor(in, span_of(in, &each));
            append(in, &initializers, &tensor);
        }
    }
    return graph_of(nodes, inputs, outputs, initializers);
}

proto_function read_function(decoder *in, span message)
{
    proto_function function = {.domain = "", .name = "", .overload = ""};
    field_counts counts = count_fields(in, message);
    list nodes = new_list(in, counts.of[FUNCTION_NODE], sizeof(proto_node));
    list inputs = new_list(in, counts.of[FUNCTION_INPUT], sizeof(proto_port));
    list outputs = new_list(in, counts.of[FUNCTION_OUTPUT], sizeof(proto_port));
    list defaults = new_list(in, counts.of[FUNCTION_DEFAULT], sizeof(proto_attribute));
    list opsets = new_list(in, counts.of[FUNCTION_OPSET], sizeof(proto_opset));
    for (field each; next_field(in, &message, &each);) {
        if (each.number == FUNCTION_NAME) {
            function.name = name_of(in, &each);
        } else if (each.number == FUNCTION_DOMAIN) {
            function.domain = domain_of(in, &each);
        } else if (each.number == FUNCTION_OVERLOAD) {
            function.overload = name_of(in, &each);
        } else if (each.number == FUNCTION_NODE) {
            append_node(in, &nodes, &each, 0);
        } else if (each.number == FUNCTION_INPUT || each.number == FUNCTION_OUTPUT) {
            proto_port port = {.name = name_of(in, &each), .rank = -1};
            append(in, each.number == FUNCTION_INPUT ? &inputs : &outputs, &port);
        } else if (each.number == FUNCTION_DEFAULT) {
            append_attribute(in, &defaults, &each, 0);
        } else if (each.number == FUNCTION_OPSET) {
            proto_opset opset = read_opset(in, span_of(in, &each));
            append(in, &opsets, &opset);
        }
    }
    if (in->status != TN_OK && function.name[0]) {
        blame("function", function.name);
    }
    function.body = graph_of(nodes, inputs, outputs, (list){0});
    function.defaults = defaults.items;
    function.default_count = defaults.count;
    function.opsets = opsets.items;
    function.opset_count = opsets.count;
    return function;
}
