#include "tensor/quantized.h"
#include "base/layout.h"
#include "base/shape.h"
#include "base/sized.h"
#include "base/types/dtype.h"
#include "tensor/mismatch.h"
#include "tensor/narrowed.h"
#include "tensor/order.h"
#include "tensor/scope.h"
#include "tensor/traced.h"

#include <stdlib.h>

static void destroy(refcounted *base)
{
    quantized *self = (quantized *)base;
    tn_release(self->bytes);
    tn_release(self->scales);
    free(self);
}

tn_tensor *quantized_join(tn_device *device, const tn_tensor *bytes, const tn_tensor *scales,
                          const tn_quantization *format, int64_t length)
{
    if (!bytes || !scales) {
        return NULL;
    }
    quantized *parts = malloc(sizeof *parts);
    if (!parts) {
        return fail_null(TN_ERR_OUT_OF_MEMORY, "no host memory is left for a tensor's record");
    }
    *parts = (quantized){{1, destroy}, *format, tensor_hold(bytes), tensor_hold(scales)};
    parts->format.bits = format->bits ? format->bits : scheme_table[format->scheme].bits;
    parts->format.scale_dtype = scales->view.dtype;
    tn_shape shape = tn_shape_make(bytes->view.rank, bytes->view.dims);
    for (int32_t axis = shape.rank - 1; axis > format->axis; axis--) {
        shape.dims[axis] = shape.dims[axis - 1];
    }
    shape.dims[format->axis] = length;
    int64_t count = 0;
    bool whole =
        parts->bytes && parts->scales && shape_check(shape.rank, shape.dims, &count) == TN_OK;
    tn_tensor *tensor = whole ? tensor_alias(parts->bytes) : NULL;
    if (!tensor) {
        destroy(&parts->base);
        return NULL;
    }
    layout_init(&tensor->view, TN_QFLOAT, shape.rank, shape.dims);
    tensor->device = device;
    tensor->dense = false;
    tensor->phantom |= scales->phantom;
    tensor->quantized = &parts->base;
    return tensor;
}

typedef struct part_shapes {
    tn_shape bytes, scales;
} part_shapes;

static part_shapes shapes_of_parts(const tn_shape *shape, const tn_quantization *format)
{
    part_shapes out = {*shape, *shape};
    int64_t length = shape->dims[format->axis];
    for (int32_t axis = format->axis; axis < shape->rank - 1; axis++) {
        out.bytes.dims[axis] = out.scales.dims[axis] = shape->dims[axis + 1];
    }
    int64_t scales = format_row_scales(format, length);
    out.bytes.dims[shape->rank - 1] = format_row_bytes(format, length);
    out.scales.dims[shape->rank - 1] = scales;
    if (format->block == 0) {
        out.scales = scales == 1 ? TN_SHAPE_SCALAR : TN_SHAPE(scales);
    }
    return out;
}

tn_tensor *quantized_new(tn_device *device, const tn_shape *shape, const tn_quantization *format,
                         bool phantom)
{
    part_shapes parts = shapes_of_parts(shape, format);
    tn_tensor *(*make)(tn_device *, tn_dtype, int32_t, const int64_t *) =
        phantom ? tensor_new_phantom : tensor_new;
    scope temporaries;
    scope_enter(&temporaries);
    const tn_tensor *bytes = make(device, TN_U8, parts.bytes.rank, parts.bytes.dims);
    const tn_tensor *scales =
        make(device, format->scale_dtype, parts.scales.rank, parts.scales.dims);
    return scope_leave(&temporaries,
                       quantized_join(device, bytes, scales, format, shape->dims[format->axis]));
}

tn_attrs quantized_attrs(const tn_tensor *tensor)
{
    tn_quantization format = quantized_of(tensor)->format;
    int64_t length = tensor->view.dims[format.axis];
    format.block = format.block ? format.block : length;
    return format_attrs(&format, length);
}

tn_status quantized_check(const tn_tensor *tensor)
{
    return tensor->quantized
               ? TN_OK
               : fail(TN_ERR_KIND_MISMATCH, "expected a quantized tensor, got dtype %s",
                      tn_dtype_name(tensor->view.dtype));
}

static const quantized *parts_of(const tn_tensor *tensor, const char *function)
{
    bool valid =
        tensor_given(tensor, function) && named_status(quantized_check(tensor), function) == TN_OK;
    return valid ? quantized_of(tensor) : NULL;
}

tn_status tn_tensor_quantization(const tn_tensor *tensor, tn_quantization *quantization)
{
    const quantized *parts = parts_of(tensor, __func__);
    return parts ? sized_write(__func__, quantization, &parts->format, sizeof parts->format)
                 : failed();
}

/* The same rows of bytes as another dtype. A packed one needs them dense, from an element's start.
 */
