/* A node is removed by renaming its output to a value that holds the same elements. That is right
 * only if neither of the two is written to afterwards. */
#include "graph/ir/usage.h"
#include "graph/passes/passes.h"
#include "ops/attributes.h"

#include <stdlib.h>
#include <string.h>

typedef struct renaming {
    int32_t name;    /* the value that stands for it */
    int32_t changed; /* the place in the new list after the last node so far that wrote to it */
} renaming;

typedef struct sweep {
    tn_graph *graph;
    const value_usage *usage; /* by places in the old list */
    renaming *values;
    hash_table seen; /* of places in the new list */
    const graph_node *node;
    int32_t place; /* of `node` in the old list */
} sweep;

static uint64_t bits_of(double number)
{
    uint64_t bits = 0;
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

static bool is_same_attribute(const tn_attribute *a, const tn_attribute *b)
{
    size_t bytes = a->list.count > 0 ? (size_t)a->list.count * sizeof(int64_t) : 0;
    return a->scalar.type == b->scalar.type && a->scalar.integer == b->scalar.integer &&
           bits_of(a->scalar.real) == bits_of(b->scalar.real) && a->list.count == b->list.count &&
           memcmp(a->list.values, b->list.values, bytes) == 0;
}

static bool have_same_attributes(const graph_node *a, const graph_node *b)
{
    if (a->row_length != b->row_length ||
        (a->dtype == TN_QFLOAT && (a->args->attrs.scheme != b->args->attrs.scheme ||
                                   a->args->attrs.block != b->args->attrs.block ||
                                   a->args->attrs.bits != b->args->attrs.bits))) {
        return false;
    }
    for (const op_attribute *const *each = node_attributes(a); *each; each++) {
        tn_attribute left = attribute_get(*each, a->args);
        tn_attribute right = attribute_get(*each, b->args);
        if (!is_same_attribute(&left, &right)) {
            return false;
        }
    }
    return true;
}

static bool is_same_node(const void *key, int32_t place)
{
    const sweep *self = key;
    const graph_node *node = self->node;
    const graph_node *earlier = self->graph->nodes.items[place];
    if (node->op != earlier->op || node->input_count != earlier->input_count) {
        return false;
    }
    for (int32_t i = 0; i < node_view_count(node); i++) {
        const tn_view *view = &node->views[i];
        bool is_input = i < node->input_count;
        if (view->layout != earlier->views[i].layout ||
            (is_input && view->value != earlier->views[i].value) ||
            (is_input && view->value != TN_NO_VALUE && self->values[view->value].changed > place)) {
            return false;
        }
    }
    return have_same_attributes(node, earlier);
}

static uint64_t hash_of(const sweep *self)
{
    const graph_node *node = self->node;
    uint64_t hash = node->op;
    for (int32_t i = 0; i < node_view_count(node); i++) {
        const tn_view *view = &node->views[i];
        hash = hash_mix(hash, (uintptr_t)view->layout);
        if (i < node->input_count && view->value != TN_NO_VALUE) {
            hash = hash_mix(hash, (uint64_t)view->value << 32 |
                                      (uint32_t)self->values[view->value].changed);
        }
    }
    for (const op_attribute *const *each = node_attributes(node); *each; each++) {
        tn_attribute attribute = attribute_get(*each, node->args);
        hash = hash_mix(hash, bits_of(attribute.scalar.real));
    }
    return hash;
}

static bool changes_later(const sweep *self, int32_t value)
{
    return self->usage[value].last_change > self->place;
}

/* An output takes over a temporary value that it would be a copy of. */
static bool skip_copy(sweep *self)
{
    const tn_view *from = &self->node->views[0];
    const tn_view *to = &self->node->views[1];
    if (!from->whole || from->layout->count != to->layout->count ||
        changes_later(self, from->value) || changes_later(self, to->value)) {
        return false;
    }
    graph_value *source = &self->graph->values.items[from->value];
    graph_value *copy = &self->graph->values.items[to->value];
    if (copy->kind == VALUE_OUTPUT) {
        if (source->kind != VALUE_TEMPORARY) {
            return false;
        }
        *source = *copy;
        copy->kind = VALUE_TEMPORARY;
    }
    self->values[to->value].name = from->value;
    return true;
}

/* A custom op may give other results each time. */
static bool can_be_shared(const sweep *self)
{
    const graph_node *node = self->node;
    for (int32_t i = 0; i < node->output_count; i++) {
        int32_t value = node_outputs(node)[i].value;
        if (changes_later(self, value) ||
            self->graph->values.items[value].kind != VALUE_TEMPORARY) {
            return false;
        }
    }
    return !node->custom;
}

static tn_status visit(sweep *self, graph_node *node)
{
    node_list *kept = &self->graph->nodes;
    self->node = node;
    for (tn_view *view = node->views; view < node->views + node_view_count(node); view++) {
        view->value = view->value == TN_NO_VALUE ? TN_NO_VALUE : self->values[view->value].name;
    }
    if (node->in_place) {
        self->values[node_outputs(node)->value].changed = kept->count + 1;
    } else if (node->op == TN_OP_ASSIGN && skip_copy(self)) {
        return TN_OK;
    } else if (can_be_shared(self)) {
        uint64_t hash = hash_of(self);
        int32_t same = hash_find(&self->seen, hash, is_same_node, self);
        for (int32_t i = 0; same != NOT_FOUND && i < node->output_count; i++) {
            self->values[node_outputs(node)[i].value].name =
                node_outputs(kept->items[same])[i].value;
        }
        if (same != NOT_FOUND) {
            return TN_OK;
        }
        TRY(hash_add(&self->seen, hash, kept->count));
    }
    kept->items[kept->count++] = node;
    return TN_OK;
}

static tn_status sweep_nodes(sweep *self)
{
    tn_graph *graph = self->graph;
    for (int32_t value = 0; value < graph->values.count; value++) {
        self->values[value].name = value;
    }
    int32_t count = graph->nodes.count;
    graph->nodes.count = 0;
    for (self->place = 0; self->place < count; self->place++) {
        TRY(visit(self, graph->nodes.items[self->place]));
    }
    for (int32_t i = 0; i < graph->outputs.count; i++) {
        graph_output *output = &graph->outputs.items[i];
        output->value = self->values[output->value].name;
        if (output->scales != TN_NO_VALUE) {
            output->scales = self->values[output->scales].name;
        }
    }
    return TN_OK;
}

tn_status pass_remove_repeats(tn_graph *graph)
{
    value_usage *usage = graph_usage(graph);
    sweep self = {.graph = graph, .usage = usage};
    self.values = usage ? array_new((size_t)graph->values.count, sizeof *self.values) : NULL;
    tn_status status = self.values ? sweep_nodes(&self) : failed();
    free(usage);
    free(self.values);
    free(self.seen.slots);
    return status;
}
