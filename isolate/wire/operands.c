#include "isolate/wire/operands.h"

#include <string.h>

enum { IS_PRESENT = 1 << 8, IS_IMMEDIATE = 2 << 8 };

/* One word. */
typedef struct operand_head {
    uint16_t flags, dtype, rank, bits;
} operand_head;

void put_operand(writer *to, const tn_operand *operand, uint32_t flags)
{
    if (!operand) {
        put_word(to, 0);
        return;
    }
    flags |= IS_PRESENT | (operand->immediate ? IS_IMMEDIATE : 0);
    const operand_head head = {(uint16_t)flags, (uint16_t)operand->dtype, (uint16_t)operand->rank,
                               (uint16_t)operand->bits};
    uint64_t word = 0;
    memcpy(&word, &head, sizeof head);
    put_word(to, word);
    put_int(to, operand->count);
    for (int32_t axis = 0; axis < operand->rank; axis++) {
        put_int(to, operand->dims[axis]);
        put_int(to, operand->strides[axis]);
    }
    if (operand->immediate) {
        put_bytes(to, operand->immediate, ((size_t)operand->bits + 7) / 8);
    } else {
        put_pointer(to, operand->buffer);
        put_int(to, operand->offset);
    }
}

void get_place(reader *from, held_operand *held)
{
    held->storage = get_pointer(from);
    held->operand.buffer = held->storage ? held->storage->buffer : NULL;
    held->operand.offset = (int64_t)get_word(from);
}

const tn_operand *get_operand(reader *from, held_operand *held)
{
    operand_head head;
    uint64_t word = get_word(from);
    memcpy(&head, &word, sizeof head);
    if (head.rank > TN_MAX_RANK) {
        reader_fail(from);
    }
    if (!(head.flags & IS_PRESENT) || from->failed) {
        return NULL;
    }
    tn_operand *operand = &held->operand;
    held->flags = head.flags;
    operand->size = sizeof *operand;
    operand->dtype = head.dtype;
    operand->rank = head.rank;
    operand->bits = head.bits;
    operand->count = (int64_t)get_word(from);
    for (int32_t axis = 0; axis < operand->rank; axis++) {
        operand->dims[axis] = (int64_t)get_word(from);
        operand->strides[axis] = (int64_t)get_word(from);
    }
    if (head.flags & IS_IMMEDIATE) {
        held->immediate = get_word(from);
        operand->immediate = &held->immediate;
    } else {
        get_place(from, held);
    }
    return operand;
}

void put_attrs(writer *to, tn_op op, const tn_attrs *attrs)
{
    bool has_any = attrs != core->no_attrs;
    put_word(to, has_any);
    if (has_any) {
        bool has_custom = op == TN_OP_NONE && attrs->custom;
        put_bytes(to, attrs, sizeof *attrs);
        put_word(to, has_custom);
        put_bytes(to, attrs->custom, has_custom ? TN_MAX_CUSTOM_ATTRIBUTES * sizeof(tn_scalar) : 0);
    }
}

bool get_has_attrs(reader *from)
{
    return get_bool(from);
}

const tn_attrs *get_attrs(reader *from, held_attrs *held)
{
    get_copy(from, &held->attrs, sizeof held->attrs);
    held->attrs.custom = get_bool(from) ? held->custom : NULL;
    if (held->attrs.custom) {
        get_copy(from, held->custom, sizeof held->custom);
    }
    return &held->attrs;
}
