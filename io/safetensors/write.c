#include "formats.h"
#include "message.h"
#include "safetensors/safetensors.h"
#include "saving/writers.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

typedef struct item {
    const char *name;
    const tn_tensor *tensor;
    const dtype_spelling *spelling;
} item;

/* With the widest dtypes first, all the data is aligned without any gap. */
static int by_width_then_name(const void *left, const void *right)
{
    const item *a = left;
    const item *b = right;
    return a->spelling != b->spelling ? (int)(a->spelling - b->spelling) : strcmp(a->name, b->name);
}

static tn_status check_tensor(item *each)
{
    tn_dtype dtype = tn_tensor_dtype(each->tensor);
    each->spelling = spelling_of(dtype);
    if (!each->spelling) {
        return fail(TN_ERR_UNSUPPORTED_DTYPE, "safetensors cannot hold dtype %s",
                    tn_dtype_name(dtype));
    }
    int64_t count = tn_tensor_count(each->tensor);
    if (count % 8 * tn_dtype_bits(dtype) % 8) {
        return fail(TN_ERR_SHAPE,
                    "safetensors holds whole bytes, which %" PRId64 " elements of %s do not fill",
                    count, tn_dtype_name(dtype));
    }
    if (strcmp(each->name, SAFETENSORS_METADATA) == 0) {
        return fail(TN_ERR_INVALID_ARGUMENT, "safetensors reserves this name");
    }
    return TN_OK;
}

static tn_status plan(const contents *what, item *items)
{
    for (int64_t i = 0; i < what->count; i++) {
        items[i] = (item){.name = what->tensors[i].name, .tensor = what->tensors[i].tensor};
        if (!items[i].name) {
            return fail(TN_ERR_INVALID_ARGUMENT, "tensor number %" PRId64 " has no name", i);
        }
        if (check_tensor(&items[i]) != TN_OK) {
            blame_tensor(items[i].name);
            return failed();
        }
    }
    qsort(items, (size_t)what->count, sizeof *items, by_width_then_name);
    return TN_OK;
}

static json_t *checked_string(const char *text)
{
    json_error_t error;
    json_t *string = json_pack_ex(&error, 0, "s", text);
    if (!string && text && json_error_code(&error) != json_error_invalid_utf8) {
        (void)out_of_memory();
    } else if (!string) {
        tn_set_error(TN_ERR_INVALID_ARGUMENT, "expected UTF-8 text, got '%s'",
                     text ? shown(text).text : "NULL");
    }
    return string;
}

/* Consumes the value, which is NULL after a failure. */
static tn_status add_member(json_t *object, const char *key, json_t *value)
{
    json_t *checked = value ? checked_string(key) : NULL;
    tn_status status = checked ? TN_OK : failed();
    if (checked && json_object_get(object, key)) {
        status = fail(TN_ERR_INVALID_ARGUMENT, "duplicate name '%s'", shown(key).text);
    } else if (checked && json_object_set_nocheck(object, key, value) != 0) {
        status = out_of_memory();
    }
    json_decref(checked);
    json_decref(value);
    return status;
}

static json_t *describe_metadata(const contents *what)
{
    json_t *object = json_object();
    tn_status status = object ? TN_OK : out_of_memory();
    for (int64_t i = 0; i < what->metadata_count && status == TN_OK; i++) {
        status = add_member(object, what->metadata[i].key, checked_string(what->metadata[i].value));
    }
    if (status != TN_OK) {
        json_decref(object);
        return NULL;
    }
    return object;
}

/* Moves `*offset` past the tensor. */
static json_t *describe_tensor(const item *each, json_int_t *offset)
{
    json_int_t begin = *offset;
    if (__builtin_add_overflow(begin, tn_tensor_bytes(each->tensor), offset)) {
        tn_set_error(TN_ERR_SHAPE, "the tensors take more than 2^63 bytes");
        return NULL;
    }
    json_t *description = json_pack("{s:s, s:[], s:[I, I]}", "dtype", each->spelling->safetensors,
                                    "shape", "data_offsets", begin, *offset);
    json_t *dims = json_object_get(description, "shape");
    tn_shape shape = tn_tensor_shape(each->tensor);
    bool whole = dims;
    for (int32_t axis = 0; axis < shape.rank && whole; axis++) {
        whole = json_array_append_new(dims, json_integer(shape.dims[axis])) == 0;
    }
    if (!whole) {
        json_decref(description);
        (void)out_of_memory();
        return NULL;
    }
    return description;
}

/* The JSON text, to be freed. It is written into a buffer of ours, since a program may have given
 * Jansson another allocator. */
static char *format_header(const contents *what, const item *items, size_t *length)
{
    json_t *header = json_object();
    tn_status status = header ? TN_OK : out_of_memory();
    if (status == TN_OK && what->metadata_count) {
        status = add_member(header, SAFETENSORS_METADATA, describe_metadata(what));
    }
    json_int_t offset = 0;
    for (int64_t i = 0; i < what->count && status == TN_OK; i++) {
        status = add_member(header, items[i].name, describe_tensor(&items[i], &offset));
    }
    char *text = NULL;
    *length = status == TN_OK ? json_dumpb(header, NULL, 0, JSON_COMPACT) : 0;
    if (*length > FILE_MAX_HEADER) {
        tn_set_error(TN_ERR_INVALID_ARGUMENT,
                     "a safetensors header has at most %d bytes, and this one needs %zu; split the "
                     "tensors over several files",
                     FILE_MAX_HEADER, *length);
    } else if (status == TN_OK && (!*length || !(text = malloc(*length)) ||
                                   json_dumpb(header, text, *length, JSON_COMPACT) != *length)) {
        (void)out_of_memory();
        free(text);
        text = NULL;
    }
    json_decref(header);
    return text;
}

static tn_status write_items(draft *file, const char *path, const contents *what, const item *items)
{
    size_t length = 0;
    char *header = format_header(what, items, &length);
    uint64_t padded = (length + 7) / 8 * 8;
    bool written = header && draft_begin(file, path) == TN_OK &&
                   draft_write(file, &padded, sizeof padded) == TN_OK &&
                   draft_write(file, header, length) == TN_OK &&
                   draft_write(file, "       ", padded - length) == TN_OK;
    free(header);
    for (int64_t i = 0; i < what->count && written; i++) {
        written = draft_write_tensor(file, items[i].tensor) == TN_OK;
        if (!written && failed() != TN_ERR_IO) {
            blame_tensor(items[i].name);
        }
    }
    return written ? TN_OK : failed();
}

tn_status safetensors_write(draft *file, const char *path, const contents *what)
{
    if (what->count > FILE_MAX_MEMBERS || what->metadata_count > FILE_MAX_MEMBERS) {
        return safetensors_refuse_count(TN_ERR_INVALID_ARGUMENT);
    }
    item *items = calloc((size_t)what->count + 1, sizeof *items);
    tn_status status = items ? plan(what, items) : out_of_memory();
    if (status == TN_OK) {
        status = write_items(file, path, what, items);
    }
    free(items);
    return status;
}
