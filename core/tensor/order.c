#include "tensor/order.h"
#include "runtime/memory/sharing.h"
#include "tensor/copy/copy.h"
#include "tensor/quantized.h"

struct ordering {
    enum { AWAIT, NOTE, NOTE_UNSEEN_READS } step;
    tn_status status;
    work_end end;
};

static void order_storage(ordering *self, const storage *used, bool writes)
{
    if (self->step == NOTE) {
        sharing_note(used, writes, &self->end);
    } else if (self->step == NOTE_UNSEEN_READS) {
        sharing_note_unseen_reads(used);
    } else if (self->status == TN_OK) {
        self->status = sharing_await(used, writes);
    }
}

NOINLINE void order_tensor(ordering *self, const tn_tensor *tensor, bool writes)
{
    order_storage(self, tensor->storage, writes);
    if (tensor->quantized) {
        order_storage(self, quantized_of(tensor)->scales->storage, writes);
    }
}

static tn_status await(const tn_tensor *tensor, bool writes)
{
    if (!device_shares(tensor->device)) {
        return TN_OK;
    }
    ordering self = {.step = AWAIT};
    order_tensor(&self, tensor, writes);
    return self.status;
}

tn_status tensor_await_read(const tn_tensor *tensor)
{
    return await(tensor, false);
}

tn_status tensor_await_write(const tn_tensor *tensor)
{
    return await(tensor, true);
}

void tensor_note_use(const tn_tensor *tensor, bool writes)
{
    if (device_shares(tensor->device)) {
        ordering self = {.step = NOTE};
        order_tensor(&self, tensor, writes);
        mark_release(self.end.mark);
    }
}

tn_tensor *tensor_copy_in_order(tn_device *device, const tn_tensor *tensor)
{
    if (await(tensor, false) != TN_OK) {
        return NULL;
    }
    tn_tensor *copy = tensor_copy_of(device, &tensor->view);
    tensor_note_use(tensor, false);
    return copy;
}

tn_status tensor_await_outside_use(const tn_tensor *tensor)
{
    if (!device_shares(tensor->device)) {
        return TN_OK;
    }
    bool writes = tn_tensor_is_writable(tensor);
    TRY(await(tensor, writes));
    if (!writes) {
        order_tensor(&(ordering){.step = NOTE_UNSEEN_READS}, tensor, false);
    }
    return TN_OK;
}

NOINLINE void tensor_note_outside_write(const tn_tensor *tensor)
{
    saved_error earlier = error_suspend();
    if (await(tensor, true) == TN_OK) {
        tensor_note_use(tensor, true);
    } else {
        device_sync_quietly(tensor->device->plain);
    }
    error_resume(earlier, true);
}

NOINLINE tn_status run_in_order(void (*list)(ordering *self, void *context),
                                tn_status (*work)(void *context), void *context)
{
    ordering self = {.step = AWAIT};
    list(&self, context);
    TRY(self.status);
    tn_status status = work(context); /* even if it fails, some of it may be queued */
    self.step = NOTE;
    list(&self, context);
    mark_release(self.end.mark);
    return status;
}
