/* A GGUF file is a magic, a version, the counts of its tensors and of its metadata pairs, the
 * pairs, a description of each tensor, padding to the alignment, and the data. */
#include "gguf/gguf.h"
#include "gguf/metadata.h"
#include "gguf/types.h"
#include "message.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_RANK = 64, DEFAULT_ALIGNMENT = 32, LEAST_PAIR_BYTES = 13, LEAST_TENSOR_BYTES = 24 };

static tn_status take_version(fields *header)
{
    uint64_t version = 0;
    if (!fields_take(header, strlen(GGUF_MAGIC)) ||
        fields_take_number(header, 4, &version) != TN_OK) {
        return failed();
    }
    if (version == 2 << 24 || version == 3 << 24) {
        return malformed("expected a little-endian GGUF file, got a big-endian one");
    }
    return version == 2 || version == 3
               ? TN_OK
               : malformed("expected GGUF version 2 or 3, got %" PRIu64, version);
}

static tn_status check_count(const fields *header, uint64_t count, size_t bytes, const char *items)
{
    if (fields_expect(header, count, bytes, items) != TN_OK) {
        return failed();
    }
    return count <= FILE_MAX_MEMBERS
               ? TN_OK
               : malformed("a file holds at most %d %s, and this one has %" PRIu64,
                           FILE_MAX_MEMBERS, items, count);
}

static tn_status set_type(tn_file *file, entry *tensor, const gguf_type *type)
{
    int64_t length = tensor->rank ? tensor->dims[tensor->rank - 1] : 1;
    if (length % type->elements) {
        return malformed("its rows have %" PRId64 " elements, which is not whole %s blocks of %d",
                         length, type->name, type->elements);
    }
    uint64_t count = 0;
    if (!entry_count_elements(tensor, &count) ||
        __builtin_mul_overflow(count / (uint64_t)type->elements, type->bytes, &tensor->bytes)) {
        return malformed("the shape is too large: its size overflows 64 bits");
    }
    tensor->dtype = type->dtype;
    if (type->unpack) {
        file->has_blocks = true;
        tensor->block_type = type;
        tensor->quantization = (tn_quantization){.size = sizeof(tn_quantization),
                                                 .scheme = type->scheme,
                                                 .axis = tensor->rank - 1,
                                                 .block = type->block,
                                                 .bits = type->bits,
                                                 .scale_dtype = type->scale_dtype};
    }
    return TN_OK;
}

/* The file has the innermost axis first. */
static tn_status take_shape(fields *header, uint64_t *rank, int64_t dims[MAX_RANK])
{
    if (fields_take_number(header, 4, rank) != TN_OK) {
        return failed();
    }
    if (*rank > MAX_RANK) {
        return malformed("expected a rank of at most %d, got %" PRIu64, MAX_RANK, *rank);
    }
    for (uint64_t axis = *rank; axis-- > 0;) {
        uint64_t size = 0;
        if (fields_take_number(header, 8, &size) != TN_OK) {
            return failed();
        }
        if (size > INT64_MAX) {
            return malformed("expected sizes below 2^63 in its shape, got %" PRIu64, size);
        }
        dims[axis] = (int64_t)size;
    }
    return TN_OK;
}

/* The entry's offset counts from the start of the data, until place_tensor. */
static tn_status take_description(tn_file *file, fields *header, const char *name)
{
    uint64_t rank = 0;
    uint64_t number = 0;
    uint64_t offset = 0;
    int64_t dims[MAX_RANK];
    if (take_shape(header, &rank, dims) != TN_OK ||
        fields_take_number(header, 4, &number) != TN_OK ||
        fields_take_number(header, 8, &offset) != TN_OK) {
        return failed();
    }
    const gguf_type *type = gguf_type_of((uint32_t)number);
    char unnamed[32];
    snprintf(unnamed, sizeof unnamed, "GGUF type %" PRIu64, number);
    entry *tensor = file_add_entry(file, name, type ? type->name : unnamed, (int32_t)rank);
    if (!tensor) {
        return failed();
    }
    memcpy(tensor->dims, dims, rank * sizeof *dims);
    tensor->offset = offset;
    return type && type->elements ? set_type(file, tensor, type) : TN_OK;
}

