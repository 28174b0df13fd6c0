/* A safetensors file is a length, a JSON object of that length, and the data. Jansson is given one
 * member of that object at a time: a tree of the whole header would take tens of times its size. */
#include "cursor.h"
#include "file.h"
#include "formats.h"
#include "message.h"
#include "quantized.h"
#include "safetensors.h"

#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>

enum { LENGTH_BYTES = 8, MAX_DESCRIPTION = 1 << 16 };

typedef struct reader {
    tn_file *file;
    cursor text;
    size_t data_offset, data_bytes;
    bool has_metadata;
} reader;

typedef tn_status (*member_reader)(reader *state, const char *key);

static tn_status expected(const reader *state, const char *what)
{
    return malformed("malformed safetensors header: expected %s at byte %td", what,
                     state->text.at - state->text.start);
}

/* Takes a JSON value that starts with `opening`, and has at most `limit` bytes. */
static json_t *take_value(reader *state, char opening, size_t limit, const char *what)
{
    cursor *text = &state->text;
    if (cursor_peek(text) != opening) {
        expected(state, what);
        return NULL;
    }
    if (opening == '"' && safetensors_check_room(*text) != TN_OK) {
        return NULL;
    }
    size_t left = (size_t)(text->end - text->at);
    json_error_t error;
    errno = 0; /* Jansson reports some failed allocations as bad syntax */
    json_t *value =
        json_loadb(text->at, left < limit ? left : limit,
                   JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES, &error);
    text->at += error.position;
    if (value) {
        return value;
    }
    if (errno == ENOMEM || !*error.text) {
        (void)out_of_memory();
    } else if (json_error_code(&error) == json_error_null_character) {
        expected(state, "a string without \\u0000");
    } else if ((size_t)error.position >= limit) {
        (void)malformed("a description has at most %zu bytes, and this one has more", limit);
    } else {
        (void)malformed("the header is not valid JSON at byte %td: %s", text->at - text->start,
                        shown(error.text).text);
    }
    return NULL;
}

static tn_status take_object(reader *state, member_reader take_member)
{
    cursor *text = &state->text;
    if (!cursor_take(text, "{")) {
        return expected(state, "a JSON object");
    }
    if (cursor_take(text, "}")) {
        return TN_OK;
    }
    do {
        json_t *key = take_value(state, '"', SIZE_MAX, "a name in double quotes");
        if (!key) {
            return failed();
        }
        tn_status status = cursor_take(text, ":") ? take_member(state, json_string_value(key))
                                                  : expected(state, "':'");
        json_decref(key);
        if (status != TN_OK) {
            return status;
        }
    } while (cursor_take(text, ","));
    return cursor_take(text, "}") ? TN_OK : expected(state, "',' or '}'");
}

static tn_status take_metadata_pair(reader *state, const char *key)
{
    json_t *value = take_value(state, '"', SIZE_MAX, "a string as a metadata value");
    tn_status status =
        value ? file_add_metadata(state->file, key, json_string_value(value)) : failed();
    json_decref(value);
    return status;
}

bool safetensors_read_sizes(const json_t *array, int64_t *sizes)
{
    for (size_t i = 0; i < json_array_size(array); i++) {
        const json_t *item = json_array_get(array, i);
        sizes[i] = json_is_integer(item) ? json_integer_value(item) : -1;
        if (sizes[i] < 0) {
            return false;
        }
    }
    return json_is_array(array);
}

static tn_status check_size(entry *tensor)
{
    const dtype_spelling *row = dtype_spellings;
    while (row->dtype && strcmp(row->safetensors, tensor->stored_dtype) != 0) {
        row++;
    }
    tensor->dtype = row->dtype;
    if (!tensor->dtype) {
        return TN_OK;
    }
    uint64_t bits = 0;
    if (!entry_bits(tensor, &bits)) {
        return malformed("the shape is too large: its size overflows 64 bits");
    }
    if (bits % 8) {
        return malformed("its elements take %" PRIu64 " bits, which is not whole bytes", bits);
    }
    if (bits / 8 != tensor->bytes) {
        return malformed("its shape and dtype need %" PRIu64 " bytes, and its offsets give %zu",
                         bits / 8, tensor->bytes);
    }
    return TN_OK;
}

