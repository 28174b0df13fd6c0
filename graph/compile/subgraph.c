#include "graph/compile/subgraph.h"
#include "base/shape.h"
#include "graph/compile/routes.h"
#include "graph/ir/node_call.h"

#include <stdlib.h>
#include <string.h>

tn_status subgraph_maker_open(subgraph_maker *self, const tn_graph *graph)
{
    size_t count = (size_t)graph->values.count;
    *self = (subgraph_maker){.graph = graph, .usage = graph_usage(graph)};
    self->local_of = self->usage ? array_new(count, sizeof *self->local_of) : NULL;
    if (!self->local_of) {
        return failed();
    }
    memset(self->local_of, TN_NO_VALUE, count * sizeof *self->local_of);
    return TN_OK;
}

void subgraph_maker_close(subgraph_maker *self)
{
    free(self->usage);
    free(self->local_of);
}

/* Who has touched a value so far. Its readers since the last write are a list of `read`s. */
typedef struct history_of_value {
    int32_t last_writer, last_read;
} history_of_value;

typedef struct read {
    int32_t node, earlier;
} read;

typedef struct builder {
    const subgraph_maker *maker;
    subgraph *out;
    graph_node *const *nodes;
    int32_t first, count;
    size_t view_count;

    tn_value *values;
    history_of_value *histories;
    read *reads;
    int32_t read_count, last_effect;
    int32_t *next_edge;
    tn_view *next_view;
    const tn_view **next_pointer;
} builder;

static tn_value_role role_of(const builder *self, int32_t number)
{
    const value_usage *use = &self->maker->usage[number];
    switch (self->maker->graph->values.items[number].kind) {
    case VALUE_CONSTANT:
        return TN_VALUE_CONSTANT;
    case VALUE_STATE:
        return TN_VALUE_STATE;
    case VALUE_INPUT:
    case VALUE_VOLATILE:
        return TN_VALUE_INPUT;
    case VALUE_OUTPUT:
        return use->first < self->first ? TN_VALUE_INPUT : TN_VALUE_OUTPUT;
    case VALUE_TEMPORARY:
        break;
    }
    return use->first < self->first                 ? TN_VALUE_INPUT
           : use->last >= self->first + self->count ? TN_VALUE_OUTPUT
                                                    : TN_VALUE_INTERNAL;
}

static tn_view shown_view(const builder *self, const graph_node *node, int32_t index)
{
    const tn_view *view = &node->views[index];
    bool is_hidden = self->maker->hides_empty_views && view->layout && view->layout->count == 0;
    return is_hidden ? (tn_view){.value = TN_NO_VALUE} : *view;
}

/* Numbers the values whose roles are from `least` to `most`. */
static int32_t number_values(builder *self, tn_value_role least, tn_value_role most)
{
    tn_subgraph *shown = &self->out->shown;
    int32_t before = shown->value_count;
    for (int32_t place = 0; place < self->count; place++) {
        const graph_node *node = self->nodes[place];
        for (int32_t i = 0; i < node_view_count(node); i++) {
            int32_t number = shown_view(self, node, i).value;
            if (number == TN_NO_VALUE || self->maker->local_of[number] != TN_NO_VALUE) {
                continue;
            }
            tn_value_role role = role_of(self, number);
            if (role >= least && role <= most) {
                self->maker->local_of[number] = shown->value_count;
                self->out->values[shown->value_count++] = number;
            }
        }
    }
    return shown->value_count - before;
}

static void *take(builder *self, size_t count, size_t size)
{
    return arena_zeroed(&self->out->memory, count * size);
}

static tn_status show_values(builder *self)
{
    tn_subgraph *shown = &self->out->shown;
    size_t count = (size_t)shown->value_count;
    const tn_value **pointers = (const tn_value **)take(self, count, sizeof(tn_value *));
    self->values = pointers ? take(self, count, sizeof *self->values) : NULL;
    self->histories = self->values ? take(self, count, sizeof *self->histories) : NULL;
    TRY(self->histories ? TN_OK : failed());
    shown->values = pointers;
    for (size_t i = 0; i < count; i++) {
        const graph_value *value = &self->maker->graph->values.items[self->out->values[i]];
        pointers[i] = &self->values[i];
        self->histories[i] = (history_of_value){NO_NODE, NO_NODE};
        self->values[i] = (tn_value){.size = sizeof(tn_value),
                                     .role = role_of(self, self->out->values[i]),
                                     .layout = value->layout,
                                     .producer = NO_NODE};
        if (value->kind == VALUE_CONSTANT) {
            tn_operand *placed = take(self, 1, sizeof *placed);
            TRY(placed ? TN_OK : failed());
            *placed = *value->layout;
            placed->buffer = value->tensor->view.buffer;
            placed->offset = view_offset(placed, value->start);
            self->values[i].layout = placed;
        }
    }
    return TN_OK;
}

static void add_edge(builder *self, int32_t from, int32_t to)
{
    if (from != NO_NODE && from != to) {
        *self->next_edge++ = from;
    }
}

static void note_read(builder *self, int32_t value, int32_t place)
{
    history_of_value *past = &self->histories[value];
    add_edge(self, past->last_writer, place);
    self->values[value].read_count++;
    self->reads[self->read_count] = (read){place, past->last_read};
    past->last_read = self->read_count++;
}

