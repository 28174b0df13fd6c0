#include "ops/run/quantized_inputs.h"
#include "base/dtype.h"
#include "base/shape.h"
#include "ops/run/dispatch.h"
#include "tensor/scope.h"

#include <stdlib.h>
#include <tenon/tenon.h>

enum { PIECE_ELEMENTS = 1 << 20 };

int64_t rows_per_piece(const tn_tensor *tensor, int32_t axis)
{
    int64_t row = tensor->view.count ? tensor->view.count / tensor->view.dims[axis] : 1;
    return row < PIECE_ELEMENTS ? PIECE_ELEMENTS / row : 1;
}

tn_tensor *as_dtype(const tn_tensor *x, tn_dtype dtype)
{
    return x && x->view.dtype == dtype ? tn_clone(x) : tn_cast(x, dtype);
}

static bool is_in_rows(const tn_tensor *tensor)
{
    return tensor->quantized && quantized_of(tensor)->format.axis == tensor->view.rank - 1;
}

static bool is_quantized_matrix(const tn_tensor *tensor)
{
    return tensor->quantized && tensor->view.rank == 2;
}

/* Checks the call, and normalises its attributes, on a phantom in place of input 0. */
static tn_status rehearse(op_request *request)
{
    const tn_operand *x = input_view(request, 0);
    const tn_tensor *inputs[] = {tensor_new_phantom(request->device, TN_F32, x->rank, x->dims),
                                 request->input_count > 1 ? request->inputs[1] : NULL};
    if (!inputs[0]) {
        return failed();
    }
    op_request trial = request_with(request, inputs);
    TRY(op_compute(&trial));
    request->args = trial.args;
    request->result = tn_tensor_shape(trial.outputs[0]);
    return TN_OK;
}

/* Runs the request, with `args`, on each part that has the tensor's other axes. */
static tn_tensor *on_parts(const op_request *request, const op_args *args, int32_t quantized_axis)
{
    const quantized *parts = quantized_of(request->inputs[0]);
    const tn_tensor *both[] = {parts->bytes, parts->scales};
    for (int i = 0; i < (parts->format.block ? 2 : 1); i++) {
        const tn_tensor *inputs[] = {both[i], request->input_count > 1 ? request->inputs[1] : NULL};
        op_request part = request_with(request, inputs);
        part.args = *args;
        if (op_compute(&part) != TN_OK) {
            return NULL;
        }
        both[i] = part.outputs[0];
    }
    tn_quantization format = parts->format;
    format.axis = quantized_axis;
    return quantized_join(request->device, both[0], both[1], &format,
                          input_view(request, 0)->dims[parts->format.axis]);
}

static tn_status permute(op_request *request)
{
    int32_t rank = input_view(request, 0)->rank;
    int32_t from = quantized_of(request->inputs[0])->format.axis;
    int32_t to = 0;
    TRY(rehearse(request));
    const op_args *given = &request->args;
    op_request inner = request_with(request, request->inputs);
    tn_list *order = &inner.args.axes;
    inner.op = TN_OP_PERMUTE;
    order->count = 0;
    for (int32_t axis = 0; axis < rank; axis++) {
        int64_t swapped = axis == given->axis    ? given->axis1
                          : axis == given->axis1 ? given->axis
                                                 : axis;
        int64_t source = request->op == TN_OP_PERMUTE ? given->axes.values[axis] : swapped;
        if (source == from) {
            to = axis;
        } else {
            order->values[order->count++] = source - (source > from);
        }
    }
    order->values[order->count++] = rank - 1;
    return request_give(request, on_parts(&inner, &inner.args, to));
}

/* Each piece along another axis is dequantized, and gives its piece of the result. */
static tn_status take_within_rows(op_request *request)
{
    const tn_tensor *x = request->inputs[0];
    int axis = (int)request->args.axis;
    int other = axis == 0 ? x->view.rank - 1 : 0;
    request->result_dtype = TN_F32;
    TRY(request_allocate(request));
    int64_t step = rows_per_piece(x, other);
    tn_status status = TN_OK;
    for (int64_t row = 0; row < x->view.dims[other] && status == TN_OK; row += step) {
        scope piece;
        scope_enter(&piece);
        tn_tensor *rows = tn_dequantize(tn_slice(x, other, row, row + step, 1), TN_F32);
        status = tn_assign(tn_slice(request->outputs[0], other ? -1 : 0, row, row + step, 1),
                           tn_take(rows, request->inputs[1], axis));
        scope_leave(&piece, NULL);
    }
    return status;
}

static tn_status take_or_slice(op_request *request)
{
    const tn_operand *x = input_view(request, 0);
    int32_t axis = quantized_of(request->inputs[0])->format.axis;
    bool take = request->op == TN_OP_TAKE;
    TRY(rehearse(request));
    if (request->args.axis == axis) {
        return take && x->count > PIECE_ELEMENTS && x->rank > 1 ? take_within_rows(request)
                                                                : TN_DECLINED;
    }
    op_args args = request->args;
    args.axis -= args.axis > axis;
    axis += request->args.axis < axis ? request->result.rank - x->rank : 0;
    tn_tensor *rows = on_parts(request, &args, axis);
    return request_give(request, take ? tn_dequantize(rows, TN_F32) : rows);
}

