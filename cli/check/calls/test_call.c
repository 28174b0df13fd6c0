#include "check/calls/test_call.h"

#include "check/calls/input_values.h"
#include "check/data/elements.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

scheme_format call_spec_format(const call_spec *spec)
{
    return scheme_format_of(spec->scheme, spec->bits, spec->sample ? spec->sample->block : 0);
}

bool takes_half_weights(const tn_op_info *op)
{
    return op->op == TN_OP_LINEAR || op->op == TN_OP_ATTENTION || op->op == TN_OP_ATTENTION_UP_TO;
}

/* Word number `index` of a text, or its last word if it has fewer. */
static const char *word_at(const char *text, int32_t index)
{
    for (const char *space; index > 0 && (space = strchr(text, ' ')) != NULL; index--) {
        text = space + 1;
    }
    return text;
}

static int32_t word_count(const char *text)
{
    int32_t count = *text != '\0';
    for (; *text; text++) {
        count += *text == ' ';
    }
    return count;
}

static tn_shape parse_shape(const char *text)
{
    tn_shape shape = {0};
    text += *text == '*';
    while (*text >= '0' && *text <= '9') {
        char *end;
        shape.dims[shape.rank++] = strtoll(text, &end, 10);
        text = end + (*end == 'x');
    }
    return shape;
}

/* Chooses the input's layout, and allocates its memory. It stays dense if it is packed, since
 * packed dtypes have no views, or if a broadcast would change its meaning. */
static tn_status allocate_input(const test_call *call, call_input *input, tn_dtype dtype,
                                tn_shape shape, bool may_broadcast, rng *random)
{
    int32_t index = (int32_t)(input - call->inputs);
    layout kind = call->spec->dense_inputs >> index & 1 ? LAYOUT_DENSE : call->spec->layout;
    if (call->spec->sample->flags & SAMPLE_ALIASED && call->op.op == TN_OP_MATMUL && index == 1) {
        kind = LAYOUT_TRANSPOSED;
    }
    if (kind == LAYOUT_MIXED) {
        kind = (layout)rng_below(random, LAYOUT_MIXED);
    }
    if ((kind == LAYOUT_BROADCAST && !may_broadcast) || tn_dtype_bits(dtype) < 8) {
        kind = LAYOUT_DENSE;
    }
    input->dtype = dtype;
    input->place = layout_place(kind, shape, (uint32_t)rng_bits(random));
    input->base = input->dense = elements_allocate(dtype, shape_count(shape));
    if (input->dense && input->place.kind != LAYOUT_DENSE) {
        input->base = elements_allocate(dtype, shape_count(input->place.base));
    }
    return input->base ? TN_OK : TN_ERR_OUT_OF_MEMORY;
}

static tn_status prepare_quantized(test_call *call, tn_shape shape, rng *random)
{
    scheme_format format = call_spec_format(call->spec);
    call_input *values = &call->inputs[call->quantized],
               *scales = &call->inputs[call->operand_count++];
    tn_shape scales_shape = scheme_scales_shape(format, shape);
    bool are_alike = format.scheme != TN_SCHEME_NESTED; /* a record's bytes cannot be broadcast */
    call->quantized_shape = shape;
    if (allocate_input(call, values, format.values, scheme_values_shape(format, shape), false,
                       random) != TN_OK ||
        allocate_input(call, scales, format.scales, scales_shape, are_alike, random) != TN_OK) {
        return TN_ERR_OUT_OF_MEMORY;
    }
    scheme_fill_values(format, shape, random, values->dense);
    scheme_fill_scales(format, call->spec->sample->edge == EDGE_SPRINKLED, random, scales->dense,
                       shape_count(scales_shape));
    return TN_OK;
}

/* The dtype of an input that holds data. In an int8 product that differs from role to role. */
static tn_dtype data_dtype(const test_call *call, const char *role)
{
    if (call->spec->to_dtype && takes_half_weights(&call->op)) {
        bool is_weight = starts_with(role, "weight") || *role == 'k' || *role == 'v';
        return is_weight ? call->spec->to_dtype : call->spec->dtype;
    }
    if (call->op.dtypes != TN_DTYPES_INT8) {
        return call->spec->dtype;
    }
    if (starts_with(role, "bias")) {
        return TN_I32;
    }
    bool is_second = starts_with(role, "b") || starts_with(role, "weight");
    return is_second ? call->spec->to_dtype : call->spec->dtype;
}

static tn_status prepare_input(test_call *call, int32_t index, rng *random)
{
    const sample *row = call->spec->sample;
    const char *shape = word_at(row->shapes, index), *role = word_at(call->op.inputs, index);
    if (*shape == '-') {
        return TN_OK;
    }
    if (index == call->quantized) {
        return prepare_quantized(call, parse_shape(shape), random);
    }
    call_input *input = &call->inputs[index];
    bool indices = starts_with(role, "indices") || starts_with(role, "classes");
    bool ints =
        starts_with(role, "length") || starts_with(role, "positions") || starts_with(role, "seed");
    bool flags = starts_with(role, "condition") ||
                 (starts_with(role, "mask") && (row->flags & SAMPLE_BOOL_MASK));
    tn_dtype index_dtype = row->flags & SAMPLE_I32_INDICES ? TN_I32 : TN_I64;
    tn_dtype dtype = indices || ints ? index_dtype : flags ? TN_BOOL : data_dtype(call, role);
    bool distinct = starts_with(role, "destination") || (indices && needs_distinct_indices(call));
    tn_status status = allocate_input(call, input, dtype, parse_shape(shape), !distinct, random);
    if (status == TN_OK && indices) {
        input_fill_indices(call, input, random);
    } else if (status == TN_OK && ints) {
        input_fill_ints(call, role, input, random);
    } else if (status == TN_OK) {
        input_fill_values(call, index, input, random);
    }
    return status;
}

