/* The promise that a tensor's storage never changes again. */
#include "base/error.h"
#include "tensor/quantized.h"

static tn_status check_no_writers(const tn_tensor *tensor)
{
    if (atomic_load(&tensor->storage->root->writers) > 0) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "the storage can still be written through a primitive, a DLPack export or a "
                    "program that is running; release that first, or let it end");
    }
    return TN_OK;
}

static tn_status freeze(const tn_tensor *tensor)
{
    /* A quantized tensor's own storage is that of its bytes. */
    const tn_tensor *scales = tensor->quantized ? quantized_of(tensor)->scales : tensor;
    TRY(tensor_check_real(tensor));
    TRY(check_no_writers(tensor));
    TRY(check_no_writers(scales));
    storage_freeze(tensor->storage);
    storage_freeze(scales->storage);
    return TN_OK;
}

tn_status tn_freeze(tn_tensor *tensor)
{
    return tensor_given(tensor, __func__) ? named_status(freeze(tensor), __func__) : failed();
}
