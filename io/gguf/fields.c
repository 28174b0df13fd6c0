#include "gguf/fields.h"
#include "file.h"
#include "formats.h"
#include "message.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { WINDOW_BYTES = 1 << 16 };

tn_status fields_expect(const fields *header, uint64_t count, size_t bytes, const char *items)
{
    if (count > (header->file->size - header->at) / bytes) {
        return malformed("the file is truncated or corrupt: %" PRIu64 " %s should follow byte %zu, "
                         "and it ends at byte %zu",
                         count, items, header->at, header->file->size);
    }
    if (count > (FILE_MAX_HEADER - header->at) / bytes) {
        return malformed("a GGUF header has at most %d bytes, and in this one %" PRIu64
                         " %s follow byte %zu",
                         FILE_MAX_HEADER, count, items, header->at);
    }
    return TN_OK;
}

static tn_status move_window(fields *header, size_t bytes)
{
    size_t wanted = bytes > WINDOW_BYTES ? bytes : WINDOW_BYTES;
    if (wanted > header->capacity) {
        free(header->window);
        header->window = malloc(wanted);
        header->capacity = header->window ? wanted : 0;
    }
    size_t left = header->file->size - header->at;
    wanted = wanted < left ? wanted : left;
    header->window_start = header->at;
    header->window_end = header->at + wanted;
    return header->window ? source_read(header->file, header->at, wanted, header->window)
                          : out_of_memory();
}

const char *fields_take(fields *header, uint64_t bytes)
{
    if (fields_expect(header, bytes, 1, "bytes") != TN_OK) {
        return NULL;
    }
    bool is_inside = header->window && header->at + bytes <= header->window_end;
    if (!is_inside && move_window(header, bytes) != TN_OK) {
        return NULL;
    }
    const char *start = header->window + (header->at - header->window_start);
    header->at += bytes;
    return start;
}

void fields_return_to(fields *header, size_t offset)
{
    header->at = offset;
    header->window_end = offset < header->window_start ? 0 : header->window_end;
}

tn_status fields_take_number(fields *header, int bytes, uint64_t *number)
{
    const char *start = fields_take(header, (uint64_t)bytes);
    *number = start ? read_little_endian(start, bytes) : 0;
    return start ? TN_OK : failed();
}

const char *fields_take_string(fields *header, uint64_t *length)
{
    return fields_take_number(header, 8, length) == TN_OK ? fields_take(header, *length) : NULL;
}

char *fields_take_text(fields *header)
{
    uint64_t length = 0;
    const char *start = fields_take_string(header, &length);
    if (!start) {
        return NULL;
    }
    if (memchr(start, '\0', length)) {
        (void)malformed("expected text without a NUL at byte %zu", (size_t)(header->at - length));
        return NULL;
    }
    char *text = strndup(start, length);
    if (!text) {
        (void)out_of_memory();
    }
    return text;
}
