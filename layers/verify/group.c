#include "verify/group.h"
#include "graph/ir/node_call.h"
#include "ops/run/fallback.h"
#include "tensor/copy/copy.h"
#include "tensor/copy/read_write.h"
#include "tensor/scope.h"
#include "verify/composition.h"

#include <stdlib.h>
#include <string.h>
#include <tenon/tenon.h>
#include <tenon/tolerance.h>

typedef struct host_value {
    int32_t number;
    tn_tensor *tensor;
} host_value;

/* One run of the nodes on the host. */
typedef struct reference {
    const group_check *check;
    tn_noise *noise;
    LIST(host_value) values;
    hash_table table;
    int32_t wanted;
} reference;

static bool is_wanted(const void *key, int32_t entry)
{
    const reference *self = key;
    return self->values.items[entry].number == self->wanted;
}

static tn_tensor *find_value(reference *self, int32_t number)
{
    self->wanted = number;
    int32_t entry = hash_find(&self->table, hash_mix(0, (uint64_t)number), is_wanted, self);
    return entry == NOT_FOUND ? NULL : self->values.items[entry].tensor;
}

static tn_status add_value(reference *self, int32_t number, tn_tensor *tensor)
{
    TRY(tensor ? LIST_PUSH(self->values, (host_value){number, tensor}) : failed());
    return hash_add(&self->table, hash_mix(0, (uint64_t)number), self->values.count - 1);
}

static tn_tensor *host_handle(void *self, const tn_view *view)
{
    return view_handle(view, find_value(self, view->value)->storage, 0);
}

static tn_status add_internal_values(reference *self, const graph_node *node)
{
    const tn_graph *graph = self->check->call->space->program->graph;
    for (const tn_view *view = node->views; view < node->views + node_view_count(node); view++) {
        if (view->value != TN_NO_VALUE && !find_value(self, view->value)) {
            const tn_operand *own = graph->values.items[view->value].layout;
            TRY(add_value(self, view->value,
                          tensor_filled(self->check->host, own->dtype, own->rank, own->dims, 0)));
        }
    }
    return TN_OK;
}

static tn_status perturb_outputs(reference *self, const graph_node *node)
{
    node_call again;
    tn_attrs attrs;
    tn_status status =
        node_call_open(&again, self->check->host, node, (handle_maker){host_handle, self});
    for (int32_t i = 0; i < node->output_count && status == TN_OK; i++) {
        const tn_comparison call = comparison_of(&again.request, &attrs);
        tn_tensor *output = host_handle(self, &node_outputs(node)[i]);
        tn_tensor *moved = tn_perturb(self->noise, &call, output);
        status = moved && moved->storage == output->storage ? TN_OK : tn_assign(output, moved);
    }
    node_call_close(&again);
    return status;
}

static tn_status run_node(reference *self, const graph_node *node)
{
    TRY(add_internal_values(self, node));
    TRY(node_run_eagerly(self->check->host, node, (handle_maker){host_handle, self}));
    return self->noise && !node->in_place ? perturb_outputs(self, node) : TN_OK;
}

static tn_status run_composition(reference *self, const graph_node *node)
{
    TRY(add_internal_values(self, node));
    node_call call;
    tn_tensor *outputs[TN_MAX_OUTPUTS];
    tn_status status =
        node_call_open(&call, self->check->host, node, (handle_maker){host_handle, self});
    status = status == TN_OK ? composition_run(&call.request, self->noise, outputs) : status;
    for (int32_t i = 0; i < node->output_count && status == TN_OK; i++) {
        status = tn_assign(host_handle(self, &node_outputs(node)[i]), outputs[i]);
    }
    node_call_close(&call);
    return status;
}

/* Without a composition, the host backend has its own op of that name. */
static tn_status run_custom_node(reference *self, const graph_node *node)
{
    if (custom_op_formula(node->custom)) {
        return run_composition(self, node);
    }
    size_t bytes = sizeof *node + (size_t)node_view_count(node) * sizeof(tn_view);
    graph_node *copy = array_new(1, bytes);
    TRY(copy ? TN_OK : failed());
    memcpy(copy, node, bytes);
    op_request outline;
    node_outline(&outline, self->check->call->space->program->graph->device, node);
    tn_status status =
        fallback_find_custom(&outline, node->dtype, self->check->host, &copy->custom);
    status = status == TN_OK ? run_node(self, copy) : status;
    free(copy);
    return status;
}

