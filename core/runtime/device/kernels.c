#include "runtime/device/kernels.h"
#include "base/error.h"
#include "runtime/device/health.h"
#include "runtime/memory/allocator.h"

#include <stdlib.h>

const tn_attrs no_attrs = {.size = sizeof no_attrs};

tn_status device_add_kernel(tn_device *device, const tn_kernel *offered)
{
    kernel_table *table = device ? &device->hardware->kernels : NULL;
    if (!table || !table->open) {
        return fail(TN_ERR_PLUGIN, "add_kernel may be called only from list_kernels");
    }
    /* After one defect the rest are ignored, so that its message is the one that stays. */
    if (table->defect == TN_OK) {
        table->defect = kernel_table_add(table, offered, device->hardware->plugin->abi);
    }
    return table->defect;
}

tn_status device_scratch(const tn_call *call, size_t bytes, void **buffer)
{
    kernel_call *frame = (kernel_call *)call;
    *buffer = NULL;
    if (bytes > PTRDIFF_MAX) {
        return fail(TN_ERR_OUT_OF_MEMORY, "cannot allocate %zu bytes of scratch", bytes);
    }
    if (frame->origin && frame->origin->scratch) {
        return frame->origin->scratch(frame->origin, bytes ? bytes : 1, buffer);
    }
    storage *scratch = storage_new(this_thread(), frame->device, bytes ? bytes : 1);
    if (!scratch) {
        return failed();
    }
    scratch->entry.next = frame->scratch;
    frame->scratch = &scratch->entry;
    *buffer = scratch->buffer;
    return TN_OK;
}

/* In a call's list of scratch, it is the entry of no bytes. */
typedef struct pin {
    cache_entry entry;
    attachment *pinned;
} pin;

bool kernel_call_keep_pinned(kernel_call *frame, attachment *pinned)
{
    pin *kept = malloc(sizeof *kept);
    if (!kept) {
        attachment_unpin(&frame->device->hardware->attachments, pinned);
        return false;
    }
    *kept = (pin){{.next = frame->scratch}, pinned};
    frame->scratch = &kept->entry;
    return true;
}

/* Returns whether the call had an attachment. */
static NOINLINE bool release_scratch(kernel_call *frame)
{
    bool had_attachment = false;
    for (cache_entry *next = NULL; frame->scratch; frame->scratch = next) {
        next = frame->scratch->next;
        if (frame->scratch->bytes > 0) {
            storage_release(this_thread(), (storage *)frame->scratch);
        } else {
            attachment_unpin(&frame->device->hardware->attachments,
                             ((pin *)frame->scratch)->pinned);
            free(frame->scratch);
            had_attachment = true;
        }
    }
    return had_attachment;
}

static ALWAYS_INLINE tn_status call_kernel(tn_kernel_fn function, kernel_call *frame)
{
    uint32_t serial = error_serial();
    tn_status status = function(&frame->call);
    bool has_failed = status != TN_OK && status != TN_DECLINED;
    return UNLIKELY(has_failed) ? device_failure(frame->device, status, serial) : status;
}

/* A call's own attachment may have taken the room that its scratch needed. */
static COLD tn_status run_without_attachments(tn_kernel_fn function, kernel_call *frame)
{
    attachment_set *attached = &frame->device->hardware->attachments;
    tn_clear_error();
    attachments_begin_shortage(attached);
    tn_status status = call_kernel(function, frame);
    release_scratch(frame);
    attachments_end_shortage(attached);
    return status;
}

tn_status kernel_run_again(tn_kernel_fn function, kernel_call *frame)
{
    tn_status status = call_kernel(function, frame);
    if (UNLIKELY(frame->scratch) && release_scratch(frame) && status == TN_ERR_OUT_OF_MEMORY) {
        return run_without_attachments(function, frame);
    }
    return status;
}

tn_status kernel_run(tn_device *device, const kernel *chosen, kernel_call *frame)
{
    frame->call.size = sizeof frame->call;
    frame->call.context = &device->stream->context;
    frame->call.data = chosen->data;
    frame->device = device;
    frame->scratch = NULL;
    return kernel_run_again(chosen->function, frame);
}
