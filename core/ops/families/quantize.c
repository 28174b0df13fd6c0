/* quantize and dequantize, and the products whose kernels see a quantized matrix. */
#include "ops/families/quantize.h"
#include "base/layout.h"
#include "base/types/dtype.h"
#include "ops/families/checks.h"
#include "tensor/quantized.h"

static int64_t row_length(const tn_operand *view)
{
    return view->dims[view->rank - 1];
}

static void set_attrs(op_plan *to, tn_attrs attrs)
{
    to->own_attrs = attrs;
    to->run.call.attrs = &to->own_attrs;
}

static tn_quantization format_of_args(const op_args *args)
{
    /* A count of bits that would wrap must stay wrong. */
    int64_t bits = args->attrs.bits;
    return (tn_quantization){.scheme = args->attrs.scheme,
                             .block = args->block,
                             .bits = bits == (int32_t)bits ? (int32_t)bits : INT32_MAX,
                             .scale_dtype = args->dtype};
}

tn_quantization quantize_format(const op_request *request)
{
    tn_quantization format = format_of_args(request->args);
    (void)format_complete(&format);
    format.axis = input_view(request, 0)->rank - 1;
    return format;
}

/* The attributes of minor 1 end up set for the schemes of minor 1, and for no others. */
static tn_status infer_quantize(op_request *request)
{
    const tn_operand *x = input_view(request, 0);
    tn_quantization format = format_of_args(request->args);
    TRY(rule_take_dtype(request, 0, 1));
    TRY(format_complete(&format));
    if (x->rank == 0) {
        return fail(TN_ERR_SHAPE, "expected an axis to quantize along, got a scalar");
    }
    bool has_codes = tn_scheme_has_codes(format.scheme);
    request->args->attrs.bits = has_codes ? format.bits : 0;
    request->args->dtype = has_codes ? format.scale_dtype : TN_DTYPE_NONE;
    rule_set_shape_of(request, x);
    return TN_OK;
}

static tn_status plan_quantize(const op_request *request, op_plan *to)
{
    const tn_operand *x = input_view(request, 0);
    tn_quantization format = quantize_format(request);
    int64_t length = row_length(x);
    int64_t rows = x->count / length;
    set_attrs(to, format_attrs(&format, length));
    plan_input(to, x, DIMS(rows, length));
    plan_output(to, TN_U8, DIMS(rows, format_row_bytes(&format, length)));
    plan_output(to, format.scale_dtype,
                DIMS(format.block ? rows : 1, format_row_scales(&format, length)));
    return TN_OK;
}

/* Adds the bytes and the scales of a tensor whose last axis is the quantized one. */
static void add_parts(op_plan *to, const tn_tensor *tensor)
{
    const quantized *parts = quantized_of(tensor);
    int64_t rows = tensor->view.count / row_length(&tensor->view);
    tn_operand scales = parts->scales->view;
    if (parts->format.block == 0) {
        layout_broadcast(&scales, DIMS(rows, scales.count));
    }
    set_attrs(to, quantized_attrs(tensor));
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
