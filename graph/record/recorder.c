#include "graph/record/recorder.h"
#include "base/layout.h"
#include "base/shape.h"
#include "graph/record/copies.h"
#include "graph/record/handles.h"
#include "graph/record/nodes.h"
#include "ops/compose/compose.h"
#include "ops/compose/custom.h"
#include "ops/compose/windows/axes.h"
#include "ops/plan.h"
#include "ops/run/compute.h"
#include "ops/run/dispatch.h"
#include "ops/run/empty.h"
#include "ops/run/outputs.h"
#include "ops/run/rewriting/adapt.h"
#include "ops/run/rewriting/narrow_indices.h"
#include "ops/run/rewriting/quantized_inputs.h"
#include "ops/run/route.h"
#include "ops/run/view.h"
#include "tensor/copy/copy.h"

#include <stdlib.h>
#include <tenon/ops.h>

/* Counts one more op against the graph's limit, and fails if it records no more. */
static tn_status graph_admit_op(tn_graph *self)
{
    TRY(graph_check_open(self));
    if (self->recorded_ops == self->most_ops) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "a graph records at most %d ops; record one turn of a loop, and run it again",
                    self->most_ops);
    }
    self->recorded_ops++;
    return TN_OK;
}

static tn_tensor *lift(recorder *base, const tn_tensor *tensor)
{
    return traced_lift((tn_graph *)base, tensor, VALUE_CONSTANT);
}

static tn_tensor *copy_uncounted(tn_graph *self, const tn_tensor *tensor)
{
    tn_view view;
    bool copied = traced_view(self, tensor, &view) == TN_OK &&
                  record_copy(self, &view, VALUE_TEMPORARY, &view) == TN_OK;
    return copied ? tensor_showing(traced_new(self, tensor->device, &view, false),
                                   tensor_shown_dtype(tensor))
                  : NULL;
}

static tn_tensor *copy(recorder *base, const tn_tensor *tensor)
{
    tn_graph *self = (tn_graph *)base;
    return graph_admit_op(self) == TN_OK ? copy_uncounted(self, tensor) : NULL;
}

static tn_tensor *local(recorder *base, tn_device *device, tn_dtype asked, const tn_shape *shape,
                        tn_scalar value)
{
    tn_graph *self = (tn_graph *)base;
    tn_dtype dtype = device_narrowed(device, asked);
    if (graph_admit_op(self) != TN_OK || device_check_storage(device, dtype) != TN_OK ||
        shape_check(shape->rank, shape->dims, &(int64_t){0}) != TN_OK) {
        return NULL;
    }
    int32_t number = graph_add_value(self, VALUE_TEMPORARY, dtype, shape->rank, shape->dims);
    if (number == TN_NO_VALUE) {
        return NULL;
    }
    tn_view view = graph_whole_view(self, number);
    return !value.type || record_fill(self, &view, value, false) == TN_OK
               ? tensor_showing(traced_new(self, device, &view, false), asked)
               : NULL;
}

static tn_status check_writable(const tn_tensor *destination)
{
    return recorder_of(destination)
               ? TN_OK
               : fail(TN_ERR_INVALID_ARGUMENT,
                      "a traced value cannot be written to a tensor that is not traced; declare "
                      "the destination with tn_graph_state to keep it between runs, or with "
                      "tn_graph_local for one run");
}

static tn_status write_through(tn_graph *self, const tn_tensor *destination,
                               const tn_tensor *source)
{
    tn_view to;
    tn_view from;
    TRY(traced_view(self, destination, &to));
    TRY(traced_view(self, source, &from));
    return record_assign(self, &to, from);
}

/* The write comes last, so that a call which fails has recorded none. */
static tn_status assign(tn_graph *self, op_request *request)
{
    tn_tensor *result = tensor_alias(request->inputs[0]);
    TRY(result ? TN_OK : failed());
    tn_status status = write_through(self, request->inputs[0], request->inputs[1]);
    return output_give(request, tensor_if_ok(result, status));
}

static tn_status pad(tn_graph *self, op_request *request)
{
    const tn_shape *shape = &request->results[0].shape;
    tn_view x;
    TRY(traced_view(self, request->inputs[0], &x));
    int32_t value =
        graph_add_value(self, VALUE_TEMPORARY, request->dtype, shape->rank, shape->dims);
    TRY(value == TN_NO_VALUE ? failed() : TN_OK);
    tn_view padded = graph_whole_view(self, value);
    TRY(record_pad(self, &padded, &x, request->args));
    return output_give(request, traced_new(self, request->device, &padded, false));
}

/* TN_DECLINED for an op that does more than move elements. */
static tn_status record_movement(tn_graph *self, op_request *request)
{
    const tn_tensor *x = request->inputs[0];
    switch (request->op) {
    case TN_OP_ASSIGN:
        return assign(self, request);
    case TN_OP_CONTIGUOUS:
        return output_give(request,
                           layout_is_dense(&x->view) ? tensor_alias(x) : copy_uncounted(self, x));
    case TN_OP_CAST:
        return op_needs_own_step(request) ? output_give(request, copy_uncounted(self, x))
                                          : TN_DECLINED;
    case TN_OP_PAD:
        return pad(self, request);
    case TN_OP_CONCAT:
    case TN_OP_STACK:
        return record_join(self, request);
    default:
        return TN_DECLINED;
    }
}

