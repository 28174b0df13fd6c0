/* Events, and the copies from and to pinned memory that they follow. */
#include "check/harness/leaks.h"
#include "check/memory/mirror.h"
#include "check/streams/stream_cases.h"
#include "frame/clock.h"

#include <stdlib.h>
#include <string.h>

/* A download that is queued into a buffer, whose memory can be looked at without waiting for it. */
typedef struct arrival {
    mirror source;
    tn_host_buffer *buffer;
    const void *memory;
    tn_stream_event *event; /* after the download */
} arrival;

static tn_status arrival_start(arrival *self, tn_device *device, rng *random)
{
    *self = (arrival){0};
    tn_status status = mirror_make(&self->source, device, 4 * MIB, random);
    if (status != TN_OK) {
        return status;
    }
    self->buffer = tn_host_buffer_new_pinned(device, mirror_dtype(device), self->source.count);
    self->memory = tn_host_buffer_view(self->buffer).data;
    status = tn_download_async(self->buffer, self->source.tensor);
    self->event = status == TN_OK ? tn_stream_event_record(device) : NULL;
    return self->event ? TN_OK : tn_last_status();
}

/* Judges the memory as it is now, and frees everything. */
static tn_status arrival_end(arrival *self, tn_status status, const char *after)
{
    const mirror *source = &self->source;
    if (status == TN_OK &&
        memcmp(self->memory, source->bytes, mirror_offset(source, source->count)) != 0) {
        status = tn_set_error(TN_ERR_PLUGIN,
                              "after %s, the download that was queued before the event had not "
                              "arrived",
                              after);
    }
    tn_stream_event_release(self->event);
    tn_host_buffer_release(self->buffer);
    free(source->bytes);
    return status;
}

static tn_status event_sync(const device_pair *pair, const check_case *c, rng *random)
{
    (void)c;
    arrival download;
    bool reached = false;
    tn_status status = arrival_start(&download, pair->device, random);
    status = status == TN_OK ? tn_stream_event_sync(download.event) : status;
    status = status == TN_OK ? tn_stream_event_query(download.event, &reached) : status;
    if (status == TN_OK && !reached) {
        status = tn_set_error(TN_ERR_PLUGIN, "after sync_event, query_event says that the event is "
                                             "not reached");
    }
    return arrival_end(&download, status, "sync_event");
}

static tn_status event_query(const device_pair *pair, const check_case *c, rng *random)
{
    (void)c;
    arrival download;
    bool reached = false;
    tn_status status = arrival_start(&download, pair->device, random);
    status = status == TN_OK ? tn_stream_event_query(download.event, &reached) : status;
    status = status == TN_OK && !reached ? tn_device_sync(pair->device) : status;
    return arrival_end(&download, status, reached ? "query_event said it was reached" : "sync");
}

/* The event is released while the other stream still waits for it. */
static tn_status event_wait(const device_pair *pair, const check_case *c, rng *random)
{
    (void)c;
    arrival download;
    tn_device *other = tn_device_new_stream(pair->device);
    tn_status status = arrival_start(&download, other ? pair->device : NULL, random);
    status = status == TN_OK ? tn_device_wait_event(other, download.event) : status;
    tn_stream_event_release(download.event);
    download.event = NULL;
    status = status == TN_OK ? tn_device_sync(other) : status;
    status = arrival_end(&download, status, "a sync of the stream that was given wait_event");
    tn_device_release_stream(other);
    return status;
}

/* The device's time lies within the host's. The slack is for a device whose clock is simulated. */
static tn_status event_elapsed(const device_pair *pair, const check_case *c, rng *random)
{
    (void)c;
    double began = seconds_now(), seconds = 0;
    tn_stream_event *start = tn_stream_event_record(pair->device);
    arrival download;
    tn_status status = arrival_start(&download, start ? pair->device : NULL, random);
    status = status == TN_OK ? tn_stream_event_elapsed(start, download.event, &seconds) : status;
    double on_host = seconds_now() - began;
    if (status == TN_OK && !(seconds > 0 && seconds <= 2 * on_host + 0.01)) {
        status = tn_set_error(TN_ERR_PLUGIN,
                              "elapsed gave %g seconds for two copies that took the host %g",
                              seconds, on_host);
    }
    tn_stream_event_release(start);
    status = arrival_end(&download, status, "elapsed");
    return status == TN_ERR_UNSUPPORTED_OP ? TN_DECLINED : status;
}

/* Uploads new elements to a range through pinned memory, and downloads the range again likewise. */
static tn_status copy_range(mirror *whole, int64_t start, int64_t count, rng *random)
{
    tn_device *device = tn_tensor_device(whole->tensor);
    tn_dtype dtype = mirror_dtype(device);
    tn_tensor *range = tn_slice(whole->tensor, 0, start, start + count, 1);
    tn_host_buffer *up = tn_host_buffer_new_pinned(device, dtype, count);
    tn_host_buffer *down = tn_host_buffer_new_pinned(device, dtype, count);
    uint8_t *data = down ? tn_host_buffer_data(up, dtype) : NULL;
    uint8_t *expected = whole->bytes + mirror_offset(whole, start);
    size_t bytes = mirror_offset(whole, count);
    for (size_t i = 0; data && i < bytes; i++) {
        data[i] = expected[i] = (uint8_t)rng_bits(random);
    }
    tn_status status = data ? tn_upload_async(range, up) : tn_last_status();
    status = status == TN_OK ? tn_download_async(down, range) : status;
    status = status == TN_OK ? tn_host_buffer_sync(down) : status;
    if (status == TN_OK && memcmp(tn_host_buffer_view(down).data, expected, bytes) != 0) {
        status = tn_set_error(TN_ERR_PLUGIN,
                              "%zu bytes at offset %zu did not come back through pinned memory",
                              bytes, mirror_offset(whole, start));
    }
    tn_host_buffer_release(up);
    tn_host_buffer_release(down);
    return status == TN_OK ? mirror_check(whole, 0, whole->count, "upload_pinned") : status;
}

static tn_status pinned_ranges(const device_pair *pair, const check_case *c, rng *random)
{
    (void)c;
    enum { SIZE = 70001, COPIES = 12 };
    mirror whole;
    tn_status status = mirror_make(&whole, pair->device, SIZE, random);
    for (int i = 0; i < COPIES && status == TN_OK; i++) {
        int64_t count = 1 + rng_below(random, i % 2 ? 9 : SIZE - 1);
        status = copy_range(&whole, rng_below(random, SIZE - count + 1), count, random);
    }
    free(whole.bytes);
    return status;
}

static tn_status make_and_release(void *device)
{
    tn_host_buffer *buffer = tn_host_buffer_new_pinned(device, TN_U8, 4096);
    tn_stream_event *event = buffer ? tn_stream_event_record(device) : NULL;
    tn_status status = tn_stream_event_sync(event);
    tn_stream_event_release(event);
    tn_host_buffer_release(buffer);
    return status;
}

static tn_status leaks(const device_pair *pair, const check_case *c, rng *random)
{
    (void)c, (void)random;
    return expect_no_leak(pair->device, make_and_release, pair->device, 64,
                          "events and pinned buffers");
}

const named_case stream_event_cases[] = {
    {"stream/event-sync", event_sync, 0},
    {"stream/event-query", event_query, 0},
    {"stream/event-wait", event_wait, 0},
    {"stream/event-elapsed", event_elapsed, 0},
    {"stream/pinned-ranges", pinned_ranges, 0},
    {"stream/leaks", leaks, SAMPLE_LARGE},
    {NULL, NULL, 0},
};
