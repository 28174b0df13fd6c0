/* The way forward: an op on a twin runs on the plain device, and is recorded if it is tracked. */
#include "autodiff/custom_gradient.h"
#include "autodiff/rules/table.h"
#include "base/types/dtype.h"
#include "layers.h"
#include "ops/compose/compose.h"
#include "ops/compose/limited/half_weights.h"
#include "ops/infer.h"
#include "ops/run/dispatch.h"

#include <stdlib.h>
#include <tenon/autodiff.h>

static bool is_float(const tn_tensor *tensor)
{
    return dtype_table[tensor->view.dtype].kind == TN_KIND_FLOAT;
}

static tn_status keep_args(node *self, const op_request *request)
{
    if (!request->custom && !request_attributes(request)[0]) {
        return TN_OK;
    }
    self->args = malloc(sizeof *self->args);
    if (!self->args) {
        return fail(TN_ERR_OUT_OF_MEMORY, "no host memory is left to record the op");
    }
    *self->args = *request->args;
    return TN_OK;
}

/* Saves only what the gradients of the tracked operands need, so the rest may change or go. */
static tn_status fill_node(node *self, const op_request *request)
{
    const gradient_rule *rule = gradient_rule_for(request->op);
    int32_t shift = request->side == TN_SIDE_LEFT;
    unsigned needs = 0;
    self->side = request->side;
    self->custom = request->custom;
    self->output_count = request_output_count(request);
    for (int32_t i = 0; i < request->input_count; i++) {
        const tn_tensor *input = request->inputs[i];
        if (input != &no_tensor) {
            node_connect(self, i + shift, input);
        }
        if (rule && input->history) {
            needs |= rule->needs[i + shift < RULE_OPERANDS ? i + shift : 0];
        }
    }
    for (int32_t i = 0; i < request->input_count && i < TN_MAX_CUSTOM_INPUTS; i++) {
        if (needs & OPERAND(i + shift) && optional_view(request, i)) {
            TRY(value_save(&self->edges[i + shift].saved, request->inputs[i]));
        }
    }
    for (int32_t i = 0; i < self->output_count; i++) {
        if (needs & OUTPUT(i)) {
            TRY(value_save(&self->outputs[i], request->outputs[i]));
        }
    }
    return keep_args(self, request);
}

static tn_status record(const op_request *request)
{
    node *self = node_new(request->op, request->input_count + (request->side != TN_SIDE_NONE));
    tn_status status = self ? fill_node(self, request) : failed();
    for (int32_t i = 0; self && status == TN_OK && i < self->output_count; i++) {
        if (is_float(request->outputs[i])) {
            node_track(self, i, request->outputs[i]);
        }
    }
    node_release(self);
    return status;
}

/* The op gets copies of the handles, which own nothing and so cost no reference. */
static tn_status run_plain(op_request *request, tn_tensor *handles, const tn_tensor **inputs)
{
    const tn_tensor *const *given = request->inputs;
    tn_device *twin = request->device;
    for (int32_t i = 0; i < request->input_count; i++) {
        handles[i] = *given[i];
        handles[i].device = twin->plain;
        handles[i].history = NULL;
        inputs[i] = given[i] == &no_tensor ? given[i] : &handles[i];
    }
    request->inputs = inputs;
    request->device = twin->plain;
    tn_status status = op_continue(request);
    request->inputs = given;
    request->device = twin;
    return status;
}

static tn_status run(op_request *request)
{
    size_t count = (size_t)request->input_count;
    if (count <= TN_MAX_CUSTOM_INPUTS) {
        tn_tensor handles[TN_MAX_CUSTOM_INPUTS];
        const tn_tensor *inputs[TN_MAX_CUSTOM_INPUTS];
        return run_plain(request, handles, inputs);
    }
    tn_tensor *handles = calloc(count, sizeof(tn_tensor) + sizeof(tn_tensor *));
    tn_status status = handles
                           ? run_plain(request, handles, (const tn_tensor **)(handles + count))
                           : fail(TN_ERR_OUT_OF_MEMORY, "no host memory is left for the inputs");
    free(handles);
    return status;
}

static bool takes_gradient_from_parts(const op_request *request)
{
    return request->custom ? custom_op_formula(request->custom) && !custom_has_gradient(request)
                           : op_has(request->op, OP_COMPOSITE) && !gradient_rule_for(request->op);
}

tn_status autodiff_apply(op_request *request)
{
    bool tracked = false;
    for (int32_t i = 0; i < request->input_count; i++) {
        tracked |= request->inputs[i]->history != NULL;
    }
    if (tracked && op_has(request->op, OP_WRITES)) {
        return request->inputs[0]->history
                   ? fail(TN_ERR_READ_ONLY,
                          "the destination is tracked for gradients; write to its "
                          "storage on the plain device instead")
                   : fail(TN_ERR_INVALID_ARGUMENT,
                          "the source is tracked, and its gradient would be lost; use tn_detach");
    }
    if (tracked && request->destinations) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "an input is tracked, and its gradient would be lost in a tensor of the "
                    "caller's; use tn_op_run, or tn_detach");
    }
    if (tracked && request->input_count > 1 &&
        op_has_half_weights(request->op, input_view(request, 0)->dtype,
                            input_view(request, 1)->dtype)) {
        TRY(op_infer(request));
        return half_weights_widen(request); /* the casts carry the gradients back */
    }
    if (tracked && takes_gradient_from_parts(request)) {
        return op_expand(request); /* each of its parts comes back here, and is recorded */
    }
    TRY(run(request));
    bool floats = false;
    for (int32_t i = 0; i < request_output_count(request); i++) {
        request->outputs[i]->device = request->device;
        floats |= is_float(request->outputs[i]);
    }
    return tracked && floats ? record(request) : TN_OK;
}
