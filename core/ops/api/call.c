/* Ops by number, with typed attributes. */
#include "ops/api/call.h"
#include "base/platform/float_modes.h"
#include "base/sized.h"
#include "ops/api/create.h"
#include "ops/api/describe.h"
#include "ops/attributes.h"
#include "ops/infer.h"
#include "ops/run/dispatch.h"
#include "ops/run/inputs.h"
#include "ops/run/outputs.h"
#include "ops/run/rewriting/narrowing.h"
#include "runtime/loader/op_search.h"
#include "tensor/mismatch.h"
#include "tensor/overlap.h"

static const char *const expected_values[] = {
    [TN_ATTRIBUTE_BOOL] = "TN_TRUE or TN_FALSE",
    [TN_ATTRIBUTE_INT] = "an int scalar",
    [TN_ATTRIBUTE_UINT] = "an int scalar of 0 or more",
    [TN_ATTRIBUTE_FLOAT] = "a float or an int scalar",
    [TN_ATTRIBUTE_SCALAR] = "a scalar",
    [TN_ATTRIBUTE_DTYPE] = "a value from tn_attribute_dtype",
    [TN_ATTRIBUTE_SCHEME] = "a value from tn_attribute_scheme",
    [TN_ATTRIBUTE_LIST] = "a list of ints",
    [TN_ATTRIBUTE_PAIR] = "a list of one or two ints",
    [TN_ATTRIBUTE_SHAPE] = "a list of sizes",
};

tn_status call_check_counts(const op_request *request, int32_t capacity)
{
    tn_op_info info = op_describe(request);
    if (request->input_count < info.min_inputs || request->input_count > info.max_inputs) {
        return fail(TN_ERR_INVALID_ARGUMENT, "expected the inputs (%s), got %d", info.inputs,
                    request->input_count);
    }
    if (capacity < info.outputs) {
        return fail(TN_ERR_INVALID_ARGUMENT, "expected room for %d outputs, got %d", info.outputs,
                    capacity);
    }
    return TN_OK;
}

tn_status call_run(op_request *request, const tn_options *options, tn_tensor **outputs)
{
    TRY(request->input_count == 0 ? creation_settle(request, options) : TN_OK);
    TRY(op_apply(request));
    for (int32_t i = 0; i < request_output_count(request); i++) {
        outputs[i] = request->outputs[i];
    }
    return TN_OK;
}

static tn_status set_attributes(const op_request *request, const tn_op_call *call)
{
    uint32_t given = 0;
    for (int32_t i = 0; i < call->attribute_count; i++) {
        const tn_attribute *value = &call->attributes[i];
        const char *name = value->name ? value->name : "";
        const op_attribute *attribute = attribute_find(request, name, strlen(name), &given);
        if (!attribute) {
            return failed();
        }
        if (!attribute_set(attribute, value, request->args)) {
            return fail(TN_ERR_INVALID_ARGUMENT, "expected %s for %s",
                        expected_values[attribute->info.type], name);
        }
    }
    return attributes_complete(request, given);
}

static tn_status choose_op(const tn_op_call *call, op_request *request, const char *function)
{
    if (call->op == TN_OP_NONE && call->custom_op && call->side == TN_SIDE_NONE) {
        const tn_tensor *first = call->input_count > 0 ? call->inputs[0] : &no_tensor;
        request->custom = tensor_given(first, call->custom_op)
                              ? custom_op_for(first->device, call->custom_op)
                              : NULL;
        return request->custom ? TN_OK : failed();
    }
    if (!op_is_known(call->op)) {
        return fail(TN_ERR_UNSUPPORTED_OP, "%s: expected an op number from 1 to %d, got %d",
                    function, TN_OP_COUNT - 1, (int)call->op);
    }
    if (!op_has_form(call->op, call->side)) {
        return fail(TN_ERR_UNSUPPORTED_OP, "%s: %s has no form with a scalar on that side",
                    function, op_table[call->op].name);
    }
    request->op = call->op;
    request->side = call->side;
    return TN_OK;
}

tn_status call_parse(const tn_op_call *given, const void *outputs, int32_t capacity,
                     const char *function, parsed_call *out)
{
    tn_op_call *call = &out->call;
    *call = (tn_op_call){0};
    if (given) {
        sized_read(call, sizeof *call, given);
    }
    if (call->size == 0 || !outputs || (call->input_count > 0 && !call->inputs) ||
        (call->attribute_count > 0 && !call->attributes)) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "%s: expected a call with its size and each array that it counts, and room for "
                    "the outputs",
                    function);
    }
    op_request *request = &out->request;
    out->args = (op_args){0};
    request_init(request, TN_OP_NONE, call->inputs, call->input_count, &out->args);
    TRY(choose_op(call, request, function));
    if (inputs_carry_failure(request)) {
        return failed();
    }
    tn_status status = call_check_counts(request, capacity);
    status = status == TN_OK ? set_attributes(request, call) : status;
    return status == TN_OK ? TN_OK : named_status(status, request_label(request).text);
}

