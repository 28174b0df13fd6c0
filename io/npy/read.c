/* The header of a .npy file is a Python dict: {'descr': '<f4', 'fortran_order': False, 'shape': ()}
 */
#include "cursor.h"
#include "file.h"
#include "formats.h"
#include "message.h"

#include <stdlib.h>

enum { MAX_HEADER = 1 << 20, MAX_WORD = 64, MAX_NUMPY_RANK = 64 };

/* Stands for a descr that is a list of fields. */
#define STRUCTURED "structured"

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

/* Moves past a value in brackets, whatever is in it. */
static tn_status skip_brackets(cursor *text)
{
    char quote = '\0';
    for (int64_t depth = 0; text->at < text->end;) {
        char next = *text->at++;
        if (quote) {
            text->at += next == '\\' && text->at < text->end;
            quote = (char)(next == quote ? '\0' : quote);
        } else if (next == '\'' || next == '"') {
            quote = next;
        } else if (next == '[' || next == '(' || next == '{') {
            depth++;
        } else if ((next == ']' || next == ')' || next == '}') && --depth == 0) {
            return TN_OK;
        }
    }
    return expected(text, "the end of a structured dtype");
}

static tn_status take_descr(cursor *text, npy_header *header)
{
    if (cursor_peek(text) == '[' || cursor_peek(text) == '(' || cursor_peek(text) == '{') {
        memcpy(header->descr, STRUCTURED, sizeof STRUCTURED);
        return skip_brackets(text);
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

static const char *without_byte_order(const char *descr)
{
    return descr + (*descr && strchr("<>=|", *descr));
}

static tn_dtype find_dtype(const char *descr)
{
    const char *code = without_byte_order(descr);
    code = strcmp(code, "?") == 0 ? "b1" : code;
    const dtype_spelling *row = dtype_spellings;
    while (row->dtype && !(row->npy && strcmp(row->npy, code) == 0)) {
        row++;
    }
    return row->dtype;
}

static tn_status refuse_dtype(const char *descr)
{
    if (strcmp(descr, STRUCTURED) == 0) {
        return fail(TN_ERR_UNSUPPORTED_DTYPE,
                    "Tenon has no structured dtypes; save each field as an array of its own");
    }
    return fail(TN_ERR_UNSUPPORTED_DTYPE, "cannot read the dtype '%s': Tenon has no %s",
                shown(descr).text, kind_of_descr(*without_byte_order(descr)));
}

/* Reads what comes before the dict, and gives the dict's length. */
static tn_status read_preamble(stream *data, size_t *length)
{
    enum { VERSION_AT = sizeof NPY_MAGIC - 1, LENGTH_AT = VERSION_AT + 2 };
    char preamble[LENGTH_AT + 4];
    if (data->bytes < sizeof preamble) {
        return malformed("the file is truncated: it ends after %zu bytes", data->bytes);
    }
    if (stream_read(data, LENGTH_AT, preamble) != TN_OK) {
        return failed();
    }
    if (memcmp(preamble, NPY_MAGIC, VERSION_AT) != 0) {
        return malformed("expected a .npy file, which starts with the magic \\x93NUMPY");
    }
    const unsigned char *version = (const unsigned char *)preamble + VERSION_AT;
    if (version[0] < 1 || version[0] > 3 || version[1] != 0) {
        return malformed("expected .npy version 1.0, 2.0 or 3.0, got %d.%d", version[0],
                         version[1]);
    }
    int width = version[0] == 1 ? 2 : 4;
    if (stream_read(data, (size_t)width, preamble + LENGTH_AT) != TN_OK) {
        return failed();
    }
    *length = read_little_endian(preamble + LENGTH_AT, width);
    if (*length > data->bytes - data->at) {
        return malformed("the file is truncated: its header needs %zu bytes, and it holds %zu",
                         *length, data->bytes - data->at);
    }
    if (*length > MAX_HEADER) {
        return malformed("a .npy header has at most %d bytes, and this one has %zu", MAX_HEADER,
                         *length);
    }
    return TN_OK;
}

static tn_status read_dict(stream *data, npy_header *header)
{
    size_t length = 0;
    if (read_preamble(data, &length) != TN_OK) {
        return failed();
    }
    size_t start = data->at; /* the buffer leaves room for it, so that messages count from 0 */
    char *bytes = malloc(start + length);
    tn_status status = bytes ? stream_read(data, length, bytes + start) : out_of_memory();
    if (status == TN_OK) {
        status = take_dict(&(cursor){bytes, bytes + start, bytes + start + length}, header);
    }
    free(bytes);
    return status;
}

static tn_status set_size(entry *tensor, size_t available)
{
    uint64_t bits = 0;
    if (!entry_bits(tensor, &bits)) {
        return malformed("the shape is too large: its size overflows 64 bits");
    }
    tensor->bytes = bits / 8;
    if (tensor->bytes > available) {
        return malformed(
            "the file is truncated: its shape needs %zu bytes of data, and it holds %zu",
            tensor->bytes, available);
    }
    /* A member's checksum covers all of it, so the rest would have to be unpacked too. */
    if (tensor->bytes < available && tensor->member.packing != PACKING_NONE) {
        return malformed("its shape needs %zu bytes of data, and it holds %zu", tensor->bytes,
                         available);
    }
    return TN_OK;
}

tn_status npy_add_entry(tn_file *file, const char *name, stream *data)
{
    npy_header header = {0};
    if (read_dict(data, &header) != TN_OK) {
        return failed();
    }
    entry *tensor = file_add_entry(file, name, header.descr, header.rank);
    if (!tensor) {
        return failed();
    }
    memcpy(tensor->dims, header.dims, (size_t)header.rank * sizeof(int64_t));
    tensor->dtype = find_dtype(header.descr);
    tensor->big_endian = *header.descr == '>';
    tensor->column_major = header.column_major;
    tensor->member = data->place;
    tensor->offset = data->at;
    tensor->bytes = data->bytes - data->at;
    return tensor->dtype ? set_size(tensor, tensor->bytes) : TN_OK;
}

tn_status npy_read_header(tn_file *file)
{
    stream data;
    bool added = stream_open(&data, file->source, (member){0}, 0) == TN_OK &&
                 npy_add_entry(file, "", &data) == TN_OK;
    stream_close(&data);
    if (!added) {
        return failed();
    }
    const entry *tensor = file->entries[0];
    return tensor->dtype ? file_build_indices(file) : refuse_dtype(tensor->stored_dtype);
}
