#include "gguf/metadata.h"
#include "message.h"

#include <inttypes.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { STRING = 8, ARRAY = 9, TYPE_COUNT = 13, MAX_DEPTH = 8, TEXT_BYTES = 48 };

typedef struct value_type {
    tn_dtype dtype;
    int bytes; /* the fewest that a value takes */
    bool is_signed;
} value_type;

/* By their numbers in the file. */
static const value_type value_types[TYPE_COUNT] = {
    {TN_U8, 1, false},         {TN_I8, 1, true},           {TN_U16, 2, false}, {TN_I16, 2, true},
    {TN_U32, 4, false},        {TN_I32, 4, true},          {TN_F32, 4, true},  {TN_BOOL, 1, false},
    {TN_DTYPE_NONE, 8, false}, {TN_DTYPE_NONE, 12, false}, {TN_U64, 8, false}, {TN_I64, 8, true},
    {TN_F64, 8, true},
};

static tn_status take_type(fields *header, uint64_t *type)
{
    if (fields_take_number(header, 4, type) != TN_OK) {
        return failed();
    }
    return *type < TYPE_COUNT ? TN_OK : malformed("its value has the unknown type %" PRIu64, *type);
}

/* Writes no more digits than it takes to read the number back, whatever the program's locale. */
static tn_status format_float(double number, bool is_f32, char text[TEXT_BYTES])
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain) {
        return out_of_memory();
    }
    locale_t before = uselocale(plain);
    for (int digits = 6; digits <= 17; digits++) {
        snprintf(text, TEXT_BYTES, "%.*g", digits, number);
        double back = strtod(text, NULL);
        if (is_f32 ? (float)back == number && strtof(text, NULL) == number : back == number) {
            break;
        }
    }
    uselocale(before);
    freelocale(plain);
    return TN_OK;
}

static tn_status format_number(value_type type, uint64_t bits, char text[TEXT_BYTES])
{
    if (type.dtype == TN_F32 || type.dtype == TN_F64) {
        float narrow = 0;
        double wide = 0;
        memcpy(&narrow, &bits, sizeof narrow);
        memcpy(&wide, &bits, sizeof wide);
        return format_float(type.dtype == TN_F32 ? narrow : wide, type.dtype == TN_F32, text);
    }
    uint64_t sign = (uint64_t)type.is_signed << (8 * type.bytes - 1);
    if (type.dtype == TN_BOOL) {
        snprintf(text, TEXT_BYTES, "%s", bits ? "true" : "false");
    } else if (bits & sign) {
        snprintf(text, TEXT_BYTES, "-%" PRIu64, 2 * sign - bits);
    } else {
        snprintf(text, TEXT_BYTES, "%" PRIu64, bits);
    }
    return TN_OK;
}

static tn_status take_array_start(fields *header, uint64_t *type, uint64_t *count)
{
    if (take_type(header, type) != TN_OK || fields_take_number(header, 8, count) != TN_OK) {
        return failed();
    }
    return fields_expect(header, *count, (size_t)value_types[*type].bytes, "items of an array");
}

/* Moves past the items of an array, and gives the bytes of its strings. */
static tn_status skip_items(fields *header, uint64_t type, uint64_t count, int depth, size_t *text)
{
    if (type != STRING && type != ARRAY) {
        header->at += count * (uint64_t)value_types[type].bytes;
        return TN_OK;
    }
    if (type == ARRAY && depth == MAX_DEPTH) {
        return malformed("arrays nest at most %d deep", MAX_DEPTH);
    }
    for (uint64_t i = 0; i < count; i++) {
        uint64_t inner = 0;
        uint64_t length = 0;
        bool skipped = type == STRING
                           ? fields_take_string(header, &length) != NULL
                           : take_array_start(header, &inner, &length) == TN_OK &&
                                 skip_items(header, inner, length, depth + 1, text) == TN_OK;
        if (!skipped) {
            return failed();
        }
        *text += type == STRING ? length : 0;
    }
    return TN_OK;
}

