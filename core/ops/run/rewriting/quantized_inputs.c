#include "ops/run/rewriting/quantized_inputs.h"
#include "base/types/dtype.h"
#include "ops/compose/compositions.h"
#include "ops/compose/limited/quantized.h"
#include "ops/run/dispatch.h"
#include "ops/run/outputs.h"
#include "ops/run/splitting/pieces.h"
#include "tensor/quantized.h"
#include "tensor/scope.h"

#include <stdlib.h>
#include <tenon/tenon.h>

static bool is_in_rows(const tn_tensor *tensor)
{
    return tensor->quantized && quantized_of(tensor)->format.axis == tensor->view.rank - 1;
}

static bool is_quantized_matrix(const tn_tensor *tensor)
{
    return tensor->quantized && tensor->view.rank == 2;
}

/* Runs an op on each part of input 0 that has the tensor's other axes, and joins the results. */
static tn_tensor *on_parts(const op_request *request, tn_op op, op_args *args, int32_t new_axis)
{
    const quantized *parts = quantized_of(request->inputs[0]);
    const tn_tensor *both[] = {parts->bytes, parts->scales};
    for (int i = 0; i < (parts->format.block ? 2 : 1) && both[0]; i++) {
        const tn_tensor *inputs[] = {both[i], request->input_count > 1 ? request->inputs[1] : NULL};
        both[i] = op_result(op, inputs, request->input_count, args);
    }
    tn_quantization format = parts->format;
    format.axis = new_axis;
    return quantized_join(request->device, both[0], both[1], &format,
                          input_view(request, 0)->dims[parts->format.axis]);
}

/* The axis of the input that becomes this axis of a permute's or a transpose's result. */
static int64_t source_axis(const op_request *request, int32_t axis)
{
    const op_args *args = request->args;
    if (request->op == TN_OP_PERMUTE) {
        return args->axes.values[axis];
    }
    return axis == args->axis ? args->axis1 : axis == args->axis1 ? args->axis : axis;
}

/* The parts keep the quantized axis last, so only the others change places in them. */
static tn_status permute(op_request *request)
{
    int32_t rank = input_view(request, 0)->rank;
    int32_t from = quantized_of(request->inputs[0])->format.axis;
    int32_t to = 0;
    op_args order = {.axes.count = 0};
    for (int32_t axis = 0; axis < rank; axis++) {
        int64_t source = source_axis(request, axis);
        if (source == from) {
            to = axis;
        } else {
            order.axes.values[order.axes.count++] = source - (source > from);
        }
    }
    order.axes.values[order.axes.count++] = rank - 1;
    return output_give(request, on_parts(request, TN_OP_PERMUTE, &order, to));
}

/* Each piece along another axis is dequantized, and gives its piece of the result. */
static tn_status take_within_rows(op_request *request)
{
    const tn_tensor *x = request->inputs[0];
    int axis = (int)request->args->axis;
    int other = axis == 0 ? x->view.rank - 1 : 0;
    TRY(outputs_make(request));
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
    if (request->args->axis == axis) {
        bool large = x->count > PIECE_ELEMENTS && x->rank > 1 && !request_has_phantom(request);
        return take && large ? take_within_rows(request) : TN_DECLINED;
    }
    op_args args = *request->args;
    args.axis -= args.axis > axis;
    axis += request->args->axis < axis ? request->results[0].shape.rank - x->rank : 0;
    tn_tensor *rows = on_parts(request, request->op, &args, axis);
    return output_give(request, take ? tn_dequantize(rows, TN_F32) : rows);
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
            return output_give(request, tn_linear(weight, x, TN_NO_TENSOR));
        }
        tn_tensor *turned = tn_linear(tn_transpose(weight, -2, -1), x, TN_NO_TENSOR);
        return output_give(request, tn_contiguous(tn_transpose(turned, -2, -1)));
    }
    const tn_operand *bias = optional_view(request, 2);
    if (x->quantized || !is_quantized_matrix(weight) || (bias && bias->dtype == TN_QFLOAT)) {
        return TN_DECLINED;
    }
    tn_tensor *turned = tn_transpose(weight, 0, 1);
    if (matmul) {
        return output_give(request, tn_linear(x, turned, TN_NO_TENSOR));
    }
    tn_dtype wide = device_compute_dtype(x->device, x->view.dtype); /* to round once */
    tn_tensor *product = tn_matmul(as_dtype(x, wide), turned);
    product = bias ? tn_add(product, as_dtype(request->inputs[2], wide)) : product;
    return output_give(request, as_dtype(product, x->view.dtype));
}

static tn_status dequantize_first(op_request *request)
{
    const tn_tensor **inputs = calloc((uint32_t)request->input_count, sizeof(tn_tensor *));
    tn_status status =
        inputs ? TN_OK : fail(TN_ERR_OUT_OF_MEMORY, "no host memory is left for the inputs");
    for (int32_t i = 0; i < request->input_count && status == TN_OK; i++) {
        const tn_tensor *input = request->inputs[i];
        inputs[i] = input->quantized ? tn_dequantize(input, input_dtype(request, i)) : input;
        status = inputs[i] ? TN_OK : failed();
    }
    status = status == TN_OK ? op_run_on(request, inputs) : status;
    free((void *)inputs);
    return status;
}

/* TN_DECLINED if the op has no way around expanding its inputs. */
static tn_status keep_quantized(op_request *request)
{
    const tn_tensor *x = request->inputs[0];
    switch (request->op) {
    case TN_OP_DEQUANTIZE:
        return output_give(request, dequantize_across(x, request->args->dtype));
    case TN_OP_CONTIGUOUS:
        return output_give(request, tensor_alias(x));
    case TN_OP_PERMUTE:
    case TN_OP_TRANSPOSE:
        return permute(request);
    case TN_OP_SLICE:
    case TN_OP_TAKE:
        return take_or_slice(request);
    case TN_OP_MATMUL:
    case TN_OP_LINEAR:
        return turn_product(request);
    default:
        return TN_DECLINED;
    }
}

tn_status quantized_rewrite(op_request *request)
{
    tn_status status = keep_quantized(request);
    status = status == TN_DECLINED ? op_expand_in_pieces(request) : status;
    return status == TN_DECLINED ? dequantize_first(request) : status;
}

bool quantized_suits_kernel(const op_request *request)
{
    const tn_tensor *const *inputs = request->inputs;
    if (!op_has(request->op, OP_QUANTIZED_KERNEL)) {
        return false;
    }
    if (request->input_count == 1) {
        return is_in_rows(inputs[0]);
    }
    return !inputs[0]->quantized && is_quantized_matrix(inputs[1]) && is_in_rows(inputs[1]) &&
           !(request->input_count > 2 && inputs[2]->quantized);
}
