#include "graph/record/nodes.h"
#include "base/layout.h"
#include "base/types/dtype.h"
#include "base/types/scalar.h"
#include "graph/record/copies.h"
#include "graph/record/handles.h"
#include "ops/families/join.h"
#include "ops/families/quantize.h"
#include "ops/run/compute.h"
#include "ops/run/empty.h"
#include "ops/run/outputs.h"
#include "ops/run/rewriting/padding_rows.h"
#include "tensor/copy/copy.h"
#include "tensor/quantized.h"

static const tn_tensor *quantized_input(const op_request *request)
{
    return request->dtype == TN_QFLOAT ? request->inputs[request->input_count > 1] : NULL;
}

static int64_t row_length(const tn_operand *view)
{
    return view->dims[view->rank - 1];
}

const op_args *node_args_for(const op_request *request, op_args *room)
{
    const tn_tensor *weight = quantized_input(request);
    bool has_own = request->custom || (!request->side && op_table[request->op].attributes[0]);
    if (!has_own && !weight) {
        return NULL;
    }
    *room = has_own ? *request->args : (op_args){0};
    if (weight) {
        room->attrs = quantized_attrs(weight);
    } else if (request->op == TN_OP_QUANTIZE) {
        tn_quantization format = quantize_format(request);
        room->attrs = format_attrs(&format, row_length(input_view(request, 0)));
    }
    /* Without an ignored class, more kernels and compositions serve the call. */
    if (op_table[request->op].family == TN_FAMILY_LOSS &&
        !loss_may_have_padding(room->attrs.ignore_index, input_view(request, 1)->dtype)) {
        room->attrs.ignore_index = TN_NO_SCALAR;
    }
    return room;
}

static tn_status scalar_view(tn_graph *self, const op_request *request, tn_view *view)
{
    uint64_t code = 0;
    tn_operand scalar;
    layout_init(&scalar, dtype_compute(request->dtype), 0, NULL);
    TRY(scalar_encode(request->args->value, scalar.dtype, &code));
    view_set_immediate(&scalar, &code);
    return graph_view(self, TN_NO_VALUE, &scalar, view);
}

/* One scale for all is repeated for each row. */
static tn_status part_views(tn_graph *self, const quantized *parts, tn_view *views)
{
    TRY(traced_view(self, parts->bytes, &views[0]));
    TRY(traced_view(self, parts->scales, &views[1]));
    if (parts->format.block != 0) {
        return TN_OK;
    }
    tn_operand scales = *views[1].layout;
    tn_shape rows = tn_tensor_shape(parts->bytes);
    rows.dims[rows.rank - 1] = scales.count;
    layout_broadcast(&scales, rows.rank, rows.dims);
    return graph_view(self, views[1].value, &scales, &views[1]);
}

static tn_status set_inputs(tn_graph *self, const op_request *request, graph_node *node)
{
    tn_view *view = node->views;
    if (request->side) {
        TRY(scalar_view(self, request, &view[request->side == TN_SIDE_RIGHT]));
        view += request->side == TN_SIDE_LEFT;
    }
    for (int32_t i = node->in_place; i < request->input_count; i++, view++) {
        const tn_tensor *input = request->inputs[i];
        if (input->quantized) {
            node->row_length = row_length(&input->view);
            TRY(part_views(self, quantized_of(input), view++));
        } else if (input != &no_tensor) {
            TRY(traced_view(self, input, view));
        }
    }
    return TN_OK;
}

static tn_tensor *new_output(tn_graph *self, const op_request *request, tn_dtype dtype,
                             const tn_shape *shape, tn_view *view)
{
    int32_t value = graph_add_value(self, VALUE_TEMPORARY, dtype, shape->rank, shape->dims);
    if (value == TN_NO_VALUE) {
        return NULL;
    }
    *view = graph_whole_view(self, value);
    return traced_new(self, request->device, view, false);
}

