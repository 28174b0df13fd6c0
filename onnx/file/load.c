/* From a model's weight to a tensor. */
#include "../../io/in_place.h"
#include "base/message.h"
#include "file/elements.h"
#include "file/read.h"

#include <stdlib.h>
#include <tenon/tenon.h>

/* Linux maps this much around a page that is read, so a smaller weight costs less as a copy. */
enum { LEAST_IN_PLACE_BYTES = 64 << 10, CHUNK_BYTES = 4 << 20 };

/* A weight, and the tensor that is wanted of it. */
typedef struct weight {
    const proto_tensor *tensor;
    tn_shape shape;
    tn_options options;
    size_t bytes; /* of that tensor */
} weight;

/* Whether the stored bytes are a valid tensor's as they are. */
static bool is_verbatim(const proto_tensor *tensor)
{
    return tensor->type != ONNX_BOOL && !onnx_type_is_narrow(tensor->type) &&
           !(tensor->stored && tensor->stored->as_numbers);
}

/* From the end, so that no byte is overwritten before it is read. */
static void widen_narrow_ints(onnx_type type, uint8_t *elements, size_t count)
{
    size_t bits = (size_t)onnx_type_bits(type);
    unsigned sign = onnx_type_dtype(type) == TN_I8 ? 1U << (bits - 1) : 0;
    for (size_t i = count; i-- > 0;) {
        unsigned code = (unsigned)(elements[i * bits / 8] >> (i * bits % 8)) & ((1U << bits) - 1);
        elements[i] = (uint8_t)((code ^ sign) - sign);
    }
}

static tn_status fill(const weight *wanted, uint8_t *out)
{
    onnx_type type = wanted->tensor->type;
    tn_status status = read_elements(wanted->tensor, out);
    if (status == TN_OK && onnx_type_is_narrow(type)) {
        widen_narrow_ints(type, out, wanted->bytes);
    }
    for (size_t i = 0; status == TN_OK && type == ONNX_BOOL && i < wanted->bytes; i++) {
        out[i] = out[i] != 0;
    }
    return status;
}

/* Consumes the tensor after a failure. */
static tn_tensor *if_filled(tn_tensor *tensor, tn_status status)
{
    if (status != TN_OK) {
        tn_release(tensor);
        return NULL;
    }
    return tensor;
}

/* Reads straight into the new tensor's memory, which nothing else has seen yet. */
static tn_tensor *copy_to_host(const weight *wanted)
{
    tn_tensor *tensor = tn_empty(wanted->shape, &wanted->options);
    void *elements = (void *)tn_tensor_host_view(tensor).data;
    return if_filled(tensor, elements ? fill(wanted, elements) : failed());
}

static tn_tensor *copy_whole(const weight *wanted)
{
    uint8_t *buffer = malloc(wanted->bytes + 1);
    tn_status status = buffer ? fill(wanted, buffer) : out_of_memory();
    tn_tensor *tensor = status == TN_OK
                            ? tn_from_bytes(buffer, wanted->bytes, wanted->shape, &wanted->options)
                            : NULL;
    free(buffer);
    return tensor;
}

static tn_status assign_chunk(const stored_elements *stored, size_t start, char *buffer,
                              const tn_tensor *flat)
{
    size_t width = tn_dtype_bytes(tn_tensor_dtype(flat), 1);
    size_t left = span_bytes(stored->range) - start,
           bytes = left < CHUNK_BYTES ? left : CHUNK_BYTES;
    size_t offset = stored->range.start + start;
    if (origin_read(&stored->from, (span){offset, offset + bytes}, buffer) != TN_OK) {
        return failed();
    }
    tn_tensor *part =
        tn_slice(flat, 0, (int64_t)(start / width), (int64_t)((start + bytes) / width), 1);
    tn_status status = part ? tn_assign_bytes(part, buffer, bytes) : failed();
    tn_release(part);
    return status;
}

static tn_tensor *copy_in_chunks(const weight *wanted)
{
    tn_tensor *tensor = tn_empty(wanted->shape, &wanted->options);
    tn_tensor *flat = tn_reshape(tensor, TN_SHAPE(-1));
    char *buffer = malloc(CHUNK_BYTES);
    tn_status status = !flat ? failed() : buffer ? TN_OK : out_of_memory();
    for (size_t start = 0; status == TN_OK && start < wanted->bytes; start += CHUNK_BYTES) {
        status = assign_chunk(wanted->tensor->stored, start, buffer, flat);
    }
    free(buffer);
    tn_release(flat);
    return if_filled(tensor, status);
}

static tn_tensor *borrow(const weight *wanted)
{
    tn_buffer_desc buffer = {.size = sizeof buffer,
                             .dtype = wanted->options.dtype,
                             .buffer = (void *)wanted->tensor->data,
                             .bytes = wanted->bytes,
                             .shape = wanted->shape,
                             .read_only = true};
    return tensor_on_buffer(&buffer, wanted->options.device);
}

static bool is_held_on_host(const tn_device *device, tn_dtype dtype)
{
    tn_device_info info = {.size = sizeof info};
    return tn_device_describe(device, &info) == TN_OK && info.host_memory &&
           tn_device_held_dtype(device, dtype) == dtype;
}

static tn_tensor *load_large(const weight *wanted)
{
    const proto_tensor *tensor = wanted->tensor;
    const stored_elements *stored = tensor->stored;
    tn_device *device = wanted->options.device;
    tn_dtype dtype = wanted->options.dtype;
    bool on_host = is_held_on_host(device, dtype), verbatim = is_verbatim(tensor);
    if (verbatim && stored &&
        can_use_in_place(stored->from.file, stored->range.start, dtype, device)) {
        return source_check(stored->from.file) == TN_OK
                   ? tensor_in_file(stored->from.file, stored->range.start, wanted->bytes,
                                    wanted->shape, dtype, device)
                   : NULL;
    }
    if (verbatim && !stored && !tensor->lent && on_host &&
        (uintptr_t)tensor->data % tn_dtype_bytes(dtype, 1) == 0) {
        return borrow(wanted);
    }
    /* A slice of a packed tensor might start inside a byte, and a twin's cannot be assigned. */
    if (tn_dtype_bits(dtype) < 8 || tn_device_plain(device) != device) {
        return frozen(copy_whole(wanted));
    }
    bool in_chunks = verbatim && stored && wanted->bytes > CHUNK_BYTES;
    return frozen((on_host ? copy_to_host : in_chunks ? copy_in_chunks : copy_whole)(wanted));
}

tn_tensor *load_tensor(const proto_tensor *tensor, tn_device *device)
{
    tn_dtype dtype = onnx_type_dtype(tensor->type);
    weight wanted = {.tensor = tensor,
                     .shape = tn_shape_make(tensor->rank, tensor->dims),
                     .options = {.size = sizeof wanted.options, .device = device, .dtype = dtype},
                     .bytes = tn_dtype_bytes(dtype, (int64_t)element_count(tensor))};
    tn_tensor *loaded =
        wanted.bytes < LEAST_IN_PLACE_BYTES ? frozen(copy_whole(&wanted)) : load_large(&wanted);
    if (!loaded && tensor->name[0]) {
        blame_tensor(tensor->name);
    }
    return loaded;
}
