#include "graph/describe.h"
#include "base/sized.h"

#include <tenon/invoke.h>

tn_precision step_precision(const tn_program *program, const program_step *step)
{
    tn_device *device = program->graph->device;
    if (step->kind == STEP_COPY) {
        return tn_device_route_precision(device, TN_OP_ASSIGN, step->views[0].layout->dtype);
    }
    tn_precision level = TN_PRECISION_STRICT;
    for (int32_t i = 0; step->host && i < step->host->steps.count; i++) {
        level = precision_looser(level, step_precision(step->host, &step->host->steps.items[i]));
    }
    for (int32_t i = 0; !step->host && i < step->node_count; i++) {
        const graph_node *node = step_nodes(program, step)[i];
        level =
            precision_looser(level, step->kind == STEP_GROUP
                                        ? device->hardware->graphs.precisions[node->op][node->dtype]
                                        : tn_device_route_precision(device, node->op, node->dtype));
        if (node->custom && custom_op_suits(node->custom, device, node->dtype)) {
            level = precision_looser(level, node->custom->spec.precision);
        }
    }
    return level;
}

tn_program_info program_info(const tn_program *program)
{
    const tn_graph *graph = program->graph;
    tn_program_info info = {.input_count = graph->inputs.count,
                            .output_count = graph->outputs.count,
                            .recorded_nodes = program->recorded_nodes,
                            .nodes = graph->nodes.count,
                            .steps = program->steps.count,
                            .device_graph_runs = program->device_graph_runs,
                            .precision =
                                graph->rounds_to_half ? TN_PRECISION_REDUCED : TN_PRECISION_STRICT};
    for (int32_t i = 0; i < program->steps.count; i++) {
        const program_step *step = &program->steps.items[i];
        bool is_group = step->kind == STEP_GROUP;
        info.precision = precision_looser(info.precision, step_precision(program, step));
        info.groups += is_group;
        info.grouped_nodes += is_group ? step->node_count : 0;
        info.cached_groups += is_group && step->group.from_cache;
        info.host_nodes += step->kind == STEP_HOST ? step->node_count : 0;
    }
    for (int32_t i = 0; i < program->buffer_bytes.count; i++) {
        info.working_bytes += program->buffer_bytes.items[i];
    }
    return info;
}

tn_status tn_program_describe(const tn_program *program, tn_program_info *info)
{
    if (!program) {
        return null_handle(__func__);
    }
    tn_program_info ours = program_info(program);
    return sized_write(__func__, info, &ours, sizeof ours);
}
