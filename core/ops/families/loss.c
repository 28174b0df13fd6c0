/* cross_entropy. */
#include "base/shape.h"
#include "ops/families/family.h"
#include "ops/run/dispatch.h"
#include "ops/run/indices.h"

#include <math.h>
#include <tenon/ops.h>

static tn_status infer(op_request *request)
{
    const tn_operand *logits = input_view(request, 0);
    const tn_operand *classes = input_view(request, 1);
    TRY(request_take_dtype(request, 0, 1));
    TRY(indices_check_dtype(request));
    if (logits->rank != 2 || classes->rank != 1 || classes->dims[0] != logits->dims[0]) {
        return fail(TN_ERR_SHAPE,
                    "expected logits [rows, classes] and class indices [rows], got %s and %s",
                    SHAPE_TEXT(*logits), SHAPE_TEXT(*classes));
    }
    request->result.rank = 0;
    return TN_OK;
}

static tn_status when_empty(op_request *request)
{
    TRY(indices_check_range(request, input_view(request, 0)->dims[1]));
    return request_fill(request, TN_FLOAT(NAN));
}

static tn_status lower(launch *to)
{
    const tn_operand *logits = input_view(to->request, 0);
    const tn_tensor *classes = indices_as_i64(to->request, logits->dims[1]);
    if (!classes) {
        return failed();
    }
    TRY(launch_input(to, logits, 2, logits->dims));
    TRY(launch_input(to, &classes->view, 1, logits->dims));
    return launch_outputs(to, DIMS(1));
}

const op_family loss_family = {.infer = infer, .lower = lower, .when_empty = when_empty};

tn_tensor *tn_cross_entropy(const tn_tensor *logits, const tn_tensor *classes)
{
    return op_result(&(op_request){.op = TN_OP_CROSS_ENTROPY, INPUTS(logits, classes)});
}
