/* An archive is its members, each after a local header, then a directory with a record for each,
 * and an end record that says where the directory is. A field that is too narrow is all ones, and
 * has its value in a zip64 record. */
#include "npz/zip.h"
#include "file.h"
#include "formats.h"
#include "message.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    LOCAL_BYTES = 30,
    RECORD_BYTES = 46,
    END_BYTES = 22,
    LOCATOR_BYTES = 20,
    END64_BYTES = 56,
    MAX_COMMENT = 0xffff,
    ZIP64_EXTRA = 1,
    ENCRYPTED = 1,
    STORED = 0,
    DEFLATED = 8,
    MAX_DEFLATE_RATIO = 1032 /* two bits can stand for 258 bytes, and no fewer can */
};

typedef struct end_record {
    uint64_t disk, count, bytes, offset;
} end_record;

static bool has_signature(const char *at, const char *signature)
{
    return memcmp(at, signature, 4) == 0;
}

static tn_status corrupt(const char *what)
{
    return malformed("the ZIP archive is corrupt: %s", what);
}

static tn_status read_end64(const source *file, uint64_t offset, end_record *end)
{
    char record[END64_BYTES];
    if (file->size < sizeof record || offset > file->size - sizeof record) {
        return corrupt("its zip64 end record lies outside the file");
    }
    if (source_read(file, offset, sizeof record, record) != TN_OK) {
        return failed();
    }
    *end = (end_record){.disk = read_little_endian(record + 16, 4),
                        .count = read_little_endian(record + 32, 8),
                        .bytes = read_little_endian(record + 40, 8),
                        .offset = read_little_endian(record + 48, 8)};
    return has_signature(record, "PK\6\6") ? TN_OK : corrupt("its zip64 end record is missing");
}

/* The record whose comment reaches the end of the file, or else the last that fits in it. */
static const char *find_end(const char *tail, size_t bytes)
{
    const char *padded = NULL;
    for (size_t after = bytes; after >= END_BYTES; after--) {
        const char *record = tail + after - END_BYTES;
        if (!has_signature(record, "PK\5\6")) {
            continue;
        }
        size_t comment_bytes = read_little_endian(record + 20, 2);
        if (comment_bytes == bytes - after) {
            return record;
        }
        padded = !padded && comment_bytes < bytes - after ? record : padded;
    }
    return padded;
}

static tn_status parse_end(const source *file, const char *tail, size_t bytes, end_record *end)
{
    const char *record = find_end(tail, bytes);
    if (!record) {
        return malformed("the file is truncated: it lacks the directory that ends a ZIP archive");
    }
    if (record - tail >= LOCATOR_BYTES && has_signature(record - LOCATOR_BYTES, "PK\6\7")) {
        return read_end64(file, read_little_endian(record - LOCATOR_BYTES + 8, 8), end);
    }
    *end = (end_record){.disk = read_little_endian(record + 4, 2),
                        .count = read_little_endian(record + 10, 2),
                        .bytes = read_little_endian(record + 12, 4),
                        .offset = read_little_endian(record + 16, 4)};
    return TN_OK;
}

static tn_status check_end(const source *file, end_record end)
{
    if (end.disk) {
        return malformed("expected a whole ZIP archive, got one volume of several");
    }
    if (end.offset > file->size || end.bytes > file->size - end.offset) {
        return corrupt("its directory lies outside the file");
    }
    if (end.count > end.bytes / RECORD_BYTES) {
        return corrupt("its directory is too short for its count of members");
    }
    if (end.count > FILE_MAX_MEMBERS || end.bytes > FILE_MAX_HEADER) {
        return malformed("a ZIP archive's directory has at most %d members and %d bytes, and this "
                         "one has %" PRIu64 " and %" PRIu64,
                         FILE_MAX_MEMBERS, FILE_MAX_HEADER, end.count, end.bytes);
    }
    return TN_OK;
}

static tn_status read_end(const source *file, end_record *end)
{
    size_t most = LOCATOR_BYTES + END_BYTES + MAX_COMMENT;
    size_t bytes = file->size < most ? file->size : most;
    char *tail = malloc(bytes);
    if (!tail) {
        return out_of_memory();
    }
    bool found = source_read(file, file->size - bytes, bytes, tail) == TN_OK &&
                 parse_end(file, tail, bytes, end) == TN_OK;
    free(tail);
    return found ? check_end(file, *end) : failed();
}

/* The zip64 field has 8 bytes for each of these that is all ones, in this order. */
static void widen(zip_item *item, const char *field, size_t bytes)
{
    size_t *values[] = {&item->bytes, &item->packed_bytes, &item->header_offset};
    for (int i = 0; i < 3 && bytes >= 8; i++) {
        if (*values[i] == UINT32_MAX) {
            *values[i] = read_little_endian(field, 8);
            field += 8;
            bytes -= 8;
        }
    }
}

static void read_extra_fields(zip_item *item, const char *at, const char *end)
{
    while (end - at >= 4) {
        size_t bytes = read_little_endian(at + 2, 2);
        if (bytes > (size_t)(end - at - 4)) {
            return;
        }
        if (read_little_endian(at, 2) == ZIP64_EXTRA) {
            widen(item, at + 4, bytes);
        }
        at += 4 + bytes;
    }
}

