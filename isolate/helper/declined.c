#include "isolate/helper/declined.h"

#include <tenon/tenon.h>

static int_pair as_pair(const int64_t *values)
{
    return (int_pair){2, {values[0], values[1]}};
}

/* A transposed convolution's output padding is what its result has beyond the usual size. */
static void recover_window(op_args *args, const tn_call *call)
{
    const tn_window *given = &call->attrs->window;
    args->window.kernel.count = args->window.stride.count = args->window.dilation.count = 3;
    args->window.padding.count = 6;
    for (int i = 0; i < 3; i++) {
        args->window.kernel.values[i] = given->kernel[i];
        args->window.stride.values[i] = given->stride[i];
        args->window.dilation.values[i] = given->dilation[i];
        args->window.padding.values[i] = given->before[i];
        args->window.padding.values[3 + i] = given->after[i];
        if (call->op == TN_OP_CONV_TRANSPOSE) {
            int64_t last = (call->inputs[0]->dims[2 + i] - 1) * given->stride[i] +
                           (int64_t)(given->kernel[i] - 1) * given->dilation[i];
            args->window.output_padding.values[i] =
                call->outputs[0]->dims[2 + i] + given->before[i] + given->after[i] - last - 1;
        }
    }
}

/* The attributes that give this call again, from operands in the forms of <tenon/kernel.h>. */
static void recover_args(op_args *args, const tn_call *call)
{
    const tn_attrs *attrs = call->attrs;
    const tn_operand *output = call->outputs[0];
    tn_op_family family = traits_of(call->op)->family;
    *args =
        (op_args){.attrs = *attrs,
                  .axis = family == TN_FAMILY_INDEX_ASSIGN ? 0 : 1,
                  .block = attrs->block,
                  .dtype = call->outputs[call->op == TN_OP_QUANTIZE]->dtype, /* or the scales' */
                  .keepdims = true};
    if (family == TN_FAMILY_CONV_ND || family == TN_FAMILY_POOL_ND) {
        recover_window(args, call);
        return;
    }
    const op_attribute *first = traits_of(call->op)->attributes[0];
    switch (first ? first->info.type : TN_ATTRIBUTE_BOOL) {
    case TN_ATTRIBUTE_LIST:
        args->axes = (tn_list){.count = 1, .values = {1}};
        break;
    case TN_ATTRIBUTE_SHAPE:
        args->shape = tn_shape_make(output->rank, output->dims);
        break;
    case TN_ATTRIBUTE_PAIR:
        args->kernel = as_pair(attrs->kernel);
        args->stride = as_pair(attrs->stride);
        args->padding = as_pair(attrs->padding);
        args->dilation = as_pair(attrs->dilation);
        break;
    default:
        args->scale = TN_FLOAT(attrs->scale);
    }
    if (family == TN_FAMILY_RESIZE) {
        args->axes = TN_LIST(output->dims[1], output->dims[2]);
    }
}

static tn_tensor *handle_of(const held_operand *held)
{
    return core->tensor_adopt(held->storage->device, storage_retain(held->storage), &held->operand);
}

static tn_tensor *quantized_input(const held_call *self, int32_t index)
{
    const tn_call *call = &self->frame.call;
    const tn_operand *rows =
        &self->operands[call->op == TN_OP_LINEAR ? 0 : call->input_count].operand;
    const tn_quantization format = {.scheme = call->attrs->scheme,
                                    .axis = 1,
                                    .block = call->attrs->block,
                                    .bits = (int32_t)call->attrs->bits};
    tn_tensor *scales = handle_of(&self->operands[index + 1]);
    return core->quantized_join(self->frame.device, handle_of(&self->operands[index]), scales,
                                &format, rows->dims[1]);
}

static void recover_inputs(const held_call *self, op_request *op, const tn_tensor **inputs)
{
    const tn_call *call = &self->frame.call;
    bool has_quantized = self->whom->listed.dtypes == TN_DTYPES_QUANTIZED;
    if (traits_of(call->op)->flags & OP_WRITES) {
        inputs[op->input_count++] = handle_of(&self->operands[call->input_count]);
    }
    for (int32_t i = 0; i < call->input_count; i++) {
        const held_operand *held = &self->operands[i];
        if (held->operand.immediate) {
            op->side = i == 0 ? TN_SIDE_LEFT : TN_SIDE_RIGHT;
            op->args->value = core->scalar_decode(held->operand.dtype, held->immediate);
        } else if (has_quantized && i == (call->op != TN_OP_DEQUANTIZE)) {
            inputs[op->input_count++] = quantized_input(self, i++);
        } else {
            inputs[op->input_count++] = call->inputs[i] ? handle_of(held) : core->no_tensor;
        }
    }
}

static tn_status deliver(const held_call *self, const op_request *op)
{
    const tn_call *call = &self->frame.call;
    const quantized *parts = quantized_of(op->outputs[0]);
    for (int32_t i = 0; i < call->output_count && !(traits_of(call->op)->flags & OP_WRITES); i++) {
        const tn_operand *to = call->outputs[i];
        const tn_tensor *result = !parts ? op->outputs[i] : i ? parts->scales : parts->bytes;
        result = tn_reshape(result, tn_shape_make(to->rank, to->dims));
        TRY(result ? core->view_copy(self->frame.device, to, &result->view) : failed());
    }
    return TN_OK;
}

static tn_status run_as_op(const held_call *self)
{
    const tn_call *call = &self->frame.call;
    if (call->op == TN_OP_ASSIGN) {
        return core->view_copy(self->frame.device, call->outputs[0], call->inputs[0]);
    }
    op_args args;
    op_request op;
    const tn_tensor *inputs[TN_MAX_CUSTOM_INPUTS];
    recover_args(&args, call);
    request_init(&op, call->op, inputs, 0, &args);
    op.device = self->frame.device;
    recover_inputs(self, &op, inputs);
    TRY(core->op_apply(&op));
    return deliver(self, &op);
}

tn_status run_declined(const held_call *call)
{
    tn_device *device = call->frame.device;
    if (call->kind != CALLEE_KERNEL) {
        return tn_set_error(TN_ERR_PLUGIN, "device %s declined to run a group that it had compiled",
                            device->name);
    }
    uint64_t composed = tn_device_route_count(device, TN_OP_NONE, TN_ROUTE_COMPOSED);
    uint64_t fallbacks = tn_device_route_count(device, TN_OP_NONE, TN_ROUTE_FALLBACK);
    tn_scope *temporaries = tn_scope_begin();
    tn_status status = temporaries ? run_as_op(call) : failed();
    tn_scope_end(temporaries);
    writer words = {0};
    put_int(&words, device->hardware->context.index);
    put_int(&words, call->number);
    put_int(&words, call->frame.call.op);
    put_word(&words, tn_device_route_count(device, TN_OP_NONE, TN_ROUTE_COMPOSED) - composed);
    put_word(&words, tn_device_route_count(device, TN_OP_NONE, TN_ROUTE_FALLBACK) - fallbacks);
    send_message(MESSAGE_DECLINED, &words);
    return status;
}
