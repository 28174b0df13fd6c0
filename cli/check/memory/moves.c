#include "check/harness/room.h"
#include "check/harness/threads.h"
#include "check/memory/memory_cases.h"
#include "check/memory/mirror.h"
#include "routes.h"

#include <stdlib.h>
#include <string.h>

static tn_status round_trips(const device_pair *pair, const check_case *c, rng *random)
{
    (void)c;
    const int64_t counts[] = {1, 2, 3, 63, 64, 65, 4095, 4097, 65537, MIB + 1, 37 * MIB + 5};
    tn_status status = TN_OK;
    for (size_t i = 0; i < sizeof counts / sizeof counts[0] && status == TN_OK; i++) {
        mirror m;
        if ((status = mirror_make(&m, pair->device, counts[i], random)) == TN_OK) {
            status = mirror_check(&m, 0, m.count, "an upload");
        }
        free(m.bytes);
    }
    return status;
}

/* Writes and reads ranges of one buffer, at any byte. */
static tn_status edit_ranges(tn_device *device, rng *random, bool by_upload)
{
    enum { SIZE = 5003, EDITS = 24 };
    mirror whole;
    tn_status status = mirror_make(&whole, device, SIZE, random);
    for (int edit = 0; edit < EDITS && status == TN_OK; edit++) {
        int64_t count = 1 + rng_below(random, edit % 2 ? 9 : SIZE / 2);
        int64_t to = edit == 0 ? SIZE - count : rng_below(random, SIZE - count);
        int64_t from = rng_below(random, 9);
        mirror part;
        if ((status = mirror_make(&part, device, from + count, random)) == TN_OK) {
            const uint8_t *bytes = part.bytes + mirror_offset(&part, from);
            tn_tensor *range = tn_slice(whole.tensor, 0, to, to + count, 1);
            status = by_upload ? tn_assign_bytes(range, bytes, mirror_offset(&part, count))
                               : tn_assign(range, tn_slice(part.tensor, 0, from, INT64_MAX, 1));
            memcpy(whole.bytes + mirror_offset(&whole, to), bytes, mirror_offset(&part, count));
        }
        free(part.bytes);
        if (status == TN_OK && edit % 4 == 3) {
            status = mirror_check(&whole, 0, SIZE, by_upload ? "uploads of ranges" : "copies");
        }
    }
    free(whole.bytes);
    return status;
}

static tn_status upload_ranges(const device_pair *pair, const check_case *c, rng *random)
{
    (void)c;
    return edit_ranges(pair->device, random, true);
}

static tn_status copy_ranges(const device_pair *pair, const check_case *c, rng *random)
{
    (void)c;
    tn_status status = edit_ranges(pair->device, random, false);
    return status == TN_ERR_UNSUPPORTED_OP && pair->forbids_fallback ? TN_DECLINED : status;
}

static tn_status download_ranges(const device_pair *pair, const check_case *c, rng *random)
{
    (void)c;
    mirror m;
    tn_status status = mirror_make(&m, pair->device, 70001, random);
    for (int i = 0; i < 32 && status == TN_OK; i++) {
        int64_t count = 1 + rng_below(random, i % 2 ? 9 : m.count / 2);
        int64_t start = i == 0 ? m.count - count : rng_below(random, m.count - count);
        status = mirror_check(&m, start, start + count, "an upload");
    }
    free(m.bytes);
    return status;
}

static tn_status distinct_buffers(const device_pair *pair, const check_case *c, rng *random)
{
    (void)c;
    enum { BUFFERS = 100 };
    mirror all[BUFFERS] = {0};
    tn_status status = TN_OK;
    for (int i = 0; i < BUFFERS && status == TN_OK; i++) {
        status = mirror_make(&all[i], pair->device, (int64_t)64 << rng_below(random, 10), random);
    }
    for (int i = 0; i < BUFFERS; i++) {
        if (status == TN_OK) {
            status = mirror_check(&all[i], 0, all[i].count, "filling 100 buffers");
        }
        free(all[i].bytes);
    }
    return status;
}

