#include "model/survey.h"
#include "run/call.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* What a message has room for, beside the model's path. */
enum { VERDICT_BYTES = 700 };

static tn_status note(survey *found, const char *lack)
{
    return lack && list_append(&found->lacks, &lack, sizeof lack) ? TN_OK : failed();
}

#define note_lack(found, ...) note(found, arena_printf((found)->memory, __VA_ARGS__))

static tn_status survey_type(survey *found, int64_t type)
{
    if (onnx_type_dtype(type) != TN_DTYPE_NONE) {
        return TN_OK;
    }
    return strcmp(onnx_type_name(type), "unknown") != 0
               ? note_lack(found, "type %s", onnx_type_name(type))
               : note_lack(found, "type number %" PRId64, type);
}

static tn_status survey_rank(survey *found, int32_t rank)
{
    return rank > TN_MAX_RANK ? note_lack(found, "a rank above %d", TN_MAX_RANK) : TN_OK;
}

tn_status survey_tensor(survey *found, const proto_tensor *tensor)
{
    TRY(tensor->sparse ? note(found, "sparse tensors") : TN_OK);
    TRY(survey_rank(found, tensor->rank));
    return survey_type(found, tensor->type);
}

const char *port_type_name(const proto_port *port)
{
    static const char *const forms[] = {[FORM_UNDECLARED] = "",
                                        [FORM_SEQUENCE] = "sequence",
                                        [FORM_OPTIONAL] = "optional",
                                        [FORM_MAP] = "map",
                                        [FORM_SPARSE_TENSOR] = "sparse tensor",
                                        [FORM_OPAQUE] = "opaque"};
    if (port->form != FORM_TENSOR) {
        return forms[port->form];
    }
    return port->type == ONNX_UNDEFINED ? "" : onnx_type_name(port->type);
}

tn_dtype port_dtype(const proto_port *port)
{
    bool plain = port->form == FORM_TENSOR && !onnx_type_is_narrow(port->type);
    return plain ? onnx_type_dtype(port->type) : TN_DTYPE_NONE;
}

tn_status survey_port(survey *found, const char *role, const proto_port *port)
{
    TRY(survey_rank(found, port->rank));
    if (port_dtype(port) != TN_DTYPE_NONE || !*port_type_name(port)) {
        return TN_OK;
    }
    return note_lack(found, "an %s of type %s", role, port_type_name(port));
}

static const attribute_rule *rule_of(const op_mapping *mapping, const char *name)
{
    for (const attribute_rule *rule = mapping->attributes; rule && rule->name; rule++) {
        if (strcmp(rule->name, name) == 0) {
            return rule;
        }
    }
    return NULL;
}

static const char *attribute_type_name(attribute_type type)
{
    static const char *const names[] = {"nothing", "a float", "an int", "a string", "a tensor",
                                        "a graph", "floats",  "ints",   "strings"};
    return type <= ATTRIBUTE_STRINGS ? names[type] : "another type";
}

static tn_status survey_attribute(survey *found, const op_mapping *mapping,
                                  const proto_attribute *attribute)
{
    const attribute_rule *rule = rule_of(mapping, attribute->name);
    if (!rule) {
        bool is_private = strncmp(attribute->name, "__", 2) == 0;
        return is_private ? TN_OK
                          : note_lack(found, "attribute %s of %s", shown(attribute->name).text,
                                      mapping->name);
    }
    if (attribute->type != rule->type) {
        return malformed("attribute '%s': expected %s, got %s", rule->name,
                         attribute_type_name(rule->type), attribute_type_name(attribute->type));
    }
    if (attribute->type == ATTRIBUTE_TENSOR) {
        return survey_tensor(found, attribute->tensor);
    }
    if (rule->names_type && attribute->ints[0] != ONNX_UNDEFINED) {
        return survey_type(found, attribute->ints[0]);
    }
    for (int32_t i = 0; rule->choices && i < attribute->count; i++) {
        if (place_among(rule->choices, attribute->strings[i]) < 0) {
            return note_lack(found, "%s with %s=%s", mapping->name, rule->name,
                             shown(attribute->strings[i]).text);
        }
    }
    return TN_OK;
}

static int32_t count_without_trailing_gaps(value_list values)
{
    while (values.count > 0 && values.ids[values.count - 1] == NO_VALUE) {
        values.count--;
    }
    return values.count;
}

