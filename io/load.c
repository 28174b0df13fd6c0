/* From a file's entry to a tensor. */
#include "file.h"
#include "formats.h"
#include "gguf/gguf.h"
#include "in_place.h"
#include "message.h"
#include "parts.h"

#include <inttypes.h>
#include <stdlib.h>

enum { CHUNK_BYTES = 4 << 20, SMALL_BYTES = 1 << 20 };

static tn_status check_entry(const entry *stored, const tn_options *options)
{
    if (!stored->dtype) {
        return fail(TN_ERR_UNSUPPORTED_DTYPE, "Tenon has no %s '%s'",
                    stored->values ? "quantization scheme" : "dtype",
                    shown(stored->stored_dtype).text);
    }
    if (stored->rank > TN_MAX_RANK) {
        return fail(TN_ERR_SHAPE, "expected a rank of at most %d, got %d", TN_MAX_RANK,
                    stored->rank);
    }
    if (options && options->dtype && options->dtype != stored->dtype) {
        bool same_kind = tn_dtype_kind(options->dtype) == tn_dtype_kind(stored->dtype);
        tn_set_error(same_kind ? TN_ERR_DTYPE_MISMATCH : TN_ERR_KIND_MISMATCH,
                     "expected dtype %s, got %s; load it as it is, and then %s it",
                     tn_dtype_name(options->dtype), tn_dtype_name(stored->dtype),
                     options->dtype == TN_QFLOAT ? "quantize" : "cast");
        return failed();
    }
    return options && options->kind ? tn_dtype_check_kind(stored->dtype, options->kind) : TN_OK;
}

/* The core's own reading of the options, errors included. */
static tn_device *device_of(const tn_options *options)
{
    tn_options where = options ? *options : (tn_options){.size = sizeof where};
    where.dtype = TN_BOOL; /* which every device holds */
    where.kind = TN_KIND_NONE;
    tn_tensor *phantom = tn_phantom(TN_SHAPE_SCALAR, &where);
    tn_device *device = tn_tensor_device(phantom);
    tn_release(phantom);
    return device;
}

static size_t element_bytes(const entry *stored)
{
    return tn_dtype_bytes(stored->dtype, 1);
}

static size_t chunk_at(const entry *stored, size_t start)
{
    return stored->bytes - start < CHUNK_BYTES ? stored->bytes - start : CHUNK_BYTES;
}

static char *new_buffer(size_t bytes)
{
    char *buffer = malloc(bytes + 1);
    if (!buffer) {
        (void)out_of_memory();
    }
    return buffer;
}

static void swap_bytes(char *data, size_t bytes, size_t width)
{
    for (char *element = data; element < data + bytes; element += width) {
        for (size_t i = 0; i < width / 2; i++) {
            char first = element[i];
            element[i] = element[width - 1 - i];
            element[width - 1 - i] = first;
        }
    }
}

static tn_status check_bools(const unsigned char *data, size_t bytes, size_t start)
{
    unsigned char seen = 0;
    for (size_t i = 0; i < bytes; i++) {
        seen |= data[i];
    }
    for (size_t i = 0; seen > 1 && i < bytes; i++) {
        if (data[i] > 1) {
            return fail(TN_ERR_INVALID_ARGUMENT,
                        "expected each bool to be 0 or 1, got %d at element %zu", data[i],
                        start + i);
        }
    }
    return TN_OK;
}

/* Reads the next part of an entry's data as valid, little-endian elements. */
static tn_status read_elements(stream *data, const entry *stored, size_t bytes, char *out)
{
    size_t start = data->at - stored->offset;
    if (stream_read(data, bytes, out) != TN_OK) {
        return failed();
    }
    if (stored->big_endian) {
        swap_bytes(out, bytes, element_bytes(stored));
    }
    return stored->dtype == TN_BOOL ? check_bools((unsigned char *)out, bytes, start) : TN_OK;
}

/* Reads an entry a chunk at a time, into the vector `flat` unless that is NULL. */
static tn_status read_chunks(const tn_file *file, const entry *stored, const tn_tensor *flat)
{
    char *buffer = new_buffer(chunk_at(stored, 0));
    if (!buffer) {
        return failed();
    }
    stream data;
    tn_status status = stream_open(&data, file->source, stored->member, stored->offset);
    size_t width = element_bytes(stored);
    for (size_t start = 0; start < stored->bytes && status == TN_OK; start += CHUNK_BYTES) {
        size_t bytes = chunk_at(stored, start);
        status = read_elements(&data, stored, bytes, buffer);
        if (status == TN_OK && flat) {
            tn_tensor *part =
                tn_slice(flat, 0, (int64_t)(start / width), (int64_t)((start + bytes) / width), 1);
            status = part ? tn_assign_bytes(part, buffer, bytes) : failed();
            tn_release(part);
        }
    }
    stream_close(&data);
    free(buffer);
    return status;
}

static bool fits_in_place(const tn_file *file, const entry *stored, const tn_device *device)
{
    return format_is_used_in_place(file->format) && stored->bytes &&
           can_use_in_place(file->source, stored->offset, stored->dtype, device);
}

/* Bools must be valid, and the data must still be there. */
static tn_tensor *use_in_place(const tn_file *file, const entry *stored, tn_device *device)
{
    tn_status status =
        stored->dtype == TN_BOOL ? read_chunks(file, stored, NULL) : source_check(file->source);
    tn_shape shape = tn_shape_make(stored->rank, stored->dims);
    return status == TN_OK ? tensor_in_file(file->source, stored->offset, stored->bytes, shape,
                                            stored->dtype, device)
                           : NULL;
}

