/* Structs that start with their size, and so may be shorter or longer on the other side. */
#ifndef CORE_SIZED_H
#define CORE_SIZED_H

#include "base/error.h"

#include <string.h>

static inline size_t sized_shared_bytes(const void *theirs, size_t our_size)
{
    uint32_t their_size = 0;
    memcpy(&their_size, theirs, sizeof their_size);
    return their_size < our_size ? their_size : our_size;
}

/* Copies a caller's struct into ours. The fields that it lacks become zero. */
static inline void sized_read(void *ours, size_t our_size, const void *theirs)
{
    size_t shared = sized_shared_bytes(theirs, our_size);
    memcpy(ours, theirs, shared);
    memset((char *)ours + shared, 0, our_size - shared);
}

/* Fills as much of a caller's struct as both sides know, and leaves its size alone. */
static inline tn_status sized_write(const char *function, void *theirs, const void *ours,
                                    size_t our_size)
{
    size_t skip = sizeof(uint32_t);
    size_t shared = theirs ? sized_shared_bytes(theirs, our_size) : 0;
    if (shared <= skip) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "%s: expected a struct with its size set, as in {.size = sizeof result}",
                    function);
    }
    memcpy((char *)theirs + skip, (const char *)ours + skip, shared - skip);
    return TN_OK;
}

#endif
