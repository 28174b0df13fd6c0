#include "ops/run/outputs.h"
#include "base/shape.h"
#include "base/types/scalar.h"
#include "ops/families/quantize.h"
#include "ops/run/copying/assign.h"
#include "tensor/copy/copy.h"
#include "tensor/overlap.h"
#include "tensor/quantized.h"

/* Kernels have always been given outputs that start at the start of a buffer, and may rely on it.
 */
enum { OUTPUT_ALIGNMENT = 64 };

void outputs_clear(op_request *request)
{
    for (int32_t i = 0; i < TN_MAX_OUTPUTS; i++) {
        request->outputs[i] = NULL;
    }
}

void outputs_release(op_request *request)
{
    for (int32_t i = 0; i < request_output_count(request); i++) {
        tn_release(request->outputs[i]);
        request->outputs[i] = NULL;
    }
}

tn_status outputs_check_storage(const op_request *request)
{
    for (int32_t i = 0; i < request_output_count(request); i++) {
        if (request->results[i].dtype != TN_QFLOAT) {
            TRY(device_check_storage(request->device, request->results[i].dtype));
        }
    }
    return TN_OK;
}

bool tensor_suits_kernel_output(const tn_tensor *tensor)
{
    const tn_operand *view = &tensor->view;
    size_t start = view_address(tensor->device, view).offset;
    start += device_has_host_memory(tensor->device) ? (uintptr_t)view->buffer : 0;
    return tensor->dense && start % OUTPUT_ALIGNMENT == 0 && view->count % 8 * view->bits % 8 == 0;
}

static bool can_write_directly(const op_request *request, const tn_tensor *destination)
{
    bool direct = tensor_suits_kernel_output(destination);
    for (int32_t i = 0; i < request->input_count && direct; i++) {
        direct =
            !optional_view(request, i) || !tensors_may_overlap(destination, request->inputs[i]);
    }
    return direct;
}

static tn_tensor *make(const op_request *request, int32_t index, bool phantom)
{
    const tn_output_type *type = &request->results[index];
    if (type->dtype == TN_QFLOAT) {
        tn_quantization format = quantize_format(request);
        return quantized_new(request->device, &type->shape, &format, phantom);
    }
    if (request->destinations && can_write_directly(request, request->destinations[index])) {
        tn_tensor *alias = tensor_alias(request->destinations[index]);
        if (alias) {
            alias->device = request->device;
        }
        return alias;
    }
    return (phantom ? tensor_new_phantom : tensor_new)(request->device, type->dtype,
                                                       type->shape.rank, type->shape.dims);
}

static NOINLINE tn_status make_all(op_request *request, bool phantom)
{
    outputs_clear(request);
    for (int32_t i = 0; i < request_output_count(request); i++) {
        request->outputs[i] = make(request, i, phantom);
        if (!request->outputs[i]) {
            outputs_release(request);
            return failed();
        }
    }
    return TN_OK;
}

tn_status output_make_one(op_request *request)
{
    const tn_output_type *type = &request->results[0];
    return output_give(
        request, tensor_new_counted(request->device, type->dtype, &type->shape, request->count));
}

tn_status outputs_make(op_request *request)
{
    bool is_usual = !request->destinations && request_output_count(request) == 1 &&
                    request->results[0].dtype != TN_QFLOAT;
    return is_usual ? output_make_one(request) : make_all(request, false);
}

tn_status outputs_make_phantoms(op_request *request)
{
    return make_all(request, true);
}

tn_status output_fill(op_request *request, tn_scalar value)
{
    const tn_output_type *type = &request->results[0];
    uint64_t code = 0;
    TRY(scalar_encode(value, type->dtype, &code));
    if (request->destinations && request->destinations[0]->view.bits >= 8) {
        TRY(outputs_make(request));
        return view_fill(request->device, &request->outputs[0]->view, code);
    }
    return output_give(request, tensor_filled(request->device, type->dtype, type->shape.rank,
                                              type->shape.dims, code));
}

tn_status output_give(op_request *request, tn_tensor *tensor)
{
    request->outputs[0] = tensor;
    return LIKELY(tensor) ? TN_OK : failed();
}

tn_status output_in_place(op_request *request)
{
    TRY(output_give(request, tensor_alias(request->inputs[0])));
    storage_count_write(request->inputs[0]->storage);
    return TN_OK;
}

void outputs_take(op_request *request, const op_request *inner)
{
    for (int32_t i = 0; i < request_output_count(request); i++) {
        request->outputs[i] = inner->outputs[i];
    }
}

tn_status destinations_check(const op_request *request)
{
    if (op_has(request->op, OP_VALUE_SHAPE)) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "its shape depends on values, so it cannot write to a tensor of the caller's");
    }
    for (int32_t i = 0; i < request->input_count; i++) {
        TRY(tensor_check_real(request->inputs[i]));
    }
    return destinations_check_types(request);
}

tn_status destinations_check_types(const op_request *request)
{
    for (int32_t i = 0; i < request_output_count(request); i++) {
        const tn_output_type *type = &request->results[i];
        const tn_operand *view = &request->destinations[i]->view;
        bool same_dtype = view->dtype == type->dtype;
        if (!same_dtype ||
            !shape_equal(view->rank, view->dims, type->shape.rank, type->shape.dims)) {
            return fail(same_dtype ? TN_ERR_SHAPE : TN_ERR_DTYPE_MISMATCH,
                        "expected output %d to be %s %s, got %s %s", i + 1,
                        tn_dtype_name(type->dtype), SHAPE_TEXT(type->shape),
                        tn_dtype_name(view->dtype), SHAPE_TEXT(*view));
        }
    }
    return TN_OK;
}

static bool is_same_place(const tn_tensor *a, const tn_tensor *b)
{
    return a->dense && b->dense && a->view.buffer == b->view.buffer &&
           a->view.offset == b->view.offset;
}

tn_status destinations_fill(op_request *request)
{
    for (int32_t i = 0; i < request_output_count(request); i++) {
        tn_tensor *destination = request->destinations[i];
        const tn_tensor *output = request->outputs[i];
        if (!is_same_place(destination, output)) {
            TRY(assign_elements(request->device, destination, output));
        }
        request->outputs[i] = tensor_alias(destination);
        if (!request->outputs[i]) {
            return failed();
        }
        request->outputs[i]->device = request->device;
    }
    return TN_OK;
}
