#include "file/tensor.h"
#include "base/message.h"
#include "file/elements.h"
#include "file/external.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    TENSOR_DIMS = 1,
    TENSOR_TYPE = 2,
    TENSOR_SEGMENT = 3,
    TENSOR_NAME = 8,
    TENSOR_RAW_DATA = 9,
    TENSOR_EXTERNAL_DATA = 13,
    TENSOR_LOCATION = 14
};
enum { LOCATION_EXTERNAL = 1 };
enum { SPARSE_VALUES = 1, SPARSE_DIMS = 3 };
enum { PAIR_KEY = 1, PAIR_VALUE = 2 };

static tn_metadata read_pair_with(decoder *in, span message,
                                  const char *(*value_of)(decoder *, const field *))
{
    tn_metadata pair = {"", ""};
    count_fields(in, message);
    for (field each; next_field(in, &message, &each);) {
        if (each.number == PAIR_KEY) {
            pair.key = name_of(in, &each);
        } else if (each.number == PAIR_VALUE) {
            pair.value = value_of(in, &each);
        }
    }
    return pair;
}

tn_metadata read_pair(decoder *in, span message)
{
    return read_pair_with(in, message, text_of);
}

/* Checks the type and the dims, and works out `bytes`. */
static tn_status measure(proto_tensor *tensor)
{
    if ((int32_t)tensor->type <= 0) {
        return malformed("it has no element type");
    }
    /* With room for the widest type's bits. A dim of 0 does not excuse the others. */
    int64_t product = 128;
    for (int32_t axis = 0; axis < tensor->rank; axis++) {
        int64_t dim = tensor->dims[axis];
        if (dim < 0) {
            return malformed("its shape has the negative dim %" PRId64, dim);
        }
        if (__builtin_mul_overflow(product, dim ? dim : 1, &product)) {
            return malformed("its shape has too many elements: the size overflows");
        }
    }
    tensor->bytes = (element_count(tensor) * (size_t)onnx_type_bits(tensor->type) + 7) / 8;
    return TN_OK;
}

static tn_status check_bytes(const proto_tensor *tensor, const char *holder, size_t got)
{
    return got == tensor->bytes
               ? TN_OK
               : malformed("its shape needs %zu bytes of %s, but its %s has %zu", tensor->bytes,
                           onnx_type_name(tensor->type), holder, got);
}

/* Leaves `size` alone if there is no text. */
static tn_status parse_size(const char *key, const char *text, size_t *size)
{
    if (!text) {
        return TN_OK;
    }
    char *end = NULL;
    errno = 0;
    *size = strtoull(text, &end, 10);
    return text[0] >= '0' && text[0] <= '9' && !*end && !errno
               ? TN_OK
               : malformed("expected a number of bytes as its %s, got '%s'", key, shown(text).text);
}

typedef struct external_place {
    const char *location, *offset, *length;
} external_place;

static external_place read_external_place(decoder *in, span message)
{
    external_place place = {.location = ""};
    for (field each; next_field(in, &message, &each);) {
        if (each.number != TENSOR_EXTERNAL_DATA) {
            continue;
        }
        tn_metadata pair = read_pair_with(in, span_of(in, &each), name_of);
        if (strcmp(pair.key, "location") == 0) {
            place.location = pair.value;
        } else if (strcmp(pair.key, "offset") == 0) {
            place.offset = pair.value;
        } else if (strcmp(pair.key, "length") == 0) {
            place.length = pair.value;
        }
    }
    return place;
}

static tn_status find_in_external_file(external_files *files, const proto_tensor *tensor,
                                       external_place place, stored_elements *stored)
{
    size_t offset = 0, length = 0;
    if (parse_size("offset", place.offset, &offset) != TN_OK ||
        parse_size("length", place.length, &length) != TN_OK ||
        (length && check_bytes(tensor, "length", length) != TN_OK)) {
        return failed();
    }
    if (!files) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "a model in memory cannot have external data; open it from its file");
    }
    source *file = find_external_file(files, place.location);
    if (!file) {
        return failed();
    }
    if (offset > file->size || tensor->bytes > file->size - offset) {
        return malformed(
            "the file is cut short: expected %zu bytes from offset %zu, but it has %zu",
            tensor->bytes, offset, file->size);
    }
    *stored = (stored_elements){.from = {.file = file, .size = file->size},
                                .range = {offset, offset + tensor->bytes}};
    return TN_OK;
}

