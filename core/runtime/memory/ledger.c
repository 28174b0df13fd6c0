#include "runtime/memory/ledger.h"

uint64_t ledger_reserve(memory_ledger *self, uint64_t bytes)
{
    uint64_t limit = atomic_load(&self->limit);
    uint64_t held = atomic_load(&self->held);
    do {
        if (held + bytes < held || (limit && held + bytes > limit)) {
            return 0;
        }
    } while (!atomic_compare_exchange_weak(&self->held, &held, held + bytes));
    return held + bytes;
}

void ledger_release(memory_ledger *self, uint64_t bytes)
{
    atomic_fetch_sub(&self->held, bytes);
}

static void raise_to(_Atomic uint64_t *highest, uint64_t value)
{
    uint64_t seen = atomic_load(highest);
    while (seen < value && !atomic_compare_exchange_weak(highest, &seen, value)) {
    }
}

void ledger_note_allocation(memory_ledger *self, uint64_t held, uint64_t cached)
{
    raise_to(&self->peak, held);
    raise_to(&self->peak_in_use, held > cached ? held - cached : 0);
    atomic_fetch_add(&self->allocations, 1);
}
