#include "isolate/proxy/memory.h"

#include <stdlib.h>

enum {
    SPARE_STREAK = 32,       /* this many allocations in a row promise more */
    WATCHED_BYTES = 64 << 10 /* beside the work on this much, one more request costs nothing */
};

static void post_with_buffer(remote_device *on, request_kind kind, const void *buffer)
{
    saved_error earlier = core->error_suspend();
    put_pointer(channel_next(on->channel, kind, on->index), buffer);
    channel_post(on->channel, false);
    core->error_resume(earlier, true);
}

void spares_free(remote_device *on)
{
    for (spares *each = on->spares; each < on->spares + COUNT_OF(on->spares); each++) {
        while (each->count > 0) {
            post_with_buffer(on, REQUEST_FREE, each->buffers[--each->count]);
        }
        free((void *)each->buffers);
        *each = (spares){0};
    }
}

static spares *spares_for(remote_device *on, size_t bytes)
{
    return bytes <= SPARE_BYTES ? &on->spares[(bytes - 1) / CLASS_GRAIN] : NULL;
}

static tn_status ask_for_buffers(remote_device *on, size_t bytes, int32_t most, void **buffers,
                                 int32_t *count)
{
    writer *words = channel_next(on->channel, REQUEST_ALLOCATE, on->index);
    put_word(words, bytes);
    put_int(words, most);
    reader reply;
    TRY(channel_call(on->channel, &reply));
    if (!parse_buffers(&reply, most, buffers, count)) {
        *count = 0;
        return channel_reject(on->channel);
    }
    return TN_OK;
}

/* Tiny ops whose results are all kept would otherwise wait for the helper once each. */
static tn_status allocate(remote_device *on, size_t bytes, void **buffer)
{
    spares *ready = on->device->hardware->ledger.limit ? NULL : spares_for(on, bytes);
    if (ready && ready->streak < 2 * MOST_SPARES) {
        ready->streak++;
    }
    if (ready && ready->count == 0 && ready->streak >= SPARE_STREAK &&
        (ready->buffers || (ready->buffers = (void **)malloc(MOST_SPARES * sizeof(void *))))) {
        TRY(ask_for_buffers(on, bytes, ready->streak / 2, ready->buffers, &ready->count));
    }
    if (ready && ready->count > 0) {
        *buffer = ready->buffers[--ready->count];
        return TN_OK;
    }
    return ask_for_buffers(on, bytes, 1, buffer, &(int32_t){0});
}

tn_status remote_allocate(const tn_context *at, const tn_allocation *request, void **buffer)
{
    remote_device *on = remote_of(at);
    remote_begin(on, REQUEST_NONE);
    tn_status status = allocate(on, request->bytes, buffer);
    if (status == TN_ERR_OUT_OF_MEMORY) { /* so scratch may be short too */
        on->epoch++;
        spares_free(on);
    }
    return channel_end(on->channel, status);
}

void remote_free(const tn_context *at, void *buffer, size_t bytes)
{
    remote_device *on = remote_of(at);
    remote_begin(on, REQUEST_NONE);
    if (spares_for(on, bytes)) {
        spares_for(on, bytes)->streak = 0;
    }
    post_with_buffer(on, REQUEST_FREE, buffer);
    channel_end(on->channel, TN_OK);
}

static void forget(storage *root)
{
    core->storage_watch(root, NULL);
    remote_device *on = remote_of(&root->device->hardware->context);
    remote_begin(on, REQUEST_NONE);
    post_with_buffer(on, REQUEST_FORGET, root->buffer);
    channel_end(on->channel, TN_OK);
}

void remote_watch(storage *root)
{
    if (root->entry.bytes >= WATCHED_BYTES && !storage_is_watched(root)) {
        core->storage_watch(root, forget);
    }
}

static size_t piece_at(size_t done, size_t bytes)
{
    return bytes - done < PIECE_BYTES ? bytes - done : PIECE_BYTES;
}

static void begin_piece(remote_device *on, request_kind kind, const void *buffer, size_t offset,
                        size_t bytes)
{
    writer *words = channel_next(on->channel, kind, on->index);
    put_pointer(words, buffer);
    put_word(words, offset);
    put_word(words, bytes);
}

tn_status remote_upload(const tn_context *at, void *buffer, size_t offset, const void *from,
                        size_t bytes)
{
    remote_device *on = remote_of(at);
    tn_status status = TN_OK;
    remote_begin(on, REQUEST_NONE);
    for (size_t done = 0; done < bytes && status == TN_OK; done += PIECE_BYTES) {
        size_t piece = piece_at(done, bytes);
        begin_piece(on, REQUEST_UPLOAD, buffer, offset + done, piece);
        status = channel_send_with(on->channel, (const char *)from + done, piece, NULL);
    }
    return channel_end(on->channel, status);
}