static void note_write(builder *self, int32_t value, int32_t place)
{
    history_of_value *past = &self->histories[value];
    for (; past->last_read != NO_NODE; past->last_read = self->reads[past->last_read].earlier) {
        add_edge(self, self->reads[past->last_read].node, place);
    }
    add_edge(self, past->last_writer, place);
    self->values[value].producer =
        past->last_writer == NO_NODE ? place : self->values[value].producer;
    self->values[value].in_place |= self->nodes[place]->in_place;
    past->last_writer = place;
}

static void show_axes(const graph_node *node, tn_node *shown)
{
    tn_op_family family = op_table[node->op].family;
    for (const op_attribute *const *each = op_table[node->op].attributes; *each; each++) {
        if ((*each)->offset == offsetof(op_args, axis)) {
            shown->axis = (int32_t)node->args->axis;
        }
    }
    if (family == TN_FAMILY_REDUCE) {
        (void)axes_check(&node->args->axes, node->views[0].layout->rank, &shown->reduced_axes);
    } else if (family == TN_FAMILY_ARG_REDUCE && node->views[0].layout->rank > 0) {
        shown->reduced_axes = 1U << shown->axis;
    }
}

static void show_node(builder *self, int32_t place, tn_node *shown)
{
    const graph_node *node = self->nodes[place];
    *shown = (tn_node){.size = sizeof *shown,
                       .op = node->op,
                       .name = node_name(node),
                       .offered = node_is_offered(self->maker->graph, node),
                       .dtype = node->dtype,
                       .input_count = node->input_count,
                       .output_count = node->output_count,
                       .inputs = self->next_pointer,
                       .outputs = self->next_pointer + node->input_count,
                       .attrs = node_attrs(node),
                       .after = self->next_edge};
    show_axes(node, shown);
    for (int32_t i = 0; i < node_view_count(node); i++) {
        tn_view *view = self->next_view++;
        *view = shown_view(self, node, i);
        if (view->layout || i < node->input_count) {
            *self->next_pointer++ = view->layout ? view : NULL;
        } else {
            shown->output_count--; /* so no output is NULL; a node has one that is not empty */
        }
        if (view->value != TN_NO_VALUE) {
            view->value = self->maker->local_of[view->value];
            (i < node->input_count ? note_read : note_write)(self, view->value, place);
        }
    }
    if (op_has_effect(node->custom)) {
        add_edge(self, self->last_effect, place);
        self->last_effect = place;
    }
    shown->after_count = (int32_t)(self->next_edge - shown->after);
}

/* A view gives at most one edge to its last writer, and one from its next. An effect gives one to
 * the effect before it. */
static tn_status show_nodes(builder *self)
{
    size_t count = (size_t)self->count;
    const tn_node **pointers = (const tn_node **)take(self, count, sizeof(tn_node *));
    tn_node *nodes = take(self, count, sizeof *nodes);
    self->reads = take(self, self->view_count, sizeof *self->reads);
    self->next_edge = take(self, 2 * self->view_count + count, sizeof *self->next_edge);
    self->next_view = take(self, self->view_count, sizeof *self->next_view);
    self->next_pointer = (const tn_view **)take(self, self->view_count, sizeof(tn_view *));
    if (!pointers || !nodes || !self->reads || !self->next_edge || !self->next_view ||
        !self->next_pointer) {
        return failed();
    }
    for (int32_t place = 0; place < self->count; place++) {
        pointers[place] = &nodes[place];
        show_node(self, place, &nodes[place]);
    }
    self->out->shown.nodes = pointers;
    return TN_OK;
}

tn_status subgraph_make(const subgraph_maker *maker, int32_t first, int32_t count, subgraph *out)
{
    *out = (subgraph){.shown = {.size = sizeof(tn_subgraph), .node_count = count}};
    builder self = {.maker = maker,
                    .out = out,
                    .nodes = count ? maker->graph->nodes.items + first : NULL,
                    .first = first,
                    .count = count,
                    .last_effect = NO_NODE};
    for (int32_t place = 0; place < count; place++) {
        self.view_count += (size_t)node_view_count(self.nodes[place]);
    }
    out->values = take(&self, self.view_count, sizeof *out->values);
    TRY(out->values ? TN_OK : failed());
    out->shown.input_count = number_values(&self, TN_VALUE_INPUT, TN_VALUE_STATE);
    out->shown.output_count = number_values(&self, TN_VALUE_OUTPUT, TN_VALUE_OUTPUT);
    number_values(&self, TN_VALUE_INTERNAL, TN_VALUE_INTERNAL);
    tn_status status = show_values(&self);
    status = status == TN_OK ? show_nodes(&self) : status;
    for (int32_t i = 0; i < out->shown.value_count; i++) {
        maker->local_of[out->values[i]] = TN_NO_VALUE;
    }
    return status;
}

tn_status subgraph_make_offer(const tn_graph *graph, subgraph *out)
{
    subgraph_maker maker;
    *out = (subgraph){0};
    tn_status status = subgraph_maker_open(&maker, graph);
    maker.hides_empty_views = true;
    status = status == TN_OK ? subgraph_make(&maker, 0, graph->nodes.count, out) : status;
    subgraph_maker_close(&maker);
    out->shown.input_count = out->shown.output_count = 0;
    return status;
}

void subgraph_free(subgraph *self)
{
    arena_free(&self->memory);
}