/* Swapping the quantized axis with the last, and back, gives the kernel its rows. */
static tn_tensor *dequantize_across(const tn_tensor *x, tn_dtype dtype)
{
    int axis = quantized_of(x)->format.axis;
    return tn_transpose(tn_dequantize(tn_transpose(x, axis, -1), dtype), axis, -1);
}

/* Rewrites a product so that its quantized matrix comes second, with quantized rows. */
static tn_status turn_product(op_request *request)
{
    const tn_tensor *x = request->inputs[0];
    const tn_tensor *weight = request->inputs[1];
    bool matmul = request->op == TN_OP_MATMUL;
    if (matmul && is_quantized_matrix(x) && !weight->quantized && weight->view.rank > 0) {
        if (weight->view.rank == 1) {
            return request_give(request, tn_linear(weight, x, TN_NO_TENSOR));
        }
        tn_tensor *turned = tn_linear(tn_transpose(weight, -2, -1), x, TN_NO_TENSOR);
        return request_give(request, tn_contiguous(tn_transpose(turned, -2, -1)));
    }
    const tn_operand *bias = optional_view(request, 2);
    if (x->quantized || !is_quantized_matrix(weight) || (bias && bias->dtype == TN_QFLOAT)) {
        return TN_DECLINED;
    }
    TRY(quantized_product_family.infer(request));
    tn_tensor *turned = tn_transpose(weight, 0, 1);
    if (matmul) {
        return request_give(request, tn_linear(x, turned, TN_NO_TENSOR));
    }
    tn_dtype wide = dtype_compute(x->view.dtype); /* so that the result rounds once */
    tn_tensor *product = tn_matmul(as_dtype(x, wide), turned);
    product = bias ? tn_add(product, as_dtype(request->inputs[2], wide)) : product;
    return request_give(request, as_dtype(product, x->view.dtype));
}

static tn_status dequantize_first(op_request *request)
{
    tn_dtype dtype = TN_F32;
    for (int32_t i = request->input_count - 1; i >= 0; i--) {
        tn_dtype its = request->inputs[i]->view.dtype;
        dtype = dtype_in(its, TN_DTYPES_FLOAT) ? its : dtype;
    }
    const tn_tensor **inputs = calloc((uint32_t)request->input_count, sizeof(tn_tensor *));
    tn_status status =
        inputs ? TN_OK : fail(TN_ERR_OUT_OF_MEMORY, "no host memory is left for the inputs");
    for (int32_t i = 0; i < request->input_count && status == TN_OK; i++) {
        const tn_tensor *input = request->inputs[i];
        inputs[i] = input->quantized ? tn_dequantize(input, dtype) : input;
        status = inputs[i] ? TN_OK : failed();
    }
    if (status == TN_OK) {
        op_request plain = request_with(request, inputs);
        status = op_compute(&plain);
        request->args = plain.args;
        request_take_outputs(request, &plain);
    }
    free((void *)inputs);
    return status;
}

static tn_status keep_quantized(op_request *request)
{
    const tn_tensor *x = request->inputs[0];
    switch (request->op) {
    case TN_OP_DEQUANTIZE:
        return request_give(request, dequantize_across(x, request->args.dtype));
    case TN_OP_CONTIGUOUS:
        return request_give(request, tensor_alias(x));
    case TN_OP_PERMUTE:
    case TN_OP_TRANSPOSE:
        return permute(request);
    case TN_OP_SLICE:
        return take_or_slice(request);
    case TN_OP_TAKE:
        return request->inputs[1]->quantized ? TN_DECLINED : take_or_slice(request);
    case TN_OP_MATMUL:
    case TN_OP_LINEAR:
        return turn_product(request);
    case TN_OP_ASSIGN:
        return x->quantized ? fail(TN_ERR_READ_ONLY, "the destination is quantized, and so cannot "
                                                     "be written to; quantize the new values")
                            : TN_DECLINED;
    default:
        return TN_DECLINED;
    }
}

static tn_status rewrite(op_request *request)
{
    tn_status status = keep_quantized(request);
    return status == TN_DECLINED ? dequantize_first(request) : status;
}

const op_family *family_for_quantized(const op_request *request)
{
    static const op_family rewritten = {.direct = rewrite};
    const tn_tensor *const *inputs = request->inputs;
    if (request->op == TN_OP_DEQUANTIZE && is_in_rows(inputs[0])) {
        return &dequantize_family;
    }
    bool product = request->op == TN_OP_MATMUL || request->op == TN_OP_LINEAR;
    if (product && !inputs[0]->quantized && is_quantized_matrix(inputs[1]) &&
        is_in_rows(inputs[1]) && !(request->input_count > 2 && inputs[2]->quantized)) {
        return &quantized_product_family;
    }
    return &rewritten;
}
