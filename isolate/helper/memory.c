#include "isolate/helper/memory.h"

tn_status serve_allocate(task *asked, tn_device *device)
{
    size_t bytes = get_word(&asked->words);
    int64_t most = get_int(&asked->words, 1, MOST_SPARES);
    if (asked->reply->capacity <= MOST_SPARES && !writer_grow(asked->reply, MOST_SPARES + 1)) {
        return out_of_memory();
    }
    put_word(asked->reply, 0);
    int64_t count = 0;
    for (storage *made = NULL;
         count < most && (made = core->storage_new_uncached(device, bytes, count > 0)); count++) {
        put_pointer(asked->reply, made);
    }
    asked->reply->words[0] = (uint64_t)count;
    return count > 0 ? TN_OK : failed();
}

static storage *get_storage(task *asked)
{
    storage *buffer = get_pointer(&asked->words);
    if (!buffer) {
        give_up();
    }
    return buffer;
}

tn_status serve_free(task *asked, tn_device *device)
{
    (void)device;
    core->storage_discard(get_storage(asked));
    return TN_OK;
}

tn_status serve_forget(task *asked, tn_device *device)
{
    (void)device;
    core->storage_count_write(get_storage(asked));
    return TN_OK;
}

static device_address get_address(task *asked, bool is_written)
{
    storage *buffer = get_storage(asked);
    if (is_written) {
        core->storage_count_write(buffer);
    }
    return (device_address){buffer->device, buffer->buffer, get_word(&asked->words)};
}

tn_status serve_transfer(task *asked, tn_device *device)
{
    (void)device;
    bool is_upload = asked->header.kind == REQUEST_UPLOAD;
    device_address place = get_address(asked, is_upload);
    size_t bytes = get_word(&asked->words);
    void *in_ring = (void *)get_bytes(&asked->words, bytes);
    if (!in_ring) {
        give_up();
    }
    return is_upload ? core->transfer_upload(place, in_ring, bytes)
                     : core->transfer_download(in_ring, place, bytes);
}

tn_status serve_copy(task *asked, tn_device *device)
{
    (void)device;
    device_address to = get_address(asked, true);
    device_address from = get_address(asked, false);
    return core->transfer_copy(to, from, get_word(&asked->words));
}

tn_status serve_sync(task *asked, tn_device *device)
{
    (void)asked;
    return tn_device_sync(device);
}

tn_status serve_trim(task *asked, tn_device *device)
{
    (void)asked;
    return tn_device_trim(device);
}

tn_status serve_limits(task *asked, tn_device *device)
{
    uint64_t limit = get_word(&asked->words);
    uint64_t budget = get_word(&asked->words);
    TRY(tn_device_set_memory_limit(device, limit));
    return tn_device_set_attachment_budget(device, budget);
}

tn_status serve_stats(task *asked, tn_device *device)
{
    tn_memory_stats stats = {.size = sizeof stats};
    TRY(tn_device_memory_stats(device, &stats));
    put_word(asked->reply, stats.in_use + stats.cached);
    put_word(asked->reply, stats.peak);
    put_word(asked->reply, stats.attached);
    return TN_OK;
}
