/* The ops whose kernels see quantized operands: quantize, dequantize, and the product with a
 * matrix whose rows are quantized. */
#include "base/dtype.h"
#include "base/layout.h"
#include "base/shape.h"
#include "ops/families/parameters.h"
#include "ops/run/dispatch.h"
#include "ops/run/quantized_inputs.h"
#include "ops/run/route.h"
#include "tensor/copy/copy.h"
#include "tensor/scope.h"

#include <tenon/tenon.h>

static int64_t row_length(const tn_operand *view)
{
    return view->dims[view->rank - 1];
}

static tn_status infer_quantize(op_request *request)
{
    const tn_operand *x = input_view(request, 0);
    TRY(request_take_dtype(request, 0, 1));
    TRY(scheme_check(request->args.attrs.scheme, request->args.block));
    if (x->rank == 0) {
        return fail(TN_ERR_SHAPE, "expected an axis to quantize along, got a scalar");
    }
    request_set_shape(request, x->rank, x->dims);
    request->result_dtype = TN_QFLOAT;
    return TN_OK;
}

static tn_status quantize_nothing(op_request *request)
{
    TRY(request_allocate(request));
    return view_fill(request->device, &quantized_of(request->outputs[0])->scales->view, 0);
}

static tn_status lower_quantize(launch *to)
{
    op_request *request = to->request;
    const tn_operand *x = input_view(request, 0);
    int64_t length = row_length(x);
    int64_t rows = x->count / length;
    request->args.attrs.block = request->args.block < length ? request->args.block : length;
    TRY(launch_input(to, x, DIMS(rows, length)));
    TRY(request_allocate(request));
    const quantized *parts = quantized_of(request->outputs[0]);
    int64_t scale_rows = request->args.block ? rows : 1;
    launch_output(to, parts->bytes, DIMS(rows, parts->bytes->view.count / rows));
    launch_output(to, parts->scales, DIMS(scale_rows, parts->scales->view.count / scale_rows));
    return TN_OK;
}

/* Adds the bytes and the scales of a tensor whose last axis is the quantized one. */
static tn_status add_parts(launch *to, const tn_tensor *tensor)
{
    const quantized *parts = quantized_of(tensor);
    int64_t length = row_length(&tensor->view);
    int64_t rows = tensor->view.count / length;
    int64_t block = parts->format.block;
    tn_operand scales = parts->scales->view;
    if (block == 0) {
        layout_broadcast(&scales, DIMS(rows, 1));
    }
    to->request->args.attrs.scheme = parts->format.scheme;
    to->request->args.attrs.block = block && block < length ? block : length;
    TRY(launch_input(to, &parts->bytes->view, DIMS(rows, row_length(&parts->bytes->view))));
    return launch_input(to, &scales, DIMS(rows, row_length(&scales)));
}

static tn_status infer_dequantize(op_request *request)
{
    const tn_operand *x = input_view(request, 0);
    tn_dtype dtype = request->args.dtype;
    TRY(quantized_check(request->inputs[0]));
    TRY(tn_dtype_check_kind(dtype, TN_KIND_FLOAT));
    if (!dtype_in(dtype, TN_DTYPES_FLOAT)) {
        return fail(TN_ERR_UNSUPPORTED_DTYPE,
                    "expected f64, f32, f16 or bf16 for the result, got %s", tn_dtype_name(dtype));
    }
    request->dtype = TN_QFLOAT;
    request->result_dtype = dtype;
    request_set_shape(request, x->rank, x->dims);
    return TN_OK;
}

static tn_status lower_dequantize(launch *to)
{
    const tn_operand *x = input_view(to->request, 0);
    TRY(add_parts(to, to->request->inputs[0]));
    return launch_outputs(to, DIMS(x->count / row_length(x), row_length(x)));
}

static tn_status dequantize_through_f32(op_request *request)
{
    if (!device_has_pair(request->device, TN_OP_DEQUANTIZE, TN_QFLOAT, TN_F32) ||
        request->result_dtype == TN_F32 ||
        !device_has_cast(request->device, TN_F32, request->result_dtype)) {
        return TN_DECLINED;
    }
    return request_give(request,
                        tn_cast(tn_dequantize(request->inputs[0], TN_F32), request->result_dtype));
}

