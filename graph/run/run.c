#include "graph/run/run.h"
#include "base/platform/float_modes.h"
#include "graph/run/device_graph.h"
#include "graph/run/execute.h"
#include "ops/run/outputs.h"
#include "tensor/copy/copy.h"
#include "tensor/order.h"
#include "tensor/quantized.h"
#include "tensor/scope.h"

#include <stdlib.h>

typedef struct run {
    workspace *space;
    const tn_graph *graph;
    const tn_tensor *const *inputs;
    tn_tensor **outputs;
    tn_tensor *const *destinations;
} run;

static tn_status place_inputs(const run *self)
{
    for (int32_t i = 0; i < self->graph->inputs.count; i++) {
        const tn_tensor *input = self->inputs[i];
        if (!input->dense && !(input = tensor_copy_of(self->graph->device, &input->view))) {
            return failed();
        }
        workspace_place(self->space, self->graph->inputs.items[i], input);
    }
    return TN_OK;
}

static tn_tensor *place_new(const run *self, int32_t value)
{
    const tn_operand *layout = self->graph->values.items[value].layout;
    tn_tensor *tensor =
        tensor_new(self->space->program->given_device, layout->dtype, layout->rank, layout->dims);
    if (tensor) {
        workspace_place(self->space, value, tensor);
    }
    return tensor;
}

static tn_tensor *new_output(const run *self, const graph_output *output)
{
    tn_tensor *tensor = place_new(self, output->value);
    if (tensor) {
        tensor->narrowed = output->narrowed;
    }
    return tensor && output->scales != TN_NO_VALUE
               ? quantized_join(tensor->device, tensor, place_new(self, output->scales),
                                &output->format, output->row_length)
               : tensor;
}

static tn_status place_new_outputs(const run *self)
{
    for (int32_t i = 0; i < self->graph->outputs.count; i++) {
        self->outputs[i] = new_output(self, &self->graph->outputs.items[i]);
        TRY(self->outputs[i] ? TN_OK : failed());
    }
    return TN_OK;
}

/* Steps write straight to a tensor of the caller's only if no step reads it. */
static tn_status place_destinations(const run *self)
{
    extent_list inputs = {0};
    tn_status status = extents_of(&inputs, self->inputs, self->graph->inputs.count);
    for (int32_t i = 0; i < self->graph->outputs.count && status == TN_OK; i++) {
        const tn_tensor *destination = self->destinations[i];
        int32_t value = self->graph->outputs.items[i].value;
        if (tensor_suits_kernel_output(destination) && !extents_overlap(&inputs, destination) &&
            !extents_overlap(&self->space->program->read_extents, destination)) {
            workspace_place(self->space, value, destination);
        } else if (!place_new(self, value)) {
            status = failed();
        }
    }
    free(inputs.items);
    return status;
}

/* While a run writes to a storage, nothing may be derived from its contents. */
static void mark_written(const run *self, void (*mark)(storage *))
{
    const kept_tensors *state = &self->space->program->written_state;
    for (int32_t i = 0; i < state->count; i++) {
        mark(state->items[i].tensor->storage);
    }
    for (int32_t i = 0; i < self->graph->inputs.count; i++) {
        if (self->space->program->writes_input[i]) {
            mark(self->inputs[i]->storage);
        }
    }
    for (int32_t i = 0; i < self->graph->outputs.count; i++) {
        mark((self->destinations ? self->destinations : self->outputs)[i]->storage);
    }
}

static tn_status execute(const run *self)
{
    if (device_graph_is_wanted(self->space)) {
        TRY(device_graph_run(self->space));
    } else {
        workspace_bind(self->space);
        TRY(steps_execute(self->space));
    }
    for (int32_t i = 0; self->destinations && i < self->graph->outputs.count; i++) {
        int32_t value = self->graph->outputs.items[i].value;
        const storage *result = self->space->places[value].storage;
        if (result != self->destinations[i]->storage) {
            tn_operand from = *self->graph->values.items[value].layout;
            from.buffer = result->buffer;
            TRY(view_copy(self->graph->device, &self->destinations[i]->view, &from));
        }
    }
    return TN_OK;
}

/* All that can refuse a run comes before its first step. */
static NOINLINE tn_status run_in_workspace(void *context)
{
    const run *self = context;
    TRY(place_inputs(self));
    TRY(self->destinations ? place_destinations(self) : place_new_outputs(self));
    mark_written(self, storage_add_writer);
    tn_status status = execute(self);
    mark_written(self, storage_remove_writer);
    return status;
}

static void list_kept(ordering *order, const kept_tensors *kept, bool writes)
{
    for (int32_t i = 0; i < kept->count; i++) {
        order_tensor(order, kept->items[i].tensor, writes);
    }
}

static void list_operands(ordering *order, void *context)
{
    const run *self = context;
    const tn_program *program = self->space->program;
    list_kept(order, &program->constants, false);
    list_kept(order, &program->read_afresh, false);
    list_kept(order, &program->written_state, true);
    for (int32_t i = 0; i < self->graph->inputs.count; i++) {
        order_tensor(order, self->inputs[i], program->writes_input[i]);
    }
    for (int32_t i = 0; self->destinations && i < self->graph->outputs.count; i++) {
        order_tensor(order, self->destinations[i], true);
    }
}

tn_status program_run_checked(tn_program *program, const tn_tensor *const *inputs,
                              tn_tensor **outputs, tn_tensor *const *destinations)
{
    run self = {workspace_acquire(program), program->graph, inputs, outputs, destinations};
    if (!self.space) {
        return failed();
    }
    scope temporaries;
    scope_enter(&temporaries);
    float_modes callers = float_modes_enter();
    tn_status status = UNLIKELY(device_shares(self.graph->device))
                           ? run_in_order(list_operands, run_in_workspace, &self)
                           : run_in_workspace(&self);
    float_modes_leave(callers);
    workspace_give_back(self.space);
    for (int32_t i = 0; outputs && i < program->graph->outputs.count; i++) {
        if (status == TN_OK) {
            tensor_move(outputs[i], temporaries.outer);
        } else {
            outputs[i] = NULL;
        }
    }
    scope_leave(&temporaries, NULL);
    return status;
}
