/* From a file's entry to a tensor. */
#include "file.h"
#include "message.h"

#include <inttypes.h>
#include <stdlib.h>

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
                     "expected dtype %s, got %s; load it as it is, and then cast it",
                     tn_dtype_name(options->dtype), tn_dtype_name(stored->dtype));
        return failed();
    }
    return options && options->kind ? tn_dtype_check_kind(stored->dtype, options->kind) : TN_OK;
}

/* The core's own reading of the options, errors included. */
static tn_device *device_of(const tn_options *options)
{
    tn_options where = options ? *options : (tn_options){.size = sizeof where};
    where.dtype = TN_DTYPE_NONE; /* it may be qfloat, which nothing can create */
    tn_tensor *phantom = tn_phantom(TN_SHAPE_SCALAR, &where);
    tn_device *device = tn_tensor_device(phantom);
    tn_release(phantom);
    return device;
}

static size_t element_bytes(const entry *stored)
{
    return tn_dtype_bytes(stored->dtype, 1);
}

/* NumPy rewrites a .npy file in place, so only safetensors data is safe to keep mapped. */
static bool fits_in_place(const tn_file *file, const entry *stored, const tn_device *device)
{
    tn_device_info info = {.size = sizeof info};
    if (file->format != TN_FORMAT_SAFETENSORS || !stored->bytes ||
        stored->offset % element_bytes(stored) || tn_device_describe(device, &info) != TN_OK ||
        !info.host_memory) {
        return false;
    }
    /* Copying refuses a bool that is neither 0 nor 1. */
    unsigned char seen = 0;
    for (size_t i = 0; stored->dtype == TN_BOOL && i < stored->bytes; i++) {
        seen |= (unsigned char)file->map->bytes[stored->offset + i];
    }
    return seen <= 1;
}

static tn_tensor *use_in_place(const tn_file *file, const entry *stored, tn_device *device)
{
    tn_buffer_desc buffer = {.size = sizeof buffer,
                             .dtype = stored->dtype,
                             .buffer = file->map->bytes + stored->offset,
                             .bytes = stored->bytes,
                             .shape = tn_shape_make(stored->rank, stored->dims),
                             .read_only = true,
                             .deleter = mapping_release,
                             .context = file->map};
    tn_primitive *primitive = tn_primitive_wrap(device, &buffer);
    if (!primitive) {
        return NULL;
    }
    mapping_retain(file->map);
    tn_tensor *tensor =
        tn_from_primitive(primitive, tn_device_backend(device), tn_dtype_kind(stored->dtype));
    if (!tensor) {
        tn_primitive_release(primitive);
    }
    return tensor;
}

static char *swap_bytes(const char *data, size_t bytes, size_t width)
{
    char *swapped = malloc(bytes + 1);
    if (!swapped) {
        (void)out_of_memory();
        return NULL;
    }
    for (size_t i = 0; i < bytes; i++) {
        swapped[i] = data[i ^ (width - 1)];
    }
    return swapped;
}

static tn_tensor *copy_out(const tn_file *file, const entry *stored, tn_device *device)
{
    tn_shape shape = tn_shape_make(stored->rank, stored->dims);
    tn_list reversed = {.count = stored->rank};
    for (int32_t axis = 0; stored->column_major && axis < stored->rank; axis++) {
        reversed.values[axis] = stored->rank - 1 - axis;
        shape.dims[axis] = stored->dims[reversed.values[axis]];
    }
    const char *data = file->map->bytes + stored->offset;
    char *swapped = NULL;
    if (stored->big_endian && !(swapped = swap_bytes(data, stored->bytes, element_bytes(stored)))) {
        return NULL;
    }
    tn_tensor *tensor = tn_from_bytes(swapped ? swapped : data, stored->bytes, shape,
                                      TN_OPTIONS(.device = device, .dtype = stored->dtype));
    free(swapped);
    mapping_evict(file->map, stored->offset, stored->bytes);
    if (stored->column_major) {
        tn_tensor *view = tn_permute(tensor, reversed);
        tn_release(tensor);
        return view;
    }
    return tensor;
}

static tn_tensor *take_plain(const tn_file *file, const entry *stored, tn_device *device,
                             bool may_share)
{
    return may_share && fits_in_place(file, stored, device) ? use_in_place(file, stored, device)
                                                            : copy_out(file, stored, device);
}

static tn_tensor *take_quantized(const tn_file *file, const entry *stored, tn_device *device,
                                 bool may_share)
{
    if (check_entry(stored->values, NULL) != TN_OK || check_entry(stored->scales, NULL) != TN_OK) {
        return NULL;
    }
    tn_tensor *values = take_plain(file, stored->values, device, may_share);
    tn_tensor *scales = values ? take_plain(file, stored->scales, device, may_share) : NULL;
    tn_tensor *tensor = tn_from_quantized(values, scales, tn_shape_make(stored->rank, stored->dims),
                                          &stored->quantization);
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
        tensor = (stored->values ? take_quantized : take_plain)(file, stored, device, may_share);
    }
    if (!tensor) {
        if (file->format != TN_FORMAT_NPY) {
            blame_tensor(name);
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
