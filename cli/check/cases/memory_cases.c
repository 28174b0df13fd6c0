#include "check/cases/memory_cases.h"

#include "check/cases/footprint.h"
#include "check/cases/leaks.h"
#include "check/cases/room.h"
#include "check/cases/threads.h"
#include "check/cases/trail.h"
#include "check/data/elements.h"
#include "routes.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define KIB ((int64_t)1024)
#define MIB (KIB * KIB)
#define GIB (KIB * MIB)

/* A buffer on a device, and what it should hold. */
typedef struct mirror {
    tn_tensor *tensor;
    uint8_t *bytes;
    int64_t count;
} mirror;

/* These cases only move bytes, so any dtype that the device stores will do. */
static tn_dtype stored_dtype(tn_device *device)
{
    const tn_dtype wanted[] = {TN_U8, TN_I8, TN_F16, TN_BF16, TN_I16, TN_U16, TN_I32, TN_F32};
    for (size_t i = 0; i < sizeof wanted / sizeof wanted[0]; i++) {
        if (device_stores(device, wanted[i])) {
            return wanted[i];
        }
    }
    return TN_F64;
}

static void fill_random(uint8_t *bytes, size_t count, rng *random)
{
    for (size_t at = 0; at < count; at += sizeof(uint64_t)) {
        uint64_t word = rng_bits(random);
        memcpy(bytes + at, &word, count - at < sizeof word ? count - at : sizeof word);
    }
}

/* The upload's source is overwritten as soon as the call returns. The caller frees `m->bytes`. */
static tn_status mirror_make(mirror *m, tn_device *device, int64_t count, rng *random)
{
    tn_dtype dtype = stored_dtype(device);
    size_t bytes = tn_dtype_bytes(dtype, count);
    *m = (mirror){.bytes = elements_allocate(dtype, 2 * count), .count = count};
    if (!m->bytes) {
        return TN_ERR_OUT_OF_MEMORY;
    }
    uint8_t *lent = m->bytes + bytes;
    fill_random(m->bytes, bytes, random);
    m->tensor = tn_from_bytes(memcpy(lent, m->bytes, bytes), bytes, TN_SHAPE(count),
                              TN_OPTIONS(.device = device, .dtype = dtype));
    memset(lent, 0, bytes);
    return m->tensor ? TN_OK : tn_last_status();
}

static size_t byte_of(const mirror *m, int64_t element)
{
    return tn_dtype_bytes(tn_tensor_dtype(m->tensor), element);
}

static tn_status mirror_check(const mirror *m, int64_t start, int64_t stop, const char *after)
{
    enum { MARGIN = 64, FILLER = 0x5c };
    size_t first = byte_of(m, start), bytes = byte_of(m, stop) - first;
    uint8_t *got = elements_allocate(TN_U8, (int64_t)bytes + MARGIN);
    if (!got) {
        return TN_ERR_OUT_OF_MEMORY;
    }
    memset(got + bytes, FILLER, MARGIN);
    tn_status status = tn_to_bytes(tn_slice(m->tensor, 0, start, stop, 1), got, bytes);
    size_t at = status == TN_OK && memcmp(got, m->bytes + first, bytes) == 0 ? bytes : 0;
    for (; status == TN_OK && at < bytes + MARGIN; at++) {
        int expected = at < bytes ? m->bytes[first + at] : FILLER;
        if (got[at] != expected) {
            status = tn_set_error(TN_ERR_PLUGIN,
                                  "after %s, a download of %zu bytes from offset %zu has 0x%02x at "
                                  "its byte %zu, expected 0x%02x",
                                  after, bytes, first, got[at], at, expected);
        }
    }
    free(got);
    return status;
}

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
            const uint8_t *bytes = part.bytes + byte_of(&part, from);
            tn_tensor *range = tn_slice(whole.tensor, 0, to, to + count, 1);
            status = by_upload ? tn_assign_bytes(range, bytes, byte_of(&part, count))
                               : tn_assign(range, tn_slice(part.tensor, 0, from, INT64_MAX, 1));
            memcpy(whole.bytes + byte_of(&whole, to), bytes, byte_of(&part, count));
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
        if (other && device_stores(other, stored_dtype(pair->device))) {
            m.tensor = tn_to_device(tn_to_device(m.tensor, other), pair->device);
            status = m.tensor ? mirror_check(&m, 0, m.count, "a move to another device and back")
                              : tn_last_status();
        }
    }
    free(m.bytes);
    return status;
}

