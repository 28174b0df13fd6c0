/* The header of a .npy file is a Python dict: {'descr': '<f4', 'fortran_order': False, 'shape': ()}
 */
#include "cursor.h"
#include "file.h"
#include "formats.h"
#include "message.h"

#include <stdlib.h>

enum { MAX_HEADER = 1 << 20, MAX_WORD = 64, MAX_NUMPY_RANK = 64 };

typedef struct npy_header {
    char descr[MAX_WORD];
    bool column_major;
    int32_t rank;
    int64_t dims[MAX_NUMPY_RANK];
} npy_header;

static tn_status expected(const cursor *text, const char *what)
{
    return malformed("malformed .npy header: expected %s at byte %td", what,
                     text->at - text->start);
}

static tn_status take_string(cursor *text, char word[MAX_WORD])
{
    cursor_take(text, "u"); /* Python 2 */
    char quote = cursor_peek(text);
    if (quote != '\'' && quote != '"') {
        return expected(text, "a string");
    }
    const char *first = text->at + 1;
    const char *last = memchr(first, quote, (size_t)(text->end - first));
    size_t length = last ? (size_t)(last - first) : MAX_WORD;
    if (length >= MAX_WORD || memchr(first, '\0', length)) {
        return expected(text, "a short string with a closing quote");
    }
    memcpy(word, first, length);
    word[length] = '\0';
    text->at = first + length + 1;
    return TN_OK;
}

static tn_status take_descr(cursor *text, npy_header *header)
{
    if (cursor_peek(text) == '[' || cursor_peek(text) == '(' || cursor_peek(text) == '{') {
        return fail(TN_ERR_UNSUPPORTED_DTYPE,
                    "Tenon has no structured dtypes; save each field as an array of its own");
    }
    return take_string(text, header->descr);
}

static tn_status take_order(cursor *text, npy_header *header)
{
    header->column_major = cursor_take(text, "True");
    return header->column_major || cursor_take(text, "False") ? TN_OK
                                                              : expected(text, "True or False");
}

static tn_status take_size(cursor *text, int64_t *size)
{
    if (cursor_peek(text) < '0' || cursor_peek(text) > '9') {
        return expected(text, "a size that is not negative in the shape");
    }
    for (*size = 0; text->at < text->end && *text->at >= '0' && *text->at <= '9'; text->at++) {
        if (__builtin_mul_overflow(*size, 10, size) ||
            __builtin_add_overflow(*size, *text->at - '0', size)) {
            return expected(text, "a size below 2^63 in the shape");
        }
    }
    cursor_take(text, "L"); /* Python 2 */
    return TN_OK;
}

static tn_status take_shape(cursor *text, npy_header *header)
{
    if (!cursor_take(text, "(")) {
        return expected(text, "a tuple as the shape");
    }
    while (!cursor_take(text, ")")) {
        if (header->rank == MAX_NUMPY_RANK) {
            return malformed("the shape has a rank above %d", MAX_NUMPY_RANK);
        }
        if (take_size(text, &header->dims[header->rank++]) != TN_OK) {
            return failed();
        }
        if (!cursor_take(text, ",") && (header->rank == 1 || cursor_peek(text) != ')')) {
            return expected(text, "a comma in the shape");
        }
    }
    return TN_OK;
}

static tn_status take_dict(cursor *text, npy_header *header)
{
    enum { KEYS = 3 };
    static const struct {
        const char *key;
        tn_status (*take)(cursor *text, npy_header *header);
    } fields[KEYS] = {{"descr", take_descr}, {"fortran_order", take_order}, {"shape", take_shape}};
    bool seen[KEYS] = {0};
    if (!cursor_take(text, "{")) {
        return expected(text, "'{'");
    }
    while (!cursor_take(text, "}")) {
        char key[MAX_WORD] = "";
        if (take_string(text, key) != TN_OK) {
            return failed();
        }
        int field = 0;
        while (field < KEYS && strcmp(key, fields[field].key) != 0) {
            field++;
        }
        if (field == KEYS || seen[field]) {
            return malformed("the .npy header has the %s key '%s'",
                             field == KEYS ? "unknown" : "duplicate", shown(key).text);
        }
        seen[field] = true;
        if ((cursor_take(text, ":") ? fields[field].take(text, header) : expected(text, "':'")) !=
            TN_OK) {
            return failed();
        }
        if (!cursor_take(text, ",") && cursor_peek(text) != '}') {
            return expected(text, "',' or '}'");
        }
    }
    for (int field = 0; field < KEYS; field++) {
        if (!seen[field]) {
            return malformed("the .npy header lacks the key '%s'", fields[field].key);
        }
    }
    return cursor_is_done(text) ? TN_OK : expected(text, "only padding after '}'");
}

