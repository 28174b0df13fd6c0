/* The fields of Protocol Buffers messages, in a file or in memory.
 *
 *     for (field each; next_field(in, &message, &each);) {
 *         if (each.number == 1) {
 *             name = name_of(in, &each);
 *         }
 *     }
 *
 * A file is read through a small window, so a field that is passed over is never touched. The first
 * failure stays in `status`. From then on there are no more fields, and values are 0 or "". */
#ifndef ONNX_FILE_WIRE_H
#define ONNX_FILE_WIRE_H

#include "../../io/source.h"
#include "base/arena.h"

/* The most fields that a model's messages may have together. A packed list is one field. */
#define MAX_FIELDS 8000000

/* The bytes of a model or of its external data. They are a file's, unless that is NULL. */
typedef struct origin {
    source *file;
    const char *memory;
    size_t size;
} origin;

typedef struct span {
    size_t start, end;
} span;

static inline size_t span_bytes(span range)
{
    return range.end - range.start;
}

tn_status origin_read(const origin *from, span range, void *out);

/* Start with the first two members set, and the others zero. */
typedef struct decoder {
    origin from;
    arena *memory; /* for names, lists and the like */
    struct external_files *external;
    tn_status status;
    int64_t fields_counted;
    span in_window;
    uint8_t window[8192];
} decoder;

/* Keeps the status if it is the first failure, and says whether there has been none. */
bool proceed(decoder *in, tn_status status);

/* How a field's value is written. These have the format's own numbers. */
typedef enum encoding { VARINT = 0, FIXED64 = 1, DELIMITED = 2, FIXED32 = 5 } encoding;

typedef struct field {
    uint32_t number;
    encoding written_as;
    uint64_t bits; /* of a number */
    span value;    /* where it lies, after its tag and its length */
} field;

/* Takes the first field off a message. It gives false at the end, and after a failure. */
bool next_field(decoder *in, span *message, field *out);

/* How often each field occurs in a message. Higher numbers than these mean nothing to Tenon. */
typedef struct field_counts {
    int32_t of[32];
} field_counts;

/* Call it once for each message that is read, since it also enforces MAX_FIELDS. */
field_counts count_fields(decoder *in, span message);

/* A field's value. Each fails if the field is written as something else. A NUL fails a name, and
 * becomes '?' in other text. */
int64_t int_of(decoder *in, const field *found);
span span_of(decoder *in, const field *found);
const char *name_of(decoder *in, const field *found);
const char *text_of(decoder *in, const field *found);

/* Reads the numbers of all the fields with one number, packed or not, and gives their count. The
 * low `width` bytes of the first `capacity` of them go to `out`. */
size_t read_numbers(decoder *in, span message, uint32_t number, encoding written_as, size_t width,
                    void *out, size_t capacity);

/* The same into a new array: of floats for FIXED32, and otherwise of int64_t. */
void *numbers_of(decoder *in, span message, uint32_t number, encoding written_as, int32_t *count);

/* Zeroed room in the decoder's arena, or NULL after a failure. */
void *allocate(decoder *in, size_t count, size_t size);

/* An array that is filled in order, with room for what count_fields found. */
typedef struct list {
    void *items;
    size_t item_bytes;
    int32_t count, capacity;
} list;

list new_list(decoder *in, int32_t capacity, size_t item_bytes);

/* Copies an item to the end. */
void append(decoder *in, list *to, const void *item);

#endif
