#include "ops/run/rewriting/narrowing.h"
#include "base/thread.h"
#include "ops/infer.h"
#include "ops/run/dispatch.h"
#include "runtime/device/precision.h"
#include "tensor/narrowed.h"

static bool chooses_dtype(const op_request *request)
{
    return op_table[request->op].results[0] == RESULT_CHOSEN;
}

/* Whether a result in the device's half dtype stands for f32. */
static bool gives_f32(const op_request *request)
{
    if (chooses_dtype(request)) {
        return request->args->dtype == TN_F32;
    }
    bool has_plain_float = false;
    for (int32_t i = 0; i < request->input_count; i++) {
        if (request->inputs[i]->narrowed) {
            return true;
        }
        has_plain_float |= dtype_in(input_view(request, i)->dtype, TN_DTYPES_FLOAT);
    }
    return !has_plain_float && request_has_quantized(request);
}

/* The library's own steps make their temporaries in the dtype that they find in a view, so only a
 * program's call can mix f32 with the dtype that holds it by mistake. */
static tn_status check_unmixed(const op_request *request, tn_dtype half, tn_dtype result)
{
    const thread_state *thread = this_thread();
    const op_request *outer = thread->request == request ? request->parent : thread->request;
    tn_dtype first = TN_DTYPE_NONE;
    if (outer || thread->gradient_walks) {
        return TN_OK;
    }
    bool may_mix = request->input_count > 1 &&
                   op_has_half_weights(request->op, tensor_shown_dtype(request->inputs[0]),
                                       tensor_shown_dtype(request->inputs[1]));
    for (int32_t i = 0; i < request->input_count && !request->custom; i++) {
        if (input_view(request, i)->dtype == half && !(may_mix && (i == 1 || i == 2))) {
            tn_dtype shown = tensor_shown_dtype(request->inputs[i]);
            first = first ? first : shown;
            TRY(shown == first ? TN_OK : dtype_mismatch(first, shown));
        }
    }
    for (int32_t i = 0; request->destinations && i < request_output_count(request); i++) {
        const tn_tensor *destination = request->destinations[i];
        if (destination->view.dtype == half && tensor_shown_dtype(destination) != result) {
            return fail(TN_ERR_DTYPE_MISMATCH, "expected output %d to be %s, got %s", i + 1,
                        tn_dtype_name(result), tn_dtype_name(tensor_shown_dtype(destination)));
        }
    }
    return TN_OK;
}

/* `arange` is not cut to the range, but has the warning. */
static tn_status step_in_half(op_request *request, tn_status (*step)(op_request *request))
{
    op_args *args = request->args;
    bool fills = request->op == TN_OP_FULL || request->op == TN_OP_PAD;
    if (fills) {
        args->value = narrowed_value(request->device, args->value);
    } else if (request->op == TN_OP_ARANGE) {
        narrowed_value(request->device, args->start);
        narrowed_value(request->device, args->stop);
    }
    if (!chooses_dtype(request)) {
        return step(request);
    }
    args->dtype = request->device->hardware->f32_as;
    tn_status status = step(request);
    args->dtype = TN_F32;
    return status;
}

/* The host's own op may know no dtype but f32. */
static bool needs_true_f32(const op_request *request, tn_dtype half)
{
    const custom_op *op = request->custom;
    return op && !custom_op_formula(op) && op->backend != request->device->backend &&
           request->inputs[0]->narrowed &&
           (op->spec.dtypes & (TN_DTYPE_BIT(TN_F32) | TN_DTYPE_BIT(half))) == TN_DTYPE_BIT(TN_F32);
}

/* Between the half dtype and true f32, which only the core keeps. */
static tn_tensor *cast_as_held(const tn_tensor *x, tn_dtype dtype)
{
    op_request cast;
    op_args args = {.dtype = dtype};
    request_init(&cast, TN_OP_CAST, &x, 1, &args);
    cast.as_held = true;
    return op_apply(&cast) == TN_OK ? cast.outputs[0] : NULL;
}

static tn_status run_in_true_f32(op_request *request)
{
    const tn_tensor *inputs[TN_MAX_CUSTOM_INPUTS];
    for (int32_t i = 0; i < request->input_count; i++) {
        inputs[i] = request->inputs[i];
        TRY(!inputs[i]->narrowed || (inputs[i] = cast_as_held(inputs[i], TN_F32)) ? TN_OK
                                                                                  : failed());
    }
    op_request wide;
    request_init_like(&wide, request, inputs);
    TRY(op_apply(&wide));
    for (int32_t i = 0; i < request_output_count(request); i++) {
        tn_output_type *type = &request->results[i];
        *type = wide.results[i];
        type->dtype = device_narrowed(request->device, type->dtype);
        request->outputs[i] = type->dtype == wide.results[i].dtype
                                  ? wide.outputs[i]
                                  : cast_as_held(wide.outputs[i], type->dtype);
        TRY(request->outputs[i] ? TN_OK : failed());
    }
    return TN_OK;
}

tn_status op_narrow(op_request *request, tn_status (*step)(op_request *request))
{
    tn_dtype half = request->device->hardware->f32_as;
    tn_dtype shown = gives_f32(request) ? TN_F32 : half;
    TRY(check_unmixed(request, half, shown));
    if (shown == TN_F32 && step != op_infer) {
        precision_count(request->device, TN_PRECISION_REDUCED);
    }
    if (step != op_infer && !request->destinations && needs_true_f32(request, half)) {
        step = run_in_true_f32;
    }
    request->as_held = true;
    tn_status status = shown == TN_F32 ? step_in_half(request, step) : step(request);
    request->as_held = false;
    if (shown == TN_F32 && (status == TN_ERR_DTYPE_MISMATCH || status == TN_ERR_KIND_MISMATCH)) {
        error_prefix("with f32 held as %s", tn_dtype_name(half));
    }
    TRY(status);
    for (int32_t i = 0; i < request_output_count(request); i++) {
        tn_dtype *result = &request->results[i].dtype;
        *result = *result == half ? shown : *result;
        tensor_showing(request->outputs[i], *result);
    }
    return TN_OK;
}
