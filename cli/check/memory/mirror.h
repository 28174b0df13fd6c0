/* A buffer on a device, beside the bytes that it should hold. */
#ifndef CLI_CHECK_MIRROR_H
#define CLI_CHECK_MIRROR_H

#include "check/cases/cases.h"

#define KIB ((int64_t)1024)
#define MIB (KIB * KIB)
#define GIB (KIB * MIB)

typedef struct mirror {
    tn_tensor *tensor;
    uint8_t *bytes;
    int64_t count;
} mirror;

/* A mirror only moves bytes, so its dtype is a narrow one that the device stores. */
tn_dtype mirror_dtype(tn_device *device);

/* Uploads random elements, and overwrites the upload's source as soon as the call returns. The
 * caller frees `m->bytes`, after a failure too. */
tn_status mirror_make(mirror *m, tn_device *device, int64_t count, rng *random);

/* The byte at which an element starts. */
size_t mirror_offset(const mirror *m, int64_t element);

/* Downloads a range and compares it. `after` says what was done last, for the message. */
tn_status mirror_check(const mirror *m, int64_t start, int64_t stop, const char *after);

/* Overwrites a range of `whole`, by an upload or by a copy from `source`, and reads it back with
 * its neighbours. */
tn_status mirror_edit(mirror *whole, const mirror *source, int64_t to, int64_t from, int64_t count,
                      bool by_upload);

#endif
