#include "check/cases/leaks.h"

#include "check/cases/footprint.h"

#include <inttypes.h>

enum { ROUNDS = 40, SMALLEST_BLOCK = 8 };

/* malloc counts the few blocks that it keeps ready as in use, so a leak can hide for some calls. */
enum { FEWEST_CALLS_SEEN = 16 };

/* Caches and pools grow for a while and then stop. A leak goes on growing. */
tn_status expect_no_leak(tn_device *device, tn_status (*call)(void *context), void *context,
                         int calls_a_round, const char *what)
{
    const int span = (FEWEST_CALLS_SEEN + calls_a_round - 1) / calls_a_round;
    const int64_t least_leak = (int64_t)span * calls_a_round * SMALLEST_BLOCK;
    int64_t held[ROUNDS + 1];
    for (int round = 0; round <= ROUNDS; round++) {
        tn_status status = TN_OK;
        for (int i = 0; i < calls_a_round && status == TN_OK; i++) {
            status = call(context);
        }
        tn_memory_stats stats = {.size = sizeof stats};
        if (status == TN_OK && (status = tn_device_sync(device)) == TN_OK) {
            status = tn_device_memory_stats(device, &stats);
        }
        held[round] = footprint_heap() + (int64_t)stats.in_use;
        if (status != TN_OK || (round >= span && held[round] - held[round - span] < least_leak)) {
            return status;
        }
    }
    int64_t calls = (int64_t)ROUNDS * calls_a_round;
    return tn_set_error(TN_ERR_PLUGIN, "leak: each of %" PRId64 " %s kept %" PRId64 " bytes", calls,
                        what, (held[ROUNDS] - held[0]) / calls);
}
