/* The stages of compiling, in order, and the end of a program. */
#include "base/platform/float_modes.h"
#include "base/sized.h"
#include "graph/compile/externals.h"
#include "graph/compile/memory_plan.h"
#include "graph/compile/steps.h"
#include "graph/passes/passes.h"
#include "graph/record/recorder.h"
#include "graph/run/workspace.h"
#include "tensor/order.h"

#include <stdlib.h>

static tn_status simplify(tn_program *program)
{
    tn_graph *graph = program->graph;
    TRY(pass_remove_dead(graph));
    TRY(externals_settle(program));
    TRY(pass_tidy(graph));
    return program->flags & TN_COMPILE_NO_REWRITES ? TN_OK : pass_replace_forms(graph);
}

static tn_status find_written_inputs(tn_program *program)
{
    const tn_graph *graph = program->graph;
    value_usage *usage = graph_usage(graph);
    program->writes_input = usage ? array_new((size_t)graph->inputs.count, sizeof(bool)) : NULL;
    for (int32_t i = 0; program->writes_input && i < graph->inputs.count; i++) {
        program->writes_input[i] = usage[graph->inputs.items[i]].last_change != NO_NODE;
    }
    free(usage);
    return program->writes_input ? TN_OK : failed();
}

static NOINLINE tn_status compile(tn_program *program)
{
    TRY(device_check(program->graph->device));
    TRY(simplify(program));
    partition parts;
    tn_status status =
        graph_partition(program->graph, !(program->flags & TN_COMPILE_NO_GROUPS), &parts);
    status = status == TN_OK ? steps_make(program, &parts) : status;
    free(parts.groups.group_of);
    TRY(status);
    graph_end(program->graph, "compiled");
    TRY(find_written_inputs(program));
    return memory_plan_make(program);
}

tn_program *program_compile(tn_graph *graph, uint32_t flags)
{
    tn_program *program = calloc(1, sizeof *program);
    if (!program) {
        graph_release(graph);
        return fail_null(TN_ERR_OUT_OF_MEMORY, "no host memory is left for a program");
    }
    program->graph = graph;
    program->given_device = graph->given_device;
    program->flags = flags;
    program->has_layers = device_flags(graph->device) & (layer_bit(MAX_LAYERS) - 1);
    program->recorded_nodes = graph->nodes.count;
    float_modes callers = float_modes_enter();
    tn_status status = compile(program);
    float_modes_leave(callers);
    if (status != TN_OK) {
        tn_program_release(program);
        return NULL;
    }
    return program;
}

static tn_status read_options(const tn_compile_options *given, tn_compile_options *ours)
{
    const uint32_t known =
        TN_COMPILE_NO_REWRITES | TN_COMPILE_NO_GROUPS | TN_COMPILE_NO_CAPTURE | TN_COMPILE_NO_CACHE;
    *ours = (tn_compile_options){0};
    if (given && given->size < sizeof given->size) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "expected options with their size set, as in {.size = sizeof options}");
    }
    if (given) {
        sized_read(ours, sizeof *ours, given);
    }
    return ours->flags & ~known ? fail(TN_ERR_INVALID_ARGUMENT,
                                       "expected flags of tn_compile_flag, got 0x%x", ours->flags)
                                : TN_OK;
}

typedef struct compiling {
    const tn_graph *recorded;
    uint32_t flags;
    tn_program *program;
} compiling;

/* The passes and the plugin read the constants. */
static void list_constants(ordering *order, void *context)
{
    const tn_graph *graph = ((compiling *)context)->recorded;
    for (int32_t i = 0; device_shares(graph->device) && i < graph->values.count; i++) {
        if (graph->values.items[i].tensor) {
            order_tensor(order, graph->values.items[i].tensor, false);
        }
    }
}

static tn_status compile_copy(void *context)
{
    compiling *job = context;
    tn_graph *copy = recording_graph_new(job->recorded->given_device);
    if (!copy || graph_import(copy, job->recorded) != TN_OK) {
        graph_release(copy);
        return failed();
    }
    job->program = program_compile(copy, job->flags);
    return job->program ? TN_OK : failed();
}

tn_program *tn_graph_compile(tn_graph *graph, const tn_compile_options *options)
{
    if (!graph) {
        return null_handle_null(__func__);
    }
    tn_compile_options ours;
    if (read_options(options, &ours) != TN_OK) {
        return named_result(NULL, __func__);
    }
    graph_end(graph, "compiled");
    compiling job = {.recorded = graph, .flags = ours.flags};
    named_status(run_in_order(list_constants, compile_copy, &job), __func__);
    return job.program;
}

static void release_all(kept_tensors *list)
{
    for (int32_t i = 0; i < list->count; i++) {
        tn_release(list->items[i].tensor);
    }
    free(list->items);
}

void tn_program_release(tn_program *program)
{
    if (!program) {
        return;
    }
    tn_device *device = program->graph->device;
    saved_error earlier = error_suspend();
    if (device->hardware->plugin->graphs) {
        device_sync_quietly(device);
    }
    workspaces_free(program);
    for (int32_t i = 0; i < program->steps.count; i++) {
        program_step *step = &program->steps.items[i];
        if (step->kind == STEP_GROUP) {
            group_release(device, &step->group);
        }
        tn_program_release(step->host);
    }
    release_all(&program->constants);
    release_all(&program->written_state);
    release_all(&program->read_afresh);
    free(program->written_extents.items);
    free(program->read_extents.items);
    free(program->steps.items);
    free(program->writes_input);
    free(program->buffer_of);
    free(program->buffer_bytes.items);
    graph_release(program->graph);
    free(program);
    error_resume(earlier, true);
}