static tn_status check_required(const node_call *call)
{
    const op_mapping *mapping = call->node->mapping;
    for (int32_t i = 0; i < mapping->least_inputs; i++) {
        if (!has_input(call, i)) {
            return malformed("input %d is missing", i);
        }
    }
    for (const attribute_rule *rule = mapping->attributes; rule && rule->name; rule++) {
        if (rule->required && !find_attribute(call, rule->name)) {
            return malformed("attribute '%s' is missing", rule->name);
        }
    }
    return TN_OK;
}

static tn_status survey_mapped(survey *found, const linked_node *node)
{
    const op_mapping *mapping = node->mapping;
    size_t lacks = found->lacks.count;
    if (!*node->proto->domain && node->opset > NEWEST_OPSET) {
        return note_lack(found, "opset %d (the newest is %d)", node->opset, NEWEST_OPSET);
    }
    for (int32_t i = 0; i < node->attribute_count; i++) {
        TRY(survey_attribute(found, mapping, &node->attributes[i]));
    }
    int32_t outputs = count_without_trailing_gaps(node->outputs);
    if (node->inputs.count > mapping->most_inputs) {
        TRY(note_lack(found, "%s with %d inputs", mapping->name, node->inputs.count));
    }
    if (outputs > 1 && outputs > mapping->most_outputs) {
        TRY(note_lack(found, "%s with %d outputs", mapping->name, outputs));
    }
    if (found->lacks.count > lacks) {
        return TN_OK;
    }
    const node_call call = {.node = (linked_node *)node};
    TRY(check_required(&call));
    const char *lack = mapping->lack ? mapping->lack(&call) : NULL;
    return lack ? note_lack(found, "%s with %s", mapping->name, lack) : TN_OK;
}

tn_status survey_node(survey *found, const linked_node *node)
{
    const proto_node *proto = node->proto;
    tn_onnx_op op = {.size = sizeof op, .nodes = 1};
    if (node->mapping) {
        size_t lacks = found->lacks.count;
        TRY(survey_mapped(found, node));
        op.name = node->mapping->name;
        op.supported = found->lacks.count == lacks;
    } else {
        op.name = arena_printf(found->memory, "%s%s%s", proto->domain, *proto->domain ? "." : "",
                               proto->op);
        TRY(op.name ? note_lack(found, "op %s", shown(op.name).text) : failed());
    }
    tn_onnx_op *ops = found->ops.items;
    for (size_t i = 0; node->mapping && i < found->ops.count && i < 64; i++) {
        if (ops[i].name == op.name) {
            ops[i].nodes++;
            ops[i].supported &= op.supported;
            return TN_OK;
        }
    }
    return list_append(&found->ops, &op, sizeof op) ? TN_OK : failed();
}

static int by_op_name(const void *a, const void *b)
{
    return strcmp(((const tn_onnx_op *)a)->name, ((const tn_onnx_op *)b)->name);
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void survey_finish(survey *found)
{
    tn_onnx_op *ops = found->ops.items;
    if (ops) {
        qsort(ops, found->ops.count, sizeof *ops, by_op_name);
        size_t last = 0;
        for (size_t i = 1; i < found->ops.count; i++) {
            if (by_op_name(&ops[last], &ops[i]) == 0) {
                ops[last].nodes += ops[i].nodes;
                ops[last].supported &= ops[i].supported;
            } else {
                ops[++last] = ops[i];
            }
        }
        found->ops.count = last + 1;
    }
    const char **lacks = found->lacks.items;
    if (lacks) {
        qsort(lacks, found->lacks.count, sizeof *lacks, by_text);
        size_t last = 0;
        for (size_t i = 1; i < found->lacks.count; i++) {
            last += strcmp(lacks[last], lacks[i]) != 0;
            lacks[last] = lacks[i];
        }
        found->lacks.count = last + 1;
    }
}

tn_status survey_verdict(const survey *found)
{
    const char *const *lacks = found->lacks.items;
    char text[VERDICT_BYTES] = "";
    size_t used = 0, named = 0;
    for (; named < found->lacks.count && used + strlen(lacks[named]) + 3 < sizeof text; named++) {
        used += (size_t)snprintf(text + used, sizeof text - used, "%s%s", named ? "; " : "",
                                 lacks[named]);
    }
    if (named < found->lacks.count) {
        return unsupported("%s; and %zu more, which `tenon inspect` lists", text,
                           found->lacks.count - named);
    }
    return named ? unsupported("%s", text) : TN_OK;
}

void survey_free(survey *found)
{
    free(found->ops.items);
    free(found->lacks.items);
}