/* Overwrites a range of `whole`, by an upload or by a copy from `source`, and reads it back with
 * its neighbours. */
static tn_status edit_range(mirror *whole, const mirror *source, int64_t to, int64_t from,
                            int64_t count, bool by_upload)
{
    tn_tensor *range = tn_slice(whole->tensor, 0, to, to + count, 1);
    const uint8_t *bytes = source->bytes + byte_of(source, from);
    tn_status status = by_upload
                           ? tn_assign_bytes(range, bytes, byte_of(source, count))
                           : tn_assign(range, tn_slice(source->tensor, 0, from, from + count, 1));
    memcpy(whole->bytes + byte_of(whole, to), bytes, byte_of(source, count));
    trail_keep_alive();
    return status == TN_OK ? mirror_check(whole, to > 0 ? to - 1 : 0, to + count + (to > 0),
                                          by_upload ? "an upload of a range" : "a copy of a range")
                           : status;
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
        !device_stores(other, stored_dtype(device))) {
        return status;
    }
    tn_scope *scope = tn_scope_begin();
    int64_t start = 1 + rng_below(random, 1000);
    mirror part = {tn_to_device(tn_slice(m->tensor, 0, start, -3, 1), other),
                   m->bytes + byte_of(m, start), m->count - start - 3};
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
    const int64_t most = 32 * MIB / (int64_t)tn_dtype_bytes(stored_dtype(pair->device), 1),
                  spare = 8 * KIB;
    mirror whole = {0}, source = {0};
    tn_status status = mirror_make(&whole, pair->device, most + spare, random);
    status = status == TN_OK ? mirror_make(&source, pair->device, most + spare, random) : status;
    for (int i = 0; i < 12 && status == TN_OK; i++) {
        bool is_round = i % 4 < 2;
        int64_t count = (most >> 4 * (i / 4)) + (is_round ? 0 : 1 + rng_below(random, KIB));
        status = edit_range(&whole, &source, is_round ? 0 : 1 + rng_below(random, 4 * KIB),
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

/* Ranges on both sides of an offset that 31 or 32 bits cannot hold, and one at the start, where a
 * write lands if its offset is cut. */
static tn_status edit_far_ranges(const device_pair *pair, rng *random, int64_t far)
{
    enum { RANGES = 4, LENGTH = 5003 };
    const int64_t starts[RANGES] = {0, far / 2 - 100, far - 100, far + LENGTH};
    const tn_tensor *all =
        tn_empty(TN_SHAPE(far + MIB),
                 TN_OPTIONS(.device = pair->device, .dtype = stored_dtype(pair->device)));
    tn_status status = all ? TN_OK : tn_last_status();
    for (int by_upload = 1; by_upload >= 0 && status == TN_OK; by_upload--) {
        mirror parts[RANGES] = {0};
        for (int i = 0; i < RANGES && status == TN_OK; i++) {
            mirror *m = &parts[i];
            tn_tensor *range =
                tn_slice(all, 0, starts[i], starts[i] + (i ? LENGTH : 2 * LENGTH), 1);
            if ((status = mirror_make(m, pair->device, tn_tensor_count(range), random)) == TN_OK) {
                status = by_upload ? tn_assign_bytes(range, m->bytes, byte_of(m, m->count))
                                   : tn_assign(range, m->tensor);
                m->tensor = range;
            }
        }
        for (int i = 0; i < RANGES; i++) {
            status = status == TN_OK ? mirror_check(&parts[i], 0, parts[i].count,
                                                    "writes to ranges up to 4 GiB into a buffer")
                                     : status;
            free(parts[i].bytes);
        }
    }
    return status;
}

static tn_status far_ranges(const device_pair *pair, const check_case *c, rng *random)
{
    (void)c;
    tn_status status = room_check(pair, 4 * GIB);
    if (status == TN_OK) {
        tn_scope *scope = tn_scope_begin();
        status = edit_far_ranges(pair, random,
                                 4 * GIB / (int64_t)tn_dtype_bytes(stored_dtype(pair->device), 1));
        tn_scope_end(scope);
    }
    return room_conclude(pair, status);
}

/* One upload and one download of more bytes than 32 bits can count. The host's pages that hold
 * zeros take no memory until they are written. */
static tn_status move_gigabytes(const device_pair *pair, uint8_t *data, size_t bytes)
{
    enum { STEP = 16777213 };
    for (size_t at = bytes - 1; at < bytes; at -= STEP) {
        data[at] = (uint8_t)(1 + at % 251);
    }
    tn_dtype dtype = stored_dtype(pair->device);
    tn_tensor *tensor =
        tn_from_bytes(data, bytes, TN_SHAPE((int64_t)(bytes / tn_dtype_bytes(dtype, 1))),
                      TN_OPTIONS(.device = pair->device, .dtype = dtype));
    for (size_t at = bytes - 1; at < bytes; at -= STEP) {
        data[at] = 0;
    }
    trail_keep_alive();
    tn_status status = tensor ? tn_to_bytes(tensor, data, bytes) : tn_last_status();
    tn_release(tensor);
    for (size_t at = bytes - 1; at < bytes && status == TN_OK; at -= STEP) {
        if (data[at] != 1 + at % 251) {
            status = tn_set_error(TN_ERR_PLUGIN,
                                  "after an upload and a download of %zu bytes, byte %zu is wrong",
                                  bytes, at);
        }
    }
    return status;
}

static tn_status huge_round_trip(const device_pair *pair, const check_case *c, rng *random)
{
    (void)c, (void)random;
    const int64_t bytes = 4 * GIB + 64 * MIB;
    tn_status status = room_check(pair, 2 * bytes);
    uint8_t *data = status == TN_OK ? elements_allocate(TN_U8, bytes) : NULL;
    if (status == TN_OK) {
        status = data ? move_gigabytes(pair, data, (size_t)bytes) : TN_ERR_OUT_OF_MEMORY;
    }
    free(data);
    return room_conclude(pair, status);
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

/* Makes a buffer, and gives it back to the plugin. */
static tn_status allocate_and_free(tn_device *device, int64_t bytes, bool touch)
{
    tn_dtype dtype = stored_dtype(device);
    tn_tensor *tensor = (touch ? tn_zeros : tn_empty)(TN_SHAPE(bytes / (tn_dtype_bits(dtype) / 8)),
                                                      TN_OPTIONS(.device = device, .dtype = dtype));
    if (!tensor) {
        return tn_last_status();
    }
    tn_release(tensor);
    return tn_device_trim(device);
}

/* Lets an allocation that is too large fail under AddressSanitizer, and not end the process. */
TN_API const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return "allocator_may_return_null=1";
}

static tn_status exhaustion(const device_pair *pair, const check_case *c, rng *random)
{
    tn_status status = allocate_and_free(pair->device, (int64_t)1 << 58, false);
    if (status != TN_ERR_OUT_OF_MEMORY) {
        return tn_set_error(TN_ERR_PLUGIN, "expected TN_ERR_OUT_OF_MEMORY for 256 PiB, got %s%s%s",
                            tn_status_name(status), status ? ": " : "",
                            status ? tn_last_error() : "");
    }
    return download_ranges(pair, c, random);
}

/* A leak of the device's own memory shows only when that memory runs out. So this allocates and
 * frees one piece at a time, until the pieces add up to more than the device has or the time is up.
 */
static tn_status check_device_leak(tn_device *device)
{
    enum { PIECES = 32, SECONDS = 2 };
    tn_device_info info = {.size = sizeof info};
    tn_status status = tn_device_describe(device, &info);
    int64_t piece = (int64_t)info.memory_bytes / PIECES;
    if (status != TN_OK || info.host_memory || piece < KIB ||
        allocate_and_free(device, piece, false) != TN_OK) {
        return status;
    }
    time_t began = time(NULL);
    for (int i = 0; i <= PIECES && time(NULL) - began < SECONDS; i++) {
        if (allocate_and_free(device, piece, false) != TN_OK) {
            return tn_set_error(TN_ERR_PLUGIN,
                                "leak: %d buffers of %" PRId64
                                " bytes were freed, and then the next one failed: %s",
                                i + 1, piece, tn_last_error());
        }
    }
    return TN_OK;
}

static tn_status leaks(const device_pair *pair, const check_case *c, rng *random)
{
    (void)c, (void)random;
    enum { WARM_UP = 8, CYCLES = 48 };
    tn_status status = TN_OK;
    int64_t before = 0;
    for (int i = -WARM_UP; i < CYCLES && status == TN_OK; i++) {
        before = i == 0 ? footprint_resident() + footprint_heap() : before;
        status = allocate_and_free(pair->device, MIB, true);
    }
    int64_t growth = footprint_resident() + footprint_heap() - before;
    if (status == TN_OK && growth > CYCLES * MIB * 3 / 4) {
        return tn_set_error(TN_ERR_PLUGIN,
                            "leak: the process kept growing while %d buffers of 1 MiB were "
                            "allocated and freed, one at a time",
                            CYCLES);
    }
    return status == TN_OK ? check_device_leak(pair->device) : status;
}

typedef struct trip {
    const device_pair *pair;
    rng *random;
} trip;

static tn_status make_trip(void *context)
{
    const trip *t = context;
    tn_scope *scope = tn_scope_begin();
    mirror a = {0}, b = {0};
    tn_status status = mirror_make(&a, t->pair->device, 5003, t->random);
    status = status == TN_OK ? mirror_make(&b, t->pair->device, 5003, t->random) : status;
    status = status == TN_OK ? edit_range(&a, &b, 1, 2, 5000, t->pair->forbids_fallback) : status;
    free(a.bytes);
    free(b.bytes);
    tn_scope_end(scope);
    return status == TN_OK ? tn_device_trim(t->pair->device) : status;
}

static tn_status leaks_of_calls(const device_pair *pair, const check_case *c, rng *random)
{
    (void)c;
    return expect_no_leak(pair->device, make_trip, &(trip){pair, random}, 8,
                          "rounds of allocate, upload, copy, download and free");
}

const named_case memory_cases[] = {
    {"memory/round-trips", round_trips, 0},
    {"memory/download-ranges", download_ranges, 0},
    {"memory/upload-ranges", upload_ranges, 0},
    {"memory/copy-ranges", copy_ranges, 0},
    {"memory/distinct", distinct_buffers, 0},
    {"memory/transfers", transfers, 0},
    {"memory/threads", from_threads, 0},
    {"memory/exhaustion", exhaustion, 0},
    {"memory/leaks", leaks, 0},
    {"memory/call-leak", leaks_of_calls, 0},
    {"memory/peer-range", peer_ranges, 0},
    {"memory/chunked", long_ranges, SAMPLE_LARGE},
    {"memory/far-apart", far_ranges, SAMPLE_HUGE},
    {"memory/gigabytes", huge_round_trip, SAMPLE_HUGE},
    {NULL, NULL, 0},
};
