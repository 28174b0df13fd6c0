#include "tensor/copy/copy.h"
#include "base/error.h"
#include "base/layout.h"
#include "runtime/device/kernels.h"
#include "runtime/memory/allocator.h"
#include "tensor/copy/staging.h"

#include <string.h>

device_address view_address(tn_device *device, const tn_operand *view)
{
    return (device_address){device->plain, view->buffer,
                            (size_t)view->offset * (size_t)view->bits / 8};
}

void view_set_immediate(tn_operand *view, const uint64_t *code)
{
    view->buffer = NULL;
    view->immediate = code;
    view->offset = 0;
    memset(view->strides, 0, sizeof view->strides);
}

static tn_status run_assign(tn_device *device, const kernel *chosen, const tn_operand *to,
                            const tn_operand *from)
{
    kernel_call frame = {.call = {.op = TN_OP_ASSIGN,
                                  .attrs = &no_attrs,
                                  .input_count = 1,
                                  .output_count = 1,
                                  .inputs = &from,
                                  .outputs = &to}};
    return kernel_run(device, chosen, &frame);
}

/* For a kernel that takes no immediate: the value in a buffer, with strides of 0. */
static tn_status run_assign_from_buffer(tn_device *device, const kernel *chosen,
                                        const tn_operand *to, const tn_operand *immediate)
{
    size_t bytes = (size_t)immediate->bits / 8;
    storage *value = storage_new(this_thread(), device, bytes);
    if (!value) {
        return failed();
    }
    tn_operand from = *immediate;
    from.immediate = NULL;
    from.buffer = value->buffer;
    tn_status status = transfer_upload(view_address(device, &from), immediate->immediate, bytes);
    status = status == TN_OK ? run_assign(device, chosen, to, &from) : status;
    storage_release(this_thread(), value);
    return status;
}

static tn_status copy_by_kernel(tn_device *device, const tn_operand *to, const tn_operand *from,
                                bool dense)
{
    tn_status status = TN_DECLINED;
    for (const kernel *each = device->hardware->kernels.first[TN_OP_ASSIGN][to->dtype];
         each && status == TN_DECLINED; each = kernel_match(each->next, to->dtype, to->dtype)) {
        if (!dense && !(each->flags & TN_KERNEL_STRIDED)) {
            continue;
        }
        status = from->immediate && !(each->flags & TN_KERNEL_IMMEDIATE)
                     ? run_assign_from_buffer(device, each, to, from)
                     : run_assign(device, each, to, from);
    }
    return status;
}

static bool is_whole_bytes(const tn_operand *view)
{
    return view->offset % 8 * view->bits % 8 == 0 && view->count % 8 * view->bits % 8 == 0;
}

tn_status view_copy(tn_device *device, const tn_operand *to, const tn_operand *from)
{
    device = device->plain;
    TRY(device_check(device));
    if (to->count == 0) {
        return TN_OK;
    }
    tn_operand out = *to;
    tn_operand in = *from;
    layouts_merge((tn_operand *[]){&out, &in}, 2);
    bool dense = out.rank == 1 && out.strides[0] == 1 && in.strides[0] == 1;
    tn_status status = out.bits >= 8 ? copy_by_kernel(device, &out, &in, dense) : TN_DECLINED;
    if (status != TN_DECLINED) {
        return status;
    }
    if (dense && is_whole_bytes(&out) && is_whole_bytes(&in)) {
        return transfer_copy(view_address(device, &out), view_address(device, &in),
                             tn_dtype_bytes(out.dtype, out.count));
    }
    return in.immediate ? staged_write(device, &out, &in) : staged_copy(device, &out, &in);
}

tn_status view_fill(tn_device *device, const tn_operand *to, uint64_t code)
{
    tn_operand value = *to;
    view_set_immediate(&value, &code);
    return view_copy(device, to, &value);
}

tn_tensor *tensor_if_ok(tn_tensor *tensor, tn_status status)
{
    if (status != TN_OK) {
        tn_release(tensor);
        return NULL;
    }
    return tensor;
}

tn_tensor *tensor_copy_of(tn_device *device, const tn_operand *view)
{
    tn_tensor *copy = tensor_new(device, view->dtype, view->rank, view->dims);
    return copy ? tensor_if_ok(copy, view_copy(device, &copy->view, view)) : NULL;
}

tn_tensor *tensor_filled(tn_device *device, tn_dtype dtype, int32_t rank, const int64_t *dims,
                         uint64_t code)
{
    tn_tensor *tensor = tensor_new(device, dtype, rank, dims);
    if (!tensor) {
        return NULL;
    }
    tn_operand view = tensor->view;
    if (view.bits == 4 || (view.bits == 6 && code == 0)) { /* every byte is the same */
        layout_init_flat(&view, TN_U8, (int64_t)tn_dtype_bytes(dtype, view.count));
        view.buffer = tensor->view.buffer;
        code *= 0x11;
    }
    return tensor_if_ok(tensor, view_fill(device, &view, code));
}