static tn_status set_quantized_output(tn_graph *self, op_request *request, tn_view *views)
{
    TRY(outputs_make_phantoms(request));
    const quantized *model = quantized_of(request->outputs[0]);
    const tn_tensor *parts[] = {model->bytes, model->scales};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        tn_shape shape = tn_tensor_shape(parts[i]);
        parts[i] = new_output(self, request, parts[i]->view.dtype, &shape, &views[i]);
    }
    return output_give(request, quantized_join(request->device, parts[0], parts[1], &model->format,
                                               row_length(input_view(request, 0))));
}

static tn_status set_destination(tn_graph *self, op_request *request, graph_node *node)
{
    tn_view *written = node_outputs(node);
    TRY(traced_view(self, request->inputs[0], written));
    for (int32_t i = 0; i < node->input_count; i++) {
        TRY(record_copy_if_overlapping(self, &node->views[i], written));
    }
    return output_give(request, tensor_alias(request->inputs[0]));
}

static tn_status set_outputs(tn_graph *self, op_request *request, graph_node *node)
{
    if (node->in_place) {
        return set_destination(self, request, node);
    }
    if (request->op == TN_OP_QUANTIZE) {
        return set_quantized_output(self, request, node_outputs(node));
    }
    for (int32_t i = 0; i < node->output_count; i++) {
        const tn_output_type *type = &request->results[i];
        request->outputs[i] =
            new_output(self, request, type->dtype, &type->shape, &node_outputs(node)[i]);
        TRY(request->outputs[i] ? TN_OK : failed());
    }
    return TN_OK;
}

/* A node that writes no element is left out, unless it has an effect. */
static tn_status append(tn_graph *self, graph_node *node)
{
    bool writes = false;
    for (int32_t i = 0; i < node->output_count; i++) {
        bool is_empty = node_outputs(node)[i].layout->count == 0;
        writes |= !is_empty;
        node->is_irregular |= is_empty;
    }
    if (!writes && op_has_effect(node->custom)) {
        int32_t token = graph_add_value(self, VALUE_TEMPORARY, TN_U8, 0, NULL);
        TRY(token == TN_NO_VALUE ? failed() : TN_OK);
        *node_outputs(node) = graph_whole_view(self, token);
        node->has_token = true;
    }
    return writes || node->has_token ? graph_append(self, node) : TN_OK;
}

tn_status record_node(tn_graph *self, op_request *request)
{
    op_args room;
    bool in_place = op_has(request->op, OP_WRITES);
    int32_t declared = request->custom ? request->input_count : op_table[request->op].max_inputs;
    graph_node *node =
        graph_new_node(self, request->op, node_args_for(request, &room),
                       declared - in_place + (request->dtype == TN_QFLOAT),
                       request_output_count(request) + (request->op == TN_OP_QUANTIZE));
    if (!node) {
        return failed();
    }
    node->dtype = request->dtype;
    node->custom = request->custom;
    node->in_place = in_place;
    node->is_irregular =
        request_is_empty(request) || (!request->custom && op_needs_own_step(request));
    TRY(set_inputs(self, request, node));
    TRY(set_outputs(self, request, node));
    return append(self, node);
}

tn_status record_join(tn_graph *self, op_request *request)
{
    int32_t count = 0;
    for (int32_t i = 0; i < request->input_count; i++) {
        count += input_view(request, i)->count > 0;
    }
    graph_node *node =
        graph_new_node(self, TN_OP_CONCAT, &(op_args){.axis = request->args->axis}, count, 1);
    if (!node) {
        return failed();
    }
    node->dtype = request->dtype;
    tn_view *view = node->views;
    for (int32_t i = 0; i < request->input_count; i++) {
        tn_view given;
        TRY(traced_view(self, request->inputs[i], &given));
        tn_operand part = join_part_view(request, i);
        part.offset = given.layout->offset;
        TRY(part.count ? graph_view(self, given.value, &part, view++) : TN_OK);
    }
    TRY(set_outputs(self, request, node));
    return append(self, node);
}