static tn_tensor *copy_whole(const tn_file *file, const entry *stored, tn_shape shape,
                             const tn_options *options)
{
    char *buffer = new_buffer(stored->bytes);
    if (!buffer) {
        return NULL;
    }
    stream data;
    bool is_read = stream_open(&data, file->source, stored->member, stored->offset) == TN_OK &&
                   read_elements(&data, stored, stored->bytes, buffer) == TN_OK;
    tn_tensor *tensor = is_read ? tn_from_bytes(buffer, stored->bytes, shape, options) : NULL;
    stream_close(&data);
    free(buffer);
    return tensor;
}

static tn_tensor *copy_in_chunks(const tn_file *file, const entry *stored, tn_shape shape,
                                 const tn_options *options)
{
    tn_tensor *tensor = tn_empty(shape, options);
    tn_tensor *flat = tensor ? tn_reshape(tensor, TN_SHAPE(-1)) : NULL;
    if (!flat || read_chunks(file, stored, flat) != TN_OK) {
        tn_release(tensor);
        tensor = NULL;
    }
    tn_release(flat);
    return tensor;
}

static tn_tensor *copy_out(const tn_file *file, const entry *stored, tn_device *device)
{
    tn_shape shape = tn_shape_make(stored->rank, stored->dims);
    tn_list reversed = {.count = stored->rank};
    for (int32_t axis = 0; stored->column_major && axis < stored->rank; axis++) {
        reversed.values[axis] = stored->rank - 1 - axis;
        shape.dims[axis] = stored->dims[reversed.values[axis]];
    }
    /* A slice of a packed tensor might start inside a byte, and a twin's cannot be assigned. */
    bool whole = stored->bytes <= CHUNK_BYTES || tn_dtype_bits(stored->dtype) < 8 ||
                 tn_device_plain(device) != device;
    tn_tensor *tensor = (whole ? copy_whole : copy_in_chunks)(
        file, stored, shape, TN_OPTIONS(.device = device, .dtype = stored->dtype));
    if (tensor && stored->column_major) {
        tn_tensor *view = tn_permute(tensor, reversed);
        tn_release(tensor);
        return view;
    }
    return tensor;
}

static tn_tensor *take_plain(const tn_file *file, const entry *stored, tn_device *device,
                             bool may_share)
{
    if (!may_share || !fits_in_place(file, stored, device)) {
        return copy_out(file, stored, device);
    }
    /* Linux maps the pages around one that is read, and those may hold blocks. */
    return file->has_blocks && stored->bytes < SMALL_BYTES ? frozen(copy_out(file, stored, device))
                                                           : use_in_place(file, stored, device);
}

static tn_tensor *take_quantized(const tn_file *file, const entry *stored, tn_device *device,
                                 bool may_share)
{
    if (stored->block_type) {
        return gguf_convert(file->source, stored, device);
    }
    if (check_entry(stored->values, NULL) != TN_OK || check_entry(stored->scales, NULL) != TN_OK) {
        return NULL;
    }
    tn_tensor *values = take_plain(file, stored->values, device, may_share);
    tn_tensor *scales = values ? take_plain(file, stored->scales, device, may_share) : NULL;
    tn_shape shape = tn_shape_make(stored->rank, stored->dims);
    tn_tensor *tensor =
        scales ? tn_from_quantized(values, scales, shape, &stored->quantization) : NULL;
    tn_release(scales);
    tn_release(values);
    return tensor;
}

static tn_tensor *take(const tn_file *file, const char *name, const tn_options *options,
                       bool may_share)
{
    int64_t index = tn_file_find(file, name);
    if (!file) {
        return NULL;
    }
    if (index < 0) {
        tn_set_error(TN_ERR_INVALID_ARGUMENT,
                     "%s: there is no tensor '%s'; 'tenon inspect' lists the file's %" PRId64,
                     file->path, name ? shown(name).text : "NULL", file->count);
        return NULL;
    }
    tn_device *device = device_of(options);
    if (!device) {
        return NULL;
    }
    const entry *stored = file->entries[index];
    tn_tensor *tensor = NULL;
    if (check_entry(stored, options) == TN_OK) {
        tensor = (stored->dtype == TN_QFLOAT ? take_quantized : take_plain)(
            stored->part ? stored->part : file, stored, device, may_share);
    }
    if (!tensor) {
        if (file->format != TN_FORMAT_NPY) {
            blame_tensor(name);
        }
        if (stored->part) {
            parts_blame(file, stored->part->path);
        }
        blame_path(file->path);
    }
    return tensor;
}

tn_tensor *tn_file_tensor(const tn_file *file, const char *name, const tn_options *options)
{
    return take(file, name, options, true);
}

tn_tensor *tn_file_copy(const tn_file *file, const char *name, const tn_options *options)
{
    return take(file, name, options, false);
}

tn_tensor *tn_load(const char *path, const tn_options *options)
{
    tn_file *file = tn_file_open(path);
    tn_tensor *tensor = NULL;
    if (file && file->count == 1) {
        tensor = tn_file_copy(file, file->entries[0]->name, options);
    } else if (file) {
        tn_set_error(TN_ERR_INVALID_ARGUMENT, "%s: expected a file with one tensor, got %" PRId64,
                     path, file->count);
    }
    tn_file_close(file);
    return tensor;
}
