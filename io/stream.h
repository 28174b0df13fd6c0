/* Reading stored data in order: a range of a file, or a member of a ZIP archive. */
#ifndef IO_STREAM_H
#define IO_STREAM_H

#include "source.h"

#include <stdint.h>

typedef enum packing { PACKING_NONE, PACKING_STORED, PACKING_DEFLATED } packing;

/* Where a member's data lies in its archive. With PACKING_NONE, it stands for the whole file. */
typedef struct member {
    size_t offset, packed_bytes, bytes;
    uint32_t checksum;
    packing packing;
} member;

typedef struct stream {
    const source *file;
    member place;
    size_t at, bytes; /* how much has been read, and of how much */
    uint32_t checksum;
    struct inflater *inflater;
} stream;

/* Starts at `offset` in the member. The stream must be closed even after a failure. */
tn_status stream_open(stream *data, const source *file, member place, size_t offset);
void stream_close(stream *data);

/* Reads the next bytes, which must lie inside the member. The read that reaches the end of an
 * archive's member also checks its length and its checksum. */
tn_status stream_read(stream *data, size_t bytes, void *out);

#endif