/* A failure of posted work is older than `status`, and is reported once. */
static tn_status report_queued(remote_device *on, tn_status status)
{
    if (on->queued_status == TN_OK || *on->channel->loss) {
        return status;
    }
    status = tn_set_error(on->queued_status, "earlier work failed: %s",
                          on->queued_text ? on->queued_text : "no reason was kept");
    free(on->queued_text);
    on->queued_text = NULL;
    on->queued_status = TN_OK;
    return status;
}

static tn_status ask_for_piece(remote_device *on, const void *buffer, size_t offset, size_t bytes,
                               const void **place)
{
    begin_piece(on, REQUEST_DOWNLOAD, buffer, offset, bytes);
    return channel_send_with(on->channel, NULL, bytes, place);
}

/* The helper fills one piece while the one before it is copied out. */
static tn_status download(remote_device *on, const void *buffer, size_t offset, char *to,
                          size_t bytes)
{
    const void *place = NULL;
    TRY(ask_for_piece(on, buffer, offset, piece_at(0, bytes), &place));
    for (size_t done = 0; done < bytes; done += PIECE_BYTES) {
        TRY(channel_await(on->channel));
        const void *filled = place;
        size_t next = done + PIECE_BYTES;
        if (next < bytes) {
            TRY(ask_for_piece(on, buffer, offset + next, piece_at(next, bytes), &place));
        }
        memcpy(to + done, filled, piece_at(done, bytes));
    }
    return TN_OK;
}

tn_status remote_download(const tn_context *at, void *buffer, size_t offset, void *to, size_t bytes)
{
    remote_device *on = remote_of(at);
    remote_begin(on, REQUEST_NONE);
    return channel_end(on->channel, report_queued(on, download(on, buffer, offset, to, bytes)));
}

/* Between two devices it waits, so that the source's queued failure cannot be passed by. */
tn_status remote_copy(const tn_context *to, void *to_buffer, size_t to_offset,
                      const tn_context *from, void *from_buffer, size_t from_offset, size_t bytes)
{
    remote_device *on = remote_of(to);
    writer *words = remote_begin(on, REQUEST_COPY);
    put_pointer(words, to_buffer);
    put_word(words, to_offset);
    put_pointer(words, from_buffer);
    put_word(words, from_offset);
    put_word(words, bytes);
    return channel_end(on->channel,
                       on == remote_of(from)
                           ? channel_post(on->channel, bytes >= WATCHED_BYTES)
                           : report_queued(remote_of(from), channel_call_for_status(on->channel)));
}

tn_status remote_sync(const tn_context *at)
{
    remote_device *on = remote_of(at);
    remote_begin(on, REQUEST_SYNC);
    return channel_end(on->channel, report_queued(on, channel_call_for_status(on->channel)));
}

void remote_trim(tn_device *device)
{
    remote_device *on = remote_of(&device->hardware->context);
    saved_error earlier = core->error_suspend();
    remote_begin(on, REQUEST_NONE);
    spares_free(on);
    channel_next(on->channel, REQUEST_TRIM, on->index);
    channel_end(on->channel, channel_call_for_status(on->channel));
    core->error_resume(earlier, true);
}

void remote_send_limits(tn_device *device)
{
    hardware *limited = device->hardware;
    remote_device *on = remote_of(&limited->context);
    saved_error earlier = core->error_suspend();
    core->lock_acquire(&limited->attachments.lock);
    uint64_t budget = limited->attachments.budget;
    core->lock_release(&limited->attachments.lock);
    remote_begin(on, REQUEST_NONE);
    spares_free(on);
    on->epoch++;
    writer *words = channel_next(on->channel, REQUEST_LIMITS, on->index);
    put_word(words, limited->ledger.limit);
    put_word(words, budget);
    channel_end(on->channel, channel_post(on->channel, false));
    core->error_resume(earlier, true);
}

/* All that the helper holds beyond the buffers in use counts as cached. */
void remote_add_stats(tn_device *device, tn_memory_stats *stats)
{
    remote_device *on = remote_of(&device->hardware->context);
    saved_error earlier = core->error_suspend();
    reader reply;
    remote_begin(on, REQUEST_STATS);
    tn_status status = channel_call(on->channel, &reply);
    uint64_t held = get_word(&reply);
    uint64_t peak = get_word(&reply);
    uint64_t attached = get_word(&reply);
    if (status == TN_OK && !reader_is_done(&reply)) {
        channel_reject(on->channel);
    } else if (status == TN_OK) {
        stats->cached = held > stats->in_use + stats->cached ? held - stats->in_use : stats->cached;
        stats->peak = peak > stats->peak ? peak : stats->peak;
        stats->attached = attached < stats->cached ? attached : stats->cached;
    }
    channel_end(on->channel, TN_OK);
    core->error_resume(earlier, true);
}
