#include "graph/ir/node_call.h"
#include "ops/run/dispatch.h"
#include "ops/run/frame.h"
#include "tensor/copy/copy.h"
#include "tensor/quantized.h"
#include "tensor/scope.h"

#include <stdlib.h>

tn_tensor *view_handle(const tn_view *view, storage *on, size_t start)
{
    tn_operand layout = *view->layout;
    layout.offset = view_offset(&layout, start);
    return tensor_adopt(on->device, storage_retain(on), &layout);
}

void node_outline(op_request *request, tn_device *device, const graph_node *node)
{
    request_init(request, node->op, NULL, 0, (op_args *)node->args);
    request->custom = node->custom;
    request->device = device;
    request->dtype = node->dtype;
    request->second_dtype =
        op_has(node->op, OP_MIXES | OP_HALF_WEIGHTS) ? node->views[1].layout->dtype : TN_DTYPE_NONE;
    request->results[0].dtype =
        node->op == TN_OP_QUANTIZE ? TN_QFLOAT : node_outputs(node)->layout->dtype;
}

static tn_tensor *join_parts(tn_device *device, const graph_node *node, const tn_view *parts,
                             handle_maker maker)
{
    tn_quantization format = {.scheme = node_attrs(node)->scheme,
                              .axis = parts[0].layout->rank - 1,
                              .block = node_attrs(node)->block,
                              .bits = (int32_t)node_attrs(node)->bits};
    tn_tensor *bytes = maker.make(maker.context, &parts[0]);
    tn_tensor *scales = bytes ? maker.make(maker.context, &parts[1]) : NULL;
    return quantized_join(device, bytes, scales, &format, node->row_length);
}

static tn_status add_inputs(node_call *call, const graph_node *node, handle_maker maker)
{
    op_request *request = &call->request;
    int32_t quantized_at = node->dtype == TN_QFLOAT ? node->op != TN_OP_DEQUANTIZE : -1;
    for (int32_t i = op_has(node->op, OP_WRITES) ? -1 : 0; i < node->input_count; i++) {
        const tn_view *view = i < 0 ? node_outputs(node) : &node->views[i];
        const tn_tensor *input = &no_tensor;
        if (view_is_scalar(view)) {
            request->side = i == 0 ? TN_SIDE_LEFT : TN_SIDE_RIGHT;
            request->args = &call->args;
            call->args.value = view_scalar(view);
            continue;
        }
        if (i >= 0 && i == quantized_at) {
            input = join_parts(request->device, node, view, maker);
            i++;
        } else if (view->layout) {
            input = maker.make(maker.context, view);
        }
        if (!input) {
            return failed();
        }
        call->inputs[request->input_count++] = input;
    }
    return TN_OK;
}

static bool is_fill(const graph_node *node)
{
    return node->op == TN_OP_ASSIGN && view_is_scalar(&node->views[0]);
}

tn_status node_call_open(node_call *call, tn_device *device, const graph_node *node,
                         handle_maker maker)
{
    scope_enter(&call->temporaries);
    call->inputs = (size_t)node->input_count < COUNT_OF(call->few_inputs)
                       ? call->few_inputs
                       : (const tn_tensor **)array_new((size_t)node->input_count, sizeof(void *));
    if (node->args) {
        call->args = *node->args; /* a shape rule writes to them */
    }
    op_request *request = &call->request;
    request_init(request, node->op, call->inputs, 0, node->args ? &call->args : NULL);
    request->custom = node->custom;
    request->device = device;
    request->as_held = true;
    if (is_fill(node)) {
        const tn_operand *to = node_outputs(node)->layout;
        call->args = (op_args){.shape = tn_shape_make(to->rank, to->dims),
                               .dtype = to->dtype,
                               .value = view_scalar(&node->views[0])};
        request->op = TN_OP_FULL;
        request->args = &call->args;
        return TN_OK;
    }
    return call->inputs ? add_inputs(call, node, maker) : failed();
}

void node_call_close(node_call *call)
{
    scope_leave(&call->temporaries, NULL);
    if (call->inputs != call->few_inputs) {
        free((void *)call->inputs);
    }
}

static tn_status run_call(op_request *request, const graph_node *node, handle_maker maker)
{
    tn_tensor *outputs[TN_MAX_OUTPUTS] = {0};
    bool has_destinations = !op_has(request->op, OP_WRITES) && !node->has_token;
    for (int32_t i = 0; i < node->output_count && has_destinations; i++) {
        outputs[i] = maker.make(maker.context, &node_outputs(node)[i]);
        TRY(outputs[i] ? TN_OK : failed());
    }
    bool quantizes = node->op == TN_OP_QUANTIZE;
    request->destinations = has_destinations && !quantizes ? outputs : NULL;
    TRY(named_status(op_in_frame(request, op_continue), request_label(request).text));
    if (quantizes) {
        const quantized *parts = quantized_of(request->outputs[0]);
        TRY(view_copy(request->device, &outputs[0]->view, &parts->bytes->view));
        TRY(view_copy(request->device, &outputs[1]->view, &parts->scales->view));
    }
    return TN_OK;
}

tn_status node_run_eagerly(tn_device *device, const graph_node *node, handle_maker maker)
{
    node_call call;
    tn_status status = node_call_open(&call, device, node, maker);
    status = status == TN_OK ? run_call(&call.request, node, maker) : status;
    node_call_close(&call);
    return status;
}
