#include "check/harness/compare.h"

#include "check/data/elements.h"
#include "check/tolerance_text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tenon/tolerance.h>

typedef struct phrase {
    char text[200];
} phrase;

static void append(phrase *to, const char *separator, const char *text)
{
    size_t used = strlen(to->text);
    snprintf(to->text + used, sizeof to->text - used, "%s%s", separator, text);
}

static phrase list_phrase(tn_shape list)
{
    phrase out = {"["};
    for (int32_t axis = 0; axis < list.rank; axis++) {
        char number[24];
        snprintf(number, sizeof number, "%" PRId64, list.dims[axis]);
        append(&out, axis ? ", " : "", number);
    }
    append(&out, "", "]");
    return out;
}

static phrase index_phrase(tn_shape shape, int64_t index)
{
    for (int32_t axis = shape.rank - 1; axis >= 0; axis--) {
        int64_t size = shape.dims[axis];
        shape.dims[axis] = index % size;
        index /= size;
    }
    return list_phrase(shape);
}

static bool is_elementwise(tn_op_family family)
{
    return family == TN_FAMILY_MAP || family == TN_FAMILY_TEST || family == TN_FAMILY_WHERE ||
           family == TN_FAMILY_CLIP || family == TN_FAMILY_CAST;
}

/* Names the inputs of one element of an elementwise result. It is empty if one was broadcast. */
static phrase inputs_phrase(const test_call *call, int64_t count, int64_t index)
{
    phrase out = {""};
    for (int32_t i = 0; i < call->input_count; i++) {
        const call_input *input = &call->inputs[i];
        if (!is_elementwise(call->op.family) || shape_count(input->place.shape) != count) {
            return (phrase){""};
        }
        uint64_t code = element_load(input->dense, tn_dtype_bits(input->dtype), index);
        append(&out, i ? ", " : ", from ", element_format(input->dtype, code).text);
    }
    return out;
}

/* The caller frees the result, which is NULL after a failure. */
static uint8_t *read_tensor(const tn_tensor *tensor)
{
    uint8_t *data = elements_allocate(tn_tensor_dtype(tensor), tn_tensor_count(tensor));
    if (data && tn_to_bytes(tensor, data, tn_tensor_bytes(tensor)) != TN_OK) {
        free(data);
        return NULL;
    }
    return data;
}

/* The suite's elementwise cases have values of the size that the strict bounds are stated for, and
 * those of exact ops have sums that do not round. Every other bound follows the inputs. */
static tn_comparison comparison_for(const test_call *call, call_arguments *given,
                                    tn_precision precision)
{
    tn_comparison how = {.size = sizeof how, .op = call->op.op, .precision = precision};
    tn_tolerance stated = {.size = sizeof stated};
    if (precision != TN_PRECISION_STRICT ||
        (!is_elementwise(call->op.family) && tn_op_tolerance(&how, &stated) == TN_OK &&
         stated.match == TN_MATCH_NEAR)) {
        how.inputs = given->inputs;
        how.input_count = call->input_count;
        how.attributes = given->attributes;
    }
    if (how.inputs && call->op.side != TN_SIDE_NONE) {
        tn_device *reference = tn_tensor_device(given->inputs[0]);
        given->inputs[how.input_count++] = tn_full(
            TN_SHAPE(1), TN_FLOAT(given->scalar), TN_OPTIONS(.device = reference, .dtype = TN_F32));
    }
    return how;
}

static tn_status compare_elements(const test_call *call, const tn_comparison *how,
                                  const char *which, const tn_tensor *like, const uint8_t *expected,
                                  const uint8_t *got)
{
    tn_dtype dtype = tn_tensor_dtype(like);
    int64_t count = tn_tensor_count(like);
    tn_difference wrong = {.size = sizeof wrong};
    tn_status status = tn_compare(how, (tn_host_view){dtype, expected, count},
                                  (tn_host_view){dtype, got, count}, &wrong);
    if (status != TN_OK || wrong.count == 0) {
        return status;
    }
    tolerance_text allowed = tn_dtype_kind(dtype) == TN_KIND_FLOAT
                                 ? tolerance_format(how->op, how->precision)
                                 : (tolerance_text){"same value"};
    int64_t at = wrong.first;
    int32_t bits = tn_dtype_bits(dtype);
    return tn_set_error(TN_ERR_PLUGIN,
                        "wrong value in %s%s: expected %s, got %s%s; %" PRId64 " of %" PRId64
                        " are wrong (tolerance: %s)",
                        which, index_phrase(tn_tensor_shape(like), at).text,
                        element_format(dtype, element_load(expected, bits, at)).text,
                        element_format(dtype, element_load(got, bits, at)).text,
                        inputs_phrase(call, count, at).text, wrong.count, count, allowed.text);
}