/* Runs a step on traced handles alone, so that none of its parts is computed at once. */
static tn_status on_lifted_inputs(tn_graph *self, op_request *request,
                                  tn_status (*step)(op_request *request))
{
    const tn_tensor *const *given = request->inputs;
    const tn_tensor **lifted =
        (const tn_tensor **)array_new((size_t)request->input_count, sizeof(tn_tensor *));
    tn_status status = lifted ? TN_OK : failed();
    for (int32_t i = 0; i < request->input_count && status == TN_OK; i++) {
        lifted[i] = given[i] == &no_tensor ? given[i] : lift(&self->recorder, given[i]);
        status = lifted[i] ? TN_OK : failed();
    }
    request->inputs = lifted;
    status = status == TN_OK ? step(request) : status;
    request->inputs = given;
    free((void *)lifted);
    return status;
}

/* Kernels take i64 indices. Those that no cast can widen are left to each run. */
static tn_status widen_indices(op_request *request)
{
    const tn_tensor *inputs[MAX_KERNEL_INPUTS];
    if (!indices_widen_by_cast(request)) {
        return TN_DECLINED;
    }
    for (int32_t i = 0; i < request->input_count; i++) {
        inputs[i] = i == op_i64_input(request->op) ? tn_cast(request->inputs[i], TN_I64)
                                                   : request->inputs[i];
    }
    op_args args;
    op_request wide = *request;
    wide.args = (op_args *)node_args_for(request, &args);
    TRY(op_run_on(&wide, inputs));
    outputs_take(request, &wide);
    return TN_OK;
}

/* Passes and plugins know the 2-D ops best, so a window is recorded as those wherever that costs no
 * more than its own kernel would. A line keeps its own kernel, since a reshaped result would hide
 * it from the passes that fold what follows into it. */
static bool records_as_2d(const op_request *request)
{
    tn_op_family family = op_table[request->op].family;
    if ((family != TN_FAMILY_CONV_ND && family != TN_FAMILY_POOL_ND) || request_is_empty(request)) {
        return false;
    }
    tn_op flat = request->op == TN_OP_CONV       ? TN_OP_CONV2D
                 : request->op == TN_OP_MAX_POOL ? TN_OP_MAX_POOL2D
                 : request->op == TN_OP_AVG_POOL ? TN_OP_AVG_POOL2D
                                                 : TN_OP_CONV2D_INPUT_GRADIENT;
    return device_has_kernel(request->device, flat, request->dtype) &&
           ((window_is_plain(request) && input_view(request, 0)->rank != 3) ||
            !device_has_kernel(request->device, request->op, request->dtype));
}

static tn_status record_computation(tn_graph *self, op_request *request)
{
    /* Its parts are recorded now, so that the passes see them. */
    if (custom_must_compose(request) &&
        !custom_op_is_offered(request->custom, request->device, request->dtype)) {
        return op_compose(request);
    }
    if (request_has_quantized(request)) {
        if (!quantized_suits_kernel(request)) {
            return on_lifted_inputs(self, request, quantized_rewrite);
        }
        request->dtype = TN_QFLOAT;
    }
    if (op_table[request->op].family == TN_FAMILY_VIEW) {
        return output_give(request, view_make(request->op, request->inputs[0], request->args));
    }
    TRY(outputs_check_storage(request));
    TRY(graph_admit_op(self));
    /* Only some of its results may be empty, and no node has such outputs. */
    if (request->op == TN_OP_ATTENTION_GRADIENT && request_is_empty(request)) {
        return on_lifted_inputs(self, request, empty_run);
    }
    tn_status status =
        records_as_2d(request) ? on_lifted_inputs(self, request, op_compose) : op_adapt(request);
    status = status == TN_DECLINED ? record_movement(self, request) : status;
    if (status == TN_DECLINED && !request->custom && op_needs_own_step(request)) {
        status = on_lifted_inputs(self, request, widen_indices);
    }
    return status == TN_DECLINED ? record_node(self, request) : status;
}

/* The results go to new tensors first, and are then assigned to the caller's. */
static tn_status record_into(tn_graph *self, op_request *request)
{
    tn_tensor *const *destinations = request->destinations;
    for (int32_t i = 0; i < request_output_count(request); i++) {
        TRY(check_writable(destinations[i]));
    }
    TRY(destinations_check_types(request));
    request->destinations = NULL;
    tn_status status = op_compute(request);
    request->destinations = destinations;
    TRY(status);
    for (int32_t i = 0; i < request_output_count(request); i++) {
        TRY(graph_admit_op(self));
        TRY(write_through(self, destinations[i], request->outputs[i]));
        storage_count_write(destinations[i]->storage);
    }
    return TN_OK;
}

static tn_status record(recorder *base, op_request *request)
{
    tn_graph *self = (tn_graph *)base;
    TRY(graph_check_open(self));
    if (op_has(request->op, OP_VALUE_SHAPE)) {
        return fail(TN_ERR_PHANTOM,
                    "its shape depends on values, and a graph's shapes are fixed; make its input "
                    "an output, and call it after a run");
    }
    if (request->destinations) {
        return record_into(self, request);
    }
    if (op_has(request->op, OP_WRITES)) {
        TRY(check_writable(request->inputs[0]));
        storage_count_write(request->inputs[0]->storage);
    }
    return record_computation(self, request);
}

tn_graph *recording_graph_new(tn_device *device)
{
    tn_graph *self = graph_new(device);
    if (self) {
        self->recorder.record = record;
        self->recorder.lift = lift;
        self->recorder.copy = copy;
        self->recorder.local = local;
    }
    return self;
}
