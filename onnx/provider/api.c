#include "provider/api.h"

tn_status from_ort_status(const OrtApi *api, OrtStatus *status)
{
    if (!status) {
        return TN_OK;
    }
    tn_set_error(TN_ERR_INVALID_ARGUMENT, "ONNX Runtime: %s", api->GetErrorMessage(status));
    api->ReleaseStatus(status);
    return TN_ERR_INVALID_ARGUMENT;
}

/* Never ORT_EP_FAIL, after which ONNX Runtime's Python package would move the model to its own CPU
 * provider and run it again. */
static OrtErrorCode error_code(tn_status status)
{
    switch (status) {
    case TN_ERR_INVALID_ARGUMENT:
    case TN_ERR_DTYPE_MISMATCH:
    case TN_ERR_SHAPE:
    case TN_ERR_INDEX:
        return ORT_INVALID_ARGUMENT;
    case TN_ERR_UNSUPPORTED_DTYPE:
    case TN_ERR_UNSUPPORTED_OP:
        return ORT_NOT_IMPLEMENTED;
    default:
        return ORT_FAIL;
    }
}

OrtStatus *to_ort_status(const OrtApi *api, tn_status status)
{
    if (status == TN_OK) {
        return NULL;
    }
    tn_set_error(status, "Tenon: %s", tn_last_error());
    return api->CreateStatus(error_code(status), tn_last_error());
}
