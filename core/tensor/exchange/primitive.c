/* Between a tensor and one backend's primitive. */
#include "base/sized.h"
#include "runtime/loader/isolation.h"
#include "tensor/exchange/wrap.h"
#include "tensor/handle.h"
#include "tensor/mismatch.h"
#include "tensor/narrowed.h"
#include "tensor/order.h"
#include "tensor/quantized.h"

#include <tenon/scope.h>

static tn_status check_into(const tn_tensor *tensor, const tn_backend *backend, tn_bridge_kind kind)
{
    tn_bridge_kind actual = bridge_kind_of(tensor->view.dtype);
    TRY(backend_expect(backend, tensor->device->backend));
    if (kind != actual) {
        return fail(TN_ERR_KIND_MISMATCH, "expected %s primitive, got %s",
                    tn_bridge_kind_name(kind), tn_bridge_kind_name(actual));
    }
    TRY(narrowed_refuse(tensor->device, tensor->narrowed));
    TRY(tensor_check_real(tensor));
    return tensor_await_outside_use(tensor);
}

tn_primitive *tn_into_primitive(tn_tensor *tensor, tn_backend *backend, tn_bridge_kind kind)
{
    if (!tensor_given(tensor, __func__) || !backend) {
        return null_handle_null(__func__);
    }
    if (check_into(tensor, backend, kind) != TN_OK) {
        return named_result(NULL, __func__);
    }
    tensor_set_writer(tensor, tn_tensor_is_writable(tensor));
    return (tn_primitive *)tensor;
}

tn_tensor *tn_from_primitive(tn_primitive *primitive, tn_backend *backend, tn_kind kind)
{
    tn_tensor *tensor = (tn_tensor *)primitive;
    if (!tensor_given(tensor, __func__) || !backend) {
        return null_handle_null(__func__);
    }
    bool agrees = backend_expect(backend, tensor->device->backend) == TN_OK &&
                  tn_dtype_check_kind(tensor->view.dtype, kind) == TN_OK;
    if (agrees) {
        tensor_set_writer(tensor, false);
    }
    return named_result(agrees ? tensor : NULL, __func__);
}

void tn_primitive_release(tn_primitive *primitive)
{
    tn_release((tn_tensor *)primitive);
}

tn_primitive *tn_primitive_keep(tn_primitive *primitive)
{
    return (tn_primitive *)tn_keep((tn_tensor *)primitive);
}

static void *native(const tn_device *device, tn_native what, void *handle)
{
    return device->hardware->plugin->native_handle(&device->stream->context, what, handle);
}

tn_status tn_primitive_describe(const tn_primitive *primitive, tn_primitive_info *info)
{
    const tn_tensor *tensor = (const tn_tensor *)primitive;
    if (!tensor_given(tensor, __func__)) {
        return failed();
    }
    TRY(named_status(isolation_refuse(tensor->device->backend, "native handles"), __func__));
    const tn_operand *view = &tensor->view;
    const tn_device *plain = tensor->device->plain;
    tn_primitive_info ours = {
        .kind = bridge_kind_of(view->dtype),
        .dtype = view->dtype,
        .writable = tn_tensor_is_writable(tensor),
        .device = tensor->device,
        .buffer = view->buffer ? native(plain, TN_NATIVE_BUFFER, view->buffer) : NULL,
        .stream = native(plain, TN_NATIVE_STREAM, plain->stream->context.stream),
        .native_device = native(plain, TN_NATIVE_DEVICE, plain->stream->context.device),
        .buffer_bytes = tensor->storage->entry.bytes,
        .offset = view->offset,
        .shape = tn_shape_make(view->rank, view->dims)};
    memcpy(ours.strides, view->strides, (size_t)view->rank * sizeof ours.strides[0]);
    if (tensor->quantized) {
        const tn_quantization *format = &quantized_of(tensor)->format;
        ours.buffer_bytes = 0;
        ours.scheme = format->scheme;
        ours.quantized_axis = format->axis;
        ours.block = format->block;
        ours.bits = format->bits;
    }
    return sized_write(__func__, info, &ours, sizeof ours);
}

static tn_primitive *part_of(const tn_primitive *primitive, bool scales, const char *function)
{
    const tn_tensor *tensor = (const tn_tensor *)primitive;
    if (!tensor_given(tensor, function) ||
        named_status(quantized_check(tensor), function) != TN_OK) {
        return NULL;
    }
    const quantized *parts = quantized_of(tensor);
    const tn_tensor *held = scales ? parts->scales : parts->bytes;
    tn_tensor *part =
        named_status(tensor_await_outside_use(held), function) == TN_OK ? tensor_alias(held) : NULL;
    if (part) {
        part->device = tensor->device;
        tensor_set_writer(part, tn_tensor_is_writable(part));
    }
    return (tn_primitive *)part;
}

tn_primitive *tn_primitive_values(const tn_primitive *primitive)
{
    return part_of(primitive, false, __func__);
}

tn_primitive *tn_primitive_scales(const tn_primitive *primitive)
{
    return part_of(primitive, true, __func__);
}

tn_primitive *tn_primitive_wrap(tn_device *device, const tn_buffer_desc *desc)
{
    if (!device) {
        return null_handle_null(__func__);
    }
    if (!desc || !TN_HAS_FIELD(desc, tn_buffer_desc, shape)) {
        return fail_null(TN_ERR_INVALID_ARGUMENT,
                         "%s: expected a tn_buffer_desc with its size set, as in {.size = sizeof "
                         "desc}",
                         __func__);
    }
    tn_buffer_desc ours;
    sized_read(&ours, sizeof ours, desc);
    return named_result(tensor_wrap(device, &ours, true), __func__);
}