/* The plain op's shape rule, on a weight that passes for x's dtype. */
static tn_status infer_product(op_request *request)
{
    const tn_tensor *const *inputs = request->inputs;
    tn_tensor weight = *inputs[1];
    TRY(tn_dtype_check_kind(inputs[0]->view.dtype, TN_KIND_FLOAT));
    weight.view.dtype = inputs[0]->view.dtype;
    request->inputs = (const tn_tensor *[]){inputs[0], &weight,
                                            request->input_count > 2 ? inputs[2] : &no_tensor};
    tn_status status = (request->op == TN_OP_LINEAR ? linear_family : matmul_family).infer(request);
    request->inputs = inputs;
    request->dtype = TN_QFLOAT;
    return status;
}

static tn_status lower_product(launch *to)
{
    const op_request *request = to->request;
    const tn_operand *x = input_view(request, 0);
    int64_t rows = x->count / row_length(x);
    int64_t columns = request->result.dims[request->result.rank - 1];
    TRY(launch_input(to, x, DIMS(rows, row_length(x))));
    TRY(add_parts(to, request->inputs[1]));
    if (request->op == TN_OP_LINEAR) {
        TRY(launch_input(to, optional_view(request, 2), DIMS(columns)));
    }
    return launch_outputs(to, DIMS(rows, columns));
}

/* Expands a few rows of the weight at a time. For linear they give some columns of the result, and
 * for matmul one term of all of it. */
static tn_status product_in_pieces(op_request *request)
{
    const tn_tensor *weight = request->inputs[1];
    tn_dtype dtype = dtype_compute(request->result_dtype);
    if (!device_has_pair(request->device, TN_OP_DEQUANTIZE, TN_QFLOAT, TN_F32) ||
        !device_has_kernel(request->device, TN_OP_MATMUL, dtype)) {
        return TN_DECLINED;
    }
    const tn_tensor *x = as_dtype(request->inputs[0], dtype);
    tn_tensor *total =
        tn_zeros(request->result, TN_OPTIONS(.device = request->device, .dtype = dtype));
    int64_t step = rows_per_piece(weight, 0);
    tn_status status = x && total ? TN_OK : failed();
    for (int64_t row = 0; row < weight->view.dims[0] && status == TN_OK; row += step) {
        scope piece;
        scope_enter(&piece);
        tn_tensor *rows = tn_dequantize(tn_slice(weight, 0, row, row + step, 1), dtype);
        if (request->op == TN_OP_LINEAR) {
            status = tn_assign(tn_slice(total, -1, row, row + step, 1),
                               tn_matmul(x, tn_transpose(rows, 0, 1)));
        } else {
            tn_tensor *term = tn_matmul(tn_slice(x, -1, row, row + step, 1), rows);
            status = tn_assign(total, row ? tn_add(total, term) : term);
        }
        scope_leave(&piece, NULL);
    }
    TRY(status);
    if (optional_view(request, 2)) {
        total = tn_add(total, as_dtype(request->inputs[2], dtype));
    }
    return request_give(request, as_dtype(total, request->result_dtype));
}

const op_family quantize_family = {
    .infer = infer_quantize, .lower = lower_quantize, .when_empty = quantize_nothing};
const op_family dequantize_family = {
    .infer = infer_dequantize, .lower = lower_dequantize, .compose = dequantize_through_f32};
const op_family quantized_product_family = {.infer = infer_product,
                                            .lower = lower_product,
                                            .when_empty = bias_alone,
                                            .compose = product_in_pieces};

tn_tensor *tn_quantize(const tn_tensor *x, tn_scheme scheme, int64_t block)
{
    return op_result(&(op_request){
        .op = TN_OP_QUANTIZE, INPUTS(x), .args = {.attrs.scheme = scheme, .block = block}});
}

tn_tensor *tn_dequantize(const tn_tensor *x, tn_dtype dtype)
{
    return op_result(&(op_request){.op = TN_OP_DEQUANTIZE, INPUTS(x), .args.dtype = dtype});
}
