#include "run/interpret.h"
#include "run/call.h"

#include <stdlib.h>

tn_status pass_begin(pass *walk, tn_onnx_model *model, pass_mode mode)
{
    *walk = (pass){.model = model, .mode = mode};
    walk->values = calloc(model->values.count + 1, sizeof(value));
    return walk->values ? TN_OK : out_of_memory();
}

void pass_end(pass *walk)
{
    for (size_t id = 0; walk->values && id < walk->model->values.count; id++) {
        if (walk->values[id].form != VALUE_NONE) {
            value_clear(&walk->values[id]);
        }
    }
    free(walk->values);
}

/* A node works on the host if it computes with shapes: its inputs are all there, and small. */
static tn_status place(node_call *call)
{
    const pass *walk = call->walk;
    const linked_node *node = call->node;
    uint32_t traits = node->mapping->traits;
    call->on_host = !(traits & (MAPS_RANDOM | MAPS_CONTAINERS));
    call->origins = call->on_host ? 0 : ORIGIN_COMPUTED;
    for (int32_t i = 0; i < node->inputs.count; i++) {
        if (node->inputs.ids[i] == NO_VALUE) {
            continue;
        }
        const value *given = pass_value(walk, node->inputs.ids[i]);
        if (given->form != VALUE_TENSOR) {
            TRY(traits & MAPS_CONTAINERS ? TN_OK : misfit("input %d: expected a tensor", i));
        } else if (!(traits & MAPS_SHAPE_ONLY) && !(i == 1 && traits & MAPS_TYPE_OF_SECOND)) {
            bool is_small = tn_tensor_count(value_handle(given)) <= SMALL_COUNT;
            call->on_host &= is_small && given->on_host && given->origins == 0;
            call->origins |= is_small ? given->origins : ORIGIN_COMPUTED;
        }
    }
    call->on_host |= walk->mode == PASS_FOLDING;
    return TN_OK;
}

static tn_status check_results(const pass *walk, const linked_node *node)
{
    for (int32_t i = 0; i < node->outputs.count; i++) {
        int32_t id = node->outputs.ids[i];
        if (id != NO_VALUE && walk->values[id].form == VALUE_NONE) {
            return misfit("it has no result %d", i);
        }
    }
    return TN_OK;
}

tn_status run_node(pass *walk, linked_node *node)
{
    node_call call = {.node = node, .walk = walk};
    tn_scope *scope = tn_scope_begin();
    tn_status status = scope ? place(&call) : failed();
    status = status == TN_OK ? node->mapping->run(&call) : status;
    status = status == TN_OK ? check_results(walk, node) : status;
    call_end(&call);
    if (scope) {
        tn_scope_end(scope);
    }
    if (status != TN_OK && !walk->blamed) {
        blame_node(node->proto);
        walk->blamed = true;
    }
    walk->nodes_run++;
    return status;
}

static void clear_values(pass *walk, value_list values)
{
    for (int32_t i = 0; i < values.count; i++) {
        if (values.ids[i] != NO_VALUE) {
            value_clear(&walk->values[values.ids[i]]);
        }
    }
}

static tn_status report_progress(pass *walk, const linked_graph *graph, int32_t done)
{
    const linked_graph *main = &walk->model->main;
    walk->done = graph == main ? done : walk->done;
    if (walk->options.progress(walk->options.context, walk->done, main->node_count)) {
        return TN_OK;
    }
    walk->blamed = true;
    return fail(TN_DECLINED, "the run was stopped by its progress function");
}

tn_status run_graph(pass *walk, const linked_graph *graph)
{
    for (int32_t i = 0; i <= graph->node_count; i++) {
        TRY(walk->options.progress ? report_progress(walk, graph, i) : TN_OK);
        if (i < graph->node_count && !graph->nodes[i]->folded) {
            TRY(run_node(walk, graph->nodes[i]));
            clear_values(walk, graph->nodes[i]->frees);
        }
    }
    return TN_OK;
}

void clear_graph(pass *walk, const linked_graph *graph)
{
    clear_values(walk, graph->inputs);
    for (int32_t i = 0; i < graph->outputs.count; i++) {
        int32_t id = graph->outputs.ids[i];
        if (id != NO_VALUE && model_value(walk->model, id)->depth == graph->depth) {
            value_clear(&walk->values[id]);
        }
    }
}

tn_tensor *model_output(pass *walk, int32_t index)
{
    int32_t id = walk->model->main.outputs.ids[index];
    const value *result = pass_value(walk, id);
    if (result->form != VALUE_TENSOR || onnx_type_is_narrow(result->type)) {
        (void)unsupported("output '%s' is no tensor of a dtype that Tenon has",
                          shown(model_value(walk->model, id)->name).text);
        return NULL;
    }
    return tn_to_device(value_handle(result), walk->model->device);
}

tn_status check_iterations(const tn_onnx_run_options *options, int64_t iterations)
{
    if (options->max_iterations > 0 && iterations > options->max_iterations) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "the model's loops ran past the bound of %" PRId64 " iterations",
                    options->max_iterations);
    }
    return TN_OK;
}
