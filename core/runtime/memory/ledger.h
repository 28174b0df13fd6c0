/* The account of the bytes that one piece of hardware holds from its plugin's allocate, whether
 * they are in use or cached. */
#ifndef CORE_LEDGER_H
#define CORE_LEDGER_H

#include "base/lock.h"

typedef struct memory_ledger {
    _Atomic uint64_t held, peak, peak_in_use, limit, allocations;
    /* Held while buffers go from a cache back to the plugin, and while a request is weighed against
     * the limit. So its holder knows that every byte is either in use or in a cache. */
    lock lock;
} memory_ledger;

/* Counts `bytes` as held and gives the new total, or gives 0 if that would pass the limit. */
uint64_t ledger_reserve(memory_ledger *self, uint64_t bytes);
void ledger_release(memory_ledger *self, uint64_t bytes);

/* Notes an allocation that succeeded, at a moment with these totals. */
void ledger_note_allocation(memory_ledger *self, uint64_t held, uint64_t cached);

#endif