/* Gives every input the elements of the last one's buffer. A destination is no other input. */
static void alias_inputs(test_call *call)
{
    const call_input *last = &call->inputs[call->input_count - 1];
    size_t bytes = tn_dtype_bytes(last->dtype, shape_count(last->place.base));
    for (int32_t i = 0; i + 1 < call->input_count && call->op.op != TN_OP_ASSIGN; i++) {
        memcpy(call->inputs[i].base, last->base, bytes);
        call->inputs[i + 1].is_alias = true;
    }
}

tn_status test_call_prepare(test_call *call, const call_spec *spec, rng *random)
{
    *call = (test_call){.spec = spec, .op.size = sizeof call->op, .quantized = -1};
    tn_status status = tn_op_describe(spec->name, &call->op);
    int32_t count = word_count(spec->sample->shapes);
    count = count < call->op.min_inputs ? call->op.min_inputs : count;
    call->operand_count = call->input_count =
        count > call->op.max_inputs ? call->op.max_inputs : count;
    if (spec->scheme && call->op.op != TN_OP_QUANTIZE) {
        call->quantized =
            call->op.family == TN_FAMILY_MATMUL || call->op.family == TN_FAMILY_LINEAR;
    }
    for (int32_t i = 0; i < call->input_count && status == TN_OK; i++) {
        status = prepare_input(call, i, random);
    }
    if (status == TN_OK && spec->sample->edge == EDGE_NAN_UNUSED) {
        input_spoil_unused(&call->inputs[3], &call->inputs[1]);
        input_spoil_unused(&call->inputs[3], &call->inputs[2]);
    }
    for (int32_t i = 0; i < call->operand_count && status == TN_OK; i++) {
        call_input *input = &call->inputs[i];
        if (input->base != input->dense) {
            layout_scatter(&input->place, tn_dtype_bits(input->dtype), input->dense, input->base);
        }
    }
    if (status == TN_OK && spec->sample->flags & SAMPLE_ALIASED) {
        alias_inputs(call);
    }
    return status;
}

static uint8_t *duplicate(const uint8_t *data, tn_dtype dtype, tn_shape shape)
{
    uint8_t *copy = elements_allocate(dtype, shape_count(shape));
    return copy ? memcpy(copy, data, tn_dtype_bytes(dtype, shape_count(shape))) : NULL;
}

tn_status test_call_copy(test_call *copy, const test_call *call)
{
    *copy = *call;
    tn_status status = TN_OK;
    for (int32_t i = 0; i < call->operand_count; i++) {
        const call_input *from = &call->inputs[i];
        call_input *to = &copy->inputs[i];
        if (from->dtype) {
            to->dense = duplicate(from->dense, from->dtype, from->place.shape);
            to->base = from->base == from->dense
                           ? to->dense
                           : duplicate(from->base, from->dtype, from->place.base);
            status = to->dense && to->base ? status : TN_ERR_OUT_OF_MEMORY;
        }
    }
    return status;
}

const char *test_call_shape(const test_call *call, int32_t index)
{
    return word_at(call->spec->sample->shapes, index);
}

attribute_text test_call_attributes(const test_call *call)
{
    attribute_text out;
    const call_spec *spec = call->spec;
    const char *own = spec->sample->attributes ? spec->sample->attributes : "";
    bool is_chosen = call->op.op == TN_OP_DEQUANTIZE || call->op.family == TN_FAMILY_RANDOM_FROM;
    tn_dtype target = is_chosen ? spec->dtype : spec->to_dtype;
    if (call->op.op == TN_OP_QUANTIZE) {
        scheme_format format = call_spec_format(spec);
        snprintf(out.text, sizeof out.text, "scheme=%s block=%lld bits=%d scale_dtype=%s %s",
                 tn_scheme_name(format.scheme), (long long)format.block, format.bits,
                 tn_dtype_name(format.scales), own);
    } else if (target && (is_chosen || call->op.op == TN_OP_CAST)) {
        snprintf(out.text, sizeof out.text, "dtype=%s %s", tn_dtype_name(target), own);
    } else {
        snprintf(out.text, sizeof out.text, "%s", own);
    }
    return out;
}

const char *test_call_role(const test_call *call, int32_t index)
{
    return word_at(call->op.inputs, index);
}

void test_call_free(test_call *call)
{
    for (int32_t i = 0; i < CALL_MAX_INPUTS; i++) {
        if (call->inputs[i].base != call->inputs[i].dense) {
            free(call->inputs[i].base);
        }
        free(call->inputs[i].dense);
    }
    *call = (test_call){0};
}
