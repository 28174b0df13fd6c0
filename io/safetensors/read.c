/* A safetensors file is a length, a JSON object of that length, and the data. */
#include "file.h"
#include "formats.h"
#include "message.h"
#include "safetensors/quantized.h"
#include "safetensors/safetensors.h"
#include "json/reader.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>

enum { LENGTH_BYTES = 8, MAX_DESCRIPTION = 1 << 16 };

typedef struct reader {
    tn_file *file;
    json_reader json;
    size_t data_offset, data_bytes;
    bool has_metadata;
} reader;

static tn_status take_metadata_pair(void *context, const char *key)
{
    reader *state = context;
    json_t *value =
        json_reader_take_value(&state->json, '"', SIZE_MAX, "a string as a metadata value");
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

static tn_status take_top_member(void *context, const char *key)
{
    reader *state = context;
    if (strcmp(key, SAFETENSORS_METADATA) == 0) {
        if (state->has_metadata) {
            return malformed("duplicate key '%s'", key);
        }
        state->has_metadata = true;
        return cursor_take(&state->json.text, "null")
                   ? TN_OK
                   : json_reader_take_object(&state->json, take_metadata_pair, state);
    }
    json_t *description = json_reader_take_value(&state->json, '{', MAX_DESCRIPTION, "an object");
    tn_status status = description ? add_tensor(state, key, description) : failed();
    json_decref(description);
    if (status != TN_OK) {
        blame_tensor(key);
    }
    return status;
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
    entry **sorted = file_sorted_entries(file, entry_compare_ranges);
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
    if (*length > FILE_MAX_HEADER) {
        return malformed("a safetensors header has at most %d bytes, and this file gives %" PRIu64,
                         FILE_MAX_HEADER, *length);
    }
    if (*length > file->size - LENGTH_BYTES) {
        return malformed("the file is truncated: its header needs %" PRIu64
                         " bytes, and it holds %zu",
                         *length, file->size - LENGTH_BYTES);
    }
    return TN_OK;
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
                    .json = {{bytes, bytes + LENGTH_BYTES, bytes + data_offset}, "header"},
                    .data_offset = data_offset,
                    .data_bytes = file->source->size - data_offset};
    tn_status status = json_reader_take_all(&state.json, take_top_member, &state);
    free(bytes);
    if (status != TN_OK) {
        return status;
    }
    if (file->count > FILE_MAX_MEMBERS) {
        return safetensors_refuse_count(TN_ERR_FORMAT);
    }
    if (file_build_indices(file) != TN_OK || check_coverage(file, data_offset) != TN_OK) {
        return failed();
    }
    return quantized_join_entries(file);
}
