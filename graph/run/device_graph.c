#include "graph/run/device_graph.h"
#include "base/log.h"
#include "graph/ir/node_call.h"
#include "graph/run/execute.h"
#include "runtime/runtime.h"
#include "tensor/copy/copy.h"

#include <stdlib.h>

/* A launch costs about as much as copying this much on the device. */
enum { BYTES_PER_LAUNCH = 1 << 20 };

typedef struct fixed_value {
    int32_t value;
    storage *buffer;
    value_place given; /* where the caller has it in this run */
} fixed_value;

typedef struct device_graph {
    enum { COLD_START, WARM, CAPTURING, CAPTURED, GIVEN_UP } stage;
    void *captured;
    LIST(fixed_value) fixed;

    /* Steps run in order, so the Nth scratch buffer of each is the same one. */
    LIST(storage *) scratch;
    const call_origin *last_asker;
    int32_t next_scratch;
} device_graph;

static tn_status lasting_scratch(call_origin *origin, size_t bytes, void **buffer)
{
    workspace *space = ((step_call *)((char *)origin - offsetof(step_call, origin)))->space;
    device_graph *self = space->device_graph;
    int32_t index = self->last_asker == origin ? self->next_scratch : 0;
    self->last_asker = origin;
    self->next_scratch = index + 1;
    TRY(index == self->scratch.count ? LIST_PUSH(self->scratch, NULL) : TN_OK);
    storage **kept = &self->scratch.items[index];
    if (!*kept || (*kept)->entry.bytes < bytes) {
        if (self->stage == CAPTURING) {
            return TN_DECLINED;
        }
        working_storage_release(*kept);
        *kept = working_storage_new(space->program->graph->device, bytes);
        TRY(*kept ? TN_OK : failed());
    }
    *buffer = (*kept)->buffer;
    return TN_OK;
}

static bool moves(const graph_value *value)
{
    return (value->kind == VALUE_INPUT || value->kind == VALUE_OUTPUT) && value->layout->count > 0;
}

/* An op that the program registered cannot know the stream that records, so its work would be done
 * once and then be missing from every replay. */
static bool can_be_recorded(const tn_program *program, const program_step *step)
{
    const custom_op *custom =
        step->kind == STEP_KERNEL ? step_nodes(program, step)[0]->custom : NULL;
    return step->function && (!custom || custom->is_plugins);
}

static bool would_gain(const tn_program *program)
{
    const tn_graph *graph = program->graph;
    if (!graph->device->hardware->graphs.table.capture || program->has_layers ||
        program->flags & TN_COMPILE_NO_CAPTURE || program->steps.count < 2) {
        return false;
    }
    for (int32_t i = 0; i < program->steps.count; i++) {
        if (!can_be_recorded(program, &program->steps.items[i])) {
            return false;
        }
    }
    size_t copied = 0;
    for (int32_t i = 0; i < graph->values.count; i++) {
        const graph_value *value = &graph->values.items[i];
        copied += moves(value) ? layout_bytes(value->layout) : 0;
    }
    return copied / BYTES_PER_LAUNCH < (size_t)program->steps.count;
}

tn_status device_graph_prepare(workspace *space)
{
    const tn_graph *graph = space->program->graph;
    if (!would_gain(space->program)) {
        return TN_OK;
    }
    device_graph *self = space->device_graph = arena_zeroed(&space->memory, sizeof *self);
    TRY(self ? TN_OK : failed());
    for (int32_t i = 0; i < graph->values.count; i++) {
        if (moves(&graph->values.items[i])) {
            TRY(LIST_PUSH(self->fixed, (fixed_value){.value = i}));
            storage **buffer = &self->fixed.items[self->fixed.count - 1].buffer;
            *buffer =
                working_storage_new(graph->device, layout_bytes(graph->values.items[i].layout));
            TRY(*buffer ? TN_OK : failed());
        }
    }
    for (int32_t i = 0; i < space->program->steps.count; i++) {
        space->calls[i].origin.scratch = lasting_scratch;
    }
    return TN_OK;
}

bool device_graph_is_wanted(const workspace *space)
{
    return space->device_graph && space->device_graph->stage != GIVEN_UP;
}

void device_graph_give_up(workspace *space)
{
    if (device_graph_is_wanted(space)) {
        space->device_graph->stage = GIVEN_UP;
        for (int32_t i = 0; i < space->program->steps.count; i++) {
            space->calls[i].origin.scratch = NULL;
        }
    }
}

