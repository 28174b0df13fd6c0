#include "ops/compose/limited/half_weights.h"
#include "ops/compose/compose.h"
#include "ops/compose/compositions.h"
#include "ops/compose/limited/quantized.h"
#include "ops/plan.h"
#include "ops/run/dispatch.h"
#include "ops/run/outputs.h"
#include "ops/run/route.h"
#include "tensor/scope.h"

#include <tenon/tenon.h>

tn_status half_weights_widen(op_request *request)
{
    const tn_tensor *inputs[MAX_KERNEL_INPUTS];
    for (int32_t i = 0; i < request->input_count; i++) {
        bool is_weight = (i == 1 || i == 2) && optional_view(request, i);
        inputs[i] = is_weight ? as_dtype(request->inputs[i], TN_F32) : request->inputs[i];
        TRY(inputs[i] ? TN_OK : failed());
    }
    return op_run_on(request, inputs);
}

/* Each few rows of the weight give some columns of the result. */
static tn_status linear_in_pieces(op_request *request, int64_t step)
{
    const tn_tensor *x = request->inputs[0];
    const tn_tensor *weight = request->inputs[1];
    const tn_tensor *bias = optional_view(request, 2) ? as_dtype(request->inputs[2], TN_F32) : NULL;
    TRY(bias || !optional_view(request, 2) ? TN_OK : failed());
    tn_tensor *total = full_beside(x, TN_F32, request->results[0].shape, TN_INT(0));
    tn_status status = total ? TN_OK : failed();
    for (int64_t row = 0; row < weight->view.dims[0] && status == TN_OK; row += step) {
        scope piece;
        scope_enter(&piece);
        tn_tensor *rows = tn_cast(tn_slice(weight, 0, row, row + step, 1), TN_F32);
        status = tn_assign(
            tn_slice(total, -1, row, row + step, 1),
            tn_linear(x, rows, bias ? tn_slice(bias, 0, row, row + step, 1) : TN_NO_TENSOR));
        scope_leave(&piece, NULL);
    }
    TRY(status);
    return output_give(request, total);
}

tn_status half_weights_compose(op_request *request)
{
    if (!device_has_cast(request->device, request->second_dtype, TN_F32) ||
        !device_can_run(request->device, request->op, TN_F32)) {
        return TN_DECLINED;
    }
    const tn_tensor *weight = request->inputs[1];
    int64_t step = rows_per_piece(weight, 0);
    return request->op == TN_OP_LINEAR && weight->view.dims[0] > step
               ? linear_in_pieces(request, step)
               : half_weights_widen(request);
}
