#include "file/wire.h"
#include "base/message.h"

#include <pb_decode.h>
#include <string.h>

/* No tag with its number or its length is longer. */
enum { LONGEST_HEADER = 20, LONGEST_NUMBER = 10 };

tn_status origin_read(const origin *from, span range, void *out)
{
    if (from->file) {
        return source_read(from->file, range.start, span_bytes(range), out);
    }
    memcpy(out, from->memory + range.start, span_bytes(range));
    return TN_OK;
}

bool proceed(decoder *in, tn_status status)
{
    in->status = in->status == TN_OK ? status : in->status;
    return in->status == TN_OK;
}

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* The first `bytes` of a range, which fit the window; NULL after a failure. */
static const uint8_t *peek(decoder *in, span range, size_t bytes)
{
    if (!in->from.file) {
        return (const uint8_t *)in->from.memory + range.start;
    }
    if (range.start < in->in_window.start || range.start + bytes > in->in_window.end) {
        in->in_window =
            (span){range.start, smaller(range.start + sizeof in->window, in->from.size)};
        if (!proceed(in, origin_read(&in->from, in->in_window, in->window))) {
            return NULL;
        }
    }
    return in->window + (range.start - in->in_window.start);
}

static bool corrupt(decoder *in, size_t at, const char *cause)
{
    return proceed(in, malformed("the file is corrupt at byte %zu: %s", at, cause));
}

static bool decode_number(pb_istream_t *stream, encoding written_as, uint64_t *bits)
{
    uint32_t narrow = 0;
    switch (written_as) {
    case FIXED32: {
        bool decoded = pb_decode_fixed32(stream, &narrow);
        *bits = narrow;
        return decoded;
    }
    case FIXED64:
        return pb_decode_fixed64(stream, bits);
    default:
        return pb_decode_varint(stream, bits);
    }
}

static bool overrun(decoder *in, span message, uint64_t needed, size_t left)
{
    if (message.end == in->from.size) {
        return proceed(in,
                       malformed("the file is cut short or corrupt: the field at byte %zu needs "
                                 "%" PRIu64 " bytes, and %zu are left",
                                 message.start, needed, left));
    }
    return corrupt(in, message.start, "a field is longer than the message around it");
}

bool next_field(decoder *in, span *message, field *out)
{
    size_t left = span_bytes(*message), seen = smaller(left, LONGEST_HEADER);
    const uint8_t *header = left && in->status == TN_OK ? peek(in, *message, seen) : NULL;
    if (!header) {
        return false;
    }
    pb_istream_t stream = pb_istream_from_buffer(header, seen);
    pb_wire_type_t type = PB_WT_VARINT;
    bool at_end = false, decoded = pb_decode_tag(&stream, &type, &out->number, &at_end);
    out->written_as = (encoding)type;
    out->value.start = message->start + seen - stream.bytes_left;
    bool is_known = type <= PB_WT_STRING || type == PB_WT_32BIT;
    if (decoded && (!out->number || !is_known)) {
        return corrupt(in, message->start, "no field has this tag");
    }
    if (!decoded || !decode_number(&stream, out->written_as, &out->bits)) {
        bool ran_out = seen == left && (!stream.bytes_left || (decoded && type % 4 == 1));
        return ran_out ? overrun(in, *message, left + 1, left)
                       : corrupt(in, message->start, "a number is too long");
    }
    out->value.end = message->start + seen - stream.bytes_left;
    if (out->written_as == DELIMITED) {
        out->value.start = out->value.end;
        if (out->bits > message->end - out->value.start) {
            return overrun(in, *message, out->bits, message->end - out->value.start);
        }
        out->value.end += out->bits;
    }
    message->start = out->value.end;
    return true;
}

field_counts count_fields(decoder *in, span message)
{
    field_counts counts = {{0}};
    for (field each; next_field(in, &message, &each);) {
        counts.of[each.number < sizeof counts.of / sizeof *counts.of ? each.number : 0]++;
        if (++in->fields_counted > MAX_FIELDS) {
            proceed(in, malformed("the model is past the limit of %d fields", MAX_FIELDS));
        }
    }
    return in->status == TN_OK ? counts : (field_counts){{0}};
}

static bool is_written_as(decoder *in, const field *found, encoding expected)
{
    if (in->status == TN_OK && found->written_as != expected) {
        corrupt(in, found->value.start, "a field has the wrong wire type");
    }
    return in->status == TN_OK;
}

int64_t int_of(decoder *in, const field *found)
{
    return is_written_as(in, found, VARINT) ? (int64_t)found->bits : 0;
}

