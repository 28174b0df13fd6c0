/* What a mapping can ask about its node, also while the model is linked. */
#include "run/call.h"

#include <string.h>

void blame_node(const proto_node *node)
{
    int32_t first = 0;
    while (first < node->output_count && !*node->outputs[first]) {
        first++;
    }
    if (*node->name || first == node->output_count) {
        tn_set_error(failed(), "%s node '%s': %s", shown(node->op).text, shown(node->name).text,
                     tn_last_error());
    } else {
        tn_set_error(failed(), "%s node that gives '%s': %s", shown(node->op).text,
                     shown(node->outputs[first]).text, tn_last_error());
    }
}

int64_t call_opset(const node_call *call)
{
    return call->node->opset;
}

int32_t call_variant(const node_call *call)
{
    return call->node->mapping->variant;
}

int32_t input_count(const node_call *call)
{
    return call->node->inputs.count;
}

int32_t output_count(const node_call *call)
{
    return call->node->outputs.count;
}

static bool has(value_list values, int32_t index)
{
    return index >= 0 && index < values.count && values.ids[index] != NO_VALUE;
}

bool has_input(const node_call *call, int32_t index)
{
    return has(call->node->inputs, index);
}

bool has_output(const node_call *call, int32_t index)
{
    return has(call->node->outputs, index);
}

const proto_attribute *find_attribute(const node_call *call, const char *name)
{
    for (int32_t i = 0; i < call->node->attribute_count; i++) {
        if (strcmp(call->node->attributes[i].name, name) == 0) {
            return &call->node->attributes[i];
        }
    }
    return NULL;
}

int64_t int_attribute(const node_call *call, const char *name, int64_t otherwise)
{
    const proto_attribute *attribute = find_attribute(call, name);
    return attribute ? attribute->ints[0] : otherwise;
}

double float_attribute(const node_call *call, const char *name, double otherwise)
{
    const proto_attribute *attribute = find_attribute(call, name);
    return attribute ? attribute->floats[0] : otherwise;
}

const char *string_attribute(const node_call *call, const char *name, const char *otherwise)
{
    const proto_attribute *attribute = find_attribute(call, name);
    return attribute ? attribute->strings[0] : otherwise;
}

tn_status list_attribute(const node_call *call, const char *name, tn_list *values)
{
    const proto_attribute *attribute = find_attribute(call, name);
    if (attribute && attribute->count > TN_MAX_RANK) {
        return unsupported("attribute '%s' with more than %d values", name, TN_MAX_RANK);
    }
    *values = attribute ? tn_list_make(attribute->count, attribute->ints) : (tn_list){0};
    return TN_OK;
}

int32_t place_among(const char *const *choices, const char *text)
{
    for (int32_t i = 0; choices[i]; i++) {
        if (strcmp(choices[i], text) == 0) {
            return i;
        }
    }
    return -1;
}

int32_t choice_attribute(const node_call *call, const char *name)
{
    const char *chosen = string_attribute(call, name, NULL);
    for (const attribute_rule *rule = call->node->mapping->attributes; chosen && rule->name;
         rule++) {
        if (strcmp(rule->name, name) == 0) {
            return place_among(rule->choices, chosen);
        }
    }
    return 0;
}

tn_status positive_axis(int64_t given, int32_t rank, int *axis)
{
    if (rank < 0) {
        return failed();
    }
    if (given < -rank || given >= rank) {
        return misfit("axis %" PRId64 " is outside a tensor of rank %d", given, rank);
    }
    *axis = (int)(given < 0 ? given + rank : given);
    return TN_OK;
}

tn_status axis_attribute(const node_call *call, const char *name, int64_t otherwise, int32_t rank,
                         int *axis)
{
    return positive_axis(int_attribute(call, name, otherwise), rank, axis);
}
