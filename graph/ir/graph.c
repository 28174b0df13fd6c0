#include "graph/ir/graph.h"
#include "base/layout.h"
#include "base/types/scalar.h"
#include "runtime/memory/declarations.h"

#include <stdlib.h>
#include <string.h>

static void destroy(refcounted *base)
{
    refcounted *runtime = ((tn_graph *)base)->device->hardware->owner;
    free(base);
    refcount_release(runtime);
}

tn_graph *graph_new(tn_device *device)
{
    tn_graph *self = malloc(sizeof *self);
    if (!self) {
        return fail_null(TN_ERR_OUT_OF_MEMORY, "no host memory is left for a graph");
    }
    *self = (tn_graph){.recorder.base = {1, destroy},
                       .device = device->plain,
                       .given_device = device,
                       .most_ops = INT32_MAX};
    refcount_retain(device->hardware->owner);
    return self;
}

void graph_end(tn_graph *self, const char *reason)
{
    self->ended = reason;
    while (self->declarations.count > 0) {
        declaration_end(self->declarations.items[--self->declarations.count]);
    }
}

void graph_release(tn_graph *self)
{
    if (!self) {
        return;
    }
    graph_end(self, "released");
    for (int32_t i = 0; i < self->values.count; i++) {
        tn_release(self->values.items[i].tensor);
    }
    for (int32_t i = 0; i < self->effects.count; i++) {
        refcount_release(&self->effects.items[i]->custom->effect->base);
    }
    free((void *)self->effects.items);
    free(self->values.items);
    free((void *)self->nodes.items);
    free(self->inputs.items);
    free(self->outputs.items);
    free((void *)self->declarations.items);
    free((void *)self->layouts.items);
    free(self->layout_table.slots);
    free(self->constant_table.slots);
    arena_free(&self->memory);
    refcount_release(&self->recorder.base);
}

typedef struct kept_layout {
    tn_operand layout;
    uint64_t immediate;
} kept_layout;

static uint64_t immediate_of(const tn_operand *layout)
{
    uint64_t code = 0;
    if (layout->immediate) {
        memcpy(&code, layout->immediate, tn_dtype_bytes(layout->dtype, 1));
    }
    return code;
}

typedef struct layout_key {
    const tn_graph *graph;
    const tn_operand *layout;
} layout_key;

static bool is_same_layout(const void *key, int32_t entry)
{
    const tn_operand *a = ((const layout_key *)key)->layout;
    const tn_operand *b = ((const layout_key *)key)->graph->layouts.items[entry];
    size_t bytes = (size_t)a->rank * sizeof(int64_t);
    return a->dtype == b->dtype && a->rank == b->rank && a->offset == b->offset &&
           !a->immediate == !b->immediate && immediate_of(a) == immediate_of(b) &&
           memcmp(a->dims, b->dims, bytes) == 0 && memcmp(a->strides, b->strides, bytes) == 0;
}

/* The graph's own copy of a layout, without its buffer. An immediate is copied too. */
static const tn_operand *graph_layout(tn_graph *self, const tn_operand *layout)
{
    uint64_t hash =
        hash_mix(hash_mix(layout->dtype, (uint64_t)layout->offset), immediate_of(layout));
    for (int32_t axis = 0; axis < layout->rank; axis++) {
        hash =
            hash_mix(hash_mix(hash, (uint64_t)layout->dims[axis]), (uint64_t)layout->strides[axis]);
    }
    int32_t found =
        hash_find(&self->layout_table, hash, is_same_layout, &(layout_key){self, layout});
    if (found != NOT_FOUND) {
        return self->layouts.items[found];
    }
    kept_layout *kept = arena_zeroed(&self->memory, sizeof *kept);
    if (!kept) {
        return NULL;
    }
    layout_init(&kept->layout, layout->dtype, layout->rank, layout->dims);
    memcpy(kept->layout.strides, layout->strides, (size_t)layout->rank * sizeof(int64_t));
    kept->layout.offset = layout->offset;
    kept->immediate = immediate_of(layout);
    kept->layout.immediate = layout->immediate ? &kept->immediate : NULL;
    bool added = LIST_PUSH(self->layouts, &kept->layout) == TN_OK &&
                 hash_add(&self->layout_table, hash, self->layouts.count - 1) == TN_OK;
    return added ? &kept->layout : NULL;
}

int32_t graph_add_value(tn_graph *self, value_kind kind, tn_dtype dtype, int32_t rank,
                        const int64_t *dims)
{
    tn_operand layout;
    layout_init(&layout, dtype, rank, dims);
    graph_value value = {.kind = kind, .layout = graph_layout(self, &layout)};
    return value.layout && LIST_PUSH(self->values, value) == TN_OK ? self->values.count - 1
                                                                   : TN_NO_VALUE;
}

