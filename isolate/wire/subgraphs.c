#include "isolate/wire/subgraphs.h"

ASSERT_ENDS_WITH(tn_subgraph, is_eager);
ASSERT_ENDS_WITH(tn_value, read_count);
ASSERT_ENDS_WITH(tn_view, whole);
ASSERT_ENDS_WITH(tn_node, after);

static void put_views(writer *to, const tn_view *const *views, int32_t count)
{
    put_int(to, count);
    for (int32_t i = 0; i < count; i++) {
        put_word(to, views[i] != NULL);
        if (views[i]) {
            put_int(to, views[i]->value);
            put_word(to, views[i]->whole);
            put_operand(to, views[i]->layout, 0);
        }
    }
}

static void put_node(writer *to, const tn_node *node)
{
    put_int(to, node->op);
    put_text(to, node->name);
    put_word(to, node->offered);
    put_int(to, node->dtype);
    put_int(to, node->axis);
    put_word(to, node->reduced_axes);
    put_int(to, node->after_count);
    put_bytes(to, node->after, (size_t)node->after_count * sizeof *node->after);
    put_attrs(to, node->op, node->attrs);
    put_views(to, node->inputs, node->input_count);
    put_views(to, node->outputs, node->output_count);
}

void put_subgraph(writer *to, const tn_subgraph *graph)
{
    put_word(to, graph->is_eager);
    put_int(to, graph->input_count);
    put_int(to, graph->output_count);
    put_int(to, graph->value_count);
    for (int32_t i = 0; i < graph->value_count; i++) {
        const tn_value *value = graph->values[i];
        put_int(to, value->role);
        put_word(to, value->in_place);
        put_int(to, value->producer);
        put_int(to, value->read_count);
        put_operand(to, value->layout, 0);
    }
    put_int(to, graph->node_count);
    for (int32_t i = 0; i < graph->node_count; i++) {
        put_node(to, graph->nodes[i]);
    }
}

/* Each of the rest gives NULL for want of memory. */

static const void **new_list(arena *memory, int32_t count)
{
    return (const void **)core->arena_zeroed(memory, ((size_t)count + 1) * sizeof(void *));
}

static const tn_view *get_view(reader *from, arena *memory)
{
    struct {
        tn_view view;
        held_operand layout;
    } *held = core->arena_zeroed(memory, sizeof *held);
    if (!held) {
        return NULL;
    }
    held->view.size = sizeof held->view;
    held->view.value = get_int32(from);
    held->view.whole = get_bool(from);
    held->view.layout = get_operand(from, &held->layout);
    return &held->view;
}

static const tn_view *const *get_views(reader *from, arena *memory, int32_t *count)
{
    *count = get_count(from);
    const tn_view **views = (const tn_view **)new_list(memory, *count);
    for (int32_t i = 0; views && i < *count; i++) {
        if (get_bool(from) && !(views[i] = get_view(from, memory))) {
            return NULL;
        }
    }
    return views;
}

static const tn_node *get_node(reader *from, arena *memory)
{
    tn_node *node = core->arena_zeroed(memory, sizeof *node);
    if (!node) {
        return NULL;
    }
    node->size = sizeof *node;
    node->op = (tn_op)get_int(from, 0, TN_OP_COUNT - 1);
    node->name = get_text(from);
    node->name = node->op ? tn_op_name(node->op) : node->name; /* which lasts for ever */
    node->offered = get_bool(from);
    node->dtype = (tn_dtype)get_int32(from);
    node->axis = get_int32(from);
    node->reduced_axes = (uint32_t)get_word(from);
    node->after_count = (int32_t)get_int(from, 0, INT32_MAX);
    node->after = get_bytes(from, (size_t)node->after_count * sizeof *node->after);
    node->attrs = core->no_attrs;
    if (get_has_attrs(from)) {
        held_attrs *held = core->arena_zeroed(memory, sizeof *held);
        node->attrs = held ? get_attrs(from, held) : NULL;
    }
    node->inputs = node->attrs ? get_views(from, memory, &node->input_count) : NULL;
    node->outputs = node->inputs ? get_views(from, memory, &node->output_count) : NULL;
    return node->outputs ? node : NULL;
}

static const tn_value *get_value(reader *from, arena *memory)
{
    struct {
        tn_value value;
        held_operand layout;
    } *held = core->arena_zeroed(memory, sizeof *held);
    if (!held) {
        return NULL;
    }
    tn_value *value = &held->value;
    value->size = sizeof *value;
    value->role = (tn_value_role)get_int32(from);
    value->in_place = get_bool(from);
    value->producer = get_int32(from);
    value->read_count = get_int32(from);
    value->layout = get_operand(from, &held->layout);
    return value;
}

static const tn_value *const *get_values(reader *from, arena *memory, int32_t *count)
{
    *count = get_count(from);
    const tn_value **values = (const tn_value **)new_list(memory, *count);
    for (int32_t i = 0; values && i < *count; i++) {
        if (!(values[i] = get_value(from, memory))) {
            return NULL;
        }
    }
    return values;
}

static const tn_node *const *get_nodes(reader *from, arena *memory, int32_t *count)
{
    *count = get_count(from);
    const tn_node **nodes = (const tn_node **)new_list(memory, *count);
    for (int32_t i = 0; nodes && i < *count; i++) {
        if (!(nodes[i] = get_node(from, memory))) {
            return NULL;
        }
    }
    return nodes;
}

const tn_subgraph *get_subgraph(reader *from, arena *memory)
{
    tn_subgraph *graph = core->arena_zeroed(memory, sizeof *graph);
    if (!graph) {
        return NULL;
    }
    graph->size = sizeof *graph;
    graph->is_eager = get_bool(from);
    graph->input_count = get_int32(from);
    graph->output_count = get_int32(from);
    graph->values = get_values(from, memory, &graph->value_count);
    graph->nodes = graph->values ? get_nodes(from, memory, &graph->node_count) : NULL;
    return graph->nodes ? graph : NULL;
}
