#include "ops/request.h"
#include "base/shape.h"
#include "base/types/dtype.h"

#include <stdio.h>
#include <string.h>

void request_init_like(op_request *request, const op_request *model, const tn_tensor *const *inputs)
{
    request_init(request, model->op, inputs, model->input_count, model->args);
    request->side = model->side;
    request->custom = model->custom;
    request->as_held = model->as_held;
    request->device = model->device;
}

tn_dtype input_dtype(const op_request *request, int32_t index)
{
    if (input_view(request, index)->dtype != TN_QFLOAT) {
        return input_view(request, index)->dtype;
    }
    for (int32_t i = 0; i < request->input_count; i++) {
        if (dtype_in(input_view(request, i)->dtype, TN_DTYPES_FLOAT)) {
            return input_view(request, i)->dtype;
        }
    }
    return device_narrowed(request->inputs[index]->device, TN_F32);
}

const op_attribute *const *request_attributes(const op_request *request)
{
    if (request->custom) {
        return request->custom->attribute_list;
    }
    return request->side ? scalar_form_attributes : op_table[request->op].attributes;
}

bool request_input_is_optional(const op_request *request, int32_t index)
{
    const op_traits *traits = &op_table[request->op];
    return !request->custom && index >= traits->min_inputs && traits->max_inputs != ANY_INPUT_COUNT;
}

bool request_carries_on(const op_request *request, const op_request *parent)
{
    /* A custom op that has fallen back is the host backend's op of the same name. */
    return parent && parent->op == request->op && parent->side == request->side &&
           (!request->custom ||
            (parent->custom && strcmp(parent->custom->spec.name, request->custom->spec.name) == 0));
}

recorder *request_recorder(const op_request *request)
{
    recorder *found = NULL;
    for (int32_t i = 0; i < request->input_count && !found; i++) {
        found = recorder_of(request->inputs[i]);
    }
    for (int32_t i = 0; request->destinations && i < request_output_count(request) && !found; i++) {
        found = recorder_of(request->destinations[i]);
    }
    return found;
}

bool request_has_phantom(const op_request *request)
{
    for (int32_t i = 0; i < request->input_count; i++) {
        if (request->inputs[i]->phantom) {
            return true;
        }
    }
    return false;
}

bool request_has_quantized(const op_request *request)
{
    for (int32_t i = 0; i < request->input_count; i++) {
        if (request->inputs[i]->quantized) {
            return true;
        }
    }
    return false;
}

op_label op_label_of(tn_op op, tn_side side, const custom_op *custom)
{
    op_label label;
    snprintf(label.text, sizeof label.text, "%s%s%s", side == TN_SIDE_LEFT ? "scalar_" : "",
             custom ? custom->spec.name : op_table[op].name,
             side == TN_SIDE_RIGHT ? "_scalar" : "");
    return label;
}

op_label request_label(const op_request *request)
{
    return op_label_of(request->op, request->side, request->custom);
}

inputs_text request_inputs_text(const op_request *request)
{
    inputs_text out = {""};
    size_t length = 0;
    for (int32_t i = 0; i < request->input_count && length < sizeof out.text; i++) {
        const tn_operand *view = optional_view(request, i);
        if (view) {
            length +=
                (size_t)snprintf(out.text + length, sizeof out.text - length, "%s%s %s",
                                 i ? ", " : "", tn_dtype_name(view->dtype), SHAPE_TEXT(*view));
        }
    }
    return out;
}