span span_of(decoder *in, const field *found)
{
    return is_written_as(in, found, DELIMITED) ? found->value : (span){0};
}

/* NULL if it is empty, or after a failure. */
static char *copy_string(decoder *in, span range)
{
    size_t bytes = span_bytes(range);
    char *text = bytes ? allocate(in, bytes + 1, 1) : NULL;
    if (text && bytes > sizeof in->window) {
        return proceed(in, origin_read(&in->from, range, text)) ? text : NULL;
    }
    const uint8_t *from = text ? peek(in, range, bytes) : NULL;
    return from ? memcpy(text, from, bytes) : NULL;
}

const char *name_of(decoder *in, const field *found)
{
    span range = span_of(in, found);
    const char *name = copy_string(in, range);
    if (name && strlen(name) != span_bytes(range)) {
        proceed(in, malformed("the name at byte %zu has a NUL after '%s'", range.start,
                              shown(name).text));
    }
    return name && in->status == TN_OK ? name : "";
}

const char *text_of(decoder *in, const field *found)
{
    span range = span_of(in, found);
    char *text = copy_string(in, range);
    for (size_t i = 0; text && i < span_bytes(range); i++) {
        if (!text[i]) {
            text[i] = '?';
        }
    }
    return text ? text : "";
}

/* Where numbers go. Those past its capacity are only counted. */
typedef struct number_sink {
    char *out;
    size_t width, capacity, count;
} number_sink;

static void put_number(number_sink *sink, uint64_t bits)
{
    if (sink->count < sink->capacity) {
        memcpy(sink->out + sink->count * sink->width, &bits, sink->width);
    }
    sink->count++;
}

/* Decodes what the window holds of a packed list, and takes that off it. */
static void read_packed_part(decoder *in, span *packed, encoding written_as, number_sink *sink)
{
    size_t seen = smaller(span_bytes(*packed), sizeof in->window);
    const uint8_t *bytes = peek(in, *packed, seen);
    if (!bytes) {
        return;
    }
    size_t kept = seen < span_bytes(*packed) ? LONGEST_NUMBER : 0;
    pb_istream_t stream = pb_istream_from_buffer(bytes, seen);
    for (uint64_t bits = 0; stream.bytes_left > kept;) {
        if (!decode_number(&stream, written_as, &bits)) {
            corrupt(in, packed->start, "a packed list has a number that is cut short or too long");
            return;
        }
        put_number(sink, bits);
    }
    packed->start += seen - stream.bytes_left;
}

size_t read_numbers(decoder *in, span message, uint32_t number, encoding written_as, size_t width,
                    void *out, size_t capacity)
{
    number_sink sink = {.out = out, .width = width, .capacity = capacity};
    for (field each; next_field(in, &message, &each);) {
        if (each.number == number && each.written_as == DELIMITED) {
            while (in->status == TN_OK && span_bytes(each.value)) {
                read_packed_part(in, &each.value, written_as, &sink);
            }
        } else if (each.number == number && is_written_as(in, &each, written_as)) {
            put_number(&sink, each.bits);
        }
    }
    return sink.count;
}

void *numbers_of(decoder *in, span message, uint32_t number, encoding written_as, int32_t *count)
{
    /* The room is sized without decoding: by a byte for each packed varint, at the least. */
    size_t width = written_as == FIXED32 ? sizeof(float) : sizeof(int64_t), most = 0;
    span rest = message;
    for (field each; next_field(in, &rest, &each);) {
        size_t packed = span_bytes(each.value) / (written_as == FIXED32 ? width : 1);
        most += each.number != number ? 0 : each.written_as == DELIMITED ? packed : 1;
    }
    void *numbers = allocate(in, most, width);
    size_t found = read_numbers(in, message, number, written_as, width, numbers, most);
    *count = in->status == TN_OK ? (int32_t)smaller(found, most) : 0;
    return numbers;
}

void *allocate(decoder *in, size_t count, size_t size)
{
    void *room = in->status == TN_OK ? arena_array(in->memory, count, size) : NULL;
    if (!room) {
        proceed(in, failed());
    }
    return room;
}

list new_list(decoder *in, int32_t capacity, size_t item_bytes)
{
    void *items = allocate(in, (size_t)capacity, item_bytes);
    return (list){.items = items, .item_bytes = item_bytes, .capacity = items ? capacity : 0};
}

void append(decoder *in, list *to, const void *item)
{
    if (to->count < to->capacity) {
        memcpy((char *)to->items + (size_t)to->count++ * to->item_bytes, item, to->item_bytes);
    } else if (in->status == TN_OK) {
        proceed(in, fail(TN_ERR_IO, "the model changed while it was being read"));
    }
}