static tn_status add_tensor(reader *state, const char *name, const json_t *description)
{
    const char *dtype = json_string_value(json_object_get(description, "dtype"));
    const json_t *shape = json_object_get(description, "shape");
    const json_t *offsets = json_object_get(description, "data_offsets");
    int64_t range[2] = {0};
    if (!dtype) {
        return malformed("expected a string as its dtype");
    }
    if (json_array_size(offsets) != 2 || !safetensors_read_sizes(offsets, range) ||
        range[0] > range[1]) {
        return malformed("expected data_offsets as [begin, end], with 0 <= begin <= end");
    }
    if ((uint64_t)range[1] > state->data_bytes) {
        return malformed("the file is truncated: the offsets end at byte %" PRId64
                         " of the data, and it holds %zu",
                         range[1], state->data_bytes);
    }
    entry *tensor = file_add_entry(state->file, name, dtype, (int32_t)json_array_size(shape));
    if (!tensor) {
        return failed();
    }
    if (!safetensors_read_sizes(shape, tensor->dims)) {
        return malformed("expected its shape as a list of whole numbers that are not negative");
    }
    tensor->offset = state->data_offset + (size_t)range[0];
    tensor->bytes = (size_t)(range[1] - range[0]);
    return check_size(tensor);
}

static tn_status take_top_member(reader *state, const char *key)
{
    if (strcmp(key, SAFETENSORS_METADATA) == 0) {
        if (state->has_metadata) {
            return malformed("duplicate key '%s'", key);
        }
        state->has_metadata = true;
        return cursor_take(&state->text, "null") ? TN_OK : take_object(state, take_metadata_pair);
    }
    json_t *description = take_value(state, '{', MAX_DESCRIPTION, "an object");
    tn_status status = description ? add_tensor(state, key, description) : failed();
    json_decref(description);
    if (status != TN_OK) {
        blame_tensor(key);
    }
    return status;
}

static int by_range(const void *left, const void *right)
{
    const entry *a = *(entry *const *)left;
    const entry *b = *(entry *const *)right;
    if (a->offset != b->offset) {
        return a->offset < b->offset ? -1 : 1;
    }
    return (a->bytes > b->bytes) - (a->bytes < b->bytes);
}

static tn_status check_ranges(const tn_file *file, entry *const *sorted, size_t end)
{
    for (int64_t i = 0; i < file->count; end += sorted[i++]->bytes) {
        if (sorted[i]->offset > end) {
            return malformed("the offsets leave a gap of %zu bytes before tensor '%s'",
                             sorted[i]->offset - end, shown(sorted[i]->name).text);
        }
        if (sorted[i]->offset < end) {
            return malformed("the offsets of tensors '%s' and '%s' overlap",
                             shown(sorted[i - 1]->name).text, shown(sorted[i]->name).text);
        }
    }
    if (end != file->source->size) {
        return malformed("the offsets do not cover the last %zu bytes of the file",
                         file->source->size - end);
    }
    return TN_OK;
}

static tn_status check_coverage(const tn_file *file, size_t data_offset)
{
    entry **sorted = file_sorted_entries(file, by_range);
    tn_status status = sorted ? check_ranges(file, sorted, data_offset) : failed();
    free(sorted);
    return status;
}

static tn_status read_length(const source *file, uint64_t *length)
{
    if (file->size < LENGTH_BYTES) {
        return malformed("the file is truncated: it ends after %zu bytes", file->size);
    }
    if (source_read(file, 0, LENGTH_BYTES, length) != TN_OK) {
        return failed();
    }
    if (*length > SAFETENSORS_MAX_HEADER) {
        return malformed("a safetensors header has at most %d bytes, and this file gives %" PRIu64,
                         SAFETENSORS_MAX_HEADER, *length);
    }
    if (*length > file->size - LENGTH_BYTES) {
        return malformed("the file is truncated: its header needs %" PRIu64
                         " bytes, and it holds %zu",
                         *length, file->size - LENGTH_BYTES);
    }
    return TN_OK;
}

static tn_status take_header(reader *state)
{
    if (safetensors_check_counts(state->text) != TN_OK ||
        take_object(state, take_top_member) != TN_OK) {
        return failed();
    }
    return cursor_is_done(&state->text) ? TN_OK
                                        : expected(state, "only white space after the JSON object");
}

tn_status safetensors_read_header(tn_file *file)
{
    uint64_t length = 0;
    if (read_length(file->source, &length) != TN_OK) {
        return failed();
    }
    size_t data_offset = LENGTH_BYTES + length;
    char *bytes = source_read_start(file->source, data_offset);
    if (!bytes) {
        return failed();
    }
    reader state = {.file = file,
                    .text = {bytes, bytes + LENGTH_BYTES, bytes + data_offset},
                    .data_offset = data_offset,
                    .data_bytes = file->source->size - data_offset};
    tn_status status = take_header(&state);
    free(bytes);
    if (status != TN_OK) {
        return status;
    }
    if (file->count > SAFETENSORS_MAX_MEMBERS) {
        return safetensors_refuse_count(TN_ERR_FORMAT);
    }
    if (file_build_indices(file) != TN_OK || check_coverage(file, data_offset) != TN_OK) {
        return failed();
    }
    return quantized_join_entries(file);
}
