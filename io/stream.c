#include "stream.h"
#include "message.h"

#include <limits.h>
#include <stdlib.h>
#include <zlib.h>

/* The first read is small, since a header may be all that is wanted. */
enum { FIRST_INPUT_BYTES = 512, INPUT_BYTES = 1 << 16 };

typedef struct inflater {
    z_stream state;
    size_t taken; /* of the packed bytes */
    bool has_ended;
    unsigned char input[INPUT_BYTES];
} inflater;

static tn_status start_inflating(stream *data)
{
    inflater *zip = malloc(sizeof *zip);
    if (!zip) {
        return out_of_memory();
    }
    zip->state = (z_stream){0};
    zip->taken = 0;
    zip->has_ended = false;
    if (inflateInit2(&zip->state, -MAX_WBITS) != Z_OK) {
        free(zip);
        return out_of_memory();
    }
    data->inflater = zip;
    return TN_OK;
}

static tn_status refill(stream *data)
{
    inflater *zip = data->inflater;
    size_t most = zip->taken ? INPUT_BYTES : FIRST_INPUT_BYTES;
    size_t left = data->place.packed_bytes - zip->taken;
    size_t bytes = left < most ? left : most;
    zip->state.next_in = zip->input;
    zip->state.avail_in = (unsigned)bytes;
    zip->taken += bytes;
    return source_read(data->file, data->place.offset + zip->taken - bytes, bytes, zip->input);
}

/* Gives fewer than `bytes` only if the data ends. */
static tn_status inflate_some(stream *data, size_t bytes, unsigned char *out, size_t *given)
{
    inflater *zip = data->inflater;
    for (*given = 0; *given < bytes && !zip->has_ended;) {
        if (zip->state.avail_in == 0 && refill(data) != TN_OK) {
            return failed();
        }
        zip->state.next_out = out + *given;
        zip->state.avail_out = bytes - *given < UINT_MAX ? (unsigned)(bytes - *given) : UINT_MAX;
        int result = inflate(&zip->state, Z_NO_FLUSH);
        *given = (size_t)(zip->state.next_out - out);
        zip->has_ended = result == Z_STREAM_END;
        if (result == Z_MEM_ERROR) {
            return out_of_memory();
        }
        if (result != Z_OK && !zip->has_ended) {
            return malformed("its compressed data is corrupt: %s",
                             zip->state.msg ? zip->state.msg : "it is cut short");
        }
    }
    return TN_OK;
}

static tn_status inflate_exactly(stream *data, size_t bytes, unsigned char *out)
{
    size_t given = 0;
    if (inflate_some(data, bytes, out, &given) != TN_OK) {
        return failed();
    }
    if (given < bytes) {
        return malformed("the archive gives its size as %zu bytes, and it unpacks to %zu",
                         data->bytes, data->at + given);
    }
    if (data->at + bytes < data->bytes) {
        return TN_OK;
    }
    unsigned char extra = 0;
    if (inflate_some(data, 1, &extra, &given) != TN_OK) {
        return failed();
    }
    return given ? malformed("the archive gives its size as %zu bytes, and it unpacks to more",
                             data->bytes)
                 : TN_OK;
}

tn_status stream_read(stream *data, size_t bytes, void *out)
{
    tn_status status = data->inflater
                           ? inflate_exactly(data, bytes, out)
                           : source_read(data->file, data->place.offset + data->at, bytes, out);
    data->at += bytes;
    if (status != TN_OK || data->place.packing == PACKING_NONE) {
        return status;
    }
    data->checksum = (uint32_t)crc32_z(data->checksum, out, bytes);
    return data->at < data->bytes || data->checksum == data->place.checksum
               ? TN_OK
               : malformed("its data is corrupt: the CRC-32 checksum does not match");
}

tn_status stream_open(stream *data, const source *file, member place, size_t offset)
{
    if (place.packing == PACKING_NONE) {
        *data = (stream){.file = file, .at = offset, .bytes = file->size};
        return TN_OK;
    }
    *data = (stream){.file = file, .place = place, .bytes = place.bytes};
    tn_status status = place.packing == PACKING_DEFLATED ? start_inflating(data) : TN_OK;
    char skipped[1024];
    while (status == TN_OK && data->at < offset) {
        size_t left = offset - data->at;
        status = stream_read(data, left < sizeof skipped ? left : sizeof skipped, skipped);
    }
    return status;
}

void stream_close(stream *data)
{
    if (data->inflater) {
        inflateEnd(&data->inflater->state);
        free(data->inflater);
    }
}
