/* The half of a trial that touches a device. */
#include "check/calls/trial.h"

#include <stdio.h>
#include <string.h>

tn_status trial_upload(const trial *t, tn_device *device, bool dense, trial_tensors *on)
{
    *on = (trial_tensors){.device = device};
    for (int32_t i = 0; i < t->operand_count; i++) {
        const trial_input *input = &t->inputs[i];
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
    if (t->quantized < 0) {
        return TN_OK;
    }
    tn_quantization how = {.size = sizeof how,
                           .scheme = t->spec->scheme,
                           .axis = t->quantized_shape.rank - 1,
                           .block = t->spec->recipe->block};
    on->quantized = tn_from_quantized(on->views[t->quantized], on->views[t->input_count],
                                      t->quantized_shape, &how);
    return on->quantized ? TN_OK : tn_last_status();
}

/* The recipe's attributes, after those that differ between its cases. */
static void write_attributes(const trial *t, char *text, size_t size)
{
    const call_spec *spec = t->spec;
    const char *own = spec->recipe->attributes ? spec->recipe->attributes : "";
    tn_dtype target = t->op.op == TN_OP_DEQUANTIZE ? spec->dtype : spec->to_dtype;
    if (t->op.op == TN_OP_QUANTIZE) {
        snprintf(text, size, "scheme=%s block=%lld %s", tn_scheme_name(spec->scheme),
                 (long long)spec->recipe->block, own);
    } else if (target) {
        snprintf(text, size, "dtype=%s %s", tn_dtype_name(target), own);
    } else {
        snprintf(text, size, "%s", own);
    }
}

tn_status trial_invoke(const trial *t, trial_tensors *on)
{
    const call_spec *spec = t->spec;
    const tn_tensor *inputs[TRIAL_MAX_INPUTS];
    for (int32_t i = 0; i < t->input_count; i++) {
        inputs[i] = i == t->quantized ? on->quantized : on->views[i] ? on->views[i] : TN_NO_TENSOR;
    }

    char text[160];
    write_attributes(t, text, sizeof text);
    const char *attributes[TRIAL_MAX_ATTRIBUTES];
    int32_t attribute_count = 0;
    char *rest = NULL;
    for (char *word = strtok_r(text, " ", &rest); word && attribute_count < TRIAL_MAX_ATTRIBUTES;
         word = strtok_r(NULL, " ", &rest)) {
        attributes[attribute_count++] = word;
    }

    const tn_options *options = TN_OPTIONS(.device = on->device, .dtype = spec->dtype);
    tn_invocation invocation = {
        .size = sizeof invocation,
        .name = spec->name,
        .inputs = inputs,
        .input_count = t->input_count,
        .attributes = attributes,
        .attribute_count = attribute_count,
        .options = t->input_count ? NULL : options,
    };
    return tn_invoke(&invocation, on->outputs, TN_MAX_OUTPUTS);
}

void trial_release_inputs(trial_tensors *on)
{
    tn_release(on->quantized);
    on->quantized = NULL;
    for (int32_t i = 0; i < TRIAL_MAX_INPUTS; i++) {
        tn_release(on->views[i]);
        tn_release(on->bases[i]);
        on->views[i] = on->bases[i] = NULL;
    }
}

void trial_release_outputs(trial_tensors *on)
{
    for (int32_t i = 0; i < TN_MAX_OUTPUTS; i++) {
        tn_release(on->outputs[i]);
        on->outputs[i] = NULL;
    }
}
