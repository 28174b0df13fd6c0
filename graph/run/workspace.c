#include "graph/run/workspace.h"
#include "base/layout.h"
#include "graph/ir/node_call.h"
#include "graph/run/device_graph.h"
#include "runtime/loader/isolation.h"
#include "runtime/memory/allocator.h"

#include <stdlib.h>

storage *working_storage_new(tn_device *device, size_t bytes)
{
    if (bytes > PTRDIFF_MAX) {
        return fail_null(TN_ERR_OUT_OF_MEMORY, "cannot allocate %zu bytes", bytes);
    }
    storage *made = storage_new(this_thread(), device, bytes);
    if (made) {
        storage_add_writer(made);
    }
    return made;
}

void working_storage_release(storage *self)
{
    if (self) {
        storage_remove_writer(self);
        storage_release(this_thread(), self);
    }
}

static void *take(workspace *self, size_t count, size_t size)
{
    return arena_zeroed(&self->memory, count * size);
}

static tn_status place_values(workspace *self)
{
    const tn_program *program = self->program;
    const tn_graph *graph = program->graph;
    self->buffers = (storage **)take(self, (size_t)program->buffer_bytes.count, sizeof(storage *));
    self->places = take(self, (size_t)graph->values.count, sizeof *self->places);
    TRY(self->buffers && self->places ? TN_OK : failed());
    for (int32_t i = 0; i < program->buffer_bytes.count; i++) {
        self->buffers[i] = working_storage_new(graph->device, program->buffer_bytes.items[i]);
        TRY(self->buffers[i] ? TN_OK : failed());
    }
    for (int32_t i = 0; i < graph->values.count; i++) {
        const graph_value *value = &graph->values.items[i];
        if (value->tensor) {
            self->places[i] = (value_place){value->tensor->storage, value->start};
        } else if (program->buffer_of[i] != NO_BUFFER) {
            self->places[i] = (value_place){self->buffers[program->buffer_of[i]], 0};
        }
    }
    return TN_OK;
}

static void bind(const workspace *self, tn_operand *operand, const tn_view *view)
{
    const value_place *place = &self->places[view->value];
    operand->buffer = place->storage->buffer;
    operand->offset = view_offset(view->layout, place->start);
}

static tn_status prepare_operands(workspace *self, const program_step *step, tn_operand *operands,
                                  const tn_operand **pointers)
{
    for (int32_t i = 0; i < step_view_count(step); i++) {
        const tn_view *view = &step->views[i];
        if (!view->layout) {
            continue;
        }
        operands[i] = *view->layout;
        pointers[i] = &operands[i];
        if (view->value != TN_NO_VALUE && self->places[view->value].storage) {
            bind(self, &operands[i], view);
        } else if (view->value != TN_NO_VALUE) {
            TRY(LIST_PUSH(self->moving, (moving_operand){&operands[i], view}));
        }
    }
    return TN_OK;
}

static tn_status prepare_calls(workspace *self)
{
    const tn_program *program = self->program;
    tn_device *device = program->graph->device;
    size_t count = 0;
    for (int32_t i = 0; i < program->steps.count; i++) {
        count += (size_t)step_view_count(&program->steps.items[i]);
    }
    tn_operand *operands = take(self, count, sizeof *operands);
    const tn_operand **pointers = (const tn_operand **)take(self, count, sizeof(tn_operand *));
    self->calls = take(self, (size_t)program->steps.count, sizeof *self->calls);
    TRY(operands && pointers && self->calls ? TN_OK : failed());
    for (int32_t i = 0; i < program->steps.count; i++) {
        const program_step *step = &program->steps.items[i];
        step_call *call = &self->calls[i];
        *call = (step_call){.frame = {.call = {.size = sizeof(tn_call),
                                               .op = step->op,
                                               .context = &device->stream->context,
                                               .data = step->data,
                                               .attrs = step->attrs,
                                               .input_count = step->input_count,
                                               .output_count = step->output_count,
                                               .inputs = pointers,
                                               .outputs = pointers + step->input_count},
                                      .origin = &call->origin,
                                      .device = device},
                            .function = step->function,
                            .origin = {.sources = step->constants,
                                       .source_count = step->constant_count,
                                       .repeats = true},
                            .space = self};
        TRY(prepare_operands(self, step, operands, pointers));
        operands += step_view_count(step);
        pointers += step_view_count(step);
    }
    return TN_OK;
}

static void workspace_free(workspace *self)
{
    if (self->isolated) {
        self->program->graph->device->hardware->isolation->drop_steps(self);
    }
    device_graph_free(self);
    for (int32_t i = 0; self->buffers && i < self->program->buffer_bytes.count; i++) {
        working_storage_release(self->buffers[i]);
    }
    free(self->moving.items);
    arena_free(&self->memory);
    free(self);
}

static workspace *workspace_new(tn_program *program)
{
    workspace *self = malloc(sizeof *self);
    if (!self) {
        return fail_null(TN_ERR_OUT_OF_MEMORY, "no host memory is left to run a program");
    }
    *self = (workspace){.is_busy = true, .program = program};
    if (place_values(self) != TN_OK || prepare_calls(self) != TN_OK ||
        device_graph_prepare(self) != TN_OK) {
        workspace_free(self);
        return NULL;
    }
    return self;
}

static void *refuse_second_thread(void)
{
    return fail_null(TN_ERR_INVALID_ARGUMENT,
                     "the program writes state, and another thread is running it; run it on one "
                     "thread at a time, or compile a graph with its own state for each");
}

/* Workspaces are only ever added to the list, so it needs no lock. */
workspace *workspace_acquire(tn_program *program)
{
    workspace *first = atomic_load(&program->workspaces);
    for (workspace *each = first; each; each = each->next) {
        if (!atomic_exchange_explicit(&each->is_busy, true, memory_order_acquire)) {
            return each;
        }
    }
    bool is_exclusive = program->written_state.count > 0;
    workspace *made = is_exclusive && first ? refuse_second_thread() : workspace_new(program);
    if (!made) {
        return NULL;
    }
    made->next = first;
    while (!atomic_compare_exchange_strong(&program->workspaces, &made->next, made)) {
        if (is_exclusive) {
            workspace_free(made);
            return refuse_second_thread();
        }
    }
    return made;
}

void workspace_give_back(workspace *self)
{
    atomic_store_explicit(&self->is_busy, false, memory_order_release);
}

void workspaces_free(tn_program *program)
{
    for (workspace *each = program->workspaces, *next = NULL; each; each = next) {
        next = each->next;
        workspace_free(each);
    }
}

void workspace_place(workspace *self, int32_t value, const tn_tensor *tensor)
{
    size_t start = (size_t)tensor->view.offset * (size_t)tensor->view.bits / 8;
    self->places[value] = (value_place){tensor->storage, start};
}

void workspace_bind(workspace *self)
{
    for (int32_t i = 0; i < self->moving.count; i++) {
        bind(self, self->moving.items[i].operand, self->moving.items[i].view);
    }
}

tn_tensor *workspace_handle(void *self, const tn_view *view)
{
    const value_place *place = &((workspace *)self)->places[view->value];
    return view_handle(view, place->storage, place->start);
}
