/* From a tensor to a DLPack struct. */
#include "base/error.h"
#include "runtime/loader/isolation.h"
#include "tensor/exchange/dlpack.h"
#include "tensor/handle.h"
#include "tensor/narrowed.h"

#include <stdlib.h>
#include <tenon/scope.h>

/* One allocation holds both forms of the struct, and the consumer sees one of them. */
typedef struct exported {
    tn_dl_versioned versioned;
    tn_dl_unversioned unversioned;
    tn_tensor *tensor;
    int64_t shape[TN_MAX_RANK], strides[TN_MAX_RANK];
} exported;

static void exported_free(exported *self)
{
    tn_release(self->tensor);
    free(self);
}

static void delete_versioned(struct DLManagedTensorVersioned *managed)
{
    exported_free(((tn_dl_versioned *)managed)->manager_ctx);
}

static void delete_unversioned(struct DLManagedTensor *managed)
{
    exported_free(((tn_dl_unversioned *)managed)->manager_ctx);
}

static tn_status prepare(const tn_tensor *tensor, bool has_flags)
{
    TRY(tensor_check_readable(tensor));
    if (dlpack_encode_dtype(tensor->view.dtype).bits == 0) {
        return fail(TN_ERR_UNSUPPORTED_DTYPE, "DLPack has no dtype for %s; dequantize it first",
                    tn_dtype_name(tensor->view.dtype));
    }
    TRY(isolation_refuse(tensor->device->backend, "DLPack"));
    if (tensor->device->hardware->desc.dlpack_type == 0) {
        return fail(TN_ERR_UNSUPPORTED_OP,
                    "device %s has no DLPack device type; move the tensor with tn_to_device",
                    tensor->device->name);
    }
    TRY(narrowed_refuse(tensor->device, tensor->narrowed));
    if (!has_flags && !tn_tensor_is_writable(tensor)) {
        return fail(TN_ERR_READ_ONLY, "expected a writable tensor, since the unversioned struct "
                                      "has no read-only flag; use tn_to_dlpack");
    }
    return tn_device_sync(tensor->device);
}

static tn_dl_tensor describe(exported *self)
{
    const tn_operand *view = &self->tensor->view;
    const tn_device_desc *device = &self->tensor->device->hardware->desc;
    for (int32_t axis = 0; axis < view->rank; axis++) {
        self->shape[axis] = view->dims[axis];
        self->strides[axis] = view->strides[axis];
    }
    tn_dl_tensor described = {.device_type = device->dlpack_type,
                              .device_id = device->dlpack_id,
                              .ndim = view->rank,
                              .dtype = dlpack_encode_dtype(view->dtype),
                              .shape = self->shape,
                              .strides = self->strides};
    if (view->count > 0 && device->host_memory) {
        described.data = tn_operand_data(view); /* some consumers ignore byte_offset */
    } else if (view->count > 0) {
        described.data = view->buffer;
        described.byte_offset = (uint64_t)view->offset * (uint64_t)view->bits / 8;
    }
    return described;
}

static exported *export_tensor(const tn_tensor *tensor, bool has_flags, const char *function)
{
    if (!tensor_given(tensor, function)) {
        return NULL;
    }
    tn_tensor *clone = prepare(tensor, has_flags) == TN_OK ? tn_keep(tn_clone(tensor)) : NULL;
    if (!clone) {
        return named_result(NULL, function);
    }
    exported *self = malloc(sizeof *self);
    if (!self) {
        tn_release(clone);
        return fail_null(TN_ERR_OUT_OF_MEMORY, "%s: out of host memory", function);
    }
    bool writable = tn_tensor_is_writable(clone);
    tensor_set_writer(clone, writable);
    self->tensor = clone;
    tn_dl_tensor described = describe(self);
    self->versioned = (tn_dl_versioned){.major = TN_DL_MAJOR,
                                        .minor = TN_DL_MINOR,
                                        .manager_ctx = self,
                                        .deleter = delete_versioned,
                                        .flags = writable ? 0 : TN_DL_FLAG_READ_ONLY,
                                        .dl_tensor = described};
    self->unversioned = (tn_dl_unversioned){
        .dl_tensor = described, .manager_ctx = self, .deleter = delete_unversioned};
    return self;
}

struct DLManagedTensorVersioned *tn_to_dlpack(const tn_tensor *tensor)
{
    exported *self = export_tensor(tensor, true, __func__);
    return self ? (struct DLManagedTensorVersioned *)&self->versioned : NULL;
}

struct DLManagedTensor *tn_to_dlpack_unversioned(const tn_tensor *tensor)
{
    exported *self = export_tensor(tensor, false, __func__);
    return self ? (struct DLManagedTensor *)&self->unversioned : NULL;
}
