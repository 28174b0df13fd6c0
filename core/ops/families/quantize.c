/* quantize and dequantize, and the products whose kernels see a quantized matrix. */
#include "ops/families/quantize.h"
#include "base/dtype.h"
#include "base/layout.h"
#include "ops/families/checks.h"
#include "tensor/quantized.h"

static int64_t row_length(const tn_operand *view)
{
    return view->dims[view->rank - 1];
}

/* A kernel is told of no block that is longer than a row. */
static void set_format(op_plan *to, tn_scheme scheme, int64_t block, int64_t length)
{
    to->own_attrs = no_attrs;
    to->own_attrs.scheme = scheme;
    to->own_attrs.block = block < length ? block : length;
    to->run.call.attrs = &to->own_attrs;
}

static tn_status infer_quantize(op_request *request)
{
    const tn_operand *x = input_view(request, 0);
    TRY(rule_take_dtype(request, 0, 1));
    TRY(scheme_check(request->args->attrs.scheme, request->args->block));
    if (x->rank == 0) {
        return fail(TN_ERR_SHAPE, "expected an axis to quantize along, got a scalar");
    }
    rule_set_shape_of(request, x);
    return TN_OK;
}

static tn_status plan_quantize(const op_request *request, op_plan *to)
{
    const tn_operand *x = input_view(request, 0);
    const scheme_traits *scheme = &scheme_table[request->args->attrs.scheme];
    int64_t block = request->args->block;
    int64_t length = row_length(x);
    int64_t rows = x->count / length;
    set_format(to, request->args->attrs.scheme, block, length);
    plan_input(to, x, DIMS(rows, length));
    plan_output(to, TN_U8, DIMS(rows, tn_scheme_row_bytes(scheme->bits, length)));
    plan_output(to, scheme->scales, DIMS(block ? rows : 1, block ? (length - 1) / block + 1 : 1));
    return TN_OK;
}

/* Adds the bytes and the scales of a tensor whose last axis is the quantized one. */
static void add_parts(op_plan *to, const tn_tensor *tensor)
{
    const quantized *parts = quantized_of(tensor);
    int64_t length = row_length(&tensor->view);
    int64_t rows = tensor->view.count / length;
    int64_t block = parts->format.block;
    tn_operand scales = parts->scales->view;
    if (block == 0) {
        layout_broadcast(&scales, DIMS(rows, 1));
    }
    set_format(to, parts->format.scheme, block ? block : length, length);
    plan_input(to, &parts->bytes->view, DIMS(rows, row_length(&parts->bytes->view)));
    plan_input(to, &scales, DIMS(rows, row_length(&scales)));
}

static tn_status infer_dequantize(op_request *request)
{
    const tn_operand *x = input_view(request, 0);
    tn_dtype dtype = request->args->dtype;
    TRY(quantized_check(request->inputs[0]));
    TRY(tn_dtype_check_kind(dtype, TN_KIND_FLOAT));
    if (!dtype_in(dtype, TN_DTYPES_FLOAT)) {
        return fail(TN_ERR_UNSUPPORTED_DTYPE,
                    "expected f64, f32, f16 or bf16 for the result, got %s", tn_dtype_name(dtype));
    }
    request->dtype = TN_QFLOAT;
    rule_set_shape_of(request, x);
    return TN_OK;
}

static tn_status plan_dequantize(const op_request *request, op_plan *to)
{
    const tn_operand *x = input_view(request, 0);
    add_parts(to, request->inputs[0]);
    plan_outputs(to, request, DIMS(x->count / row_length(x), row_length(x)));
    return TN_OK;
}

tn_status quantized_product_plan(const op_request *request, op_plan *to)
{
    const tn_operand *x = input_view(request, 0);
    int64_t rows = x->count / row_length(x);
    int64_t columns = request->count / rows;
    plan_input(to, x, DIMS(rows, row_length(x)));
    add_parts(to, request->inputs[1]);
    if (request->op == TN_OP_LINEAR) {
        plan_input(to, optional_view(request, 2), DIMS(columns));
    }
    plan_outputs(to, request, DIMS(rows, columns));
    return TN_OK;
}

/* With one scale for all, no piece can be quantized before the others have been seen. */
static bool split_quantize(const op_request *request, int32_t axis, int32_t *along)
{
    return split_rows(request, axis, along) && request->args->block != 0;
}

const op_family quantize_family = {infer_quantize, plan_quantize, split_quantize};
const op_family dequantize_family = {infer_dequantize, plan_dequantize, split_rows};
