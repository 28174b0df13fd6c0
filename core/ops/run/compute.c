#include "ops/run/compute.h"
#include "ops/compose/compose.h"
#include "ops/compose/custom.h"
#include "ops/effect.h"
#include "ops/infer.h"
#include "ops/run/copying/assign.h"
#include "ops/run/copying/create.h"
#include "ops/run/copying/index_assign.h"
#include "ops/run/copying/join.h"
#include "ops/run/custom.h"
#include "ops/run/empty.h"
#include "ops/run/fallback.h"
#include "ops/run/launch.h"
#include "ops/run/nonzero.h"
#include "ops/run/outputs.h"
#include "ops/run/rewriting/adapt.h"
#include "ops/run/rewriting/narrow_indices.h"
#include "ops/run/rewriting/padding_rows.h"
#include "ops/run/rewriting/quantized_inputs.h"
#include "ops/run/view.h"
#include "tensor/copy/copy.h"

/* A cast to the same dtype is a copy, except that saturating changes the infinities of f8e5m2. */
static bool cast_is_copy(const op_request *request)
{
    return request->dtype == request->args->dtype &&
           !(request->dtype == TN_F8E5M2 && request->args->attrs.saturate);
}

static tn_status cast_as_copy(op_request *request)
{
    TRY(outputs_make(request));
    return view_copy(request->device, &request->outputs[0]->view, input_view(request, 0));
}

static bool ints_are_narrow(const op_request *request)
{
    int32_t input = op_i64_input(request->op);
    return input >= 0 && input_view(request, input)->dtype != TN_I64;
}

/* For a request whose operands have elements. */
static tn_status run_by_any_route(op_request *request)
{
    tn_status status = launch_any_kernel(request);
    if (status == TN_DECLINED && op_table[request->op].family == TN_FAMILY_LOSS) {
        status = loss_without_padding_rows(request);
    }
    if (status == TN_DECLINED && op_table[request->op].family == TN_FAMILY_INDEX_ASSIGN) {
        status = index_assign_by_slices(request);
    }
    status = status == TN_DECLINED ? op_compose(request) : status;
    return status == TN_DECLINED ? op_fall_back(request) : status;
}

static tn_status write_from_copies(op_request *request)
{
    return index_assign_from_copies(request, run_by_any_route);
}

/* What a family does before its kernels, or for want of any. */
static const struct {
    tn_status (*run)(op_request *request);      /* it may give TN_DECLINED */
    bool (*only_if)(const op_request *request); /* optional */
} own_steps[OP_FAMILY_COUNT] = {
    [TN_FAMILY_NONE] = {custom_run, NULL},
    [TN_FAMILY_CAST] = {cast_as_copy, cast_is_copy},
    [TN_FAMILY_INDEX_ASSIGN] = {write_from_copies, index_assign_overlaps},
    [TN_FAMILY_NONZERO] = {nonzero_run, NULL},
    [TN_FAMILY_COPY] = {copy_run, NULL},
    [TN_FAMILY_JOIN] = {join_run, NULL},
    [TN_FAMILY_CREATE] = {create_run, NULL},
};

static bool family_has_step(const op_request *request)
{
    tn_op_family family = op_table[request->op].family;
    return own_steps[family].run &&
           (!own_steps[family].only_if || own_steps[family].only_if(request));
}

bool op_needs_own_step(const op_request *request)
{
    return ints_are_narrow(request) || family_has_step(request);
}

static tn_status run_own_step(op_request *request)
{
    tn_status status = ints_are_narrow(request) ? indices_widen_and_run(request) : TN_DECLINED;
    return status == TN_DECLINED && family_has_step(request)
               ? own_steps[op_table[request->op].family].run(request)
               : status;
}

/* A write to a phantom does nothing, and a real tensor cannot be given a phantom's values. */
static tn_status write_on_phantoms(op_request *request)
{
    for (int32_t i = 1; i < request->input_count && !request->inputs[0]->phantom; i++) {
        TRY(tensor_check_readable(request->inputs[i]));
    }
    return output_give(request, tensor_alias(request->inputs[0]));
}

static tn_status on_phantoms(op_request *request)
{
    if (op_has(request->op, OP_WRITES)) {
        return write_on_phantoms(request);
    }
    TRY(op_has(request->op, OP_VALUE_SHAPE) ? tensor_check_real(request->inputs[0]) : TN_OK);
    return outputs_make_phantoms(request);
}

static tn_status make_outputs(op_request *request)
{
    tn_op_family family = op_table[request->op].family;
    if (op_has_effect(request->custom)) {
        return request->custom->effect->perform(request);
    }
    if (request_has_quantized(request) && !custom_must_compose(request)) {
        if (!quantized_suits_kernel(request)) {
            return quantized_rewrite(request);
        }
        request->dtype = TN_QFLOAT;
    }
    if (family == TN_FAMILY_VIEW) {
        return output_give(request, view_make(request->op, request->inputs[0], request->args));
    }
    TRY(outputs_check_storage(request));
    if (request_has_phantom(request)) {
        return on_phantoms(request);
    }
    if (family_of(request->op)->plan && request_is_empty(request)) {
        return empty_run(request);
    }
    tn_status status = op_adapt(request);
    status = status == TN_DECLINED ? run_own_step(request) : status;
    if (status != TN_DECLINED) {
        return status;
    }
    outputs_release(request);
    return run_by_any_route(request);
}

tn_status op_compute(op_request *request)
{
    TRY(op_infer(request));
    recorder *graph = request_recorder(request);
    if (UNLIKELY(graph)) {
        return graph->record(graph, request);
    }
    if (!request->destinations) {
        return make_outputs(request);
    }
    TRY(destinations_check(request));
    tn_status status = make_outputs(request);
    bool refused = status == TN_ERR_UNSUPPORTED_OP || status == TN_ERR_UNSUPPORTED_DTYPE;
    for (int32_t i = 0; i < request_output_count(request) && !refused; i++) {
        storage_count_write(request->destinations[i]->storage);
    }
    TRY(status);
    return destinations_fill(request);
}
