/* Ops by name. */
#include "base/sized.h"
#include "base/spelling.h"
#include "ops/api/attribute_text.h"
#include "ops/run/dispatch.h"

static bool has_form(tn_op op, scalar_side side)
{
    switch (side) {
    case SCALAR_LEFT:
        return op == TN_OP_SUB || op == TN_OP_DIV || op == TN_OP_POW;
    case SCALAR_RIGHT:
        return (op >= TN_OP_ADD && op <= TN_OP_ATAN2) || (op >= TN_OP_EQ && op <= TN_OP_GE);
    default:
        return true;
    }
}

static tn_status find(const char *name, op_request *request)
{
    static const char prefix[] = "scalar_";
    static const char suffix[] = "_scalar";
    const size_t affix = sizeof prefix - 1;
    name = name ? name : "";
    const char *stem = name;
    size_t length = strlen(name);
    if (length > affix && strncmp(name, prefix, affix) == 0) {
        request->side = SCALAR_LEFT;
        stem += affix;
    } else if (length > affix && strcmp(name + length - affix, suffix) == 0) {
        request->side = SCALAR_RIGHT;
    }
    length -= request->side == SCALAR_ABSENT ? 0 : affix;
    for (tn_op op = 1; op < TN_OP_COUNT; op++) {
        const char *known = op_table[op].name;
        if (*known == *stem && strncmp(known, stem, length) == 0 && !known[length] &&
            has_form(op, request->side)) {
            request->op = op;
            return TN_OK;
        }
    }
    nearest_word nearest = {.word = name};
    for (tn_op op = 1; op < TN_OP_COUNT; op++) {
        nearest_offer(&nearest, op_table[op].name);
    }
    return fail(TN_ERR_UNSUPPORTED_OP, "unknown op '%s'; did you mean '%s'?", name, nearest.best);
}

/* A dotted name is a custom op's. */
static tn_status find_on(tn_device *device, const char *name, op_request *request)
{
    if (!device || !name || !strchr(name, '.')) {
        return find(name, request);
    }
    request->custom = custom_op_for(device, name);
    return request->custom ? TN_OK : failed();
}

static tn_op_info describe(const op_request *request)
{
    if (request->custom) {
        const tn_custom_op *spec = &request->custom->spec;
        return (tn_op_info){
            .dtypes = spec->dtypes,
            .inputs = &"x x x x x x x x"[2 * (TN_MAX_CUSTOM_INPUTS - (size_t)spec->input_count)],
            .attributes = spec->attributes,
            .min_inputs = spec->input_count,
            .max_inputs = spec->input_count,
            .outputs = spec->output_count};
    }
    const op_traits *row = &op_table[request->op];
    bool scalar = request->side != SCALAR_ABSENT;
    op_arity arity = scalar ? (op_arity){1, 1} : op_arity_of(request->op);
    return (tn_op_info){.op = request->op,
                        .family = row->family,
                        .dtypes = row->dtypes,
                        .inputs = scalar ? "x" : row->inputs,
                        .attributes = attributes_declared(request),
                        .min_inputs = arity.min,
                        .max_inputs = arity.max,
                        .outputs = request_output_count(request)};
}

static tn_status describe_name(tn_device *device, const char *name, tn_op_info *info,
                               const char *function)
{
    op_request request = {0};
    TRY(find_on(device, name, &request));
    tn_op_info ours = describe(&request);
    return sized_write(function, info, &ours, sizeof ours);
}

tn_status tn_op_describe(const char *name, tn_op_info *info)
{
    return describe_name(NULL, name, info, __func__);
}

tn_status tn_device_op_describe(tn_device *device, const char *name, tn_op_info *info)
{
    return device ? describe_name(device, name, info, __func__) : null_handle(__func__);
}

static tn_status read_call(const tn_invocation *call, int32_t capacity, op_request *request)
{
    tn_op_info info = describe(request);
    if (call->input_count < info.min_inputs || call->input_count > info.max_inputs) {
        return fail(TN_ERR_INVALID_ARGUMENT, "expected the inputs (%s), got %d", info.inputs,
                    call->input_count);
    }
    if (capacity < info.outputs) {
        return fail(TN_ERR_INVALID_ARGUMENT, "expected room for %d outputs, got %d", info.outputs,
                    capacity);
    }
    return attributes_parse(request, call->attributes, call->attribute_count);
}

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
    for (int32_t i = 0; i < call.input_count; i++) {
        if (!call.inputs[i]) {
            return null_handle(call.name);
        }
    }
    op_request request = {.inputs = call.inputs, .input_count = call.input_count};
    TRY(find_on(call.input_count > 0 ? call.inputs[0]->device : NULL, call.name, &request));
    TRY(named_status(read_call(&call, capacity, &request), call.name));
    if (!(call.input_count ? op_result(&request) : op_create(&request, call.options))) {
        return failed();
    }
    for (int32_t i = 0; i < request_output_count(&request); i++) {
        outputs[i] = request.outputs[i];
    }
    return TN_OK;
}
