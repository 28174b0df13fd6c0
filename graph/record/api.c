/* The public functions that begin, declare and end a recording. */
#include "base/shape.h"
#include "base/types/dtype.h"
#include "graph/record/copies.h"
#include "graph/record/handles.h"
#include "graph/record/recorder.h"
#include "runtime/memory/declarations.h"
#include "tensor/mismatch.h"
#include "tensor/quantized.h"

tn_graph *tn_graph_new(tn_device *device)
{
    if (!device) {
        return null_handle_null(__func__);
    }
    tn_graph *graph = recording_graph_new(device);
    if (graph) {
        graph->most_ops = TN_MAX_GRAPH_NODES;
    }
    return named_result(graph, __func__);
}

void tn_graph_release(tn_graph *graph)
{
    graph_release(graph);
}

bool tn_tensor_is_traced(const tn_tensor *tensor)
{
    return tensor_given(tensor, __func__) && recorder_of(tensor);
}

static tn_status check_room(const tn_graph *graph, int32_t count, const char *what)
{
    TRY(graph_check_open(graph));
    return count < TN_MAX_GRAPH_NODES
               ? TN_OK
               : fail(TN_ERR_INVALID_ARGUMENT, "a graph has at most %d %s; join them into fewer",
                      TN_MAX_GRAPH_NODES, what);
}

/* After a failed declaration. A run has no place for an input that is not listed, and a state would
 * overlap the one that is declared in its place. */
static void forget_values_from(tn_graph *graph, int32_t first)
{
    for (int32_t i = first; i < graph->values.count; i++) {
        graph_value *value = &graph->values.items[i];
        tn_release(value->tensor);
        *value = (graph_value){.kind = VALUE_TEMPORARY, .layout = value->layout};
    }
}

static tn_status add_input(tn_graph *graph, const tn_shape *shape, tn_dtype dtype, tn_view *view)
{
    int64_t count = 0;
    TRY(check_room(graph, graph->inputs.count, "inputs"));
    TRY(shape_check(shape->rank, shape->dims, &count));
    if (dtype == TN_QFLOAT) {
        return fail(TN_ERR_UNSUPPORTED_DTYPE,
                    "an input cannot be qfloat; declare its values and its scales as two inputs, "
                    "and join them with tn_from_quantized");
    }
    TRY(device_check_storage(graph->device, dtype));
    if (tn_dtype_bytes(dtype, count) == SIZE_MAX) {
        return fail(TN_ERR_SHAPE, "shape %s of %s takes more bytes than 64 bits can count",
                    SHAPE_TEXT(*shape), tn_dtype_name(dtype));
    }
    int32_t value = graph_add_value(graph, VALUE_INPUT, dtype, shape->rank, shape->dims);
    TRY(value == TN_NO_VALUE ? failed() : TN_OK);
    *view = graph_whole_view(graph, value);
    return TN_OK;
}

tn_tensor *tn_graph_input(tn_graph *graph, tn_shape shape, tn_dtype dtype)
{
    if (!graph || shape_is_failure(shape.rank, shape.dims)) {
        return null_handle_null(__func__);
    }
    tn_view view;
    int32_t first = graph->values.count;
    tn_tensor *input =
        add_input(graph, &shape, device_narrowed(graph->device, dtype), &view) == TN_OK
            ? tensor_showing(traced_new(graph, graph->given_device, &view, true), dtype)
            : NULL;
    if (input && LIST_PUSH(graph->inputs, view.value) != TN_OK) {
        tn_release(input);
        input = NULL;
    }
    if (input) {
        graph->values.items[view.value].narrowed = input->narrowed;
    } else {
        forget_values_from(graph, first);
    }
    return named_result(input, __func__);
}

/* A tensor may be on the graph's device or on a twin of it. */
static tn_status check_operand(const tn_graph *graph, const tn_tensor *tensor)
{
    TRY(graph_check_open(graph));
    TRY(device_expect(graph->device, tensor->device->plain));
    return storage_check_undeclared(tensor->storage);
}

