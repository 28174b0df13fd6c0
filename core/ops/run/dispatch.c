#include "ops/run/dispatch.h"
#include "base/shape.h"
#include "ops/compose/compose.h"
#include "ops/layer.h"
#include "ops/run/fallback.h"
#include "ops/run/quantized_inputs.h"
#include "ops/run/route.h"
#include "runtime/loader/choice.h"
#include "tensor/copy/copy.h"
#include "tensor/mismatch.h"
#include "tensor/options.h"
#include "tensor/scope.h"

static const op_family *const families[] = {
    [TN_FAMILY_NONE] = &custom_family,
    [TN_FAMILY_MAP] = &map_family,
    [TN_FAMILY_TEST] = &test_family,
    [TN_FAMILY_WHERE] = &where_family,
    [TN_FAMILY_CLIP] = &clip_family,
    [TN_FAMILY_CAST] = &cast_family,
    [TN_FAMILY_REDUCE] = &reduce_family,
    [TN_FAMILY_ARG_REDUCE] = &arg_reduce_family,
    [TN_FAMILY_ALONG] = &along_family,
    [TN_FAMILY_TAKE] = &take_family,
    [TN_FAMILY_GATHER] = &gather_family,
    [TN_FAMILY_NONZERO] = &nonzero_family,
    [TN_FAMILY_TRIANGLE] = &triangle_family,
    [TN_FAMILY_MATMUL] = &matmul_family,
    [TN_FAMILY_LINEAR] = &linear_family,
    [TN_FAMILY_NORM] = &norm_family,
    [TN_FAMILY_ATTENTION] = &attention_family,
    [TN_FAMILY_CONV] = &conv_family,
    [TN_FAMILY_POOL] = &pool_family,
    [TN_FAMILY_LOSS] = &loss_family,
    [TN_FAMILY_RANDOM] = &random_family,
    [TN_FAMILY_COPY] = &copy_family,
    [TN_FAMILY_JOIN] = &join_family,
    [TN_FAMILY_VIEW] = &view_family,
    [TN_FAMILY_CREATE] = &create_family,
    [TN_FAMILY_QUANTIZE] = &quantize_family,
    [TN_FAMILY_DEQUANTIZE] = &dequantize_family,
};

static tn_status try_kernels(op_request *request, const op_family *family)
{
    tn_dtype dtype = kernel_dtype(request->op, request->dtype);
    const kernel *each = request->declined
                             ? request->declined->next
                             : request->device->hardware->kernels.first[request->op][dtype];
    for (; (each = kernel_match(each, dtype, request->result_dtype)); each = each->next) {
        launch attempt; /* too large to zero for every op */
        attempt.request = request;
        attempt.kernel = each;
        attempt.input_count = attempt.output_count = 0;
        tn_status status = family->lower(&attempt);
        status = status == TN_OK ? launch_run(&attempt) : status;
        if (status != TN_DECLINED) {
            return status;
        }
        request_release_outputs(request);
    }
    return TN_DECLINED;
}

static bool has_empty_input(const op_request *request)
{
    for (int32_t i = 0; i < request->input_count; i++) {
        const tn_operand *view = optional_view(request, i);
        if (view && view->count == 0) {
            return true;
        }
    }
    return false;
}

static tn_status compute(op_request *request, const op_family *family)
{
    int64_t count = 0;
    TRY(family->infer(request));
    TRY(shape_check(request->result.rank, request->result.dims, &count));
    if (request->result_dtype != TN_QFLOAT) {
        TRY(device_check_storage(request->device, request->result_dtype));
    }
    if (request_has_phantom(request)) {
        return request_allocate(request);
    }
    if (count == 0 || has_empty_input(request)) {
        return family->when_empty ? family->when_empty(request) : request_allocate(request);
    }
    if (request->op == TN_OP_CAST && request->dtype == request->result_dtype &&
        !(request->dtype == TN_F8E5M2 && request->args.attrs.saturate)) { /* it has infinities */
        return request_give(request, tensor_copy_of(request->device, input_view(request, 0)));
    }
    tn_status status = try_kernels(request, family);
    if (status == TN_DECLINED) {
        status = family->compose ? family->compose(request) : op_compose(request);
        atomic_fetch_add_explicit(&request->device->hardware->routes.composed[request->op],
                                  status != TN_DECLINED, memory_order_relaxed);
    }
    return status == TN_DECLINED ? op_fall_back(request) : status;
}

