#include "check/calls/device_call.h"

#include "check/data/elements.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void make_coarse(tn_dtype dtype, uint8_t *data, int64_t count)
{
    int32_t bits = tn_dtype_bits(dtype);
    for (int64_t i = 0; i < count; i++) {
        element_store(data, bits, i, element_coarse(dtype, element_load(data, bits, i)));
    }
}

tn_status device_call_upload(const test_call *call, tn_device *device, bool dense, device_call *on)
{
    tn_dtype data = call->quantized >= 0 ? TN_QFLOAT : call->spec->dtype;
    *on = (device_call){.device = device,
                        .precision = tn_device_route_precision(device, call->op.op, data)};
    on->is_coarse = on->precision == TN_PRECISION_REDUCED;
    for (int32_t i = 0; i < call->operand_count; i++) {
        const call_input *input = &call->inputs[i];
        if (!input->dtype) {
            continue;
        }
        if (on->is_coarse) {
            make_coarse(input->dtype, input->dense, shape_count(input->place.shape));
            make_coarse(input->dtype, input->base, shape_count(input->place.base));
        }
        tn_shape shape = dense ? input->place.shape : input->place.base;
        on->bases[i] = input->is_alias && !dense
                           ? tn_clone(on->bases[0])
                           : tn_from_bytes(dense ? input->dense : input->base,
                                           tn_dtype_bytes(input->dtype, shape_count(shape)), shape,
                                           TN_OPTIONS(.device = device, .dtype = input->dtype));
        on->views[i] = dense ? tn_clone(on->bases[i]) : layout_view(&input->place, on->bases[i]);
        on->offsets[i] = dense ? 0 : input->place.offset;
        if (!on->views[i]) {
            return tn_last_status();
        }
    }
    return device_call_bind_quantized(call, on);
}

tn_status device_call_bind_quantized(const test_call *call, device_call *on)
{
    if (call->quantized < 0) {
        return TN_OK;
    }
    tn_quantization how =
        scheme_quantization(call_spec_format(call->spec), call->quantized_shape.rank);
    tn_release(on->quantized);
    on->quantized = tn_from_quantized(on->views[call->quantized], on->views[call->input_count],
                                      call->quantized_shape, &how);
    return on->quantized ? TN_OK : tn_last_status();
}

/* Notes a scalar that the op combines with its elements, and makes it as coarse as they are. */
static const char *read_scalar(const test_call *call, const device_call *on, const char *attribute,
                               call_arguments *out)
{
    int length = (int)strcspn(attribute, "=") + 1;
    if (call->op.side == TN_SIDE_NONE || tn_dtype_kind(call->spec->dtype) != TN_KIND_FLOAT ||
        strncmp(attribute, "value=", (size_t)length) != 0) {
        return attribute;
    }
    out->scalar = strtod(attribute + length, NULL);
    if (!on->is_coarse || !isfinite(out->scalar)) {
        return attribute;
    }
    out->scalar =
        element_real(TN_F32, element_coarse(TN_F32, element_from_real(TN_F32, out->scalar)));
    snprintf(out->scalar_text, sizeof out->scalar_text, "value=%.17e", out->scalar);
    return out->scalar_text;
}

void device_call_arguments(const test_call *call, const device_call *on, call_arguments *out)
{
    for (int32_t i = 0; i < call->input_count; i++) {
        out->inputs[i] = i == call->quantized ? on->quantized
                         : on->views[i]       ? on->views[i]
                                              : TN_NO_TENSOR;
    }
    out->words = test_call_attributes(call);
    out->attribute_count = 0;
    out->scalar = 0;
    char *rest = NULL;
    for (char *word = strtok_r(out->words.text, " ", &rest);
         word && out->attribute_count < CALL_MAX_ATTRIBUTES; word = strtok_r(NULL, " ", &rest)) {
        out->attributes[out->attribute_count++] = read_scalar(call, on, word, out);
    }
    out->attributes[out->attribute_count] = NULL;
}

tn_status device_call_invoke(const test_call *call, device_call *on)
{
    call_arguments given;
    device_call_arguments(call, on, &given);
    const tn_options *options = TN_OPTIONS(.device = on->device, .dtype = call->spec->dtype);
    tn_invocation invocation = {
        .size = sizeof invocation,
        .name = call->spec->name,
        .inputs = given.inputs,
        .input_count = call->input_count,
        .attributes = given.attributes,
        .attribute_count = given.attribute_count,
        .options = call->input_count ? NULL : options,
    };
    uint64_t clock = 0;
    tn_device_precision_since(on->device, &clock);
    tn_status status = tn_invoke(&invocation, on->outputs, TN_MAX_OUTPUTS);
    tn_precision used = tn_device_precision_since(on->device, &clock);
    on->precision = used > on->precision ? used : on->precision;
    return status;
}

void device_call_release_inputs(device_call *on)
{
    tn_release(on->quantized);
    on->quantized = NULL;
    for (int32_t i = 0; i < CALL_MAX_INPUTS; i++) {
        tn_release(on->views[i]);
        tn_release(on->bases[i]);
        on->views[i] = on->bases[i] = NULL;
    }
}

void device_call_release_outputs(device_call *on)
{
    for (int32_t i = 0; i < TN_MAX_OUTPUTS; i++) {
        tn_release(on->outputs[i]);
        on->outputs[i] = NULL;
    }
}