/* Moves `*at` past the record, and its name to the record's start, where a NUL can follow it. */
static tn_status take_record(char **at, const char *end, zip_item *item)
{
    char *record = *at;
    if (end - record < RECORD_BYTES || !has_signature(record, "PK\1\2")) {
        return corrupt("a record of its directory is missing");
    }
    size_t name_bytes = read_little_endian(record + 28, 2);
    size_t extra_bytes = read_little_endian(record + 30, 2);
    size_t bytes = RECORD_BYTES + name_bytes + extra_bytes + read_little_endian(record + 32, 2);
    if (bytes > (size_t)(end - record)) {
        return corrupt("a record runs past the end of its directory");
    }
    const char *name = record + RECORD_BYTES;
    if (memchr(name, '\0', name_bytes)) {
        return corrupt("a member's name holds a NUL");
    }
    *item = (zip_item){.flags = (uint16_t)read_little_endian(record + 8, 2),
                       .method = (uint16_t)read_little_endian(record + 10, 2),
                       .checksum = (uint32_t)read_little_endian(record + 16, 4),
                       .packed_bytes = read_little_endian(record + 20, 4),
                       .bytes = read_little_endian(record + 24, 4),
                       .header_offset = read_little_endian(record + 42, 4)};
    read_extra_fields(item, name + name_bytes, name + name_bytes + extra_bytes);
    item->name = memmove(record, name, name_bytes);
    record[name_bytes] = '\0';
    *at += bytes;
    return TN_OK;
}

static int by_offset(const void *left, const void *right)
{
    const zip_item *a = left;
    const zip_item *b = right;
    return (a->header_offset > b->header_offset) - (a->header_offset < b->header_offset);
}

tn_status zip_read_directory(const source *file, zip_directory *directory)
{
    end_record end = {0};
    if (read_end(file, &end) != TN_OK) {
        return failed();
    }
    directory->offset = end.offset;
    directory->items = calloc(end.count + 1, sizeof(zip_item));
    char *at = directory->text = malloc(end.bytes + 1);
    if (!directory->items || !at) {
        return out_of_memory();
    }
    if (source_read(file, end.offset, end.bytes, at) != TN_OK) {
        return failed();
    }
    const char *last = at + end.bytes;
    for (; directory->count < end.count; directory->count++) {
        if (take_record(&at, last, &directory->items[directory->count]) != TN_OK) {
            return failed();
        }
    }
    qsort(directory->items, directory->count, sizeof(zip_item), by_offset);
    return at == last ? TN_OK : corrupt("its directory is too long for its count of members");
}

void zip_free_directory(zip_directory *directory)
{
    free(directory->items);
    free(directory->text);
}

static const char *method_name(int method)
{
    switch (method) {
    case 9:
        return "Deflate64";
    case 12:
        return "bzip2";
    case 14:
        return "LZMA";
    case 93:
        return "Zstandard";
    default:
        return "an unknown one";
    }
}

static tn_status check_packing(const zip_item *item)
{
    if (item->flags & ENCRYPTED) {
        return malformed("it is encrypted");
    }
    if (item->method != STORED && item->method != DEFLATED) {
        return malformed("expected it to be stored or deflated, got ZIP method %d (%s)",
                         item->method, method_name(item->method));
    }
    if (item->method == STORED ? item->bytes != item->packed_bytes
                               : item->bytes / MAX_DEFLATE_RATIO > item->packed_bytes) {
        return malformed("the archive gives its size as %zu bytes, which its %zu %s bytes cannot "
                         "unpack to",
                         item->bytes, item->packed_bytes,
                         item->method == STORED ? "stored" : "compressed");
    }
    return TN_OK;
}

tn_status zip_locate(const source *file, const zip_directory *directory, size_t index,
                     member *place)
{
    const zip_item *item = &directory->items[index];
    size_t end = index + 1 < directory->count ? item[1].header_offset : directory->offset;
    end = end < directory->offset ? end : directory->offset;
    char header[LOCAL_BYTES];
    const char *overlap = "this member overlaps the next one, or the directory";
    if (item->header_offset > end || end - item->header_offset < sizeof header) {
        return corrupt(overlap);
    }
    if (source_read(file, item->header_offset, sizeof header, header) != TN_OK) {
        return failed();
    }
    if (!has_signature(header, "PK\3\4")) {
        return corrupt("this member is not where the directory puts it");
    }
    size_t start = item->header_offset + sizeof header + read_little_endian(header + 26, 2) +
                   read_little_endian(header + 28, 2);
    if (start > end || item->packed_bytes > end - start) {
        return corrupt(overlap);
    }
    *place = (member){.offset = start,
                      .packed_bytes = item->packed_bytes,
                      .bytes = item->bytes,
                      .checksum = item->checksum,
                      .packing = item->method == STORED ? PACKING_STORED : PACKING_DEFLATED};
    return check_packing(item);
}
