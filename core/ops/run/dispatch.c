#include "ops/run/dispatch.h"
#include "base/layer_table.h"
#include "base/platform/float_modes.h"
#include "base/thread.h"
#include "ops/families/elementwise.h"
#include "ops/infer.h"
#include "ops/run/compute.h"
#include "ops/run/empty.h"
#include "ops/run/frame.h"
#include "ops/run/in_order.h"
#include "ops/run/inputs.h"
#include "ops/run/launch.h"
#include "ops/run/outputs.h"
#include "ops/run/rewriting/narrowing.h"
#include "ops/run/view.h"

/* An inner op that only carries on its parent's work does not repeat the parent's name. */
static COLD tn_status name_failure(const op_request *request, tn_status status)
{
    return request_carries_on(request, this_thread()->request)
               ? status
               : named_status(status, request_label(request).text);
}

tn_status op_continue(op_request *request)
{
    unsigned flags = device_flags(request->device);
    if (UNLIKELY(flags & DEVICE_ADAPTS) && request_needs_narrowing(request)) {
        return op_narrow(request, op_continue);
    }
    while (UNLIKELY(flags) && op_layers[request->layers_passed].apply) {
        int32_t layer = request->layers_passed++;
        if (flags & layer_bit(layer)) {
            return op_layers[layer].apply(request);
        }
    }
    return op_compute(request);
}

/* Every step, for any request. */
static NOINLINE tn_status apply_in_full(op_request *request)
{
    if (inputs_carry_failure(request)) {
        return failed();
    }
    tn_status status = inputs_check(request);
    status = status == TN_OK ? device_check(request->device->plain) : status;
    if (status == TN_OK && UNLIKELY(device_flags(request->device->plain) & DEVICE_DECLARED) &&
        !this_thread()->request) {
        status = inputs_check_undeclared(request); /* the parts of an op were checked with it */
    }
    if (status == TN_OK) {
        float_modes callers = float_modes_enter();
        status = op_in_frame(request,
                             device_shares(request->device) ? op_continue_in_order : op_continue);
        float_modes_leave(callers);
    }
    return status == TN_OK ? TN_OK : name_failure(request, status);
}

/* Most calls have nothing for most of those steps to do. Their inputs hold plain elements, on one
 * healthy device that has no layers. The inputs from `optional` on may be absent. */
static ALWAYS_INLINE bool are_ordinary(const tn_tensor *const *inputs, int32_t count,
                                       int32_t optional)
{
    if (UNLIKELY(!inputs[0])) {
        return false;
    }
    const tn_device *device = inputs[0]->device;
    for (int32_t i = 0; i < count; i++) {
        const tn_tensor *input = inputs[i];
        if (i >= optional && input == &no_tensor) {
            continue;
        }
        if (UNLIKELY(!input || input->device != device) ||
            (UNLIKELY(!input->dense) && (input->phantom || input->quantized || !device))) {
            return false;
        }
    }
    return LIKELY(!device_flags(device));
}

/* What try_first_kernel gives for a request that must take the full path after all. */
#define NOT_TRIED ((tn_status)-1)

/* Runs an ordinary request that has passed its shape rule and has one output, if its first kernel
 * can read the inputs as they are. */
static ALWAYS_INLINE tn_status try_first_kernel(op_request *request,
                                                tn_status (*make_plan)(const op_request *,
                                                                       op_plan *))
{
    const kernel *first = make_plan == elementwise_plan ? launch_first_elementwise_kernel(request)
                                                        : launch_next_kernel(request, NULL);
    if (UNLIKELY(!first)) {
        return NOT_TRIED;
    }
    op_plan plan;
    plan_init(&plan, request, first->flags);
    if (UNLIKELY(make_plan(request, &plan) != TN_OK || plan.copies)) {
        return NOT_TRIED;
    }
    TRY(output_make_one(request));
    plan.output_views[0].buffer = request->outputs[0]->view.buffer;
    return launch_plan(request, first, &plan, make_plan == elementwise_plan);
}

