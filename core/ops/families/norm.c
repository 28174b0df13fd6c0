/* layer_norm and rms_norm. */
#include "ops/families/family.h"
#include "ops/families/parameters.h"
#include "ops/run/dispatch.h"

#include <tenon/ops.h>

static tn_status infer(op_request *request)
{
    const tn_operand *x = input_view(request, 0);
    TRY(request_take_dtype(request, 0, 3));
    if (x->rank == 0) {
        return fail(TN_ERR_SHAPE, "expected an axis to normalise, got a scalar");
    }
    if (!(request->args.attrs.eps >= 0)) {
        return fail(TN_ERR_INVALID_ARGUMENT, "expected an eps of 0 or more, got %g",
                    request->args.attrs.eps);
    }
    request_set_shape(request, x->rank, x->dims);
    TRY(parameter_check(request, 1, "weight", x->dims[x->rank - 1]));
    return parameter_check(request, 2, "bias", x->dims[x->rank - 1]);
}

static tn_status lower(launch *to)
{
    const op_request *request = to->request;
    const tn_operand *x = input_view(request, 0);
    axis_split sizes = split_at(x, x->rank - 1);
    TRY(launch_input(to, x, DIMS(sizes.outer, sizes.length)));
    TRY(launch_input(to, optional_view(request, 1), DIMS(sizes.length)));
    if (request->op == TN_OP_LAYER_NORM) {
        TRY(launch_input(to, optional_view(request, 2), DIMS(sizes.length)));
    }
    return launch_outputs(to, DIMS(sizes.outer, sizes.length));
}

const op_family norm_family = {.infer = infer, .lower = lower};

tn_tensor *tn_layer_norm(const tn_tensor *x, const tn_tensor *weight, const tn_tensor *bias,
                         double eps)
{
    return op_result(
        &(op_request){.op = TN_OP_LAYER_NORM, INPUTS(x, weight, bias), .args.attrs.eps = eps});
}

tn_tensor *tn_rms_norm(const tn_tensor *x, const tn_tensor *weight, double eps)
{
    return op_result(&(op_request){.op = TN_OP_RMS_NORM, INPUTS(x, weight), .args.attrs.eps = eps});
}
