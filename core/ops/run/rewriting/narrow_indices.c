#include "ops/run/rewriting/narrow_indices.h"
#include "ops/run/dispatch.h"
#include "ops/run/indices.h"
#include "ops/run/launch.h"
#include "ops/run/route.h"
#include "ops/run/splitting/pieces.h"
#include "tensor/copy/read_write.h"

#include <stdlib.h>
#include <tenon/ops.h>

/* A cast would wrap a huge u64 around to a valid negative index, or to a length of nothing. */
bool indices_widen_by_cast(const op_request *request)
{
    tn_dtype dtype = input_view(request, op_i64_input(request->op))->dtype;
    bool may_wrap = !op_has(request->op, OP_INDEXES) && request->op != TN_OP_ATTENTION_UP_TO;
    return (dtype != TN_U64 || may_wrap) && device_has_cast(request->device, dtype, TN_I64);
}

static const tn_tensor *as_i64(const op_request *request, int32_t input)
{
    const tn_operand *view = input_view(request, input);
    if (indices_widen_by_cast(request)) {
        return tn_cast(request->inputs[input], TN_I64);
    }
    int64_t *wide = indices_read_input(request);
    tn_tensor *result =
        wide ? tensor_from_host(request->device, TN_I64, view->rank, view->dims, wide) : NULL;
    free(wide);
    return result;
}

tn_status indices_widen_and_run(op_request *request)
{
    int32_t input = op_i64_input(request->op);
    const tn_operand *view = input_view(request, input);
    if (!launch_next_kernel(request, NULL)) {
        return TN_DECLINED;
    }
    tn_status status = op_run_in_pieces(request, input, tn_dtype_bytes(TN_I64, view->count));
    if (status != TN_DECLINED) {
        return status;
    }
    const tn_tensor *inputs[MAX_KERNEL_INPUTS];
    for (int32_t i = 0; i < request->input_count; i++) {
        inputs[i] = i == input ? as_i64(request, i) : request->inputs[i];
    }
    return op_run_on(request, inputs);
}
