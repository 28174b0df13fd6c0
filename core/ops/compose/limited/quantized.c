#include "ops/compose/limited/quantized.h"
#include "base/types/dtype.h"
#include "ops/compose/compositions.h"
#include "ops/run/launch.h"
#include "ops/run/outputs.h"
#include "ops/run/route.h"
#include "runtime/device/precision.h"
#include "tensor/scope.h"

#include <tenon/tenon.h>

int64_t rows_per_piece(const tn_tensor *tensor, int32_t axis)
{
    int64_t row = tensor->view.count ? tensor->view.count / tensor->view.dims[axis] : 1;
    return row < PIECE_ELEMENTS ? PIECE_ELEMENTS / row : 1;
}

/* Where no kernel can know the scheme, the op falls back whole, which moves the fewest bytes. */
static bool can_expand(const op_request *request, tn_dtype to)
{
    const kernel *each = request->device->hardware->kernels.first[TN_OP_DEQUANTIZE][TN_QFLOAT];
    while ((each = kernel_match(each, TN_QFLOAT, to)) &&
           each->abi_minor < launch_abi_minor(request)) {
        each = each->next;
    }
    return each != NULL;
}

static tn_status dequantize_through_f32(op_request *request)
{
    if (!can_expand(request, TN_F32) || request->results[0].dtype == TN_F32 ||
        !device_has_cast(request->device, TN_F32, request->results[0].dtype)) {
        return TN_DECLINED;
    }
    return output_give(
        request, tn_cast(tn_dequantize(request->inputs[0], TN_F32), request->results[0].dtype));
}

/* Expands a few rows of the weight at a time. For linear they give some columns of the result, and
 * for matmul one term of all of it. */
static tn_status product_in_pieces(op_request *request)
{
    const tn_tensor *weight = request->inputs[1];
    tn_dtype dtype = device_compute_dtype(request->device, request->results[0].dtype);
    tn_dtype expanded = dtype == TN_F64 ? TN_F32 : dtype;
    if (!can_expand(request, expanded) ||
        !device_has_kernel(request->device, TN_OP_MATMUL, dtype)) {
        return TN_DECLINED;
    }
    if (dtype_in(dtype, TN_DTYPES_HALF)) {
        precision_count(request->device, TN_PRECISION_REDUCED);
    }
    const tn_tensor *x = as_dtype(request->inputs[0], dtype);
    tn_tensor *total = x ? full_beside(x, dtype, request->results[0].shape, TN_INT(0)) : NULL;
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
    return output_give(request, as_dtype(total, request->results[0].dtype));
}

tn_status quantized_compose(op_request *request)
{
    return request->input_count == 1 ? dequantize_through_f32(request) : product_in_pieces(request);
}
