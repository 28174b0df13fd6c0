#include "check/cases/leaks.h"

#include "check/cases/footprint.h"

#include <inttypes.h>

enum { ROUNDS = 40, SMALLEST_BLOCK = 8 };

/* Caches and pools grow for a while and then stop. A leak grows in every round. */
tn_status expect_no_leak(tn_device *device, tn_status (*call)(void *context), void *context,
                         int calls_a_round, const char *what)
{
    int64_t first = 0, held = 0;
    for (int round = 0; round <= ROUNDS; round++) {
        tn_status status = TN_OK;
        for (int i = 0; i < calls_a_round && status == TN_OK; i++) {
            status = call(context);
        }
        tn_memory_stats stats = {.size = sizeof stats};
        if (status == TN_OK && (status = tn_device_sync(device)) == TN_OK) {
            status = tn_device_memory_stats(device, &stats);
        }
        int64_t before = held;
        held = footprint_heap() + (int64_t)stats.in_use;
        first = round ? first : held;
        if (status != TN_OK || (round && held - before < (int64_t)calls_a_round * SMALLEST_BLOCK)) {
            return status;
        }
    }
    int64_t calls = (int64_t)ROUNDS * calls_a_round;
    return tn_set_error(TN_ERR_PLUGIN, "leak: each of %" PRId64 " %s kept %" PRId64 " bytes", calls,
                        what, (held - first) / calls);
}
