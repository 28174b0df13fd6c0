#include "check/data/elements.h"
#include "check/harness/room.h"
#include "check/harness/trail.h"
#include "check/memory/memory_cases.h"
#include "check/memory/mirror.h"

#include <stdlib.h>

/* Ranges on both sides of an offset that 31 or 32 bits cannot hold, and one at the start, where a
 * write lands if its offset is cut. */
static tn_status edit_far_ranges(const device_pair *pair, rng *random, int64_t far)
{
    enum { RANGES = 4, LENGTH = 5003 };
    const int64_t starts[RANGES] = {0, far / 2 - 100, far - 100, far + LENGTH};
    const tn_tensor *all =
        tn_empty(TN_SHAPE(far + MIB),
                 TN_OPTIONS(.device = pair->device, .dtype = mirror_dtype(pair->device)));
    tn_status status = all ? TN_OK : tn_last_status();
    for (int by_upload = 1; by_upload >= 0 && status == TN_OK; by_upload--) {
        mirror parts[RANGES] = {0};
        for (int i = 0; i < RANGES && status == TN_OK; i++) {
            mirror *m = &parts[i];
            tn_tensor *range =
                tn_slice(all, 0, starts[i], starts[i] + (i ? LENGTH : 2 * LENGTH), 1);
            if ((status = mirror_make(m, pair->device, tn_tensor_count(range), random)) == TN_OK) {
                status = by_upload ? tn_assign_bytes(range, m->bytes, mirror_offset(m, m->count))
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
                                 4 * GIB / (int64_t)tn_dtype_bytes(mirror_dtype(pair->device), 1));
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
    tn_dtype dtype = mirror_dtype(pair->device);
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

const named_case memory_huge_cases[] = {
    {"memory/far-apart", far_ranges, SAMPLE_HUGE},
    {"memory/gigabytes", huge_round_trip, SAMPLE_HUGE},
    {NULL, NULL, 0},
};