static tn_status compare_output(test_call *call, const tn_comparison *how, const char *which,
                                const tn_tensor *reference, const tn_tensor *result)
{
    phrase shape = list_phrase(tn_tensor_shape(reference));
    phrase got_shape = list_phrase(tn_tensor_shape(result));
    if (strcmp(shape.text, got_shape.text) != 0 ||
        tn_tensor_dtype(reference) != tn_tensor_dtype(result)) {
        return tn_set_error(TN_ERR_PLUGIN, "expected an output of %s %s, got %s %s",
                            tn_dtype_name(tn_tensor_dtype(reference)), shape.text,
                            tn_dtype_name(tn_tensor_dtype(result)), got_shape.text);
    }
    uint8_t *expected = read_tensor(reference), *got = expected ? read_tensor(result) : NULL;
    tn_status status =
        got ? compare_elements(call, how, which, reference, expected, got) : tn_last_status();
    if (got && (call->op.op == TN_OP_ASSIGN || call->op.op == TN_OP_INDEX_ASSIGN)) {
        call_input *destination = &call->inputs[0];
        layout_scatter(&destination->place, tn_dtype_bits(destination->dtype), expected,
                       destination->base);
    }
    free(expected);
    free(got);
    return status;
}

static tn_status compare_quantized(test_call *call, const tn_comparison *how,
                                   const tn_tensor *reference, const tn_tensor *result)
{
    tn_tensor *parts[] = {tn_quantized_scales(reference), tn_quantized_scales(result),
                          tn_quantized_values(reference), tn_quantized_values(result)};
    if (!parts[0] || !parts[1] || !parts[2] || !parts[3]) {
        return tn_last_status();
    }
    tn_status status = compare_output(call, how, "scales", parts[0], parts[1]);
    return status == TN_OK ? compare_output(call, how, "values", parts[2], parts[3]) : status;
}

static tn_status check_untouched(const test_call *call, tn_precision precision, int32_t index,
                                 const tn_tensor *base)
{
    const call_input *input = &call->inputs[index];
    uint8_t *now = read_tensor(base);
    if (!now) {
        return tn_last_status();
    }
    /* The buffer must be a copy of what was uploaded, bit for bit, unless the op writes to it. */
    tn_comparison copy = {.size = sizeof copy, .op = TN_OP_ASSIGN};
    if (index == 0 && call->op.op == TN_OP_INDEX_ASSIGN) {
        copy.op = call->op.op;
        copy.precision = precision;
    }
    int64_t count = tn_tensor_count(base);
    tn_difference changed = {.size = sizeof changed};
    tn_status status = tn_compare(&copy, (tn_host_view){input->dtype, input->base, count},
                                  (tn_host_view){input->dtype, now, count}, &changed);
    free(now);
    if (status != TN_OK || changed.count == 0) {
        return status;
    }
    return tn_set_error(TN_ERR_PLUGIN,
                        "stray write: %" PRId64 " elements of input %d's buffer changed "
                        "that the op must leave alone, from element %" PRId64 " on",
                        changed.count, index, changed.first);
}

tn_status compare_with_reference(test_call *call, const device_call *on, tn_device *reference)
{
    device_call expected;
    tn_status uploaded = device_call_upload(call, reference, true, &expected);
    expected.is_coarse = on->is_coarse;
    if (uploaded != TN_OK || device_call_invoke(call, &expected) != TN_OK) {
        return tn_set_error(TN_ERR_PLUGIN, "the reference failed: %s", tn_last_error());
    }
    call_arguments given;
    device_call_arguments(call, &expected, &given);
    const tn_comparison judged = comparison_for(call, &given, on->precision), *how = &judged;
    static const char *const names[TN_MAX_OUTPUTS] = {"output", "second output", "third output"};
    tn_status status = TN_OK;
    for (int32_t i = 0; i < call->op.outputs && status == TN_OK; i++) {
        const tn_tensor *right = expected.outputs[i], *result = on->outputs[i];
        status = tn_tensor_dtype(right) == TN_QFLOAT
                     ? compare_quantized(call, how, right, result)
                     : compare_output(call, how, names[i], right, result);
    }
    for (int32_t i = 0; i < call->operand_count && status == TN_OK; i++) {
        status = on->bases[i] ? check_untouched(call, on->precision, i, on->bases[i]) : TN_OK;
    }
    return status;
}
