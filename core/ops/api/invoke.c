/* Ops by name, with attributes as text. */
#include "base/sized.h"
#include "ops/api/attribute_text.h"
#include "ops/api/call.h"
#include "ops/api/describe.h"
#include "ops/run/inputs.h"

tn_status tn_invoke(const tn_invocation *invocation, tn_tensor **outputs, int32_t capacity)
{
    for (int32_t i = 0; outputs && i < capacity; i++) {
        outputs[i] = NULL;
    }
    tn_invocation call = {0};
    if (invocation) {
        sized_read(&call, sizeof call, invocation);
    }
    if (!call.name || !outputs || (call.input_count > 0 && !call.inputs) ||
        (call.attribute_count > 0 && !call.attributes)) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "tn_invoke: expected an invocation with its size, a name and each array that "
                    "it counts, and room for the outputs");
    }
    if (call.input_count > 0 && !call.inputs[0]) {
        return null_handle(call.name);
    }
    op_args args = {0};
    op_request request;
    request_init(&request, TN_OP_NONE, call.inputs, call.input_count, &args);
    TRY(op_find(call.input_count > 0 ? call.inputs[0]->device : NULL, call.name, &request));
    if (inputs_carry_failure(&request)) {
        return failed();
    }
    TRY(named_status(call_check_counts(&request, capacity), call.name));
    TRY(named_status(attributes_parse(&request, call.attributes, call.attribute_count), call.name));
    return call_run(&request, call.options, outputs);
}
