#include "ops/compose/limited/int8.h"
#include "ops/compose/compositions.h"
#include "ops/run/route.h"
#include "ops/run/splitting/pieces.h"
#include "tensor/scope.h"

/* A difference from a zero point is at most 255, and 256 products of two such stay below 2^24. */
enum { EXACT_F32_TERMS = 256 };

static const tn_tensor *optional_input(const op_request *request, int32_t index)
{
    return optional_view(request, index) ? request->inputs[index] : TN_NO_TENSOR;
}

/* Operand 0 or 1 of a matmul_int8, or a part of it, in a wider dtype and less its zero points. */
static tn_tensor *centred(const op_request *request, int32_t index, const tn_tensor *part,
                          tn_dtype dtype)
{
    const tn_operand *zeros = optional_view(request, index + 2);
    if (!zeros) {
        return tn_cast(part, dtype);
    }
    const tn_tensor *zero = request->inputs[index + 2];
    if (zeros->count == 1) {
        zero = tn_reshape(zero, TN_SHAPE_SCALAR);
    } else if (zeros->rank == 1 && index == 0) {
        zero = tn_unsqueeze(zero, TN_AXES(1));
    }
    return tn_sub(tn_cast(part, dtype), tn_cast(zero, dtype));
}

/* Only a strict product is sure to be exact on whole numbers. */
static bool has_product_in(const tn_device *device, tn_dtype dtype, tn_dtype wide)
{
    return device_has_cast(device, dtype, wide) && device_has_kernel(device, TN_OP_SUB, wide) &&
           device_has_kernel(device, TN_OP_MATMUL, wide) &&
           device_kernel_precision(device, TN_OP_MATMUL, wide) == TN_PRECISION_STRICT;
}

bool int8_has_product(const tn_device *device, tn_dtype dtype)
{
    return has_product_in(device, dtype, TN_I32) ||
           (has_product_in(device, dtype, TN_F32) && device_has_cast(device, TN_F32, TN_I32) &&
            device_has_kernel(device, TN_OP_ADD, TN_I32));
}

static tn_tensor *sum_of_terms(const op_request *request, int64_t start, int64_t stop)
{
    const tn_tensor *b = request->inputs[1];
    tn_tensor *left = tn_slice(request->inputs[0], -1, start, stop, 1);
    tn_tensor *right = tn_slice(b, b->view.rank > 1 ? -2 : 0, start, stop, 1);
    return tn_cast(tn_matmul(centred(request, 0, left, TN_F32), centred(request, 1, right, TN_F32)),
                   TN_I32);
}

static tn_tensor *matmul_in_f32(const op_request *request)
{
    const tn_operand *a = input_view(request, 0);
    tn_tensor *total = NULL;
    for (int64_t start = 0; start < a->dims[a->rank - 1]; start += EXACT_F32_TERMS) {
        scope temporaries;
        scope_enter(&temporaries);
        tn_tensor *sum = sum_of_terms(request, start, start + EXACT_F32_TERMS);
        sum = scope_leave(&temporaries, total ? tn_add(total, sum) : sum);
        tn_release(total);
        total = sum;
        if (!total) {
            break;
        }
    }
    return total;
}

tn_tensor *int8_matmul(const op_request *request)
{
    if (!has_product_in(request->device, request->dtype, TN_I32)) {
        return matmul_in_f32(request);
    }
    return tn_matmul(centred(request, 0, request->inputs[0], TN_I32),
                     centred(request, 1, request->inputs[1], TN_I32));
}

/* Adds a first axis, whose slice N holds what tap N of the kernel reads along the height (side 0)
 * or the width (side 1) of `images`. The padding is the zero point. */
