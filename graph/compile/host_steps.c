/* Nodes that fall back become a program on the host backend. Its constants are copied there once,
 * and its other operands in each run, unless the two devices share their memory. */
#include "graph/compile/steps.h"
#include "graph/ir/node_call.h"
#include "graph/record/recorder.h"
#include "ops/run/fallback.h"
#include "ops/run/frame.h"
#include "tensor/copy/lend.h"
#include "tensor/copy/read_write.h"

#include <stdlib.h>

typedef struct move {
    const tn_graph *from;
    tn_graph *to;
    const subgraph *group;
    graph_node *const *nodes;
    uint32_t flags;
    tn_program *compiled;
} move;

/* Gives NULL, with an error that names the op, if any of the nodes may not fall back. */
static tn_device *find_host(const move *self)
{
    tn_device *host = NULL;
    for (int32_t i = 0; i < self->group->shown.node_count; i++) {
        const graph_node *node = self->nodes[i];
        op_request outline;
        node_outline(&outline, self->from->device, node);
        if (node->op != TN_OP_ASSIGN && !(host = fallback_find_host(&outline))) {
            return named_result(NULL, node_name(node));
        }
    }
    return host;
}

static tn_status move_constant(const move *self, const graph_value *value, graph_value *copy)
{
    tn_operand placed = *value->layout;
    placed.buffer = value->tensor->view.buffer;
    placed.offset = view_offset(&placed, value->start);
    tn_device *device = self->from->device, *host = self->to->device;
    if (devices_share_memory(device, host)) {
        TRY(tn_device_sync(device));
        copy->tensor = constant_lend(host, &placed, value->tensor->storage);
        copy->start = value->start;
    } else {
        copy->tensor = tensor_transfer(host, device, &placed);
    }
    TRY(copy->tensor ? TN_OK : failed());
    tensor_move(copy->tensor, NULL);
    copy->version = storage_version(copy->tensor->storage);
    return TN_OK;
}

/* The new values have the numbers that they have in the subgraph. */
static tn_status move_value(const move *self, int32_t number)
{
    const tn_value *shown = self->group->shown.values[number];
    const tn_operand *layout = shown->layout;
    value_kind kind = shown->role == TN_VALUE_CONSTANT   ? VALUE_CONSTANT
                      : shown->role == TN_VALUE_OUTPUT   ? VALUE_OUTPUT
                      : shown->role == TN_VALUE_INTERNAL ? VALUE_TEMPORARY
                                                         : VALUE_INPUT;
    TRY(device_check_storage(self->to->device, layout->dtype));
    if (graph_add_value(self->to, kind, layout->dtype, layout->rank, layout->dims) == TN_NO_VALUE) {
        return failed();
    }
    if (kind == VALUE_CONSTANT) {
        return move_constant(self, &self->from->values.items[self->group->values[number]],
                             &self->to->values.items[number]);
    }
    if (kind == VALUE_OUTPUT) {
        return LIST_PUSH(self->to->outputs, (graph_output){.value = number, .scales = TN_NO_VALUE});
    }
    return kind == VALUE_INPUT ? LIST_PUSH(self->to->inputs, number) : TN_OK;
}

static tn_status move_node(const move *self, int32_t place)
{
    const graph_node *node = self->nodes[place];
    const tn_node *shown = self->group->shown.nodes[place];
    graph_node *copy = graph_import_node(self->to, node);
    TRY(copy ? TN_OK : failed());
    for (int32_t i = 0; i < node_view_count(node); i++) {
        const tn_view *view =
            i < node->input_count ? shown->inputs[i] : shown->outputs[i - node->input_count];
        copy->views[i].value = view ? view->value : TN_NO_VALUE;
    }
    op_request outline;
    node_outline(&outline, self->from->device, node);
    if (node->custom) {
        TRY(named_status(
            fallback_find_custom(&outline, node->dtype, self->to->device, &copy->custom),
            node_name(node)));
    }
    if (node->op != TN_OP_ASSIGN) {
        fallback_warn(&outline, self->to->device, copy->custom);
    }
    return TN_OK;
}

static tn_status compile_on_host(void *context)
{
    move *self = context;
    tn_device *host = find_host(self);
    self->to = host ? recording_graph_new(host) : NULL;
    tn_status status = self->to ? TN_OK : failed();
    for (int32_t i = 0; i < self->group->shown.value_count && status == TN_OK; i++) {
        status = move_value(self, i);
    }
    for (int32_t i = 0; i < self->group->shown.node_count && status == TN_OK; i++) {
        status = move_node(self, i);
    }
    if (status != TN_OK) {
        graph_release(self->to);
        return status;
    }
    self->compiled = program_compile(self->to, self->flags);
    return self->compiled ? TN_OK : failed();
}

tn_status steps_add_host(tn_program *program, int32_t first, const subgraph *group)
{
    move self = {.from = program->graph,
                 .group = group,
                 .nodes = program->graph->nodes.items + first,
                 .flags = program->flags | TN_COMPILE_NO_CAPTURE};
    /* What the host folds is part of a fallback, and no op of the program's for a layer to see. */
    TRY(op_probe(program->graph->device, compile_on_host, &self));
    tn_program *host = self.compiled;
    program_step *step =
        step_add(program, STEP_HOST, first, host->graph->inputs.count, host->graph->outputs.count);
    if (!step) {
        tn_program_release(host);
        return failed();
    }
    step->host = host;
    step->node_count = group->shown.node_count;
    tn_view *view = step->views;
    for (int32_t i = 0; i < group->shown.input_count + group->shown.output_count; i++) {
        if (group->shown.values[i]->role != TN_VALUE_CONSTANT) {
            *view++ = graph_whole_view(program->graph, group->values[i]);
        }
    }
    return TN_OK;
}
