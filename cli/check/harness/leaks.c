#include "check/harness/leaks.h"

#include "check/harness/footprint.h"
#include "check/harness/trail.h"

/* The heap's count can creep up for some tens of calls while its free blocks change places. */
enum { MOST_CALLS = 320, SMALLEST_BLOCK = 8, PAGE = 4096 };

/* A leak need not show in every call, as when an array doubles. */
enum { FEWEST_CALLS_SEEN = 16 };

/* A thread has a stack, and may have more, so it is named first. */
typedef enum resource { THREADS, DESCRIPTORS, BYTES, MAPPED_BYTES, RESOURCE_COUNT } resource;

static const struct {
    const char *unit;
    double least_a_call; /* that counts as growth */
} resources[RESOURCE_COUNT] = {
    [THREADS] = {"threads", 1.0 / FEWEST_CALLS_SEEN},
    [DESCRIPTORS] = {"open descriptors", 1.0 / FEWEST_CALLS_SEEN},
    [BYTES] = {"bytes", SMALLEST_BLOCK},
    [MAPPED_BYTES] = {"bytes of mappings", (double)PAGE / FEWEST_CALLS_SEEN},
};

static tn_status measure(tn_device *device, int64_t held[RESOURCE_COUNT])
{
    tn_memory_stats stats = {.size = sizeof stats};
    tn_status status = device ? tn_device_sync(device) : TN_OK;
    if (device && status == TN_OK) {
        status = tn_device_memory_stats(device, &stats);
    }
    held[THREADS] = footprint_threads();
    held[DESCRIPTORS] = footprint_descriptors();
    held[BYTES] = device ? footprint_heap() + (int64_t)stats.in_use : 0;
    held[MAPPED_BYTES] = footprint_mapped();
    return status;
}

/* Caches and pools grow for a while and then stop. A leak goes on growing. */
tn_status expect_no_leak(tn_device *device, tn_status (*call)(void *context), void *context,
                         int calls_a_round, const char *what)
{
    const int span = (FEWEST_CALLS_SEEN + calls_a_round - 1) / calls_a_round;
    const uint32_t all = (1U << RESOURCE_COUNT) - 1;
    uint32_t settled = 0;
    const int rounds = MOST_CALLS / calls_a_round;
    int64_t held[MOST_CALLS + 1][RESOURCE_COUNT];
    for (int round = 0; round <= rounds; round++) {
        tn_status status = TN_OK;
        for (int i = 0; i < calls_a_round && status == TN_OK; i++) {
            status = call(context);
        }
        status = status == TN_OK ? measure(device, held[round]) : status;
        if (status != TN_OK) {
            return status;
        }
        for (resource r = 0; r < RESOURCE_COUNT && round >= span; r++) {
            double growth = (double)(held[round][r] - held[round - span][r]);
            settled |= (uint32_t)(growth < resources[r].least_a_call * span * calls_a_round) << r;
        }
        if (settled == all) {
            return TN_OK;
        }
        trail_keep_alive();
    }
    resource leaked = (resource)__builtin_ctz(~settled);
    int calls = rounds * calls_a_round;
    return tn_set_error(TN_ERR_PLUGIN, "leak: each of %d %s kept %.6g %s", calls, what,
                        (double)(held[rounds][leaked] - held[0][leaked]) / calls,
                        resources[leaked].unit);
}
