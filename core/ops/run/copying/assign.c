#include "ops/run/copying/assign.h"
#include "base/layout.h"
#include "ops/families/copy.h"
#include "tensor/copy/copy.h"
#include "tensor/overlap.h"

tn_status assign_elements(tn_device *device, const tn_tensor *to, const tn_tensor *from)
{
    if (tensors_may_overlap(to, from)) {
        from = tensor_copy_of(device, &from->view);
        if (!from) {
            return failed();
        }
    }
    tn_operand source;
    layout_copy(&source, &from->view);
    source_spread_over(&source, &to->view);
    storage_count_write(to->storage);
    return view_copy(device, &to->view, &source);
}

static tn_status assign(const op_request *request)
{
    TRY(tensor_check_readable(request->inputs[1]));
    return assign_elements(request->device, request->inputs[0], request->inputs[1]);
}

tn_status copy_run(op_request *request)
{
    const tn_tensor *x = request->inputs[0];
    bool writes = op_has(request->op, OP_WRITES);
    /* The handle comes first, so that nothing is written by a call that then fails for want of it.
     */
    request->outputs[0] =
        writes || x->dense ? tensor_alias(x) : tensor_copy_of(request->device, &x->view);
    if (!request->outputs[0]) {
        return failed();
    }
    return writes ? assign(request) : TN_OK;
}