static tn_status take_tensor(tn_file *file, fields *header)
{
    char *name = fields_take_text(header);
    if (!name) {
        return failed();
    }
    tn_status status = take_description(file, header, name);
    if (status != TN_OK) {
        blame_tensor(name);
    }
    free(name);
    return status;
}

static tn_status take_header(tn_file *file, fields *header)
{
    uint64_t tensors = 0;
    uint64_t pairs = 0;
    if (take_version(header) != TN_OK || fields_take_number(header, 8, &tensors) != TN_OK ||
        fields_take_number(header, 8, &pairs) != TN_OK ||
        check_count(header, tensors, LEAST_TENSOR_BYTES, "tensors") != TN_OK ||
        check_count(header, pairs, LEAST_PAIR_BYTES, "metadata pairs") != TN_OK) {
        return failed();
    }
    for (uint64_t i = 0; i < pairs + tensors; i++) {
        if ((i < pairs ? gguf_take_pair : take_tensor)(file, header) != TN_OK) {
            return failed();
        }
    }
    return file_build_indices(file);
}

static tn_status place_tensor(entry *tensor, size_t data_start, size_t data_bytes, size_t alignment)
{
    if (tensor->offset % alignment) {
        return malformed("its offset, %zu, is not a multiple of the alignment, %zu", tensor->offset,
                         alignment);
    }
    if (tensor->offset > data_bytes || tensor->bytes > data_bytes - tensor->offset) {
        return malformed("the file is truncated: the tensor needs %zu bytes from byte %zu of the "
                         "data, which has %zu",
                         tensor->bytes, tensor->offset, data_bytes);
    }
    tensor->offset += data_start;
    return TN_OK;
}

static tn_status check_overlaps(const tn_file *file)
{
    entry **sorted = file_sorted_entries(file, entry_compare_ranges);
    tn_status status = sorted ? TN_OK : failed();
    for (int64_t i = 1; i < file->count && status == TN_OK; i++) {
        if (sorted[i]->offset < sorted[i - 1]->offset + sorted[i - 1]->bytes) {
            status = malformed("the offsets of tensors '%s' and '%s' overlap",
                               shown(sorted[i - 1]->name).text, shown(sorted[i]->name).text);
        }
    }
    free(sorted);
    return status;
}

/* A count of tensors that is too low moves the start of the data, and nothing else shows it. */
static tn_status check_end(const tn_file *file, size_t data_start, size_t alignment)
{
    size_t end = data_start;
    for (int64_t i = 0; i < file->count; i++) {
        const entry *tensor = file->entries[i];
        bool is_size_known = tensor->dtype || tensor->bytes;
        size_t last = is_size_known ? tensor->offset + tensor->bytes : file->source->size;
        end = last > end ? last : end;
    }
    if (file->source->size - end >= alignment) {
        return malformed(
            "a GGUF file ends with its tensors' data, and this one has %zu more bytes; "
            "it is corrupt, or an unfinished download",
            file->source->size - end);
    }
    return TN_OK;
}

static tn_status place_tensors(tn_file *file, size_t header_bytes)
{
    uint64_t alignment = DEFAULT_ALIGNMENT;
    if (gguf_read_setting(file, "general.alignment", UINT32_MAX, &alignment) != TN_OK) {
        return failed();
    }
    if (alignment == 0 || (alignment & (alignment - 1))) {
        return malformed("expected a power of two as general.alignment, got %" PRIu64, alignment);
    }
    size_t start = (header_bytes + alignment - 1) / alignment * alignment;
    start = start < file->source->size ? start : file->source->size; /* no data needs no padding */
    for (int64_t i = 0; i < file->count; i++) {
        if (place_tensor(file->entries[i], start, file->source->size - start, alignment) != TN_OK) {
            blame_tensor(file->entries[i]->name);
            return failed();
        }
    }
    return check_overlaps(file) == TN_OK ? check_end(file, start, alignment) : failed();
}

tn_status gguf_read_header(tn_file *file)
{
    fields header = {.file = file->source};
    tn_status status = take_header(file, &header);
    free(header.window);
    return status == TN_OK ? place_tensors(file, header.at) : status;
}
