/* Between a tensor, a bridge and a dispatch tensor. */
#include "base/error.h"
#include "tensor/handle.h"
#include "tensor/mismatch.h"

#include <tenon/scope.h>

const char *tn_bridge_kind_name(tn_bridge_kind kind)
{
    switch (kind) {
    case TN_BRIDGE_FLOAT:
        return "Float";
    case TN_BRIDGE_INT:
        return "Int";
    case TN_BRIDGE_BOOL:
        return "Bool";
    case TN_BRIDGE_QFLOAT:
        return "QFloat";
    default:
        return "None";
    }
}

tn_bridge tn_into_bridge(tn_tensor *tensor)
{
    if (!tensor_given(tensor, __func__)) {
        return (tn_bridge){TN_BRIDGE_NONE, NULL};
    }
    return (tn_bridge){bridge_kind_of(tensor->view.dtype), (tn_dispatch_tensor *)tensor};
}

static tn_status check_bridge(tn_bridge_kind tag, tn_dtype dtype, tn_kind kind)
{
    TRY(tn_dtype_check_kind(dtype, kind));
    if (tag != bridge_kind_of(dtype)) {
        return fail(TN_ERR_KIND_MISMATCH, "expected a %s bridge around dtype %s, got %s",
                    tn_bridge_kind_name(bridge_kind_of(dtype)), tn_dtype_name(dtype),
                    tn_bridge_kind_name(tag));
    }
    return TN_OK;
}

tn_tensor *tn_from_bridge(tn_bridge bridge, tn_kind kind)
{
    tn_tensor *tensor = (tn_tensor *)bridge.dispatch;
    if (!tensor_given(tensor, __func__)) {
        return NULL;
    }
    bool agrees = check_bridge(bridge.kind, tensor->view.dtype, kind) == TN_OK;
    return named_result(agrees ? tensor : NULL, __func__);
}

tn_dispatch_tensor *tn_into_dispatch(tn_tensor *tensor)
{
    return tensor_given(tensor, __func__) ? (tn_dispatch_tensor *)tensor : NULL;
}

tn_tensor *tn_from_dispatch(tn_dispatch_tensor *dispatch, tn_kind kind)
{
    tn_tensor *tensor = (tn_tensor *)dispatch;
    if (!tensor_given(tensor, __func__)) {
        return NULL;
    }
    bool agrees = tn_dtype_check_kind(tensor->view.dtype, kind) == TN_OK;
    return named_result(agrees ? tensor : NULL, __func__);
}

void tn_dispatch_release(tn_dispatch_tensor *dispatch)
{
    tn_release((tn_tensor *)dispatch);
}

tn_dispatch_tensor *tn_dispatch_keep(tn_dispatch_tensor *dispatch)
{
    return (tn_dispatch_tensor *)tn_keep((tn_tensor *)dispatch);
}

tn_dtype tn_dispatch_dtype(const tn_dispatch_tensor *dispatch)
{
    return tn_tensor_dtype((const tn_tensor *)dispatch);
}

tn_shape tn_dispatch_shape(const tn_dispatch_tensor *dispatch)
{
    return tn_tensor_shape((const tn_tensor *)dispatch);
}

tn_list tn_dispatch_strides(const tn_dispatch_tensor *dispatch)
{
    return tn_tensor_strides((const tn_tensor *)dispatch);
}

tn_backend *tn_dispatch_backend(const tn_dispatch_tensor *dispatch)
{
    return tn_tensor_backend((const tn_tensor *)dispatch);
}