static const char *kind_of_descr(char letter)
{
    switch (letter) {
    case 'O':
        return "object dtype, which holds pickled Python values";
    case 'V':
        return "void dtype; NumPy writes it for bf16 and the 8-bit floats, which safetensors can "
               "hold";
    case 'c':
        return "complex dtype";
    case 'S':
    case 'U':
        return "string dtype";
    case 'M':
    case 'm':
        return "datetime or timedelta dtype";
    default:
        return "such dtype";
    }
}

static tn_status find_dtype(const char *descr, entry *tensor)
{
    const char *code = descr + (*descr && strchr("<>=|", *descr));
    code = strcmp(code, "?") == 0 ? "b1" : code;
    for (const dtype_spelling *row = dtype_spellings; row->dtype; row++) {
        if (row->npy && strcmp(row->npy, code) == 0) {
            tensor->dtype = row->dtype;
            tensor->big_endian = *descr == '>';
            return TN_OK;
        }
    }
    return fail(TN_ERR_UNSUPPORTED_DTYPE, "cannot read the dtype '%s': Tenon has no %s",
                shown(descr).text, kind_of_descr(*code));
}

/* Finds where the dict starts and ends in the file. */
static tn_status find_dict(const source *file, size_t *start, size_t *end)
{
    enum { VERSION_AT = sizeof NPY_MAGIC - 1, LENGTH_AT = VERSION_AT + 2 };
    char preamble[LENGTH_AT + 4];
    if (file->size < sizeof preamble) {
        return malformed("the file is truncated: it ends after %zu bytes", file->size);
    }
    if (source_read(file, 0, sizeof preamble, preamble) != TN_OK) {
        return failed();
    }
    const unsigned char *version = (const unsigned char *)preamble + VERSION_AT;
    if (version[0] < 1 || version[0] > 3 || version[1] != 0) {
        return malformed("expected .npy version 1.0, 2.0 or 3.0, got %d.%d", version[0],
                         version[1]);
    }
    int width = version[0] == 1 ? 2 : 4;
    *start = LENGTH_AT + (size_t)width;
    size_t length = read_little_endian(preamble + LENGTH_AT, width);
    if (length > file->size - *start) {
        return malformed("the file is truncated: its header needs %zu bytes, and it holds %zu",
                         length, file->size - *start);
    }
    if (length > MAX_HEADER) {
        return malformed("a .npy header has at most %d bytes, and this one has %zu", MAX_HEADER,
                         length);
    }
    *end = *start + length;
    return TN_OK;
}

static tn_status read_dict(const source *file, npy_header *header, size_t *end)
{
    size_t start = 0;
    char *bytes = find_dict(file, &start, end) == TN_OK ? source_read_start(file, *end) : NULL;
    tn_status status =
        bytes ? take_dict(&(cursor){bytes, bytes + start, bytes + *end}, header) : failed();
    free(bytes);
    return status;
}

tn_status npy_read_header(tn_file *file)
{
    npy_header header = {0};
    size_t data_offset = 0;
    if (read_dict(file->source, &header, &data_offset) != TN_OK) {
        return failed();
    }
    entry *tensor = file_add_entry(file, "", header.descr, header.rank);
    if (!tensor || find_dtype(header.descr, tensor) != TN_OK) {
        return failed();
    }
    memcpy(tensor->dims, header.dims, (size_t)header.rank * sizeof(int64_t));
    tensor->column_major = header.column_major;
    tensor->offset = data_offset;
    uint64_t bits = 0;
    if (!entry_bits(tensor, &bits)) {
        return malformed("the shape is too large: its size overflows 64 bits");
    }
    tensor->bytes = bits / 8;
    size_t available = file->source->size - tensor->offset;
    if (tensor->bytes > available) {
        return malformed(
            "the file is truncated: its shape needs %zu bytes of data, and it holds %zu",
            tensor->bytes, available);
    }
    return file_build_indices(file);
}