static tn_status finish(op_request *request, tn_status status)
{
    if (status == NOT_TRIED || status == TN_DECLINED) {
        request->first_declined = status == TN_DECLINED;
        return apply_in_full(request);
    }
    return status == TN_OK ? TN_OK : name_failure(request, status);
}

NOINLINE FLATTEN tn_status op_apply(op_request *request)
{
    const op_traits *traits = &op_table[request->op];
    const op_family *family = family_of(request->op);
    bool has_one_new_output = !request->destinations && traits->results[0] != RESULT_QUANTIZED &&
                              traits->results[1] == RESULT_NONE && !(traits->flags & OP_WRITES);
    if (!family->plan || !has_one_new_output || request->input_count == 0 ||
        !are_ordinary(request->inputs, request->input_count, traits->min_inputs) ||
        !float_modes_are_default()) {
        return apply_in_full(request);
    }
    request->device = request->inputs[0]->device;
    bool ready = op_infer_as(request, family) == TN_OK && !request_is_empty(request) &&
                 !op_needs_own_step(request);
    return finish(request, ready ? try_first_kernel(request, family->plan) : NOT_TRIED);
}

/* It takes the request apart, so that no pointer to that leaves op_elementwise_result. The compiler
 * can then keep the request in registers. */
static NOINLINE tn_tensor *finish_elementwise(const tn_tensor *a, const tn_tensor *b, tn_op op,
                                              tn_side side, int32_t input_count, op_args *args,
                                              tn_status status)
{
    const tn_tensor *inputs[] = {a, b};
    op_request request;
    request_init(&request, op, inputs, input_count, args);
    request.side = side;
    return finish(&request, status) == TN_OK ? request.outputs[0] : NULL;
}

tn_tensor *op_elementwise_result(tn_op op, tn_side side, const tn_tensor *const *inputs,
                                 int32_t input_count, op_args *args)
{
    const tn_tensor *a = inputs[0];
    const tn_tensor *b = inputs[input_count - 1];
    if (UNLIKELY(!are_ordinary(inputs, input_count, input_count) || !float_modes_are_default())) {
        return finish_elementwise(a, b, op, side, input_count, args, NOT_TRIED);
    }
    const tn_tensor *both[] = {a, b};
    op_request request;
    tn_status status = NOT_TRIED;
    request_init(&request, op, both, input_count, args);
    request.side = side;
    request.device = a->device;
    if (LIKELY(elementwise_infer(&request) == TN_OK && request.count > 0)) {
        op_infer_dtypes(&request);
        status = try_first_kernel(&request, elementwise_plan);
    }
    return LIKELY(status == TN_OK)
               ? request.outputs[0]
               : finish_elementwise(both[0], both[1], request.op, side, input_count, args, status);
}

NOINLINE tn_tensor *op_result(tn_op op, const tn_tensor *const *inputs, int32_t input_count,
                              op_args *args)
{
    op_request request;
    request_init(&request, op, inputs, input_count, args);
    return op_apply(&request) == TN_OK ? request.outputs[0] : NULL;
}

static COLD tn_tensor *name_failed_view(tn_op op, const tn_tensor *x, op_args *args)
{
    op_request request;
    request_init(&request, op, &x, 1, args);
    if (!inputs_carry_failure(&request)) {
        name_failure(&request, failed());
    }
    return NULL;
}

tn_tensor *op_view_result(tn_op op, const tn_tensor *x, op_args *args)
{
    if (UNLIKELY(!are_ordinary(&x, 1, 1))) {
        return op_result(op, INPUTS(x), args);
    }
    tn_tensor *result = view_make(op, x, args);
    return LIKELY(result) ? result : name_failed_view(op, x, args);
}

tn_status op_run_on(op_request *request, const tn_tensor *const *inputs)
{
    op_request inner;
    request_init_like(&inner, request, inputs);
    inner.destinations = request->destinations;
    TRY(op_apply(&inner));
    outputs_take(request, &inner);
    return TN_OK;
}