static tn_tensor *unfold(const op_request *request, const tn_tensor *images, int side)
{
    if (!images) {
        return NULL;
    }
    const tn_attrs *attrs = &request->args->attrs;
    int32_t rank = images->view.rank, axis = rank - 2 + side;
    int64_t size = images->view.dims[axis], stride = attrs->stride[side];
    int64_t places = request->results[0].shape.dims[2 + side];
    tn_shape shape = {.rank = rank + 1, .dims = {attrs->kernel[side]}};
    for (int32_t i = 0; i < rank; i++) {
        shape.dims[i + 1] = i == axis ? places : images->view.dims[i];
    }
    bool pads = attrs->padding[side] > 0, has_zero = optional_view(request, 3);
    tn_tensor *taps = full_beside(images, images->view.dtype, shape,
                                  pads && !has_zero ? TN_INT(0) : TN_NO_SCALAR);
    tn_status status =
        pads && has_zero ? tn_assign(taps, tn_reshape(request->inputs[3], TN_SHAPE_SCALAR)) : TN_OK;
    for (int64_t tap = 0; tap < attrs->kernel[side] && status == TN_OK; tap++) {
        int64_t shift = tap * attrs->dilation[side] - attrs->padding[side];
        int64_t first = shift < 0 ? (stride - 1 - shift) / stride : 0;
        int64_t end = shift < size ? (size - 1 - shift) / stride + 1 : 0;
        end = end < places ? end : places;
        if (first < end) {
            tn_tensor *inside = tn_slice(images, axis, first * stride + shift,
                                         (end - 1) * stride + shift + 1, stride);
            status = tn_assign(
                tn_slice(tn_slice(taps, 0, tap, tap + 1, 1), axis + 1, first, end, 1), inside);
        }
    }
    return status == TN_OK ? taps : NULL;
}

/* Gives [count, filters, height, width] for these images, as a view of channels-last sums. The
 * image is the left operand, so a kernel that takes u8 by i8 serves both ops. */
static tn_tensor *convolve(const op_request *request, const tn_tensor *images, int64_t count)
{
    const tn_operand *weight = input_view(request, 1);
    const int64_t *out = request->results[0].shape.dims;
    int64_t groups = request->args->attrs.groups, filters = weight->dims[0] / groups;
    int64_t terms = weight->count / weight->dims[0];
    tn_tensor *taps = unfold(request, unfold(request, images, 1), 0);
    tn_tensor *windows = tn_reshape(tn_permute(taps, TN_AXES(2, 3, 0, 1, 4, 5)),
                                    TN_SHAPE(count, groups, terms, out[2] * out[3]));
    tn_tensor *matrices = tn_reshape(request->inputs[1], TN_SHAPE(groups, filters, terms));
    const tn_tensor *zeros = optional_input(request, 4);
    if (optional_view(request, 4) && zeros->view.count > 1) {
        zeros = tn_reshape(zeros, TN_SHAPE(groups, 1, filters));
    }
    tn_tensor *sums = tn_matmul_int8(tn_transpose(windows, 2, 3), tn_transpose(matrices, 1, 2),
                                     optional_input(request, 3), zeros);
    return tn_reshape(tn_transpose(sums, 2, 3), TN_SHAPE(count, out[1], out[2], out[3]));
}

/* The windows of as many images as this, widened to four bytes, are not too large a copy. */
static int64_t images_per_piece(const op_request *request)
{
    const tn_attrs *attrs = &request->args->attrs;
    const int64_t *out = request->results[0].shape.dims;
    double each = 4.0 * (double)input_view(request, 0)->dims[1] * (double)attrs->kernel[0] *
                  (double)attrs->kernel[1] * (double)out[2] * (double)out[3];
    double count = (double)copy_limit(request->device) / each;
    return count > 1 ? (int64_t)count : 1;
}

tn_tensor *int8_conv_by_windows(const op_request *request)
{
    const tn_shape *shape = &request->results[0].shape;
    const tn_tensor *x = request->inputs[0];
    tn_tensor *result = full_beside(x, TN_I32, *shape, TN_NO_SCALAR);
    int64_t step = images_per_piece(request);
    for (int64_t start = 0; start < shape->dims[0] && result; start += step) {
        int64_t count = step < shape->dims[0] - start ? step : shape->dims[0] - start;
        scope temporaries;
        scope_enter(&temporaries);
        tn_tensor *sums = convolve(request, tn_slice(x, 0, start, start + count, 1), count);
        if (optional_view(request, 2)) {
            sums = tn_add(sums, tn_reshape(request->inputs[2], TN_SHAPE(-1, 1, 1)));
        }
        tn_status status = tn_assign(tn_slice(result, 0, start, start + count, 1), sums);
        scope_leave(&temporaries, NULL);
        result = status == TN_OK ? result : NULL;
    }
    return result;
}
