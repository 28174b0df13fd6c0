#include "ops/run/view.h"
#include "ops/families/view.h"
#include "ops/request.h"
#include "runtime/memory/declarations.h"
#include "tensor/copy/copy.h"

static tn_tensor *dense_copy(const tn_tensor *x)
{
    recorder *graph = recorder_of(x);
    if (graph) {
        return graph->copy(graph, x);
    }
    if (x->phantom) {
        return tensor_new_phantom(x->device, x->view.dtype, x->view.rank, x->view.dims);
    }
    const op_request *reshape = this_thread()->request;
    bool is_refused = reshape && !reshape->parent && storage_check_undeclared(x->storage) != TN_OK;
    return is_refused ? NULL : tensor_copy_of(x->device, &x->view);
}

/* For a view that failed, that is packed, or that must be a copy, as some reshapes must. */
static NOINLINE tn_tensor *finish_unusual(tn_op op, tn_tensor *result, op_args *args,
                                          tn_status status)
{
    if (status == TN_DECLINED) {
        tn_tensor *alias = result;
        result = dense_copy(alias);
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
