/* nonzero, the one op whose shape depends on values. */
#include "ops/families/family.h"
#include "ops/run/dispatch.h"

#include <tenon/ops.h>

static tn_status infer(op_request *request)
{
    const tn_operand *x = input_view(request, 0);
    TRY(request_take_dtype(request, 0, 1));
    TRY(tensor_check_readable(request->inputs[0]));
    request->result_dtype = TN_I64;
    int64_t rows = x->count > 0; /* until `lower` has counted them */
    if (x->rank == 0) {          /* no columns, so no kernel runs */
        tn_scalar value;
        TRY(tn_to_scalar(request->inputs[0], &value));
        rows = value.real != 0;
    }
    request_set_shape(request, DIMS(rows, x->rank));
    return TN_OK;
}

static tn_status lower(launch *to)
{
    op_request *request = to->request;
    const tn_tensor *x = request->inputs[0];
    const tn_tensor *flags = request->dtype == TN_BOOL ? x : tn_ne_scalar(x, TN_INT(0));
    tn_scalar count;
    if (!flags || tn_to_scalar(tn_sum(flags, TN_ALL_AXES, false), &count) != TN_OK) {
        return failed();
    }
    request->result.dims[0] = count.integer;
    TRY(launch_input(to, &flags->view, x->view.rank, x->view.dims));
    return launch_outputs(to, 2, request->result.dims);
}

const op_family nonzero_family = {.infer = infer, .lower = lower};

tn_tensor *tn_nonzero(const tn_tensor *x)
{
    return op_result(&(op_request){.op = TN_OP_NONZERO, INPUTS(x)});
}
