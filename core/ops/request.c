#include "ops/request.h"
#include "base/dtype.h"
#include "base/scalar.h"
#include "base/shape.h"
#include "tensor/copy/copy.h"
#include "tensor/quantized.h"
#include "tensor/scope.h"

#include <stdio.h>

op_label request_label(const op_request *request)
{
    op_label label;
    snprintf(label.text, sizeof label.text, "%s%s%s", request->side == SCALAR_LEFT ? "scalar_" : "",
             request->custom ? request->custom->spec.name : op_table[request->op].name,
             request->side == SCALAR_RIGHT ? "_scalar" : "");
    return label;
}

inputs_text request_inputs_text(const op_request *request)
{
    inputs_text out = {""};
    size_t length = 0;
    for (int32_t i = 0; i < request->input_count && length < sizeof out.text; i++) {
        const tn_operand *view = optional_view(request, i);
        if (view) {
            length +=
                (size_t)snprintf(out.text + length, sizeof out.text - length, "%s%s %s",
                                 i ? ", " : "", tn_dtype_name(view->dtype), SHAPE_TEXT(*view));
        }
    }
    return out;
}

static COLD tn_status refuse_dtype(tn_dtype_set taken, tn_dtype dtype)
{
    bool floats = taken & TN_DTYPES_FLOAT;
    bool ints = taken & TN_DTYPES_INT;
    bool bools = taken & TN_DTYPE_BIT(TN_BOOL);
    if (floats && dtype_table[dtype].kind == TN_KIND_FLOAT) {
        return fail(TN_ERR_UNSUPPORTED_DTYPE,
                    "expected an arithmetic dtype, got %s, which is only stored and cast; cast it "
                    "to f32 first",
                    tn_dtype_name(dtype));
    }
    return fail(TN_ERR_KIND_MISMATCH, "expected kind %s%s%s%s, got dtype %s; convert it with cast",
                floats ? "Float" : "", floats && ints ? " or " : "", ints ? "Int" : "",
                bools ? " or Bool" : "", tn_dtype_name(dtype));
}

tn_status request_set_dtype(op_request *request, tn_dtype dtype)
{
    tn_dtype_set taken = op_table[request->op].dtypes;
    request->dtype = request->result_dtype = dtype;
    return dtype_in(dtype, taken) ? TN_OK : refuse_dtype(taken, dtype);
}

tn_status request_take_dtype(op_request *request, int32_t first, int32_t end)
{
    tn_dtype dtype = input_view(request, first)->dtype;
    for (int32_t i = first + 1; i < end; i++) {
        const tn_operand *other = optional_view(request, i);
        if (other && other->dtype != dtype) {
            return dtype_mismatch(dtype, other->dtype);
        }
    }
    return request_set_dtype(request, dtype);
}

void request_set_shape(op_request *request, int32_t rank, const int64_t *dims)
{
    request->result.rank = rank;
    for (int32_t axis = 0; axis < rank; axis++) {
        request->result.dims[axis] = dims[axis];
    }
}

bool request_has_phantom(const op_request *request)
{
    for (int32_t i = 0; i < request->input_count; i++) {
        if (request->inputs[i]->phantom) {
            return true;
        }
    }
    return false;
}

tn_status request_give(op_request *request, tn_tensor *tensor)
{
    request->outputs[0] = tensor;
    return tensor ? TN_OK : failed();
}

tn_status request_allocate(op_request *request)
{
    bool phantom = request_has_phantom(request);
    if (request->result_dtype == TN_QFLOAT) {
        tn_quantization format = {.scheme = request->args.attrs.scheme,
                                  .axis = request->result.rank - 1,
                                  .block = request->args.block};
        return request_give(request,
                            quantized_new(request->device, &request->result, &format, phantom));
    }
    for (int32_t i = 0; i < request_output_count(request); i++) {
        request->outputs[i] = (phantom ? tensor_new_phantom : tensor_new)(
            request->device, output_dtype(request, i), request->result.rank, request->result.dims);
        if (!request->outputs[i]) {
            return failed();
        }
    }
    return TN_OK;
}

tn_status request_fill(op_request *request, tn_scalar value)
{
    uint64_t code = 0;
    TRY(scalar_encode(value, request->result_dtype, &code));
    return request_give(request, tensor_filled(request->device, request->result_dtype,
                                               request->result.rank, request->result.dims, code));
}

void request_release_outputs(op_request *request)
{
    for (int32_t i = 0; i < request_output_count(request); i++) {
        tn_release(request->outputs[i]);
        request->outputs[i] = NULL;
    }
}

void request_take_outputs(op_request *request, const op_request *from)
{
    for (int32_t i = 0; i < request_output_count(request); i++) {
        request->outputs[i] = from->outputs[i];
    }
}

void request_leave_scope(op_request *request, scope *frame)
{
    for (int32_t i = 1; i < request_output_count(request) && request->outputs[i]; i++) {
        tensor_move(request->outputs[i], frame->outer);
    }
    scope_leave(frame, request->outputs[0]);
}
