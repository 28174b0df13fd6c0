#include "check/calls/input_values.h"

#include "check/calls/op_values.h"
#include "check/data/elements.h"

#include <math.h>
#include <stdlib.h>

/* The axis of input 0 that indices point along. */
static int32_t indexed_axis(const test_call *call)
{
    const char *attributes = call->spec->sample->attributes;
    const char *axis = attributes ? strstr(attributes, "axis=") : NULL;
    return axis ? (int32_t)strtol(axis + strlen("axis="), NULL, 10)
                : call->op.family == TN_FAMILY_LOSS;
}

bool needs_distinct_indices(const test_call *call)
{
    const char *attributes = call->spec->sample->attributes;
    if (call->op.op == TN_OP_INDEX_ASSIGN) {
        return !(call->spec->sample->flags & SAMPLE_REPEATS);
    }
    if (call->op.op == TN_OP_SCATTER_ND) {
        return !has_name(attributes, "reduction");
    }
    return call->op.op == TN_OP_SCATTER && !(attributes && strstr(attributes, "add=true"));
}

/* One limit serves all the indices of a tuple: the least size among the axes that it indexes. */
static int64_t tuple_limit(const test_call *call, tn_shape indices)
{
    const int64_t *sizes =
        call->inputs[0].place.shape.dims + has_name(call->spec->sample->attributes, "batch_axes");
    int64_t limit = INT64_MAX;
    for (int64_t i = 0; i < indices.dims[indices.rank - 1]; i++) {
        limit = sizes[i] < limit ? sizes[i] : limit;
    }
    return limit;
}

void input_fill_indices(const test_call *call, call_input *input, rng *random)
{
    tn_shape shape = input->place.shape;
    int32_t axis = indexed_axis(call);
    tn_shape indexed = call->quantized == 0 ? call->quantized_shape : call->inputs[0].place.shape;
    index_spec values = {.dtype = input->dtype, .limit = indexed.dims[axis]};
    if (call->op.family == TN_FAMILY_INDEX_ND) {
        values.limit = tuple_limit(call, shape);
    }
    if (input->base != input->dense) {
        values_fill_indices(&values, random, input->base, shape_count(input->place.base));
    }
    values.edge = call->spec->sample->edge;
    if (needs_distinct_indices(call)) {
        axis = shape.rank == 1 ? 0 : axis;
        values.along = shape.dims[axis];
        values.inner = shape_count(tn_shape_make(shape.rank - axis - 1, shape.dims + axis + 1));
    }
    values_fill_indices(&values, random, input->dense, shape_count(shape));
}

/* A length is now and then out of range, on either side. */
static int64_t draw_int(const test_call *call, const char *role, rng *random)
{
    if (starts_with(role, "length")) {
        int64_t keys = call->inputs[1].place.shape.dims[2];
        return rng_below(random, keys + 4) - 1;
    }
    int64_t farthest = call->spec->sample->terms;
    return starts_with(role, "positions") ? rng_below(random, 2 * farthest) - farthest + 1
                                          : (int64_t)rng_bits(random);
}

void input_fill_ints(const test_call *call, const char *role, call_input *input, rng *random)
{
    int32_t bits = tn_dtype_bits(input->dtype);
    for (int64_t i = 0; i < shape_count(input->place.base); i++) {
        element_store(input->base, bits, i, (uint64_t)draw_int(call, role, random));
    }
    for (int64_t i = 0; i < shape_count(input->place.shape); i++) {
        element_store(input->dense, bits, i, (uint64_t)draw_int(call, role, random));
    }
}

void input_spoil_unused(const call_input *lengths, call_input *input)
{
    const int64_t *dims = input->place.shape.dims;
    bool is_shared = shape_count(lengths->place.shape) == 1;
    for (int64_t i = 0; i < shape_count(input->place.shape); i++) {
        int64_t key = i / dims[3] % dims[2], member = i / dims[3] / dims[2] / dims[1];
        uint64_t code =
            element_load(lengths->dense, tn_dtype_bits(lengths->dtype), is_shared ? 0 : member);
        if (key >= (int32_t)code) {
            element_store(input->dense, tn_dtype_bits(input->dtype), i,
                          element_from_real(input->dtype, NAN));
        }
    }
}

/* A number that grows with the code's value, and is largest for NaN. */
static uint64_t rank_of(tn_dtype dtype, uint64_t code)
{
    uint64_t sign = (uint64_t)1 << (tn_dtype_bits(dtype) - 1);
    if (!(TN_DTYPE_BIT(dtype) & TN_DTYPES_FLOAT)) {
        return TN_DTYPE_BIT(dtype) & TN_DTYPES_SIGNED ? code ^ sign : code;
    }
    return isnan(element_real(dtype, code)) ? UINT64_MAX
           : code & sign                    ? sign - (code ^ sign)
                                            : sign + code;
}

/* By insertion, since the samples' vectors are short. */
static void put_in_order(call_input *input)
{
    int32_t bits = tn_dtype_bits(input->dtype);
    for (int64_t i = 1; i < shape_count(input->place.shape); i++) {
        uint64_t code = element_load(input->dense, bits, i), rank = rank_of(input->dtype, code);
        int64_t at = i;
        for (; at > 0 && rank_of(input->dtype, element_load(input->dense, bits, at - 1)) > rank;
             at--) {
            element_store(input->dense, bits, at, element_load(input->dense, bits, at - 1));
        }
        element_store(input->dense, bits, at, code);
    }
}

/* A variance is not negative, a grid reaches well past the image, and a sorted vector ascends. */
static void suit_role(const char *role, call_input *input)
{
    if (starts_with(role, "sorted")) {
        put_in_order(input);
    }
    bool is_grid = starts_with(role, "grid");
    int32_t bits = tn_dtype_bits(input->dtype);
    int64_t count = is_grid || starts_with(role, "variance") ? shape_count(input->place.shape) : 0;
    for (int64_t i = 0; i < count; i++) {
        double value = element_real(input->dtype, element_load(input->dense, bits, i));
        value = is_grid ? value * (i % 7 ? 1.25 : 4) : fabs(value);
        element_store(input->dense, bits, i, element_from_real(input->dtype, value));
    }
}

void input_fill_values(const test_call *call, int32_t index, call_input *input, rng *random)
{
    const sample *row = call->spec->sample;
    value_spec values = op_values(&call->op, input->dtype);
    values.terms = row->terms ? row->terms : 1;
    values.operand = index;
    if (layout_has_gaps(input->place.kind)) {
        values.edge = EDGE_POISON;
        values_fill(&values, random, input->base, shape_count(input->place.base));
    }
    values.edge = row->edge;
    if (starts_with(test_call_role(call, index), "mask")) {
        values.edge = row->edge == EDGE_MASKED_ROWS ? EDGE_MASKED_ROWS : EDGE_MASKED;
    } else if (row->edge == EDGE_MASKED_ROWS && strstr(call->op.inputs, "mask")) {
        values.edge = EDGE_NONE;
    }
    values_fill(&values, random, input->dense, shape_count(input->place.shape));
    suit_role(test_call_role(call, index), input);
}
