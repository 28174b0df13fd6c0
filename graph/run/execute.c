#include "graph/run/execute.h"
#include "graph/ir/node_call.h"
#include "graph/run/device_graph.h"
#include "graph/run/host.h"
#include "runtime/loader/isolation.h"
#include "tensor/copy/copy.h"

/* Puts the name of the step's ops before the last error, and gives `status`. */
static tn_status step_name_failure(const tn_program *program, const program_step *step,
                                   tn_status status)
{
    graph_node *const *nodes = step_nodes(program, step);
    if (step->node_count > 1) {
        error_prefix("the group of %d ops from %s to %s", step->node_count, node_name(nodes[0]),
                     node_name(nodes[step->node_count - 1]));
    } else {
        error_prefix("%s", node_name(nodes[0]));
    }
    return status;
}

/* For a step that is not one call of the plugin, or whose call gave `status`. */
static NOINLINE tn_status finish_step(workspace *space, const program_step *step, tn_status status)
{
    const tn_program *program = space->program;
    tn_device *device = program->graph->device;
    const tn_call *call = &space->calls[step - program->steps.items].frame.call;
    if (status != TN_DECLINED) {
        return step_name_failure(program, step, status);
    }
    device_graph_give_up(space);
    switch (step->kind) {
    case STEP_KERNEL:
    case STEP_EAGER:
        return node_run_eagerly(device, step_nodes(program, step)[0],
                                (handle_maker){workspace_handle, space});
    case STEP_HOST:
        return host_step_run(space, step);
    case STEP_COPY:
        status = view_copy(device, call->outputs[0], call->inputs[0]);
        break;
    case STEP_GROUP:
        status = fail(TN_ERR_PLUGIN, "device %s declined to run a group that it had compiled",
                      device->name);
        break;
    }
    return status == TN_OK ? TN_OK : step_name_failure(program, step, status);
}

static ALWAYS_INLINE tn_status run_step(workspace *space, step_call *call)
{
    tn_status status =
        LIKELY(call->function) ? kernel_run_again(call->function, &call->frame) : TN_DECLINED;
    return LIKELY(status == TN_OK)
               ? TN_OK
               : finish_step(space, &space->program->steps.items[call - space->calls], status);
}

static tn_status run_with_layers(workspace *space)
{
    for (int32_t i = 0; i < space->program->steps.count; i++) {
        const program_step *step = &space->program->steps.items[i];
        TRY(step->kind == STEP_EAGER ? run_step(space, &space->calls[i])
                                     : program_continue(&(program_call){space, step, 0}));
    }
    return TN_OK;
}

NOINLINE tn_status program_continue(program_call *call)
{
    workspace *space = call->space;
    const op_request *outer = this_thread()->request;
    unsigned flags = outer && outer->is_probe ? 0 : device_flags(space->program->graph->device);
    while (op_layers[call->layers_passed].apply) {
        int32_t layer = call->layers_passed++;
        if (flags & layer_bit(layer) && op_layers[layer].apply_to_program) {
            return op_layers[layer].apply_to_program(call);
        }
    }
    return call->step ? run_step(space, &space->calls[call->step - space->program->steps.items])
                      : run_with_layers(space);
}

/* The helper runs the steps that are calls of its plugin, many to a request. */
static NOINLINE tn_status run_in_helper(workspace *space, const isolation *isolated)
{
    const tn_program *program = space->program;
    for (int32_t step = 0; step < program->steps.count; step++) {
        tn_status status = isolated->run_steps(space, &step);
        if (status != TN_OK) {
            TRY(finish_step(space, &program->steps.items[step], status));
        } else if (step < program->steps.count) {
            TRY(run_step(space, &space->calls[step]));
        }
    }
    return TN_OK;
}

FLATTEN tn_status steps_execute(workspace *space)
{
    if (UNLIKELY(space->program->has_layers)) {
        return program_continue(&(program_call){space, NULL, 0});
    }
    const isolation *isolated = space->program->graph->device->hardware->isolation;
    if (UNLIKELY(isolated)) {
        return run_in_helper(space, isolated);
    }
    for (step_call *call = space->calls, *end = call + space->program->steps.count; call < end;
         call++) {
        TRY(run_step(space, call));
    }
    return TN_OK;
}