static tn_status declare(tn_graph *graph, const tn_tensor *tensor)
{
    declaration *declared = declaration_begin(tensor->storage);
    tn_status status = declared ? LIST_PUSH(graph->declarations, declared) : failed();
    if (declared && status != TN_OK) {
        declaration_end(declared);
    }
    return status;
}

static tn_status check_state(const tn_graph *graph, const tn_tensor *tensor)
{
    TRY(check_room(graph, graph->state_count, "states"));
    TRY(device_expect(graph->device, tensor->device->plain));
    if (recorder_of(tensor)) {
        return fail(TN_ERR_PHANTOM,
                    "expected a tensor with values, got one that is traced already");
    }
    if (tensor->history) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "the tensor is tracked for gradients; declare it untracked, and call "
                    "tn_require_grad on the traced handle");
    }
    return tensor_check_real(tensor);
}

tn_tensor *tn_graph_state(tn_graph *graph, tn_tensor *tensor)
{
    if (!tensor_given(tensor, __func__) || !graph) {
        return null_handle_null(__func__);
    }
    if (named_status(check_state(graph, tensor), __func__) != TN_OK) {
        return NULL;
    }
    int32_t first = graph->values.count;
    tn_tensor *state = traced_lift(graph, tensor, VALUE_STATE);
    const quantized *parts = quantized_of(tensor);
    if (state &&
        (declare(graph, tensor) != TN_OK || (parts && declare(graph, parts->scales) != TN_OK))) {
        tn_release(state);
        state = NULL;
    }
    if (!state) {
        forget_values_from(graph, first);
    }
    graph->state_count += state != NULL;
    return named_result(state, __func__);
}

static tn_status check_local(const tn_graph *graph, const tn_tensor *initial)
{
    TRY(check_operand(graph, initial));
    if (initial->quantized) {
        return fail(TN_ERR_READ_ONLY, "a quantized tensor cannot be written to, and so cannot be a "
                                      "local; use tn_dequantize first");
    }
    if (initial->history) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "the tensor is tracked, and its gradient would be lost; use tn_detach");
    }
    return TN_OK;
}

tn_tensor *tn_graph_local(tn_graph *graph, const tn_tensor *initial)
{
    if (!tensor_given(initial, __func__) || !graph) {
        return null_handle_null(__func__);
    }
    recorder *own = &graph->recorder;
    return named_result(check_local(graph, initial) == TN_OK ? own->copy(own, initial) : NULL,
                        __func__);
}

/* Each output is a copy. A pass removes those that are not needed. It is a temporary until the
 * output is listed, since a run would have no place for an output that a failure left unlisted. */
static tn_status copy_out(tn_graph *graph, const tn_tensor *tensor, int32_t *value)
{
    tn_view view;
    TRY(traced_view(graph, tensor, &view));
    TRY(record_copy(graph, &view, VALUE_TEMPORARY, &view));
    *value = view.value;
    return TN_OK;
}

static tn_status add_output(tn_graph *graph, const tn_tensor *tensor)
{
    const quantized *parts = quantized_of(tensor);
    graph_output output = {.scales = TN_NO_VALUE, .narrowed = tensor->narrowed};
    TRY(check_room(graph, graph->outputs.count, "outputs"));
    TRY(check_operand(graph, tensor));
    TRY(copy_out(graph, parts ? parts->bytes : tensor, &output.value));
    if (parts) {
        TRY(copy_out(graph, parts->scales, &output.scales));
        output.format = parts->format;
        output.row_length = tensor->view.dims[parts->format.axis];
    }
    TRY(LIST_PUSH(graph->outputs, output));
    graph->values.items[output.value].kind = VALUE_OUTPUT;
    if (parts) {
        graph->values.items[output.scales].kind = VALUE_OUTPUT;
    }
    return TN_OK;
}

tn_status tn_graph_output(tn_graph *graph, const tn_tensor *tensor)
{
    if (!tensor_given(tensor, __func__) || !graph) {
        return null_handle(__func__);
    }
    return named_status(add_output(graph, tensor), __func__);
}