/* An output starts as the device left it, since a group may write only a part of one. */
static tn_status run_nodes(reference *self, tn_host_buffer **results)
{
    const group_check *check = self->check;
    const program_step *step = check->call->step;
    for (int32_t i = 0; i < step_view_count(step); i++) {
        tn_tensor *start = check->before[i] ? check->before[i] : check->after[i];
        TRY(add_value(self, step->views[i].value,
                      check->after[i] ? tensor_copy_of(check->host, &start->view) : start));
    }
    for (int32_t i = 0; i < step->node_count; i++) {
        const graph_node *node = step_nodes(check->call->space->program, step)[i];
        TRY(node->custom ? run_custom_node(self, node) : run_node(self, node));
    }
    for (int32_t i = 0; i < step_view_count(step); i++) {
        if (check->after[i] && !(*results++ = tn_to_host_buffer(self->values.items[i].tensor))) {
            return failed();
        }
    }
    return TN_OK;
}

static tn_status run_reference(void *context, tn_noise *noise, tn_host_buffer **results)
{
    group_check *check = context;
    reference self = {.check = check, .noise = noise};
    scope temporaries;
    scope_enter(&temporaries);
    tn_status status = run_nodes(&self, results);
    scope_leave(&temporaries, NULL);
    free(self.values.items);
    free(self.table.slots);
    if (status == TN_ERR_INDEX && !noise) {
        difference_of_index_error(&check->found);
    }
    return status;
}

/* The copies outlive the probe's frame. */
static tn_status copy_operand(const group_check *check, int32_t index, tn_tensor **copy)
{
    const workspace *space = check->call->space;
    const tn_call *call = &space->calls[step_number(check->call) - 1].frame.call;
    const tn_operand *operand =
        index < call->input_count ? call->inputs[index] : call->outputs[index - call->input_count];
    *copy = tn_escape(tensor_transfer(check->host, space->program->graph->device, operand));
    return *copy ? TN_OK : failed();
}

tn_status group_check_begin(void *check)
{
    group_check *self = check;
    for (int32_t i = 0; i < self->call->step->input_count; i++) {
        TRY(copy_operand(self, i, &self->before[i]));
    }
    return TN_OK;
}

/* `places` gets the view that each result belongs to. */
static tn_status compare_operands(group_check *self, tn_host_buffer **buffers, tn_host_view *got,
                                  int32_t *places)
{
    const program_step *step = self->call->step;
    const tn_graph *graph = self->call->space->program->graph;
    tn_chain chain = {.size = sizeof chain,
                      .got = got,
                      .run = run_reference,
                      .context = self,
                      .precision = step_precision(self->call->space->program, step)};
    for (int32_t i = 0; i < step_view_count(step); i++) {
        value_kind kind = graph->values.items[step->views[i].value].kind;
        if (kind != VALUE_CONSTANT && kind != VALUE_VOLATILE) {
            TRY(copy_operand(self, i, &self->after[i]));
            tn_host_buffer *values = tn_to_host_buffer(self->after[i]);
            TRY(values ? TN_OK : failed());
            buffers[chain.result_count] = values;
            places[chain.result_count] = i;
            got[chain.result_count++] = tn_host_buffer_view(values);
        }
    }
    int32_t wrong = -1;
    tn_difference elements = {.size = sizeof elements};
    tn_status status = tn_compare_chain(&chain, &wrong, &elements);
    if (status == TN_OK && wrong >= 0) {
        difference_of_elements(&self->found, &elements, got[wrong]);
        self->wrong = places[wrong];
    }
    return self->found.found ? TN_OK : status;
}

tn_status group_check_end(void *check)
{
    group_check *self = check;
    size_t count = (size_t)step_view_count(self->call->step);
    tn_host_view *got = array_new(count, sizeof *got);
    int32_t *places = array_new(count, sizeof *places);
    tn_host_buffer **buffers = (tn_host_buffer **)array_new(count, sizeof(tn_host_buffer *));
    tn_status status =
        got && places && buffers ? compare_operands(self, buffers, got, places) : failed();
    for (size_t i = 0; buffers && i < count; i++) {
        tn_host_buffer_release(buffers[i]);
    }
    free((void *)buffers);
    free(got);
    free(places);
    return status;
}
