/* The caller's structs, which start with their size and so may be shorter or longer than ours.
 * libtenon-onnx uses this header too. A failure's message starts with `what`. */
#ifndef IO_SIZED_H
#define IO_SIZED_H

#include "message.h"

#include <string.h>

static inline tn_status common_size(const void *theirs, size_t *size, const char *what)
{
    if (!theirs || *(const uint32_t *)theirs <= sizeof(uint32_t)) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "%s: expected a struct with its size set, as in {.size = sizeof result}", what);
    }
    *size = *(const uint32_t *)theirs < *size ? *(const uint32_t *)theirs : *size;
    return TN_OK;
}

/* Fields that the caller's struct lacks, or all of them for NULL, keep their values. */
static inline tn_status read_sized(void *ours, size_t size, const void *theirs, const char *what)
{
    tn_status status = theirs ? common_size(theirs, &size, what) : TN_OK;
    if (theirs && status == TN_OK) {
        memcpy(ours, theirs, size);
    }
    return status;
}

static inline tn_status write_sized(void *theirs, const void *ours, size_t size, const char *what)
{
    tn_status status = common_size(theirs, &size, what);
    if (status == TN_OK) {
        memcpy((uint32_t *)theirs + 1, (const uint32_t *)ours + 1, size - sizeof(uint32_t));
    }
    return status;
}

#endif
