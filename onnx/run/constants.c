/* While this runs, a value's mark counts its readers that are still to come. So a weight is loaded
 * for its first reader, and what only folded nodes read is freed after the last. */
#include "run/constants.h"
#include "run/interpret.h"

#include <stdlib.h>

typedef struct folder {
    pass walk;
    bool *is_kept; /* for each value: a run reads it */
} folder;

static void count_readers(const tn_onnx_model *model, value_list values)
{
    for (int32_t i = 0; i < values.count; i++) {
        if (values.ids[i] != NO_VALUE) {
            model_value(model, values.ids[i])->mark++;
        }
    }
}

static void count_graph(const tn_onnx_model *model, const linked_graph *graph)
{
    for (int32_t n = 0; n < graph->node_count; n++) {
        count_readers(model, graph->nodes[n]->inputs);
        for (int i = 0; i < MAX_SUBGRAPHS; i++) {
            if (graph->nodes[n]->subgraphs[i]) {
                count_graph(model, graph->nodes[n]->subgraphs[i]);
            }
        }
    }
    count_readers(model, graph->outputs);
}

static bool is_small(const proto_tensor *tensor)
{
    tn_shape shape = tn_shape_make(tensor->rank, tensor->dims);
    return dims_product(shape, 0, shape.rank) <= SMALL_COUNT;
}

static tn_status load(tn_onnx_model *model, int32_t id, bool for_host)
{
    const linked_value *declared = model_value(model, id);
    const proto_tensor *tensor = declared->initializer;
    value *held = &model->constants[id];
    if (!tensor || held->form != VALUE_NONE) {
        return TN_OK;
    }
    for_host |= is_small(tensor);
    tn_tensor *loaded = tn_keep(load_tensor(tensor, for_host ? model->host : model->device));
    if (!loaded) {
        blame("initializer", tensor->name);
        return failed();
    }
    *held = (value){VALUE_TENSOR, tensor->type, .is_constant = !declared->is_input};
    *(for_host ? &held->on_host : &held->on_device) = loaded;
    return TN_OK;
}

/* A small constant of a dtype that the device lacks may be needed on the host alone. */
static tn_status settle(tn_onnx_model *model, int32_t id)
{
    value *held = &model->constants[id];
    bool stays = tn_tensor_count(held->on_host) <= SMALL_COUNT;
    if (!held->on_device) {
        held->on_device = tn_keep(tn_to_device(held->on_host, model->device));
    }
    if (!held->on_device && !(stays && tn_last_status() == TN_ERR_UNSUPPORTED_DTYPE)) {
        blame("constant", model_value(model, id)->name);
        return failed();
    }
    if (!stays) {
        tn_release(held->on_host);
        held->on_host = NULL;
    }
    return TN_OK;
}

static tn_status finish(folder *state, int32_t id)
{
    tn_onnx_model *model = state->walk.model;
    if (model_value(model, id)->mark > 0 || model->constants[id].form == VALUE_NONE) {
        return TN_OK;
    }
    if (state->is_kept[id]) {
        return settle(model, id);
    }
    value_clear(&model->constants[id]);
    return TN_OK;
}

static tn_status pass_readers(folder *state, value_list values, bool in_runs)
{
    for (int32_t i = 0; i < values.count; i++) {
        int32_t id = values.ids[i];
        if (id != NO_VALUE) {
            TRY(load(state->walk.model, id, false));
            state->is_kept[id] |= in_runs;
            model_value(state->walk.model, id)->mark--;
            TRY(finish(state, id));
        }
    }
    return TN_OK;
}

static bool can_fold(const tn_onnx_model *model, const linked_node *node)
{
    uint32_t traits = node->mapping->traits;
    bool can = traits & MAPS_ALWAYS_FOLDED || !(traits & (MAPS_RANDOM | MAPS_CONTAINERS));
    for (int32_t i = 0; can && i < node->inputs.count; i++) {
        int32_t id = node->inputs.ids[i];
        can = id == NO_VALUE || model->constants[id].is_constant ||
              (model_value(model, id)->initializer && !model_value(model, id)->is_input);
    }
    return can;
}

/* A node that fails is left for the runs, which may never reach it. */
static tn_status fold(folder *state, linked_node *node)
{
    tn_onnx_model *model = state->walk.model;
    for (int32_t i = 0; i < node->inputs.count; i++) {
        TRY(node->inputs.ids[i] == NO_VALUE ? TN_OK : load(model, node->inputs.ids[i], true));
    }
    node->folded = run_node(&state->walk, node) == TN_OK;
    for (int32_t i = 0; i < node->outputs.count; i++) {
        int32_t id = node->outputs.ids[i];
        if (id == NO_VALUE) {
            continue;
        }
        if (node->folded) {
            model->constants[id] = state->walk.values[id];
            model->constants[id].is_constant = true;
            model->constants[id].is_fresh = false;
            state->walk.values[id] = (value){0};
            TRY(finish(state, id));
        }
        value_clear(&state->walk.values[id]);
    }
    return TN_OK;
}

static tn_status fold_graph(folder *state, const linked_graph *graph)
{
    for (int32_t n = 0; n < graph->node_count; n++) {
        linked_node *node = graph->nodes[n];
        TRY(can_fold(state->walk.model, node) ? fold(state, node) : TN_OK);
        TRY(pass_readers(state, node->inputs, !node->folded));
        for (int i = 0; i < MAX_SUBGRAPHS; i++) {
            if (node->subgraphs[i]) {
                TRY(fold_graph(state, node->subgraphs[i]));
            }
        }
    }
    return pass_readers(state, graph->outputs, true);
}

tn_status load_constants(tn_onnx_model *model)
{
    for (size_t id = 0; id < model->values.count; id++) {
        model_value(model, (int32_t)id)->mark = 0;
    }
    count_graph(model, &model->main);
    model->constants = calloc(model->values.count + 1, sizeof(value));
    folder state = {.is_kept = calloc(model->values.count + 1, sizeof(bool))};
    tn_status status = model->constants && state.is_kept
                           ? pass_begin(&state.walk, model, PASS_FOLDING)
                           : out_of_memory();
    state.walk.blamed = true;
    status = status == TN_OK ? fold_graph(&state, &model->main) : status;
    pass_end(&state.walk);
    free(state.is_kept);
    if (status == TN_OK) {
        tn_clear_error();
    }
    return status;
}

static void release_derived(const linked_graph *graph)
{
    for (int32_t n = 0; n < graph->node_count; n++) {
        for (int i = 0; i < MAX_DERIVED; i++) {
            tn_release(graph->nodes[n]->derived[i]);
        }
        for (int i = 0; i < MAX_SUBGRAPHS; i++) {
            if (graph->nodes[n]->subgraphs[i]) {
                release_derived(graph->nodes[n]->subgraphs[i]);
            }
        }
    }
}

void release_constants(tn_onnx_model *model)
{
    if (!model->constants) {
        return;
    }
    release_derived(&model->main);
    for (size_t id = 0; id < model->values.count; id++) {
        value_clear(&model->constants[id]);
    }
    free(model->constants);
}