/* `bytes` is what the strings took when they were skipped. */
static tn_status read_strings(fields *header, metadata_array *array, size_t bytes)
{
    size_t count = (size_t)array->view.count;
    int64_t *lengths = array->data =
        malloc(count * (sizeof *lengths + sizeof(char *) + 1) + bytes + 1);
    if (!lengths) {
        return out_of_memory();
    }
    const char **strings = (const char **)(lengths + count);
    char *text = (char *)(strings + count);
    for (size_t i = 0; i < count; i++) {
        uint64_t length = 0;
        const char *string = fields_take_string(header, &length);
        if (!string) {
            return failed();
        }
        if (__builtin_sub_overflow(bytes, length, &bytes)) {
            return fail(TN_ERR_IO, "the file was written to while it was open; open it again");
        }
        lengths[i] = (int64_t)length;
        strings[i] = memcpy(text, string, length);
        text[length] = '\0';
        text += length + 1;
    }
    array->view.lengths = lengths;
    array->view.strings = strings;
    return TN_OK;
}

static tn_status read_numbers(const source *file, metadata_array *array, size_t start, size_t end)
{
    unsigned char *numbers = array->data = malloc(end - start + 1);
    if (!numbers) {
        return out_of_memory();
    }
    if (source_read(file, start, end - start, numbers) != TN_OK) {
        return failed();
    }
    for (size_t i = 0; array->view.dtype == TN_BOOL && i < end - start; i++) {
        numbers[i] = numbers[i] != 0;
    }
    array->view.numbers = numbers;
    return TN_OK;
}

/* The items are gone through twice, so nothing is allocated for an array that is not all there. */
static tn_status take_array(tn_file *file, fields *header, const char *key)
{
    uint64_t type = 0;
    uint64_t count = 0;
    if (take_array_start(header, &type, &count) != TN_OK) {
        return failed();
    }
    size_t start = header->at;
    size_t text_bytes = 0;
    if (skip_items(header, type, count, 1, &text_bytes) != TN_OK) {
        return failed();
    }
    tn_dtype dtype = value_types[type].dtype;
    const char *items = type == STRING ? "string" : "array";
    char summary[TEXT_BYTES];
    snprintf(summary, sizeof summary, "[%" PRIu64 " x %s]", count,
             dtype ? tn_dtype_name(dtype) : items);
    metadata_array *array = file_add_array(file, key, summary);
    if (!array) {
        return failed();
    }
    array->view = (tn_metadata_array){.dtype = dtype, .count = (int64_t)count};
    if (type == STRING) {
        fields_return_to(header, start);
        return read_strings(header, array, text_bytes);
    }
    return dtype ? read_numbers(header->file, array, start, header->at) : TN_OK;
}

static tn_status take_value(tn_file *file, fields *header, const char *key)
{
    uint64_t type = 0;
    if (take_type(header, &type) != TN_OK) {
        return failed();
    }
    if (type == ARRAY) {
        return take_array(file, header, key);
    }
    if (type == STRING) {
        char *text = fields_take_text(header);
        tn_status status = text ? file_add_metadata(file, key, text) : failed();
        free(text);
        return status;
    }
    uint64_t bits = 0;
    char text[TEXT_BYTES];
    bool taken = fields_take_number(header, value_types[type].bytes, &bits) == TN_OK &&
                 format_number(value_types[type], bits, text) == TN_OK;
    return taken ? file_add_metadata(file, key, text) : failed();
}

tn_status gguf_take_pair(tn_file *file, fields *header)
{
    char *key = fields_take_text(header);
    if (!key) {
        return failed();
    }
    tn_status status = take_value(file, header, key);
    if (status != TN_OK) {
        blame("metadata key", key);
    }
    free(key);
    return status;
}

tn_status gguf_read_setting(const tn_file *file, const char *key, uint64_t most, uint64_t *number)
{
    const char *text = tn_file_metadata(file, key);
    if (!text) {
        return TN_OK;
    }
    char *end = NULL;
    *number = strtoumax(text, &end, 10);
    if (*text < '0' || *text > '9' || *end || *number > most) {
        return malformed("expected a whole number up to %" PRIu64 " as %s, got '%s'", most, key,
                         shown(text).text);
    }
    return TN_OK;
}
