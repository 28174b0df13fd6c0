/* Mutates one field of a protobuf message, at any depth, and keeps the lengths around it right. */
#include "harness.h"

#include <stdlib.h>
#include <string.h>

enum { VARINT = 0, FIXED64 = 1, LENGTH = 2, FIXED32 = 5, MOST_VARINT = 10, MOST_FIELDS = 256 };

typedef struct field {
    size_t start, value, end; /* where its tag, its value and the next field begin */
    uint64_t tag;
} field;

static bool read_varint(const uint8_t *data, size_t size, size_t *at, uint64_t *number)
{
    *number = 0;
    for (int shift = 0; *at < size && shift < 64; shift += 7) {
        *number |= (uint64_t)(data[*at] & 127) << shift;
        if (data[(*at)++] < 128) {
            return true;
        }
    }
    return false;
}

static size_t write_varint(uint8_t *to, uint64_t number)
{
    size_t size = 0;
    for (; number >= 128; number >>= 7) {
        to[size++] = (uint8_t)(number | 128);
    }
    to[size] = (uint8_t)number;
    return size + 1;
}

/* Gives 0 for bytes that are no message. */
static int split(const uint8_t *data, size_t size, field fields[MOST_FIELDS])
{
    int count = 0;
    for (size_t at = 0; at < size && count < MOST_FIELDS; count++) {
        field *next = &fields[count];
        next->start = at;
        if (!read_varint(data, size, &at, &next->tag) || next->tag < 8) {
            return 0;
        }
        uint64_t type = next->tag & 7, number = 0;
        next->value = at;
        if (type != FIXED32 && type != FIXED64 &&
            ((type != VARINT && type != LENGTH) || !read_varint(data, size, &at, &number))) {
            return 0;
        }
        uint64_t length = type == LENGTH ? number : type == FIXED32 ? 4 : type == FIXED64 ? 8 : 0;
        if (length > size - at) {
            return 0;
        }
        next->value = type == LENGTH ? at : next->value;
        next->end = at += length;
    }
    return count;
}

static uint64_t any_number(unsigned short state[3])
{
    const uint8_t byte = (uint8_t)nrand48(state);
    return (uint64_t)(nrand48(state) % 3 ? choose_size(&(choices){&byte, &byte + 1}) : byte % 32);
}

/* The bytes of a field that is no message. Those that may be int64 elements get a whole one. */
static size_t mutate_leaf(uint8_t *data, size_t size, size_t room, unsigned short state[3])
{
    if (size > 0 && size % 8 == 0 && nrand48(state) % 2) {
        size_t place = (size_t)nrand48(state) % (size / 8) * 8;
        memcpy(data + place, &(uint64_t){any_number(state)}, 8);
        return size;
    }
    return room ? LLVMFuzzerMutate(data, size, size && nrand48(state) % 2 ? size : room) : 0;
}

static size_t mutate(uint8_t *data, size_t size, size_t room, unsigned short state[3]);

/* Writes what takes the place of the field, in at most `room` bytes, and gives its size. */
static size_t rewrite(const uint8_t *data, field old, uint8_t *to, size_t room,
                      unsigned short state[3])
{
    size_t whole = old.end - old.start, length = old.end - old.value;
    long way = nrand48(state) % 24;
    if (way < 2) { /* it is dropped or doubled */
        size_t copies = way == 1 && 2 * whole <= room ? 2 : 0;
        for (size_t i = 0; i < copies; i++) {
            memcpy(to + i * whole, data + old.start, whole);
        }
        return copies * whole;
    }
    size_t used = write_varint(
        to, way == 2 ? (uint64_t)(1 + nrand48(state) % 24) << 3 | (old.tag & 7) : old.tag);
    if ((old.tag & 7) == VARINT) {
        return used + write_varint(to + used, any_number(state));
    }
    uint8_t *value = memcpy(to + used + MOST_VARINT, data + old.value, length);
    if ((old.tag & 7) == LENGTH) {
        length = way == 2 ? length : mutate(value, length, room - used - MOST_VARINT, state);
        used += write_varint(to + used, length);
    } else {
        LLVMFuzzerMutate(value, length, length);
    }
    memmove(to + used, value, length);
    return used + length;
}

/* It goes as deep as the message is nested, and each level takes bytes of the room. */
static size_t mutate(uint8_t *data, size_t size, size_t room, unsigned short state[3])
{
    static field fields[MOST_FIELDS];
    int count = split(data, size, fields);
    if (count == 0 || room - size < (size_t)3 * MOST_VARINT) {
        return mutate_leaf(data, size, room, state);
    }
    /* Half of the time, a field's chance goes by its size. */
    int pick = (int)(nrand48(state) % count);
    if (nrand48(state) % 2) {
        size_t place = (size_t)nrand48(state) % fields[count - 1].end;
        for (pick = 0; fields[pick].end <= place;) {
            pick++;
        }
    }
    field old = fields[pick];
    size_t own_room = room - size + (old.end - old.start);
    uint8_t *fresh = malloc(own_room);
    insist(fresh);
    size_t fresh_size = rewrite(data, old, fresh, own_room, state);
    memmove(data + old.start + fresh_size, data + old.end, size - old.end);
    memcpy(data + old.start, fresh, fresh_size);
    free(fresh);
    return size - (old.end - old.start) + fresh_size;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned int seed)
{
    unsigned short state[3] = {1, (unsigned short)seed, (unsigned short)(seed >> 16)};
    return nrand48(state) % 16 == 0 ? LLVMFuzzerMutate(data, size, room)
                                    : mutate(data, size, room, state);
}
