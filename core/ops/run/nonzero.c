#include "ops/run/nonzero.h"
#include "ops/run/dispatch.h"
#include "ops/run/launch.h"
#include "ops/run/outputs.h"

#include <tenon/ops.h>

tn_status nonzero_run(op_request *request)
{
    const tn_tensor *x = request->inputs[0];
    if (!launch_next_kernel(request, NULL)) {
        return TN_DECLINED;
    }
    if (request->dtype != TN_BOOL) {
        return op_run_on(request, (const tn_tensor *[]){tn_ne_scalar(x, TN_INT(0))});
    }
    tn_scalar rows;
    TRY(tn_to_scalar(tn_sum(x, TN_ALL_AXES, false), &rows));
    request->results[0].shape.dims[0] = rows.integer;
    request->count = rows.integer * x->view.rank;
    return rows.integer == 0 ? outputs_make(request) : TN_DECLINED;
}
