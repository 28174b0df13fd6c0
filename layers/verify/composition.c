#include "verify/composition.h"
#include "base/shape.h"
#include "ops/api/call.h"
#include "ops/api/custom_routes.h"
#include "ops/formula/evaluate.h"
#include "ops/run/dispatch.h"
#include "tensor/scope.h"
#include "verify/compare.h"

#include <tenon/tenon.h>
#include <tenon/tolerance.h>

static tn_status run_part(op_request *part, void *noise)
{
    if (part->custom) {
        return composition_run(part, noise, part->outputs);
    }
    TRY(op_apply(part));
    tn_attrs attrs;
    const tn_comparison call = comparison_of(part, &attrs);
    for (int32_t i = 0; i < request_output_count(part); i++) {
        part->outputs[i] = tn_perturb(noise, &call, part->outputs[i]);
        TRY(part->outputs[i] ? TN_OK : failed());
    }
    return TN_OK;
}

tn_status composition_run(const op_request *request, tn_noise *noise, tn_tensor **outputs)
{
    return formula_evaluate(custom_op_formula(request->custom), request, run_part, noise, outputs);
}

typedef struct trial {
    const op_request *reference;
    tn_tensor *const *got;
} trial;

static tn_status read_result(const tn_tensor *expected, const tn_tensor *got, tn_host_buffer **to)
{
    if (tn_tensor_dtype(got) != tn_tensor_dtype(expected) ||
        !shape_equal(got->view.rank, got->view.dims, expected->view.rank, expected->view.dims)) {
        return fail(TN_ERR_SHAPE, "an output is %s %s, but the composition gives %s %s",
                    tn_dtype_name(tn_tensor_dtype(got)), SHAPE_TEXT(got->view),
                    tn_dtype_name(tn_tensor_dtype(expected)), SHAPE_TEXT(expected->view));
    }
    *to = tn_to_host_buffer(expected);
    return *to ? TN_OK : failed();
}

static tn_status run_trial(void *context, tn_noise *noise, tn_host_buffer **results)
{
    const trial *self = context;
    tn_tensor *outputs[TN_MAX_OUTPUTS];
    scope temporaries;
    scope_enter(&temporaries);
    tn_status status = composition_run(self->reference, noise, outputs);
    for (int32_t i = 0; i < request_output_count(self->reference) && status == TN_OK; i++) {
        status = read_result(outputs[i], self->got[i], &results[i]);
    }
    scope_leave(&temporaries, NULL);
    return status;
}

static tn_status compare(const op_request *request, const op_request *reference,
                         tn_host_buffer **buffers, int32_t *output, tn_difference *found)
{
    trial self = {reference, request->outputs};
    tn_host_view got[TN_MAX_OUTPUTS];
    tn_chain chain = {.size = sizeof chain, .got = got, .run = run_trial, .context = &self};
    for (; chain.result_count < request_output_count(request); chain.result_count++) {
        buffers[chain.result_count] = tn_to_host_buffer(request->outputs[chain.result_count]);
        TRY(buffers[chain.result_count] ? TN_OK : failed());
        got[chain.result_count] = tn_host_buffer_view(buffers[chain.result_count]);
    }
    custom_route(request->inputs[0]->device->plain, request->custom, input_dtype(request, 0),
                 &chain.precision);
    return tn_compare_chain(&chain, output, found);
}

tn_status composition_compare(const op_request *request, const op_request *reference,
                              int32_t *output, tn_difference *found)
{
    tn_host_buffer *buffers[TN_MAX_OUTPUTS] = {0};
    tn_status status = compare(request, reference, buffers, output, found);
    for (int32_t i = 0; i < TN_MAX_OUTPUTS; i++) {
        tn_host_buffer_release(buffers[i]);
    }
    return status;
}

static tn_status compare_on(tn_device *device, const op_request *request, int32_t *output,
                            tn_difference *found)
{
    const tn_tensor *inputs[TN_MAX_CUSTOM_INPUTS];
    for (int32_t i = 0; i < request->input_count; i++) {
        inputs[i] = tn_to_device(request->inputs[i], device);
        TRY(inputs[i] ? TN_OK : failed());
    }
    op_request reference;
    request_init_like(&reference, request, inputs);
    reference.device = device;
    return composition_compare(request, &reference, output, found);
}

tn_status tn_compare_composition(const tn_op_call *call, tn_tensor *const *got, int32_t count,
                                 tn_device *reference, int32_t *output, tn_difference *found)
{
    parsed_call ours;
    op_request *request = &ours.request;
    TRY(reference ? call_parse(call, (const void *)got, count, __func__, &ours)
                  : null_handle(__func__));
    if (!request->custom || !custom_op_formula(request->custom)) {
        return fail(TN_ERR_UNSUPPORTED_OP, "%s: expected a custom op with a composition, got %s",
                    __func__, request_label(request).text);
    }
    for (int32_t i = 0; i < request_output_count(request); i++) {
        request->outputs[i] = got[i];
        TRY(tensor_given(got[i], __func__) ? TN_OK : failed());
    }
    request->device = reference;
    scope temporaries;
    scope_enter(&temporaries);
    tn_status status = compare_on(reference, request, output, found);
    scope_leave(&temporaries, NULL);
    return named_status(status, __func__);
}
