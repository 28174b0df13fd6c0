#include "runtime/device/contents.h"
#include "base/error.h"
#include "base/layout.h"
#include "base/types/dtype.h"
#include "runtime/device/kernels.h"
#include "runtime/memory/allocator.h"

/* The plugin may have made this view itself. */
static bool is_view(const tn_operand *view)
{
    bool valid = view && view->rank >= 0 && view->rank <= TN_MAX_RANK &&
                 dtype_is_plain(view->dtype) && view->bits == dtype_table[view->dtype].bits;
    for (int32_t axis = 0; valid && axis < view->rank; axis++) {
        valid = view->dims[axis] > 0;
    }
    return valid && view->count > 0;
}

static bool holds(const storage *source, const tn_operand *view)
{
    return source->buffer == view->buffer && layout_fits(view, source->entry.bytes);
}

/* The storage of a view, if its contents are known. Two inputs may wrap the same memory. */
static storage *known_source(const kernel_call *frame, const tn_operand *view)
{
    if (frame->origin && frame->origin->list_sources) {
        frame->origin->list_sources(frame->origin);
    }
    storage *found = NULL;
    for (int32_t i = 0; frame->origin && i < frame->origin->source_count; i++) {
        storage *each = frame->origin->sources[i];
        if (each->device->hardware == frame->device->hardware && holds(each, view)) {
            if (!storage_contents_known(each)) {
                return NULL;
            }
            found = each;
        }
    }
    return found;
}

static tn_contents identify(const tn_call *call, const tn_operand *input)
{
    storage *source = call && is_view(input) ? known_source((kernel_call *)call, input) : NULL;
    return source ? (tn_contents){storage_identity(source->root), storage_version(source)}
                  : (tn_contents){0};
}

/* Leaves the attachment without data if there is no room for it. */
static tn_status make(kernel_call *frame, attachment *made, const storage *source,
                      const tn_attachment *wanted)
{
    storage *data = storage_new_optional(frame->device, wanted->bytes);
    if (!data) {
        return TN_OK;
    }
    tn_status status = wanted->fill(&frame->call, wanted, data->buffer);
    if (status != TN_OK) {
        storage_release(this_thread(), data);
        return status;
    }
    attachment_complete(&frame->device->hardware->attachments, made, data);
    const storage *root = source->root;
    if (wanted->replaces_source && root->page_out) {
        byte_range span = layout_span(wanted->source);
        root->page_out(root->context, (char *)root->buffer + span.start, span.bytes);
    }
    return TN_OK;
}

/* A device graph would keep the address of an attachment after the call has let go of it. */
static bool may_be_captured(const kernel_call *frame)
{
    return frame->origin->repeats && frame->device->hardware->graphs.table.capture;
}

static tn_status attach(const tn_call *call, const tn_attachment *wanted, void **buffer)
{
    if (!call || !buffer || !wanted || !TN_HAS_FIELD(wanted, tn_attachment, context) ||
        !is_view(wanted->source) || (wanted->key_bytes && !wanted->key) ||
        wanted->key_bytes > PTRDIFF_MAX || wanted->bytes - 1 >= PTRDIFF_MAX) {
        return fail(TN_ERR_PLUGIN, "the plugin called attach without a size, a view as its source, "
                                   "a key, a count of bytes or a place for the result");
    }
    *buffer = NULL;
    kernel_call *frame = (kernel_call *)call;
    storage *source = known_source(frame, wanted->source);
    if (!source || may_be_captured(frame) || (wanted->only_if_mapped && !source->root->page_out)) {
        return TN_OK;
    }
    attachment *found = attachment_pin(&frame->device->hardware->attachments, source, wanted,
                                       !frame->origin->repeats);
    if (!found || !kernel_call_keep_pinned(frame, found)) {
        return TN_OK;
    }
    if (!attachment_data(found)) {
        TRY(make(frame, found, source, wanted));
    }
    *buffer = attachment_data(found) ? attachment_data(found)->buffer : NULL;
    return TN_OK;
}

const tn_contents_services contents_services = {
    .size = sizeof contents_services, .identify = identify, .attach = attach};
