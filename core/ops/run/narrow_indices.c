#include "ops/run/narrow_indices.h"
#include "ops/run/dispatch.h"
#include "ops/run/indices.h"
#include "ops/run/launch.h"
#include "ops/run/pieces.h"
#include "ops/run/route.h"
#include "tensor/copy/read_write.h"

#include <stdlib.h>
#include <tenon/ops.h>

static const tn_tensor *as_i64(const op_request *request)
{
    const tn_operand *view = input_view(request, 1);
    /* A cast would wrap a huge u64 around to a valid negative index. */
    if (view->dtype != TN_U64 && device_has_cast(request->device, view->dtype, TN_I64)) {
        return tn_cast(request->inputs[1], TN_I64);
    }
    int64_t *wide = indices_read_input(request);
    tn_tensor *result =
        wide ? tensor_from_host(request->device, TN_I64, view->rank, view->dims, wide) : NULL;
    free(wide);
    return result;
}

tn_status indices_widen_and_run(op_request *request)
{
    const tn_operand *view = input_view(request, 1);
    if (!launch_next_kernel(request, NULL)) {
        return TN_DECLINED;
    }
    tn_status status = op_run_in_pieces(request, 1, tn_dtype_bytes(TN_I64, view->count));
    if (status != TN_DECLINED) {
        return status;
    }
    const tn_tensor *inputs[] = {request->inputs[0], as_i64(request),
                                 request->input_count > 2 ? request->inputs[2] : NULL};
    return op_run_on(request, inputs);
}
