#include "graph/compile/steps.h"

#include <stdlib.h>

program_step *step_add(tn_program *program, step_kind kind, int32_t first_node, int32_t input_count,
                       int32_t output_count)
{
    size_t count = (size_t)input_count + (size_t)output_count;
    program_step step = {.kind = kind,
                         .first_node = first_node,
                         .node_count = 1,
                         .attrs = &no_attrs,
                         .input_count = input_count,
                         .output_count = output_count,
                         .views = arena_zeroed(&program->graph->memory, count * sizeof(tn_view))};
    for (size_t i = 0; step.views && i < count; i++) {
        step.views[i].value = TN_NO_VALUE;
    }
    return step.views && LIST_PUSH(program->steps, step) == TN_OK
               ? &program->steps.items[program->steps.count - 1]
               : NULL;
}

/* TN_DECLINED if the plugin does. */
static tn_status add_group(tn_program *program, int32_t first, const subgraph *group)
{
    tn_device *device = program->graph->device;
    const tn_subgraph *shown = &group->shown;
    compiled_group compiled;
    TRY(group_compile(device, shown, !(program->flags & TN_COMPILE_NO_CACHE), &compiled));
    program_step *step =
        step_add(program, STEP_GROUP, first, shown->input_count, shown->output_count);
    if (!step) {
        device_sync_quietly(device);
        group_release(device, &compiled);
        return failed();
    }
    step->node_count = shown->node_count;
    step->group = compiled;
    step->function = device->hardware->graphs.table.run;
    step->data = compiled.handle;
    for (int32_t i = 0; i < step_view_count(step); i++) {
        step->views[i] = graph_whole_view(program->graph, group->values[i]);
    }
    return TN_OK;
}

/* Adds the steps of one group, or of one node that is in none. */
static tn_status add_unit(tn_program *program, const partition *parts, const subgraph_maker *maker,
                          int32_t first, int32_t count, scalar_buffers *scalars)
{
    int32_t number = parts->groups.group_of[first];
    tn_status status = TN_DECLINED;
    if (number != NO_GROUP) {
        subgraph group;
        status = subgraph_make(maker, first, count, &group);
        if (status == TN_OK) {
            status = number < parts->first_host_group ? add_group(program, first, &group)
                                                      : steps_add_host(program, first, &group);
        }
        subgraph_free(&group);
    }
    if (status != TN_DECLINED) {
        return status;
    }
    for (int32_t place = first; place < first + count; place++) {
        TRY(steps_add_node(program, place, scalars));
    }
    return TN_OK;
}

static tn_status list_constants(tn_graph *graph, program_step *step)
{
    for (int32_t i = 0; i < step->input_count; i++) {
        int32_t number = step->views[i].value;
        if (number == TN_NO_VALUE || graph->values.items[number].kind != VALUE_CONSTANT) {
            continue;
        }
        if (!step->constants) {
            size_t bytes = (size_t)(step->input_count - i) * sizeof(storage *);
            step->constants = (storage **)arena_zeroed(&graph->memory, bytes);
            TRY(step->constants ? TN_OK : failed());
        }
        step->constants[step->constant_count++] = graph->values.items[number].tensor->storage;
    }
    return TN_OK;
}

tn_status steps_make(tn_program *program, const partition *parts)
{
    const int32_t *group_of = parts->groups.group_of;
    int32_t count = program->graph->nodes.count;
    scalar_buffers scalars = {0};
    subgraph_maker maker;
    tn_status status = subgraph_maker_open(&maker, program->graph);
    for (int32_t first = 0, end = 0; first < count && status == TN_OK; first = end) {
        for (end = first + 1;
             end < count && group_of[first] != NO_GROUP && group_of[end] == group_of[first];) {
            end++;
        }
        status = add_unit(program, parts, &maker, first, end - first, &scalars);
    }
    subgraph_maker_close(&maker);
    free(scalars.views.items);
    free(scalars.table.slots);
    for (int32_t i = 0; i < program->steps.count && status == TN_OK; i++) {
        status = list_constants(program->graph, &program->steps.items[i]);
    }
    return status;
}
