#include "check/harness/footprint.h"
#include "check/harness/leaks.h"
#include "check/memory/memory_cases.h"
#include "check/memory/mirror.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

/* Makes a buffer, and gives it back to the plugin. */
static tn_status allocate_and_free(tn_device *device, int64_t bytes, bool touch)
{
    tn_dtype dtype = mirror_dtype(device);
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
    (void)c;
    tn_status status = allocate_and_free(pair->device, (int64_t)1 << 58, false);
    if (status != TN_ERR_OUT_OF_MEMORY) {
        return tn_set_error(TN_ERR_PLUGIN, "expected TN_ERR_OUT_OF_MEMORY for 256 PiB, got %s%s%s",
                            tn_status_name(status), status ? ": " : "",
                            status ? tn_last_error() : "");
    }
    mirror m;
    if ((status = mirror_make(&m, pair->device, 70001, random)) == TN_OK) {
        status = mirror_check(&m, 0, m.count, "memory had run out");
    }
    free(m.bytes);
    return status;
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
    status = status == TN_OK ? mirror_edit(&a, &b, 1, 2, 5000, t->pair->forbids_fallback) : status;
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

const named_case memory_budget_cases[] = {
    {"memory/exhaustion", exhaustion, 0},
    {"memory/leaks", leaks, 0},
    {"memory/call-leak", leaks_of_calls, 0},
    {NULL, NULL, 0},
};