tn_status tn_op_run(const tn_op_call *call, tn_tensor **outputs, int32_t capacity)
{
    for (int32_t i = 0; outputs && i < capacity; i++) {
        outputs[i] = NULL;
    }
    parsed_call ours;
    TRY(call_parse(call, (const void *)outputs, capacity, __func__, &ours));
    return call_run(&ours.request, ours.call.options, outputs);
}

static tn_status check_destinations(op_request *request, int32_t count)
{
    tn_tensor *const *destinations = request->destinations;
    if (count != request_output_count(request)) {
        return fail(TN_ERR_INVALID_ARGUMENT, "expected %d outputs, got %d",
                    request_output_count(request), count);
    }
    TRY(inputs_check(request));
    for (int32_t i = 0; i < count; i++) {
        TRY(device_expect(request->device, destinations[i]->device));
        TRY(recorder_of(destinations[i]) ? TN_OK : tensor_check_real(destinations[i]));
        if (!tn_tensor_is_writable(destinations[i])) {
            return fail(TN_ERR_READ_ONLY,
                        "expected output %d to be writable, got a tensor that is read-only, "
                        "frozen, quantized or tracked, or that overlaps itself",
                        i + 1);
        }
        for (int32_t other = 0; other < i; other++) {
            if (tensors_may_overlap(destinations[i], destinations[other])) {
                return fail(TN_ERR_INVALID_ARGUMENT, "outputs %d and %d may overlap", other + 1,
                            i + 1);
            }
        }
    }
    return TN_OK;
}

/* What the call leaves out of an op without inputs comes from its output. */
static tn_status settle_like(op_request *request, const tn_options *given, const tn_tensor *output)
{
    tn_options options = {.size = sizeof options};
    if (given) {
        sized_read(&options, sizeof options, given);
    }
    options.device = options.device || options.device_given ? options.device : output->device;
    options.dtype = options.dtype || output->quantized ? options.dtype : tensor_shown_dtype(output);
    return creation_settle(request, &options);
}

tn_status tn_op_run_into(const tn_op_call *call, tn_tensor *const *outputs, int32_t count)
{
    parsed_call ours;
    op_request *request = &ours.request;
    TRY(call_parse(call, (const void *)outputs, count, __func__, &ours));
    for (int32_t i = 0; i < count; i++) {
        TRY(tensor_given(outputs[i], __func__) ? TN_OK : failed());
    }
    TRY(request->input_count == 0 ? settle_like(request, ours.call.options, outputs[0]) : TN_OK);
    request->destinations = outputs;
    tn_status status = check_destinations(request, count);
    TRY(status == TN_OK ? TN_OK : named_status(status, request_label(request).text));
    TRY(op_apply(request));
    outputs_release(request);
    return TN_OK;
}

static NOINLINE tn_status infer(op_request *request)
{
    TRY(inputs_check(request));
    outputs_clear(request);
    TRY(request_needs_narrowing(request) ? op_narrow(request, op_infer) : op_infer(request));
    return op_has(request->op, OP_VALUE_SHAPE)
               ? fail(TN_ERR_PHANTOM, "its shape depends on values, so only running it tells")
               : TN_OK;
}

tn_status tn_op_infer(const tn_op_call *call, tn_output_type *const *outputs, int32_t capacity)
{
    parsed_call ours;
    op_request *request = &ours.request;
    TRY(call_parse(call, (const void *)outputs, capacity, __func__, &ours));
    TRY(request->input_count == 0 ? creation_settle(request, ours.call.options) : TN_OK);
    float_modes callers = float_modes_enter();
    tn_status status = infer(request);
    float_modes_leave(callers);
    TRY(status == TN_OK ? TN_OK : named_status(status, request_label(request).text));
    for (int32_t i = 0; i < request_output_count(request); i++) {
        const tn_output_type *result = &request->results[i];
        tn_output_type type = {.dtype = result->dtype,
                               .shape = tn_shape_make(result->shape.rank, result->shape.dims)};
        TRY(sized_write(__func__, outputs[i], &type, sizeof type));
    }
    return TN_OK;
}