static tn_status transfers(const device_pair *pair, const check_case *c, rng *random)
{
    (void)c;
    tn_backend *backend = tn_device_backend(pair->device);
    mirror m;
    tn_status status = mirror_make(&m, pair->device, 3 * MIB + 7, random);
    for (int32_t i = -1; i < tn_backend_device_count(backend) && status == TN_OK; i++) {
        tn_device *other = i < 0 ? pair->reference : tn_backend_device(backend, i);
        /* Another device that does not open, or lacks the dtype, is no fault of this one. */
        if (other && device_stores(other, mirror_dtype(pair->device))) {
            m.tensor = tn_to_device(tn_to_device(m.tensor, other), pair->device);
            status = m.tensor ? mirror_check(&m, 0, m.count, "a move to another device and back")
                              : tn_last_status();
        }
    }
    free(m.bytes);
    return status;
}

/* Moves most of a buffer to the backend's next device, and reads it there. */
static tn_status move_range_to_peer(const mirror *m, rng *random)
{
    tn_device *device = tn_tensor_device(m->tensor);
    tn_backend *backend = tn_device_backend(device);
    tn_device_info about = {.size = sizeof about};
    tn_status status = tn_device_describe(device, &about);
    tn_device *other =
        tn_backend_device(backend, (about.index + 1) % tn_backend_device_count(backend));
    if (status != TN_OK || !other || other == device ||
        !device_stores(other, mirror_dtype(device))) {
        return status;
    }
    tn_scope *scope = tn_scope_begin();
    int64_t start = 1 + rng_below(random, 1000);
    mirror part = {tn_to_device(tn_slice(m->tensor, 0, start, -3, 1), other),
                   m->bytes + mirror_offset(m, start), m->count - start - 3};
    status = part.tensor ? mirror_check(&part, 0, part.count, "a move of a range to another device")
                         : tn_last_status();
    tn_scope_end(scope);
    return status == TN_OK ? tn_device_trim(other) : status;
}

/* A driver moves a long range in chunks. These ranges are a whole number of chunks of any size, and
 * then start and end within them. */
static tn_status long_ranges(const device_pair *pair, const check_case *c, rng *random)
{
    (void)c;
    const int64_t most = 32 * MIB / (int64_t)tn_dtype_bytes(mirror_dtype(pair->device), 1),
                  spare = 8 * KIB;
    mirror whole = {0}, source = {0};
    tn_status status = mirror_make(&whole, pair->device, most + spare, random);
    status = status == TN_OK ? mirror_make(&source, pair->device, most + spare, random) : status;
    for (int i = 0; i < 12 && status == TN_OK; i++) {
        bool is_round = i % 4 < 2;
        int64_t count = (most >> 4 * (i / 4)) + (is_round ? 0 : 1 + rng_below(random, KIB));
        status = mirror_edit(&whole, &source, is_round ? 0 : 1 + rng_below(random, 4 * KIB),
                             rng_below(random, 4 * KIB), count, i % 2 == 0);
        status = status == TN_ERR_UNSUPPORTED_OP && pair->forbids_fallback ? TN_OK : status;
    }
    status = status == TN_OK ? move_range_to_peer(&source, random) : status;
    free(whole.bytes);
    free(source.bytes);
    return room_conclude(pair, status);
}

static tn_status peer_ranges(const device_pair *pair, const check_case *c, rng *random)
{
    (void)c;
    mirror m;
    tn_status status = mirror_make(&m, pair->device, 70001, random);
    status = status == TN_OK ? move_range_to_peer(&m, random) : status;
    free(m.bytes);
    return status;
}

static tn_status edit_and_trim(const device_pair *pair, const check_case *c, rng *random)
{
    tn_status status = upload_ranges(pair, c, random);
    return status == TN_OK ? tn_device_trim(pair->device) : status;
}

static tn_status from_threads(const device_pair *pair, const check_case *c, rng *random)
{
    return run_on_threads(edit_and_trim, pair, c, random);
}

const named_case memory_move_cases[] = {
    {"memory/round-trips", round_trips, 0},        {"memory/download-ranges", download_ranges, 0},
    {"memory/upload-ranges", upload_ranges, 0},    {"memory/copy-ranges", copy_ranges, 0},
    {"memory/distinct", distinct_buffers, 0},      {"memory/transfers", transfers, 0},
    {"memory/threads", from_threads, 0},           {"memory/peer-range", peer_ranges, 0},
    {"memory/chunked", long_ranges, SAMPLE_LARGE}, {NULL, NULL, 0},
};
