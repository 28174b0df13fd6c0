#include "tensor/narrowed.h"
#include "base/log.h"
#include "base/types/half.h"
#include "runtime/runtime.h"
#include "tensor/copy/copy.h"
#include "tensor/copy/read_write.h"
#include "tensor/order.h"

#include <math.h>
#include <stdlib.h>

static void warn_of_saturation(const tn_device *device)
{
    tn_dtype half = device->hardware->f32_as;
    if (!atomic_exchange(&device->hardware->has_saturated, true)) {
        log_write(runtime_log_level(device->runtime), TN_LOG_WARN,
                  "device %s holds f32 as %s, so values beyond %g are cut to that; a mask stays a "
                  "mask, but scale any other data down",
                  device->name, tn_dtype_name(half), half_most(half));
    }
}

static void *room_for(tn_dtype dtype, int64_t count)
{
    size_t bytes = tn_dtype_bytes(dtype, count);
    void *room = bytes < PTRDIFF_MAX ? malloc(bytes + 1) : NULL;
    return room ? room : fail_null(TN_ERR_OUT_OF_MEMORY, "no host memory is left to convert f32");
}

tn_status shown_write(const tn_tensor *tensor, const void *data)
{
    const tn_operand *view = &tensor->view;
    if (!tensor->narrowed) {
        return view_write(tensor->device, view, data);
    }
    uint16_t *halves = room_for(view->dtype, view->count);
    if (halves && halves_from_floats(view->dtype, halves, data, view->count)) {
        warn_of_saturation(tensor->device);
    }
    tn_status status = halves ? view_write(tensor->device, view, halves) : failed();
    free(halves);
    return status;
}

tn_status shown_read(const tn_tensor *tensor, void *out)
{
    TRY(tensor_await_read(tensor));
    TRY(view_read(tensor->device, &tensor->view, out));
    if (tensor->narrowed) {
        halves_widen(tensor->view.dtype, out, tensor->view.count);
    }
    return TN_OK;
}

static tn_tensor *from_floats(tn_device *device, tn_dtype held, int32_t rank, const int64_t *dims,
                              const void *data)
{
    tn_tensor *tensor = tensor_showing(tensor_new(device, held, rank, dims), TN_F32);
    return tensor ? tensor_if_ok(tensor, shown_write(tensor, data)) : NULL;
}

tn_tensor *shown_from_host(tn_device *device, tn_dtype dtype, int32_t rank, const int64_t *dims,
                           const void *data)
{
    tn_dtype held = device_narrowed(device, dtype);
    return (held == dtype ? tensor_from_host : from_floats)(device, held, rank, dims, data);
}

tn_tensor *shown_phantom(tn_device *device, tn_dtype dtype, int32_t rank, const int64_t *dims)
{
    return tensor_showing(tensor_new_phantom(device, device_narrowed(device, dtype), rank, dims),
                          dtype);
}

tn_tensor *shown_converted(tn_device *device, tn_dtype held, const tn_tensor *tensor)
{
    const tn_operand *view = &tensor->view;
    if (tensor->phantom) {
        return tensor_showing(tensor_new_phantom(device, held, view->rank, view->dims), TN_F32);
    }
    void *floats = room_for(TN_F32, view->count);
    tn_tensor *copy = floats && shown_read(tensor, floats) == TN_OK
                          ? from_floats(device, held, view->rank, view->dims, floats)
                          : NULL;
    free(floats);
    return copy;
}

tn_scalar narrowed_value(const tn_device *device, tn_scalar value)
{
    double most = half_most(device->hardware->f32_as);
    if (!value.type || !(fabs(value.real) > most) || isinf((float)value.real)) {
        return value;
    }
    warn_of_saturation(device);
    return tn_scalar_float(copysign(most, value.real));
}

tn_status narrowed_refuse(const tn_device *device, bool is_narrowed)
{
    const char *half = tn_dtype_name(device->hardware->f32_as);
    return is_narrowed ? fail(TN_ERR_UNSUPPORTED_DTYPE,
                              "device %s holds f32 as %s, so it shares no memory as f32; use %s, "
                              "or copy with tn_to_bytes and tn_from_bytes",
                              device->name, half, half)
                       : TN_OK;
}
