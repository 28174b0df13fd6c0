/* Sequences and optionals. */
#include "run/values.h"

#include <string.h>

/* The most parts that SplitToSequence makes. */
enum { MAX_PARTS = 1000000 };

static const sequence *input_sequence(node_call *call)
{
    const value *held = input_value(call, 0);
    if (held && held->form != VALUE_SEQUENCE) {
        tn_set_error(TN_ERR_SHAPE, "input 0 must be a sequence");
        return NULL;
    }
    return held ? held->sequence : NULL;
}

/* A place from 0 to `last`, which is also the default. A negative one counts from the end. */
static tn_status read_position(node_call *call, int32_t index, int64_t count, int64_t last,
                               int64_t *position)
{
    int64_t given = last;
    TRY(read_int(call, index, &given));
    *position = given < 0 ? given + count : given;
    if (*position < 0 || *position > last) {
        return fail(TN_ERR_INDEX, "position %" PRId64 " is outside a sequence of %" PRId64, given,
                    count);
    }
    return TN_OK;
}

static tn_status read_item(node_call *call, int32_t index, value *item)
{
    const value *held = input_value(call, index);
    TRY(held ? TN_OK : failed());
    if (held->form != VALUE_TENSOR || held->type != input_type(call, 0)) {
        return fail(TN_ERR_DTYPE_MISMATCH, "input %d must be a tensor of %s", index,
                    onnx_type_name(input_type(call, 0)));
    }
    *item = *held;
    return TN_OK;
}

static tn_status map_empty(node_call *call)
{
    return give_sequence(call, 0, NULL, 0, (onnx_type)int_attribute(call, "dtype", ONNX_F32));
}

static tn_status map_construct(node_call *call)
{
    value *items = call_memory(call, (size_t)input_count(call), sizeof(value));
    TRY(items ? TN_OK : failed());
    for (int32_t i = 0; i < input_count(call); i++) {
        TRY(read_item(call, i, &items[i]));
    }
    return give_sequence(call, 0, items, input_count(call), input_type(call, 0));
}

static tn_status map_at(node_call *call)
{
    const sequence *list = input_sequence(call);
    int64_t position = 0;
    TRY(list ? read_position(call, 1, list->count, list->count - 1, &position) : failed());
    return give_value(call, 0, &list->items[position]);
}

enum { ERASE, INSERT };

static tn_status map_edit(node_call *call)
{
    const sequence *list = input_sequence(call);
    TRY(list ? TN_OK : failed());
    int32_t added = call_variant(call) == INSERT, removed = !added;
    int64_t position = 0, count = list->count + added - removed;
    TRY(read_position(call, 1 + added, list->count, list->count - removed, &position));
    value *items = call_memory(call, (size_t)count, sizeof(value));
    TRY(items ? TN_OK : failed());
    memcpy(items, list->items, (size_t)position * sizeof(value));
    TRY(added ? read_item(call, 1, &items[position]) : TN_OK);
    memcpy(items + position + added, list->items + position + removed,
           (size_t)(count - position - added) * sizeof(value));
    return give_sequence(call, 0, items, count, input_type(call, 0));
}

static tn_status map_length(node_call *call)
{
    const sequence *list = input_sequence(call);
    TRY(list ? TN_OK : failed());
    return give(call, 0, filled(call, TN_SHAPE_SCALAR, TN_INT(list->count), TN_I64));
}

/* The sizes of the parts of an axis of this length. */
static tn_status read_sizes(node_call *call, int64_t length, int64_t **sizes, int64_t *count)
{
    if (input_shape(call, 1).rank > 0) {
        return read_ints(call, 1, sizes, count);
    }
    int64_t size = 1;
    TRY(read_int(call, 1, &size));
    if (size < 1) {
        return misfit("split is %" PRId64 ", but must be positive", size);
    }
    *count = ceil_div(length, size);
    if (*count > MAX_PARTS) {
        return unsupported("%" PRId64 " parts; the limit is %d", *count, MAX_PARTS);
    }
    *sizes = call_memory(call, (size_t)*count, sizeof(int64_t));
    TRY(*sizes ? TN_OK : failed());
    for (int64_t i = 0; i < *count; i++) {
        (*sizes)[i] = i < *count - 1 ? size : length - i * size;
    }
    return TN_OK;
}