tn_status graph_view(tn_graph *self, int32_t value, const tn_operand *layout, tn_view *view)
{
    const tn_operand *whole = value == TN_NO_VALUE ? NULL : self->values.items[value].layout;
    *view = (tn_view){.size = sizeof *view,
                      .value = value,
                      .layout = graph_layout(self, layout),
                      .whole = whole && layout->dtype == whole->dtype && layout->offset == 0 &&
                               layout->count == whole->count && layout_is_dense(layout)};
    return view->layout ? TN_OK : failed();
}

tn_view graph_whole_view(const tn_graph *self, int32_t value)
{
    return (tn_view){.size = sizeof(tn_view),
                     .value = value,
                     .layout = self->values.items[value].layout,
                     .whole = true};
}

graph_node *graph_new_node(tn_graph *self, tn_op op, const op_args *args, int32_t input_count,
                           int32_t output_count)
{
    size_t view_count = (size_t)input_count + (size_t)output_count;
    size_t bytes = sizeof(graph_node) + view_count * sizeof(tn_view);
    graph_node *node = arena_zeroed(&self->memory, bytes + (args ? sizeof *args : 0));
    if (!node) {
        return NULL;
    }
    *node = (graph_node){.op = op, .input_count = input_count, .output_count = output_count};
    for (size_t i = 0; i < view_count; i++) {
        node->views[i].value = TN_NO_VALUE;
    }
    if (args) {
        op_args *own = (op_args *)((char *)node + bytes);
        *own = *args;
        own->attrs.size = sizeof own->attrs;
        own->attrs.custom = op == TN_OP_NONE ? own->custom : NULL;
        node->args = own;
    }
    return node;
}

tn_status graph_add_copy(tn_graph *self, tn_view to, tn_view from, bool in_place)
{
    if (to.layout->count == 0) {
        return TN_OK;
    }
    graph_node *node = graph_new_node(self, TN_OP_ASSIGN, NULL, 1, 1);
    if (!node) {
        return failed();
    }
    node->dtype = to.layout->dtype;
    node->in_place = in_place;
    node->views[0] = from;
    node->views[1] = to;
    return LIST_PUSH(self->nodes, node);
}

tn_status graph_append(tn_graph *self, graph_node *node)
{
    TRY(LIST_PUSH(self->nodes, node));
    if (!node->args || !op_has_effect(node->custom)) {
        return TN_OK;
    }
    effect_memo *memo = arena_zeroed(&self->memory, sizeof *memo);
    if (!memo || LIST_PUSH(self->effects, node) != TN_OK) {
        self->nodes.count--;
        return failed();
    }
    memo->is_recorded = true;
    ((op_args *)node->args)->effect.memo = memo;
    refcount_retain(&node->custom->effect->base);
    return TN_OK;
}

graph_node *graph_import_node(tn_graph *self, const graph_node *node)
{
    graph_node *copy =
        graph_new_node(self, node->op, node->args, node->input_count, node->output_count);
    if (!copy) {
        return NULL;
    }
    const op_args *args = copy->args;
    *copy = *node;
    copy->args = args;
    for (int32_t i = 0; i < node_view_count(node); i++) {
        tn_view view = node->views[i];
        if (view.layout && !(view.layout = graph_layout(self, view.layout))) {
            return NULL;
        }
        copy->views[i] = view;
    }
    return graph_append(self, copy) == TN_OK ? copy : NULL;
}

static tn_status import_value(tn_graph *self, const graph_value *value)
{
    graph_value copy = *value;
    copy.layout = graph_layout(self, value->layout);
    copy.tensor = NULL;
    TRY(copy.layout ? LIST_PUSH(self->values, copy) : failed());
    tn_tensor **held = &self->values.items[self->values.count - 1].tensor;
    return !value->tensor || (*held = tensor_hold(value->tensor)) ? TN_OK : failed();
}

tn_status graph_import(tn_graph *self, const tn_graph *other)
{
    self->rounds_to_half = other->rounds_to_half;
    for (int32_t i = 0; i < other->values.count; i++) {
        TRY(import_value(self, &other->values.items[i]));
    }
    for (int32_t i = 0; i < other->nodes.count; i++) {
        TRY(graph_import_node(self, other->nodes.items[i]) ? TN_OK : failed());
    }
    for (int32_t i = 0; i < other->inputs.count; i++) {
        TRY(LIST_PUSH(self->inputs, other->inputs.items[i]));
    }
    for (int32_t i = 0; i < other->outputs.count; i++) {
        TRY(LIST_PUSH(self->outputs, other->outputs.items[i]));
    }
    return TN_OK;
}

tn_scalar view_scalar(const tn_view *view)
{
    return scalar_decode(view->layout->dtype, immediate_of(view->layout));
}
