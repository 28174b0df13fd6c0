#include "check/calls/device_call.h"

#include <stdio.h>
#include <string.h>

tn_status device_call_upload(const test_call *call, tn_device *device, bool dense, device_call *on)
{
    *on = (device_call){.device = device};
    for (int32_t i = 0; i < call->operand_count; i++) {
        const call_input *input = &call->inputs[i];
        if (!input->dtype) {
            continue;
        }
        tn_shape shape = dense ? input->place.shape : input->place.base;
        on->bases[i] = tn_from_bytes(dense ? input->dense : input->base,
                                     tn_dtype_bytes(input->dtype, shape_count(shape)), shape,
                                     TN_OPTIONS(.device = device, .dtype = input->dtype));
        on->views[i] = dense ? tn_clone(on->bases[i]) : layout_view(&input->place, on->bases[i]);
        if (!on->views[i]) {
            return tn_last_status();
        }
    }
    if (call->quantized < 0) {
        return TN_OK;
    }
    tn_quantization how = {.size = sizeof how,
                           .scheme = call->spec->scheme,
                           .axis = call->quantized_shape.rank - 1,
                           .block = call->spec->sample->block};
    on->quantized = tn_from_quantized(on->views[call->quantized], on->views[call->input_count],
                                      call->quantized_shape, &how);
    return on->quantized ? TN_OK : tn_last_status();
}

/* Writes the attributes that come from the case's dtype and scheme, and then the sample's own. */
static void write_attributes(const test_call *call, char *text, size_t size)
{
    const call_spec *spec = call->spec;
    const char *own = spec->sample->attributes ? spec->sample->attributes : "";
    bool is_chosen = call->op.op == TN_OP_DEQUANTIZE || call->op.family == TN_FAMILY_RANDOM_FROM;
    tn_dtype target = is_chosen ? spec->dtype : spec->to_dtype;
    if (call->op.op == TN_OP_QUANTIZE) {
        snprintf(text, size, "scheme=%s block=%lld %s", tn_scheme_name(spec->scheme),
                 (long long)spec->sample->block, own);
    } else if (target && call->op.dtypes != TN_DTYPES_INT8) {
        snprintf(text, size, "dtype=%s %s", tn_dtype_name(target), own);
    } else {
        snprintf(text, size, "%s", own);
    }
}

tn_status device_call_invoke(const test_call *call, device_call *on)
{
    const call_spec *spec = call->spec;
    const tn_tensor *inputs[CALL_MAX_INPUTS];
    for (int32_t i = 0; i < call->input_count; i++) {
        inputs[i] = i == call->quantized ? on->quantized
                    : on->views[i]       ? on->views[i]
                                         : TN_NO_TENSOR;
    }

    char text[160];
    write_attributes(call, text, sizeof text);
    const char *attributes[CALL_MAX_ATTRIBUTES];
    int32_t attribute_count = 0;
    char *rest = NULL;
    for (char *word = strtok_r(text, " ", &rest); word && attribute_count < CALL_MAX_ATTRIBUTES;
         word = strtok_r(NULL, " ", &rest)) {
        attributes[attribute_count++] = word;
    }

    const tn_options *options = TN_OPTIONS(.device = on->device, .dtype = spec->dtype);
    tn_invocation invocation = {
        .size = sizeof invocation,
        .name = spec->name,
        .inputs = inputs,
        .input_count = call->input_count,
        .attributes = attributes,
        .attribute_count = attribute_count,
        .options = call->input_count ? NULL : options,
    };
    return tn_invoke(&invocation, on->outputs, TN_MAX_OUTPUTS);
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
