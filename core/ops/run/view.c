#include "ops/run/view.h"
#include "ops/families/view.h"
#include "tensor/copy/copy.h"

/* For a view that failed, that is packed, or that must be a copy, as some reshapes must. */
static NOINLINE tn_tensor *finish_unusual(tn_op op, tn_tensor *result, op_args *args,
                                          tn_status status)
{
    if (status == TN_DECLINED) {
        tn_tensor *alias = result;
        const tn_operand *view = &alias->view;
        result = alias->phantom
                     ? tensor_new_phantom(alias->device, view->dtype, view->rank, view->dims)
                     : tensor_copy_of(alias->device, view);
        tn_release(alias);
        if (!result) {
            return NULL;
        }
        status = view_transform(op, &result->view, args);
    }
    if (status == TN_OK) {
        tensor_view_changed(result);
        status = view_check_packing(&result->view);
    }
    return tensor_if_ok(result, status);
}

tn_tensor *view_make(tn_op op, const tn_tensor *x, op_args *args)
{
    tn_tensor *result = tensor_alias(x);
    if (UNLIKELY(!result)) {
        return NULL;
    }
    tn_status status = view_transform(op, &result->view, args);
    if (UNLIKELY(status != TN_OK || result->view.bits < 8)) {
        return finish_unusual(op, result, args, status);
    }
    tensor_view_changed(result);
    return result;
}