static const op_family *family_of(const op_request *request)
{
    for (int32_t i = 0; i < request->input_count; i++) {
        if (UNLIKELY(request->inputs[i]->quantized)) {
            return family_for_quantized(request);
        }
    }
    return families[op_table[request->op].family];
}

tn_status op_compute(op_request *request)
{
    const op_family *family = family_of(request);
    scope temporaries;
    scope_enter(&temporaries);
    tn_status status = family->direct ? family->direct(request) : compute(request, family);
    if (status != TN_OK) {
        request_release_outputs(request);
    }
    request_leave_scope(request, &temporaries);
    return status;
}

tn_status op_continue(op_request *request)
{
    unsigned flags = device_flags(request->device);
    while (UNLIKELY(flags) && op_layers[request->layers_passed].apply) {
        int32_t layer = request->layers_passed++;
        if (flags & layer_bit(layer)) {
            return op_layers[layer].apply(request);
        }
    }
    return op_compute(request);
}

const custom_op *custom_op_for(tn_device *device, const char *name)
{
    const custom_op *op = custom_op_find(device->backend, name);
    if (!op) {
        saved_error earlier = error_suspend();
        const tn_device *host = runtime_host_device(device->runtime);
        error_resume(earlier, true);
        op = host ? custom_op_find(host->backend, name) : NULL;
    }
    return op ? op
              : fail_null(TN_ERR_UNSUPPORTED_OP,
                          "neither backend %s nor the host backend has a custom op '%s'",
                          device->backend->name, name);
}

op_request request_with(const op_request *request, const tn_tensor *const *inputs)
{
    return (op_request){.op = request->op,
                        .custom = request->custom,
                        .side = request->side,
                        .inputs = inputs,
                        .input_count = request->input_count,
                        .device = request->input_count ? inputs[0]->device : request->device,
                        .args = request->args};
}

static tn_status check_inputs(op_request *request)
{
    for (int32_t i = 0; i < request->input_count; i++) {
        const tn_tensor *input = request->inputs[i];
        if (input != &no_tensor) {
            request->device = i == 0 ? input->device : request->device;
            TRY(device_expect(request->device, input->device));
        } else if (request->custom || i < op_arity_of(request->op).min ||
                   op_arity_of(request->op).max == INT32_MAX) {
            return fail(TN_ERR_INVALID_ARGUMENT,
                        "expected a tensor as input %d, which is not optional, got TN_NO_TENSOR",
                        i + 1);
        }
    }
    return device_check(request->device->plain);
}

tn_status op_apply(op_request *request)
{
    bool given = !shape_is_failure(request->args.shape.rank, request->args.shape.dims);
    for (int32_t i = 0; i < request->input_count && given; i++) {
        given = request->inputs[i] != NULL;
    }
    if (!given) {
        return null_handle(request_label(request).text);
    }
    tn_status status = check_inputs(request);
    status = status == TN_OK ? op_continue(request) : status;
    return status == TN_OK ? TN_OK : named_status(status, request_label(request).text);
}

tn_tensor *op_result(op_request *request)
{
    return op_apply(request) == TN_OK ? request->outputs[0] : NULL;
}

tn_tensor *op_create(op_request *request, const tn_options *options)
{
    tn_options at;
    if (options_read(options, op_table[request->op].name, &at) != TN_OK) {
        return NULL;
    }
    request->device = at.device;
    request->args.dtype = request->args.dtype ? request->args.dtype : at.dtype;
    request->args.kind = at.kind;
    return op_result(request);
}