static tn_status map_split(node_call *call)
{
    const tn_tensor *x = input(call, 0);
    int axis = 0;
    TRY(x ? axis_attribute(call, "axis", 0, rank_of(x), &axis) : failed());
    int64_t *sizes = NULL, count = 0, start = 0, length = tn_tensor_dim(x, axis);
    TRY(read_sizes(call, length, &sizes, &count));
    value *items = call_memory(call, (size_t)count, sizeof(value));
    TRY(items ? TN_OK : failed());
    bool keeps_axis = has_input(call, 1) || int_attribute(call, "keepdims", 1);
    int64_t done = 0;
    for (; done < count && sizes[done] >= 0 && sizes[done] <= length - start; done++) {
        tn_tensor *part = tn_slice(x, axis, start, start + sizes[done], 1);
        part = keeps_axis ? part : tn_squeeze(part, TN_AXES(axis));
        TRY(part ? TN_OK : failed());
        items[done] = result_value(call, part);
        start += sizes[done];
    }
    if (done < count || start != length) {
        return misfit("split must hold sizes that add up to %" PRId64, length);
    }
    return give_sequence(call, 0, items, count, input_type(call, 0));
}

static tn_status map_concat(node_call *call)
{
    const sequence *list = input_sequence(call);
    TRY(list ? TN_OK : failed());
    if (list->count == 0 || list->count > INT32_MAX) {
        return misfit("a sequence of %" PRId64 " tensors cannot be joined", list->count);
    }
    const tn_tensor **parts = call_memory(call, (size_t)list->count, sizeof(void *));
    TRY(parts ? TN_OK : failed());
    for (int64_t i = 0; i < list->count; i++) {
        parts[i] = value_tensor(call, &list->items[i]);
        TRY(parts[i] ? TN_OK : failed());
    }
    bool stacks = int_attribute(call, "new_axis", 0);
    int axis = 0;
    TRY(axis_attribute(call, "axis", 0, rank_of(parts[0]) + stacks, &axis));
    return give(call, 0, (stacks ? tn_stack : tn_concat)(parts, (int32_t)list->count, axis));
}

static tn_status map_optional(node_call *call)
{
    const value empty = {.form = VALUE_EMPTY_OPTIONAL};
    return give_value(call, 0, has_input(call, 0) ? input_value(call, 0) : &empty);
}

static bool has_element(node_call *call)
{
    return has_input(call, 0) && input_value(call, 0)->form != VALUE_EMPTY_OPTIONAL;
}

static tn_status map_has_element(node_call *call)
{
    return give(call, 0, filled(call, TN_SHAPE_SCALAR, tn_scalar_bool(has_element(call)), TN_BOOL));
}

static tn_status map_get_element(node_call *call)
{
    return has_element(call) ? give_value(call, 0, input_value(call, 0))
                             : misfit("the optional is empty");
}

const op_mapping containers_mappings[] = {
    {"SequenceEmpty", map_empty, INPUTS(0, 0), ATTRIBUTES(TYPE("dtype")),
     .traits = MAPS_CONTAINERS},
    {"SequenceConstruct", map_construct, INPUTS(1, ANY_COUNT), .traits = MAPS_CONTAINERS},
    {"SequenceAt", map_at, INPUTS(2, 2), .traits = MAPS_CONTAINERS},
    {"SequenceInsert", map_edit, INPUTS(2, 3), .traits = MAPS_CONTAINERS, .variant = INSERT},
    {"SequenceErase", map_edit, INPUTS(1, 2), .traits = MAPS_CONTAINERS, .variant = ERASE},
    {"SequenceLength", map_length, INPUTS(1, 1), .traits = MAPS_CONTAINERS | MAPS_SHAPE_ONLY},
    {"SplitToSequence", map_split, INPUTS(1, 2), ATTRIBUTES(INT("axis"), INT("keepdims")),
     .traits = MAPS_CONTAINERS},
    {"ConcatFromSequence", map_concat, INPUTS(1, 1),
     ATTRIBUTES(REQUIRED(INT, "axis"), INT("new_axis")), .traits = MAPS_CONTAINERS},
    {"Optional", map_optional, INPUTS(0, 1),
     ATTRIBUTES({.name = "type", .type = ATTRIBUTE_TYPE_PROTO}), .traits = MAPS_CONTAINERS},
    {"OptionalHasElement", map_has_element, INPUTS(0, 1),
     .traits = MAPS_CONTAINERS | MAPS_SHAPE_ONLY},
    {"OptionalGetElement", map_get_element, INPUTS(1, 1), .traits = MAPS_CONTAINERS},
    {0},
};
