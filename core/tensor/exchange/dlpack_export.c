/* From a tensor to a DLPack struct. */
#include "base/error.h"
#include "base/layout.h"
#include "runtime/loader/isolation.h"
#include "tensor/exchange/dlpack.h"
#include "tensor/handle.h"
#include "tensor/narrowed.h"
#include "tensor/order.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <tenon/scope.h>
#include <tenon/stream.h>

/* Vendors number their default streams up to this, and each of those is ordered with stream 0. */
enum { LAST_DEFAULT_STREAM = 2 };

typedef struct consumer {
    bool reads_flags;
    bool names_stream; /* if not, the host waits, and `stream` is 0 */
    void *stream;
} consumer;

/* One allocation holds both forms of the struct, and the consumer sees one of them. */
typedef struct exported {
    tn_dl_versioned versioned;
    tn_dl_unversioned unversioned;
    tn_tensor *tensor;
    bool on_default_stream; /* the consumer works there, for all that Tenon knows */
    int64_t shape[TN_MAX_RANK], strides[TN_MAX_RANK];
} exported;

/* The consumer's kernels may still be queued when it calls the deleter. Unlike
 * tn_device_wait_native, this leaves an earlier failure of the device for a call that can report
 * it. */
static void wait_for_default_stream(tn_device *device)
{
    const tn_stream_backend *plugin = streams_of(device);
    if (!plugin->wait_native || device_is_lost(device)) {
        return;
    }
    saved_error earlier = error_suspend();
    uint32_t serial = error_serial();
    tn_status status = plugin->wait_native(&device->stream->context, NULL);
    if (status > TN_DECLINED) {
        device_failure(device, status, serial);
    }
    error_resume(earlier, true);
}

static void exported_free(exported *self)
{
    if (self->on_default_stream) {
        wait_for_default_stream(self->tensor->device->plain);
    }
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

static tn_status make_ready(const tn_tensor *tensor, consumer to)
{
    TRY(tensor_await_outside_use(tensor));
    if (!to.names_stream) {
        return tn_device_sync(tensor->device);
    }
    if (to.stream == TN_DL_UNORDERED) {
        return device_check(tensor->device->plain);
    }
    return tn_device_hold_native(tensor->device, to.stream);
}

static tn_status prepare(const tn_tensor *tensor, consumer to)
{
    if ((intptr_t)to.stream < (intptr_t)TN_DL_UNORDERED) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "expected a stream's handle, NULL or TN_DL_UNORDERED, got %" PRIdPTR,
                    (intptr_t)to.stream);
    }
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
    if (!to.reads_flags && !tn_tensor_is_writable(tensor)) {
        return fail(TN_ERR_READ_ONLY, "expected a writable tensor, since the unversioned struct "
                                      "has no read-only flag; use tn_to_dlpack");
    }
    return make_ready(tensor, to);
}

/* PyTorch takes f4e2m1 only as pairs along the last axis. A packed view is dense. */
static void fold_pairs(tn_dl_tensor *described)
{
    int32_t last = described->ndim - 1;
    if (last < 0 || described->shape[last] % 2 != 0) {
        return;
    }
    described->dtype.lanes = 2;
    described->shape[last] /= 2;
    tn_operand pairs;
    layout_init(&pairs, TN_U8, described->ndim, described->shape);
    memcpy(described->strides, pairs.strides, (size_t)pairs.rank * sizeof *pairs.strides);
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
    if (view->dtype == TN_F4E2M1) {
        fold_pairs(&described);
    }
    if (view->count > 0 && dlpack_has_addresses(device)) {
        described.data = tn_operand_data(view); /* some consumers ignore byte_offset */
    } else if (view->count > 0) {
        described.data = view->buffer;
        described.byte_offset = (uint64_t)view->offset * (uint64_t)view->bits / 8;
    }
    return described;
}

static exported *export_tensor(const tn_tensor *tensor, consumer to, const char *function)
{
    if (!tensor_given(tensor, function)) {
        return NULL;
    }
    tn_tensor *clone = prepare(tensor, to) == TN_OK ? tn_keep(tn_clone(tensor)) : NULL;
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
    self->on_default_stream = (uintptr_t)to.stream <= LAST_DEFAULT_STREAM;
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

static struct DLManagedTensorVersioned *as_versioned(exported *self)
{
    return self ? (struct DLManagedTensorVersioned *)&self->versioned : NULL;
}

static struct DLManagedTensor *as_unversioned(exported *self)
{
    return self ? (struct DLManagedTensor *)&self->unversioned : NULL;
}

struct DLManagedTensorVersioned *tn_to_dlpack(const tn_tensor *tensor)
{
    return as_versioned(export_tensor(tensor, (consumer){.reads_flags = true}, __func__));
}

struct DLManagedTensor *tn_to_dlpack_unversioned(const tn_tensor *tensor)
{
    return as_unversioned(export_tensor(tensor, (consumer){0}, __func__));
}

struct DLManagedTensorVersioned *tn_to_dlpack_on_stream(const tn_tensor *tensor,
                                                        void *native_stream)
{
    consumer to = {.reads_flags = true, .names_stream = true, .stream = native_stream};
    return as_versioned(export_tensor(tensor, to, __func__));
}

struct DLManagedTensor *tn_to_dlpack_unversioned_on_stream(const tn_tensor *tensor,
                                                           void *native_stream)
{
    consumer to = {.names_stream = true, .stream = native_stream};
    return as_unversioned(export_tensor(tensor, to, __func__));
}
