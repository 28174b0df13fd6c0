#include "model/effort.h"

#include <string.h>

/* How much of each can be compared in one step. */
enum { BYTES_IN_STEP = 64, ITEMS_IN_STEP = 16 };

static size_t steps_of(const char *name)
{
    return 1 + strlen(name) / BYTES_IN_STEP;
}

static size_t steps_of_each(const char *const *names, int32_t count)
{
    size_t steps = 0;
    for (int32_t i = 0; i < count; i++) {
        steps += steps_of(names[i]);
    }
    return steps;
}

static tn_status add(size_t *steps, size_t more)
{
    *steps += more;
    return *steps <= MAX_LINKING_STEPS
               ? TN_OK
               : malformed("the model, with each call of a function written out, is past the limit "
                           "of %d names",
                           MAX_LINKING_STEPS);
}

/* A reference is sought among the caller's attributes, and then among the function's defaults. */
static size_t steps_of_attributes(const proto_node *node, const call_site *site)
{
    size_t places = 0, steps = 0;
    if (site->function) {
        places = (size_t)site->caller->attribute_count + (size_t)site->function->default_count;
    }
    for (int32_t i = 0; i < node->attribute_count; i++) {
        const char *reference = node->attributes[i].reference;
        steps += steps_of(node->attributes[i].name);
        steps += *reference ? steps_of(reference) * (1 + places / ITEMS_IN_STEP) : 0;
    }
    return steps;
}

tn_status count_graph_steps(size_t *steps, const proto_model *model, const proto_graph *graph,
                            const call_site *site, const name_scope *scope)
{
    size_t scopes = 0, opsets = (size_t)model->opset_count;
    opsets += site->function ? (size_t)site->function->opset_count : 0;
    for (; scope; scope = scope->outer) {
        scopes++;
    }
    for (int32_t i = 0; i < graph->initializer_count; i++) {
        TRY(add(steps, steps_of(graph->initializers[i].name)));
    }
    for (int32_t i = 0; i < graph->input_count; i++) {
        TRY(add(steps, steps_of(graph->inputs[i].name)));
    }
    for (int32_t i = 0; i < graph->output_count; i++) {
        TRY(add(steps, steps_of(graph->outputs[i].name) * scopes));
    }
    for (int32_t i = 0; i < graph->node_count; i++) {
        const proto_node *node = &graph->nodes[i];
        size_t identity = strlen(node->op) + strlen(node->domain) + strlen(node->overload);
        TRY(add(steps, (1 + identity / BYTES_IN_STEP) * (1 + opsets / ITEMS_IN_STEP)));
        TRY(add(steps, steps_of_each(node->inputs, node->input_count) * scopes));
        TRY(add(steps, steps_of_each(node->outputs, node->output_count)));
        TRY(add(steps, steps_of_attributes(node, site)));
    }
    return TN_OK;
}

tn_status count_attribute_steps(size_t *steps, const linked_node *node)
{
    for (int32_t i = 0; i < node->attribute_count; i++) {
        const proto_attribute *attribute = &node->attributes[i];
        bool is_text = attribute->type == ATTRIBUTE_STRING || attribute->type == ATTRIBUTE_STRINGS;
        TRY(add(steps, is_text ? steps_of_each(attribute->strings, attribute->count)
                               : (size_t)attribute->count / ITEMS_IN_STEP));
    }
    return TN_OK;
}