static tn_status call_steps(void *work, const tn_context *capturing)
{
    workspace *space = work;
    tn_status status = TN_OK;
    space->device_graph->last_asker = NULL;
    for (int32_t i = 0; i < space->program->steps.count && status == TN_OK; i++) {
        step_call *call = &space->calls[i];
        const tn_context *usual = call->frame.call.context;
        call->frame.call.context = capturing;
        status = kernel_run_again(call->function, &call->frame);
        call->frame.call.context = usual;
    }
    return status;
}

/* Nothing has run yet, so after any failure but a lost device the kernels can be called instead. */
static tn_status capture(workspace *space)
{
    tn_device *device = space->program->graph->device;
    device_graph *self = space->device_graph;
    saved_error earlier = error_suspend();
    uint32_t serial = error_serial();
    self->stage = CAPTURING;
    tn_status status = device->hardware->graphs.table.capture(&device->stream->context, call_steps,
                                                              space, &self->captured);
    if (status != TN_OK && status != TN_DECLINED) {
        status = device_failure(device, status, serial);
    }
    if (status == TN_OK) {
        self->stage = CAPTURED;
    } else if (status == TN_ERR_DEVICE_LOST) {
        device_graph_give_up(space);
    } else {
        log_write(runtime_log_level(device->runtime),
                  status == TN_DECLINED ? TN_LOG_INFO : TN_LOG_WARN,
                  "device %s will call a program's kernels one by one, since it did not capture "
                  "them: %s",
                  device->name, status == TN_DECLINED ? "the plugin declined" : tn_last_error());
        device_graph_give_up(space);
    }
    error_resume(earlier, status != TN_ERR_DEVICE_LOST);
    return status == TN_ERR_DEVICE_LOST ? status : TN_OK;
}

static tn_status launch(workspace *space)
{
    tn_device *device = space->program->graph->device;
    device_graph *self = space->device_graph;
    TRY(self->stage == WARM ? capture(space) : TN_OK);
    if (self->stage != CAPTURED) {
        self->last_asker = NULL;
        TRY(steps_execute(space));
        self->stage = self->stage == COLD_START ? WARM : self->stage;
        return TN_OK;
    }
    uint32_t serial = error_serial();
    tn_status status =
        device->hardware->graphs.table.replay(&device->stream->context, self->captured);
    atomic_fetch_add_explicit(&space->program->device_graph_runs, status == TN_OK,
                              memory_order_relaxed);
    return status == TN_OK ? TN_OK : device_failure(device, status, serial);
}

/* Copies the inputs in, or the outputs out. */
static tn_status copy_values(const workspace *space, value_kind kind)
{
    const tn_graph *graph = space->program->graph;
    for (int32_t i = 0; i < space->device_graph->fixed.count; i++) {
        const fixed_value *fixed = &space->device_graph->fixed.items[i];
        const graph_value *value = &graph->values.items[fixed->value];
        if (value->kind != kind) {
            continue;
        }
        tn_operand own = *value->layout;
        tn_operand given = own;
        own.buffer = fixed->buffer->buffer;
        given.buffer = fixed->given.storage->buffer;
        given.offset = view_offset(&given, fixed->given.start);
        TRY(kind == VALUE_INPUT ? view_copy(graph->device, &own, &given)
                                : view_copy(graph->device, &given, &own));
    }
    return TN_OK;
}

tn_status device_graph_run(workspace *space)
{
    device_graph *self = space->device_graph;
    for (int32_t i = 0; i < self->fixed.count; i++) {
        fixed_value *fixed = &self->fixed.items[i];
        fixed->given = space->places[fixed->value];
        space->places[fixed->value] = (value_place){fixed->buffer, 0};
    }
    if (self->stage != CAPTURED) {
        workspace_bind(space);
    }
    TRY(copy_values(space, VALUE_INPUT));
    TRY(launch(space));
    for (int32_t i = 0; i < self->fixed.count; i++) {
        space->places[self->fixed.items[i].value] = self->fixed.items[i].given;
    }
    return copy_values(space, VALUE_OUTPUT);
}

void device_graph_free(workspace *space)
{
    device_graph *self = space->device_graph;
    tn_device *device = space->program->graph->device;
    if (!self) {
        return;
    }
    if (self->stage == CAPTURED) {
        device->hardware->graphs.table.release_capture(&device->stream->context, self->captured);
    }
    for (int32_t i = 0; i < self->fixed.count; i++) {
        working_storage_release(self->fixed.items[i].buffer);
    }
    for (int32_t i = 0; i < self->scratch.count; i++) {
        working_storage_release(self->scratch.items[i]);
    }
    free(self->fixed.items);
    free((void *)self->scratch.items);
}
