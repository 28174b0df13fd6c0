#include "base/types/elements.h"
#include "base/compiler.h"
#include "base/error.h"
#include "base/layout.h"

#include <inttypes.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "Tenon needs a little-endian host");

/* The bytes that hold one element, and its place in them. */
typedef struct place {
    size_t start, bytes;
    unsigned shift;
    uint64_t mask;
} place;

static place locate(int32_t bits, int64_t index)
{
    uint64_t bit = (uint64_t)index * (uint64_t)bits;
    return (place){.start = bit / 8,
                   .bytes = (bit % 8 + (uint64_t)bits + 7) / 8,
                   .shift = bit % 8,
                   .mask = UINT64_MAX >> (64 - bits)};
}

uint64_t element_load(const void *data, int32_t bits, int64_t index)
{
    place at = locate(bits, index);
    uint64_t word = 0;
    memcpy(&word, (const char *)data + at.start, at.bytes);
    return word >> at.shift & at.mask;
}

void element_store(void *data, int32_t bits, int64_t index, uint64_t code)
{
    place at = locate(bits, index);
    uint64_t word = 0;
    if (bits < 8) {
        memcpy(&word, (char *)data + at.start, at.bytes);
    }
    word = (word & ~(at.mask << at.shift)) | (code & at.mask) << at.shift;
    memcpy((char *)data + at.start, &word, at.bytes);
}

/* One side of the innermost loop. */
typedef struct row {
    char *data;
    int64_t start, step;
} row;

static ALWAYS_INLINE void copy_sized(row to, row from, int64_t length, int64_t size)
{
    for (int64_t i = 0; i < length; i++) {
        memcpy(to.data + (to.start + i * to.step) * size,
               from.data + (from.start + i * from.step) * size, (size_t)size);
    }
}

static void copy_row(row to, row from, int64_t length, int32_t bits)
{
    int64_t done = 0;
    if (to.step == 1 && from.step == 1 && to.start * bits % 8 == 0 && from.start * bits % 8 == 0) {
        done = bits < 8 ? length - length % 4 : length;
        memcpy(to.data + to.start * bits / 8, from.data + from.start * bits / 8,
               (size_t)(done * bits / 8));
    }
    if (done == length) {
        return;
    }
    switch (bits) {
    case 8:
        copy_sized(to, from, length, 1);
        break;
    case 16:
        copy_sized(to, from, length, 2);
        break;
    case 32:
        copy_sized(to, from, length, 4);
        break;
    case 64:
        copy_sized(to, from, length, 8);
        break;
    default:
        for (int64_t i = done; i < length; i++) {
            element_store(to.data, bits, to.start + i * to.step,
                          element_load(from.data, bits, from.start + i * from.step));
        }
    }
}

static void copy_axis(const tn_operand *to, const tn_operand *from, int32_t axis, row out, row in)
{
    if (axis == to->rank - 1) {
        copy_row(out, in, to->dims[axis], to->bits);
        return;
    }
    for (int64_t i = 0; i < to->dims[axis]; i++) {
        copy_axis(to, from, axis + 1, out, in);
        out.start += to->strides[axis];
        in.start += from->strides[axis];
    }
}

void elements_copy(const tn_operand *to, const tn_operand *from)
{
    if (to->count == 0) {
        return;
    }
    tn_operand out = *to;
    tn_operand in = *from;
    layouts_merge((tn_operand *[]){&out, &in}, 2);
    char *source = in.immediate ? (char *)in.immediate : in.buffer;
    copy_axis(&out, &in, 0, (row){out.buffer, out.offset, out.strides[out.rank - 1]},
              (row){source, in.offset, in.strides[in.rank - 1]});
}

void elements_clear_padding(void *data, int32_t bits, int64_t count)
{
    place end = locate(bits, count);
    if (end.shift != 0) {
        ((uint8_t *)data)[end.start] &= (1U << end.shift) - 1;
    }
}

tn_status elements_check(const void *data, tn_dtype dtype, int64_t count)
{
    const uint8_t *bytes = data;
    uint8_t seen = 0;
    for (int64_t i = 0; dtype == TN_BOOL && i < count; i++) {
        seen |= bytes[i];
    }
    for (int64_t i = 0; seen > 1 && i < count; i++) {
        if (bytes[i] > 1) {
            return fail(TN_ERR_INVALID_ARGUMENT,
                        "expected each bool to be 0 or 1, got %d at element %" PRId64, bytes[i], i);
        }
    }
    return TN_OK;
}