static tn_tensor *reinterpret(const tn_tensor *rows, tn_device *device, tn_dtype dtype)
{
    const tn_operand *old = &rows->view;
    int32_t bits = dtype_table[dtype].bits;
    recorder *graph = recorder_of(rows);
    bool in_place = (rows->phantom && !graph) || bits == old->bits ||
                    (layout_is_dense(old) && old->offset * old->bits % bits == 0);
    tn_tensor *tensor = in_place ? tensor_alias(rows)
                        : graph  ? graph->copy(graph, rows)
                                 : tensor_copy_in_order(device, rows);
    if (!tensor) {
        return NULL;
    }
    tn_operand *view = &tensor->view;
    if (bits != old->bits) {
        tn_operand same = *view;
        same.dims[same.rank - 1] = (int64_t)((__int128)same.dims[same.rank - 1] * same.bits / bits);
        layout_init(view, dtype, same.rank, same.dims);
        view->buffer = same.buffer;
        view->offset = same.offset * same.bits / bits;
    }
    view->dtype = dtype;
    tensor->device = device;
    return tensor;
}

tn_tensor *tn_quantized_values(const tn_tensor *tensor)
{
    const quantized *parts = parts_of(tensor, __func__);
    if (!parts) {
        return NULL;
    }
    tn_dtype dtype = scheme_table[parts->format.scheme].values;
    return named_result(reinterpret(parts->bytes, tensor->device, dtype), __func__);
}

tn_tensor *tn_quantized_scales(const tn_tensor *tensor)
{
    const quantized *parts = parts_of(tensor, __func__);
    return parts ? reinterpret(parts->scales, tensor->device, parts->scales->view.dtype) : NULL;
}

static tn_status check_part(const char *name, const tn_tensor *part, tn_dtype dtype,
                            const tn_shape *shape)
{
    const tn_operand *view = &part->view;
    tn_dtype shown = tensor_shown_dtype(part);
    if (shown != dtype || !shape_equal(shape->rank, shape->dims, view->rank, view->dims)) {
        return fail(shown != dtype ? TN_ERR_DTYPE_MISMATCH : TN_ERR_SHAPE,
                    "expected %s of %s %s, got %s %s", name, tn_dtype_name(dtype),
                    SHAPE_TEXT(*shape), tn_dtype_name(shown), SHAPE_TEXT(*view));
    }
    return TN_OK;
}

static tn_status check_parts(const tn_tensor *values, const tn_tensor *scales,
                             const tn_shape *shape, tn_quantization *format)
{
    int64_t count = 0;
    int64_t axis = format->axis;
    TRY(device_expect(values->device, scales->device));
    format->scale_dtype = TN_DTYPE_NONE;
    TRY(format_complete(format));
    if (format->scale_dtype == TN_F16 && tensor_shown_dtype(scales) == TN_F32) {
        format->scale_dtype = TN_F32;
    }
    TRY(shape_check(shape->rank, shape->dims, &count));
    TRY(axis_check(&axis, shape->rank));
    format->axis = (int32_t)axis;
    const scheme_traits *scheme = &scheme_table[format->scheme];
    part_shapes parts = shapes_of_parts(shape, format);
    int64_t *row = &parts.bytes.dims[shape->rank - 1];
    *row = (int64_t)((__int128)*row * 8 / dtype_table[scheme->values].bits);
    TRY(narrowed_refuse(scales->device, scales->narrowed && recorder_of(scales)));
    TRY(check_part("values", values, scheme->values, &parts.bytes));
    return check_part("scales", scales, format->scale_dtype, &parts.scales);
}

tn_tensor *tn_from_quantized(const tn_tensor *values, const tn_tensor *scales, tn_shape shape,
                             const tn_quantization *quantization)
{
    if (!tensor_given(values, __func__) || !tensor_given(scales, __func__)) {
        return NULL;
    }
    tn_quantization format = {0};
    if (quantization) {
        sized_read(&format, sizeof format, quantization);
    }
    if (check_parts(values, scales, &shape, &format) != TN_OK) {
        return named_result(NULL, __func__);
    }
    scope temporaries;
    scope_enter(&temporaries);
    recorder *graph = recorder_of(values) ? recorder_of(values) : recorder_of(scales);
    scales = scales->narrowed ? shown_converted(scales->device, TN_F32, scales) : scales;
    if (graph && scales) { /* then both parts must be of that graph */
        values = graph->lift(graph, values);
        scales = values ? graph->lift(graph, scales) : NULL;
    }
    tn_tensor *tensor =
        scales ? quantized_join(values->device, reinterpret(values, values->device, TN_U8), scales,
                                &format, shape.dims[format.axis])
               : NULL;
    return named_result(scope_leave(&temporaries, tensor), __func__);
}