static void find_external(decoder *in, span message, const proto_tensor *tensor,
                          stored_elements *stored)
{
    external_place place = read_external_place(in, message);
    if (in->status != TN_OK) {
        return;
    }
    if (!place.location[0]) {
        proceed(in, malformed("its external data has no location"));
    } else if (!proceed(in, find_in_external_file(in->external, tensor, place, stored))) {
        blame("external data", place.location);
    }
}

/* Varints are counted exactly only when they are decoded. Until then their size bounds them. */
static void find_numbers(decoder *in, span message, const proto_tensor *tensor,
                         stored_elements *stored)
{
    number_field listed = number_field_of(tensor->type);
    size_t bytes = 0, fields = 0;
    span rest = message;
    for (field each; next_field(in, &rest, &each);) {
        if (each.number == listed.number) {
            bytes += span_bytes(each.value);
            fields += each.written_as == DELIMITED ? 1 : 2;
            stored->range = each.value;
        }
    }
    size_t count = number_count(tensor);
    if (in->status != TN_OK) {
        return;
    }
    if (listed.written_as != VARINT || !fields) {
        proceed(in, check_bytes(tensor, fields ? listed.name : "data", bytes));
    } else if (bytes < count || bytes / 10 > count) {
        proceed(in, malformed("its shape needs %zu numbers, but its %s has %zu bytes", count,
                              listed.name, bytes));
    }
    /* One packed list of floats is written just as raw data is. */
    if (listed.written_as == VARINT || fields != 1) {
        stored->range = message;
        stored->as_numbers = true;
    }
}

/* Small data is read now, and large data only when it is loaded. */
static void keep_elements(decoder *in, proto_tensor *tensor, const stored_elements *stored)
{
    if (tensor->bytes <= SMALL_TENSOR_BYTES) {
        void *data = allocate(in, tensor->bytes, 1);
        tensor->stored = stored;
        if (data) {
            proceed(in, read_elements(tensor, data));
        }
        tensor->stored = NULL;
        tensor->data = data;
    } else if (!stored->from.file && !stored->as_numbers) {
        tensor->data = stored->from.memory + stored->range.start;
    } else {
        stored_elements *copy = allocate(in, 1, sizeof *copy);
        tensor->stored = copy ? memcpy(copy, stored, sizeof *copy) : NULL;
    }
}

proto_tensor read_tensor(decoder *in, span message)
{
    proto_tensor tensor = {.name = ""};
    stored_elements stored = {.from = in->from};
    field_counts counts = count_fields(in, message);
    bool is_external = false;
    span rest = message;
    for (field each; next_field(in, &rest, &each);) {
        if (each.number == TENSOR_NAME) {
            tensor.name = name_of(in, &each);
        } else if (each.number == TENSOR_TYPE) {
            tensor.type = (onnx_type)int_of(in, &each);
        } else if (each.number == TENSOR_RAW_DATA) {
            stored.range = span_of(in, &each);
        } else if (each.number == TENSOR_LOCATION) {
            is_external = int_of(in, &each) == LOCATION_EXTERNAL;
        }
    }
    tensor.dims = numbers_of(in, message, TENSOR_DIMS, VARINT, &tensor.rank);
    if (in->status != TN_OK) {
        return tensor;
    }
    if (counts.of[TENSOR_SEGMENT]) {
        proceed(in, unsupported("a tensor that is stored in segments"));
    } else if (proceed(in, measure(&tensor)) && proto_tensor_is_readable(&tensor)) {
        if (is_external) {
            find_external(in, message, &tensor, &stored);
        } else if (span_bytes(stored.range)) {
            proceed(in, check_bytes(&tensor, "raw_data", span_bytes(stored.range)));
        } else {
            find_numbers(in, message, &tensor, &stored);
        }
        if (in->status == TN_OK) {
            keep_elements(in, &tensor, &stored);
        }
    }
    if (in->status != TN_OK && tensor.name[0]) {
        blame_tensor(tensor.name);
    }
    return tensor;
}

proto_tensor read_sparse_tensor(decoder *in, span message)
{
    proto_tensor values = {.name = ""};
    count_fields(in, message);
    span rest = message;
    for (field each; next_field(in, &rest, &each);) {
        if (each.number == SPARSE_VALUES) {
            values = read_tensor(in, span_of(in, &each));
        }
    }
    proto_tensor tensor = {.name = values.name, .type = values.type, .sparse = true};
    tensor.dims = numbers_of(in, message, SPARSE_DIMS, VARINT, &tensor.rank);
    if (in->status == TN_OK && !proceed(in, measure(&tensor))) {
        blame("sparse tensor", tensor.name);
    }
    tensor.bytes = values.bytes;
    return tensor;
}
