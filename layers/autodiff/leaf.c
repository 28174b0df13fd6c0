/* Where tracking begins and ends. */
#include "autodiff/graph.h"
#include "base/types/dtype.h"
#include "tensor/mismatch.h"

#include <tenon/autodiff.h>

static tn_status check_leaf(const tn_tensor *tensor)
{
    if (tensor->device == tensor->device->plain) {
        const tn_device *twin = tn_device_autodiff(tensor->device);
        return twin ? backend_expect(twin->backend, tensor->device->backend) : failed();
    }
    TRY(tn_dtype_check_kind(tensor->view.dtype, TN_KIND_FLOAT));
    if (!dtype_in(tensor->view.dtype, TN_DTYPES_FLOAT)) {
        return fail(TN_ERR_UNSUPPORTED_DTYPE, "expected f64, f32, f16 or bf16, got %s",
                    tn_dtype_name(tensor->view.dtype));
    }
    return TN_OK;
}

tn_tensor *tn_require_grad(const tn_tensor *tensor)
{
    if (!tensor_given(tensor, __func__)) {
        return NULL;
    }
    node *leaf = check_leaf(tensor) == TN_OK ? node_new(TN_OP_NONE, 0) : NULL;
    tn_tensor *tracked = leaf ? tensor_alias(tensor) : NULL;
    if (tracked) {
        node_track(leaf, 0, tracked);
    }
    node_release(leaf);
    return named_result(tracked, __func__);
}

bool tn_is_require_grad(const tn_tensor *tensor)
{
    return tensor_given(tensor, __func__) && tensor->history;
}

tn_tensor *tn_detach(const tn_tensor *tensor)
{
    return tensor_given(tensor, __func__) ? tensor_alias(tensor) : NULL;
}
